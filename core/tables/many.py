"""This module handles the layouts of a file with many series: long and wide."""

import re
from collections.abc import Sequence

import numpy as np

from ergocert.core.arrays import Floats, Integers
from ergocert.core.errors import InputError
from ergocert.core.limits import Limits
from ergocert.core.tables.columns import Column
from ergocert.core.tables.grid import Grid
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.panel import Panel
from ergocert.core.tables.table import Table
from ergocert.core.tables.text import find_names, fold
from ergocert.core.tables.time.clock import Clock

# These are the columns' names that Nixtla's libraries write.
ID, TIME, TARGET, CUTOFF = "unique_id", "ds", "y", "cutoff"
WIDE_SERIES, WIDE_VALUE = "series", "value"

# In a back-test, these name the series: Nixtla's, AutoGluon's and skforecast's.
_BACKTEST_IDS = (ID, "item_id", "level")


def _present(grid: Grid, names: Sequence[str]) -> list[str]:
    """Return the grid's own spelling of each of these names that it has, in any case, and with any spacing."""
    spellings = {re.sub(r"[\s_-]", "", fold(name)): name for name in grid.columns}
    found = (name if name in grid.columns else spellings.get(name.replace("_", "")) for name in names)
    return list(filter(None, found))


def series_columns(grid: Grid, options: ReadOptions, is_backtest: bool) -> list[str]:
    """Name the columns that tell series apart: those in `series_by`, or else one that a known tool writes, or none."""
    if options.series_by and options.series_by.lower() != "none":
        return list(dict.fromkeys(find_names(options.series_by, grid.columns, "series_by")))
    if options.series_by or options.wide or options.is_of_events:
        return []
    found = _present(grid, _BACKTEST_IDS if is_backtest else [ID] if _present(grid, [TIME]) else [])
    # A `level` of numbers is an interval's.
    found = [name for name in found if name != "level" or not grid.starts_with_numbers(name, 100)]
    # One series under such names is read as one.
    return [name for name in found[:1] if grid.has_several(name)]


def with_usual_time(grid: Grid, options: ReadOptions) -> ReadOptions:
    """Return the options with `time` set to `ds`, if it was not given and the file has Nixtla's column names."""
    if options.time or not (time := _present(grid, [TIME])):
        return options
    is_usual = _present(grid, [ID]) or len(_present(grid, [TARGET, CUTOFF])) == 2
    return options.model_copy(update={"time": time[0]}) if is_usual else options


def row_numbers(series_ids: Integers) -> Integers:
    """Number the rows of a file with no time column, so that each series is in order and all series end together."""
    order, counts = np.argsort(series_ids, kind="stable"), np.bincount(series_ids)
    times = np.empty(len(series_ids), np.int64)
    times[order] = np.arange(len(series_ids)) - np.repeat(np.cumsum(counts), counts) + counts.max() + 1
    return times


def as_matrix(values: dict[str, Floats]) -> Floats:
    """Stack columns as the rows of a matrix. It empties `values`, so that they are never held twice."""
    matrix = np.empty((len(values), len(next(iter(values.values())))))
    for place, name in enumerate(list(values)):
        matrix[place] = values.pop(name)
    return matrix


def ending_together(matrix: Floats) -> Floats:
    """Shift each series of a matrix [times, series] in place, so that its last value is at the last time."""
    unused = np.isnan(matrix[::-1]).argmin(axis=0)
    for series in np.flatnonzero(unused).tolist():
        matrix[:, series] = np.roll(matrix[:, series], unused[series])
    return matrix


def from_matrix(clock: Clock, times: Integers, matrix: Floats, column: Column, panel: Panel, limits: Limits) -> Table:
    """Make a long table of a matrix [times, series]. A series has no row where its cell is empty."""
    counts = (is_filled := ~np.isnan(matrix)).sum(axis=1)
    limits.check_table(int(counts.sum()), 1)
    if not counts.any():
        raise InputError("The file has no values.")
    values = matrix.ravel() if is_filled.all() else matrix[is_filled]
    series_ids = np.broadcast_to(np.arange(matrix.shape[1]), matrix.shape)[is_filled]
    columns = {WIDE_VALUE: column.model_copy(update={"name": WIDE_VALUE})}
    return Table(clock, np.repeat(times, counts), columns, {WIDE_VALUE: values}, panel, series_ids)


def from_wide(table: Table, limits: Limits) -> Table:
    """Turn a table with a column for each series into a long one. It uses up the table's values."""
    limits.check_series(len(table.columns))
    panel, column = Panel([WIDE_SERIES], [(name,) for name in table.columns]), next(iter(table.columns.values()))
    return from_matrix(table.clock, table.times, as_matrix(table.values).T, column, panel, limits)


def check_one_beat(table: Table) -> None:
    """Refuse a table whose series keep to different clocks, such as weeks that start on different days.

    The sign is that no series has two rows on neighbouring steps of the shared clock.
    """
    if len(moves := table.moves()) > table.series_count and moves.min() > 1:
        raise InputError(
            f"The series keep to different beats: together they have a row every {table.clock.step_words}, but none "
            "has two that near. Give them the same times, such as each period's first day, or set `time` to none.",
            fields=["time"],
        )
