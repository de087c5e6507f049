"""This module reads a file that has a row for each series, with the times across its columns."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa

from ergocert.core.errors import InputError, listing, quote
from ergocert.core.limits import Limits
from ergocert.core.tables.across import TIME, Across, find_across
from ergocert.core.tables.formats.layout import kind_of
from ergocert.core.tables.grid import Grid
from ergocert.core.tables.many import (
    WIDE_SERIES,
    as_matrix,
    ending_together,
    from_matrix,
    series_columns,
)
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.panel import find_panel
from ergocert.core.tables.read_columns import read_columns
from ergocert.core.tables.read_times import on_its_clock, read_times
from ergocert.core.tables.repeats import in_time_order
from ergocert.core.tables.table import Table
from ergocert.core.tables.text import MISSING
from ergocert.core.tables.time.clock import Clock
from ergocert.core.tables.time.dates import DATE_LIKE
from ergocert.core.tables.time_columns import find_time_columns

_LEAST_ACROSS = 6


def across_layout(grid: Grid, options: ReadOptions, is_strict: bool) -> Across | None:
    """Find the layout of a file whose times run across its columns, or return None if they run down its rows.

    Raises:
        InputError: They run across, and `wide` is not set.
    """

    def is_text(name: str) -> bool:
        return [kind_of(cell, MISSING) for cell in grid.text(name, 20)].count("text") > min(len(grid), 20) / 2

    if options.time or not (options.wide or is_strict):
        return None
    across = find_across(list(grid.columns), is_text, 2 if options.wide else _LEAST_ACROSS)
    if across is None and options.wide and all(re.match(DATE_LIKE, name) for name in grid.columns):
        raise InputError("The columns are times, but none names the rows' series. Put their names in a first column.")
    if across is None or not (options.wide or across.times or across.leading == ["V1"]):
        return None
    if find_time_columns(grid.only(across.leading[: 1 if across.are_dates else None]), options):
        return None
    if not options.wide:
        raise InputError(
            f"Time runs across the columns, from {quote(across.steps[0])} to {quote(across.steps[-1])}. If each "
            "row is a series, set `wide`. If each row is a time, set `time` to its column, or to none.",
            fields=["wide", "time"],
        )
    return across


def read_across(grid: Grid, across: Across, options: ReadOptions, limits: Limits, warnings: list[str]) -> Table:
    """Read a file with a row for each series. Its leading columns name the series, or else describe them."""
    grid = grid.keep(grid.filled())
    limits.check_series(len(grid))
    if others := list(grid.without([*across.leading, *across.steps]).columns):
        warnings.append(f"These columns are not times, and are left out: {listing(others, 5)}.")
    by = series_columns(grid, options, False) or [name for name in across.leading if (grid.text(name) != "").all()]
    names = {name: grid.text(name) for name in by or across.leading[:1]}
    is_plain = len(names) == 1 and not options.series_by
    panel, series_ids = find_panel(
        {WIDE_SERIES: next(iter(names.values()))} if is_plain else names, limits, np.zeros(len(grid), np.int64)
    )
    facts = grid.only([name for name in across.leading if name not in names])
    steps = grid.only(across.steps)
    grid.release()
    columns, values = read_columns(steps, options, warnings)
    matrix = as_matrix(values)
    if across.times is None:
        clock, times, matrix = Clock(), np.arange(1, len(matrix) + 1), ending_together(matrix)
        warnings.append("The columns name no times, so they are taken as evenly spaced. All series end together.")
    else:
        # Under the name `ds`, recent numbers of days are read as a spreadsheet's dates.
        name = "ds" if across.steps[0].isdecimal() and len(across.steps[0]) == len("45000") else TIME
        header = Grid({name: pa.chunked_array([across.times])}, np.arange(1, len(matrix) + 1), ",")
        header, clock, times = read_times(header, [name], [], options, warnings)
        clock = clock.model_copy(update={"columns": [TIME]})
        matrix = matrix if len(header) == len(matrix) else matrix[header.rows - 1]
    order = np.argsort(series_ids, kind="stable")
    for row in matrix:
        row[:] = row[order]
    table = from_matrix(clock, times, matrix, columns[across.steps[-1]], panel, limits)
    if facts.columns:
        fixed, known = read_columns(facts, options.model_copy(update={"wide": None}), warnings)
        known = {name: one[order][table.series_ids] for name, one in known.items()}
        table = replace(table, columns=table.columns | fixed, values=table.values | known)
    if len(panel) < len(series_ids):
        table = replace(table, series_places=series_ids[order][table.series_ids])
    return on_its_clock(table, options, warnings) if clock.columns else in_time_order(table, "refuse", warnings)
