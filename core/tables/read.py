"""This module reads a file as a table: it finds the time, types the columns, and puts the rows in order."""

import numpy as np
import pandas as pd

from ergocert.core.errors import InputError, quote
from ergocert.core.limits import Limits
from ergocert.core.tables.amounts import settle_absent
from ergocert.core.tables.backtests import find_origin, origin_question, with_row_for_each_forecast
from ergocert.core.tables.codes import code_warnings
from ergocert.core.tables.formats.files import read_grid
from ergocert.core.tables.frames import read_frame
from ergocert.core.tables.grid import Grid
from ergocert.core.tables.guards import unguarded_grid
from ergocert.core.tables.many import (
    check_one_beat,
    from_wide,
    row_numbers,
    series_columns,
    with_usual_time,
)
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.origins import by_origin
from ergocert.core.tables.panel import find_panel
from ergocert.core.tables.read_across import across_layout, read_across
from ergocert.core.tables.read_columns import read_columns
from ergocert.core.tables.read_times import on_its_clock, read_times
from ergocert.core.tables.repeats import in_time_order
from ergocert.core.tables.series import pick_series
from ergocert.core.tables.table import Table
from ergocert.core.tables.text import find_names, fold
from ergocert.core.tables.time.clock import Clock
from ergocert.core.tables.time_columns import find_time_columns
from ergocert.core.wording import counted_are

Source = bytes | pd.DataFrame


def _steps_without_time(grid: Grid, warnings: list[str]) -> Grid:
    """Drop the empty rows at each end of a file with no time column. One between others is a step with no values.

    If the file is double spaced, every empty row is dropped.
    """
    filled = grid.filled()
    if not (filled[1:] & filled[:-1]).any():
        return grid.keep(filled)  # double spacing
    kept = np.logical_or.accumulate(filled) & np.logical_or.accumulate(filled[::-1])[::-1]
    if count := int((kept & ~filled).sum()):
        warnings.append(f"With no time column, {counted_are(count, 'empty row')} counted as missing values.")
    return grid.keep(kept)


def _without_time(grid: Grid, by: list[str], options: ReadOptions, limits: Limits, warnings: list[str]) -> Table:
    """Read a file that has no time column, by taking its rows as evenly spaced with the oldest first."""
    given = options.clock._asdict() | {"absent": options.absent, "origin": fold(options.origin or "none") != "none"}
    if stated := [name for name, value in given.items() if value]:
        raise InputError(f"`{stated[0]}` needs a time column. Name it in `time`.", fields=[stated[0], "time"])
    if not options.time:
        together = " All series are taken to end together." * bool(by)
        warnings.append(f"No column is plainly time, so the rows are taken as evenly spaced, oldest first.{together}")
    if not by:
        grid = _steps_without_time(grid, warnings)
        return Table(Clock(), np.arange(1, len(grid) + 1), *read_columns(grid, options, warnings))
    grid = grid.keep(grid.filled())
    panel, series_ids = find_panel(grid.only(by), limits)
    columns = read_columns(grid.without(by), options, warnings)
    return in_time_order(Table(Clock(), row_numbers(series_ids), *columns, panel, series_ids), "refuse", warnings)


def _read_down(grid: Grid, options: ReadOptions, limits: Limits, warnings: list[str], is_strict: bool) -> Table:
    """Read a file whose times run down its rows."""
    origin = find_origin(grid, options)
    by, options = series_columns(grid, options, origin is not None), with_usual_time(grid, options)
    if by and options.wide:
        raise InputError("Give `series_by` for a long file, or `wide`, and not both.", fields=["series_by", "wide"])
    apart = [*by, *filter(None, [origin])]
    if not (names := find_time_columns(grid.without(apart), options)):
        return _without_time(grid, by, options, limits, warnings)
    if origin in (*names, *by):
        field = "time" if origin in names else "series_by"
        raise InputError(
            f"{quote(origin)} is in both `origin` and `{field}`. Name it in one.", fields=["origin", field]
        )
    given, (grid, clock, times) = grid, read_times(grid.keep(grid.filled()), names, by, options, warnings)
    given.release()
    panel = find_panel(grid.only(by), limits, times) if by else (None, None)
    question = origin_question(grid.without(by), options, times) if is_strict and not origin else None
    origins, others = grid.only(apart[len(by) :]), grid.without(apart)
    grid.release()
    columns = read_columns(others, options, warnings, has_dotted_dates=clock.format.startswith("%d.%m"))
    table = Table(clock, times, *columns, *panel)
    if origin:
        return by_origin(table, origins, origin, options.clock, warnings)
    table = on_its_clock(table, options, warnings)
    if question:
        raise question
    return table


def _read(data: Source, options: ReadOptions, limits: Limits, warnings: list[str], is_strict: bool) -> Table:
    """Read a file's cells, and make a long table of them, whichever way its times run."""
    if isinstance(data, bytes):
        grid = read_grid(data, options, limits, warnings, is_strict)
    else:
        grid = read_frame(data, options, limits, warnings)
    grid = pick_series(unguarded_grid(grid, warnings), options.series)
    if not grid.filled().any():
        raise InputError("The file has no rows of data.")
    grid, options = with_row_for_each_forecast(grid, options, warnings)
    if across := across_layout(grid, options, is_strict):
        return read_across(grid, across, options, limits, warnings)
    table = _read_down(grid, options, limits, warnings, is_strict)
    return from_wide(table, limits) if options.wide else table


def read_table(data: Source, options: ReadOptions, limits: Limits, is_strict: bool = False) -> tuple[Table, list[str]]:
    """Read a file or a DataFrame as a table. Also return warnings about what was done to it, or looks wrong in it.

    Parameters that do not apply to the file are passed over, since those that a certificate keeps must always read its
    file again. For a new file, call `read_upload`.
    """
    warnings: list[str] = []
    table = _read(data, options, limits, warnings, is_strict)
    if table.clock.columns and not table.cutoffs:
        table = settle_absent(table, options, limits, warnings, may_ask=is_strict)
    if table.panel and not table.cutoffs:
        check_one_beat(table)
    return table, warnings + code_warnings(table, table.columns)


def _refuse_unused(table: Table, options: ReadOptions) -> None:
    """Refuse the parameters that contradict each other, or that had no say in how this table was read."""
    for name in ("timezone", "day_first"):
        if getattr(options, name) is not None and not table.clock.has_calendar:
            raise InputError(
                f"`{name}` is for a time column with dates, and none is in use. Name it in `time`, or leave this out.",
                fields=[name, "time"],
            )
    if table.cutoffs and (options.absent == "zero" or options.duplicates == "sum"):
        name = "absent" if options.absent == "zero" else "duplicates"
        raise InputError(f"This value of `{name}` does not go with a back-test's `origin`.", fields=[name, "origin"])
    if options.wide and options.categories:
        raise InputError(
            "With `wide`, every column is a series of numbers. Leave `categories` out.", fields=["wide", "categories"]
        )
    labels, numbers = (
        {name for text in texts for name in find_names(text, table.columns, "categories")}
        for texts in ((options.categories, options.numbers) if options.categories else ([], []))
    )
    if both := labels & numbers:
        raise InputError(
            f"{quote(min(both))} is in both `categories` and `numbers`. Name it in one.",
            fields=["categories", "numbers"],
        )


def read_upload(data: Source, options: ReadOptions, limits: Limits) -> tuple[Table, list[str]]:
    """Read a new file as `read_table` does, but refuse any parameter that would have no effect."""
    table, warnings = read_table(data, options, limits, is_strict=True)
    _refuse_unused(table, options)
    return table, warnings
