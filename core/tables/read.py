"""From a file's bytes to a table: find the time, type the columns, and put the rows in order."""

from dataclasses import replace

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.errors import InputError, quote
from ergocert.core.limits import Limits
from ergocert.core.tables.codes import code_warnings
from ergocert.core.tables.columns import Column, ColumnReader, Wanted
from ergocert.core.tables.formats.files import read_grid
from ergocert.core.tables.grid import Grid
from ergocert.core.tables.numbers import Marks, usual_mark
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.repeats import in_time_order, join_near_times
from ergocert.core.tables.series import pick_series
from ergocert.core.tables.table import Table
from ergocert.core.tables.text import find_names
from ergocert.core.tables.time.clock import Clock
from ergocert.core.tables.time.instants import SERIAL_DAYS, WHOLE_NUMBERS, find_format, parse_times
from ergocert.core.tables.time.steps import find_clock
from ergocert.core.tables.time_columns import find_time_columns, join_time

_SAMPLE = 500


def _read_columns(grid: Grid, options: ReadOptions, warnings: list[str]) -> tuple[dict[str, Column], dict[str, Floats]]:
    """Empties `grid`, so that a column's text is freed once it has been read."""
    if not grid.columns:
        raise InputError(
            "The file has only its time column. If its fields did not come apart, set `separator`.",
            fields=["separator"],
        )
    wanted: dict[str, Wanted] = {}
    for text in options.numbers:
        wanted |= dict.fromkeys(find_names(text, grid.columns, "numbers"), "number")
    for text in options.categories:
        wanted |= dict.fromkeys(find_names(text, grid.columns, "categories"), "category")
    samples = (grid.text(name, _SAMPLE) for name in grid.columns if wanted.get(name) != "category")
    marks = Marks(options.decimal or usual_mark(samples), options.decimal is not None, grid.separator)
    columns, values = {}, {}
    for name in list(grid.columns):
        reader = ColumnReader(name, options.missing, marks, warnings)
        columns[name], values[name] = reader.read(grid.text(name), wanted.get(name))
        del grid.columns[name]
    return columns, values


def _steps_without_time(grid: Grid, warnings: list[str]) -> Grid:
    """With no time column, an empty row between others is a step whose values are missing."""
    filled = grid.filled()
    if not (filled[1:] & filled[:-1]).any():
        return grid.keep(filled)  # double spacing
    kept = np.logical_or.accumulate(filled) & np.logical_or.accumulate(filled[::-1])[::-1]
    if count := int((kept & ~filled).sum()):
        warnings.append(f"With no time column, {count:,} empty row(s) count as steps whose values are missing.")
    return grid.keep(kept)


def _read(data: bytes, options: ReadOptions, limits: Limits, warnings: list[str]) -> Table:
    grid = pick_series(read_grid(data, options, limits, warnings), options.series)
    if not (filled := grid.filled()).any():
        raise InputError("The file has no rows of data.")
    if not (names := find_time_columns(grid, options.time)):
        if not options.time:
            warnings.append("No column is plainly time, so the rows are taken as evenly spaced, oldest first.")
        grid = _steps_without_time(grid, warnings)
        return Table(Clock(), np.arange(1, len(grid) + 1), *_read_columns(grid, options, warnings))

    grid, name = grid.keep(filled), ",".join(names)
    text, grid = join_time({part: grid.text(part) for part in names}), grid.without(names)
    form = find_format(name, text, options.day_first)
    times, offset = parse_times(name, text, form, options.timezone)
    del text
    if form == SERIAL_DAYS:
        warnings.append(f"The numbers in {quote(name)} are read as a spreadsheet's dates: days since 30 December 1899.")
    kind = "index" if form == WHOLE_NUMBERS else "duration"
    clock = Clock.parse({"kind": kind, "columns": names, "format": form, "timezone": options.timezone})
    times = join_near_times(times) if clock.has_calendar else times
    table = in_time_order(Table(clock, times, *_read_columns(grid, options, warnings)), options.duplicates, warnings)
    return replace(table, clock=find_clock(table.times, clock, offset))


def read_table(data: bytes, options: ReadOptions, limits: Limits) -> tuple[Table, list[str]]:
    """The table, and warnings about what was done to it or looks wrong in it."""
    warnings: list[str] = []
    table = _read(data, options, limits, warnings)
    return table, warnings + code_warnings(table, table.columns)
