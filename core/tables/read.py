"""From a file's bytes to a table: find the time, type the columns, and put the rows in order."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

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
from ergocert.core.tables.time.dates import ISO
from ergocert.core.tables.time.instants import SERIAL_DAYS, WHOLE_NUMBERS, Times, find_format, parse_times
from ergocert.core.tables.time.periods import NOTES, one_frequency
from ergocert.core.tables.time.steps import find_clock, find_even_clock
from ergocert.core.tables.time.zones import find_zone, fixed_zone
from ergocert.core.tables.time_columns import find_time_columns, join_time

_SAMPLE = 500
_NOTES = NOTES | {SERIAL_DAYS: "a spreadsheet's dates: days since 30 December 1899"}


def _read_columns(
    grid: Grid, options: ReadOptions, warnings: list[str], has_dotted_dates: bool = False
) -> tuple[dict[str, Column], dict[str, Floats]]:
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
    mark = options.decimal or usual_mark(samples)
    marks = Marks(mark, options.decimal is not None, grid.separator, options.is_first_reading, has_dotted_dates)
    columns, values = {}, {}
    for name in list(grid.columns):
        reader = ColumnReader(name, options.missing, marks, warnings)
        typed = None if wanted.get(name) == "category" else reader.read_typed(grid.columns[name], wanted.get(name))
        columns[name], values[name] = typed or reader.read(grid.text(name), wanted.get(name))
        del grid.columns[name]
        pa.default_memory_pool().release_unused()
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


def _zone(name: str, times: Times, options: ReadOptions, warnings: list[str]) -> str | None:
    """Where times have offsets, the calendar is theirs."""
    if options.timezone or times.offsets is None or options.is_first_reading:
        return options.timezone
    if (zone := find_zone(times.instants, times.offsets)) is None:
        zone = fixed_zone(int(times.offsets.max()))
        warnings.append(
            f"The offsets in {quote(name)} are those of no one time zone, so hours and weekdays are taken at {zone}. "
            "To choose another, set `timezone`."
        )
    return None if zone == "UTC" else zone


def _read_times(grid: Grid, names: list[str], options: ReadOptions, warnings: list[str]) -> tuple[Grid, Clock, Times]:
    """With the rows that are kept, less their time columns."""
    name, step = ",".join(names), options.clock.step
    if len(names) == 1 and not options.timezone and (instants := grid.instants(name)) is not None:
        return grid.without(names), Clock(kind="duration", columns=names, format=ISO), Times(instants)
    text, grid = join_time({part: grid.text(part) for part in names}), grid.without(names)
    if len(kept := one_frequency(name, text, step.step_text if step else None)) < len(text):
        grid, text = grid.keep(text.index.isin(kept.index)), kept
    form = find_format(name, text, options.day_first, options.is_first_reading)
    if form == WHOLE_NUMBERS and step and step.kind == "months" and text.str.fullmatch(r"\d{4}").all():
        form = ISO
    times = parse_times(name, text, form, options.timezone)
    if note := _NOTES.get(form):
        warnings.append(f"The {'numbers' if form == SERIAL_DAYS else 'times'} in {quote(name)} are read as {note}.")
    kind = "index" if form == WHOLE_NUMBERS else "duration"
    fields = {"kind": kind, "columns": names, "format": form, "timezone": _zone(name, times, options, warnings)}
    return grid, Clock.parse(fields), times


def _read(data: bytes, options: ReadOptions, limits: Limits, warnings: list[str]) -> Table:
    grid = pick_series(read_grid(data, options, limits, warnings), options.series)
    if not (filled := grid.filled()).any():
        raise InputError("The file has no rows of data.")
    if not (names := find_time_columns(grid, options)):
        if stated := [name for name, value in options.clock._asdict().items() if value]:
            raise InputError(f"`{stated[0]}` needs a time column. Name it in `time`.", fields=[stated[0], "time"])
        if not options.time:
            warnings.append("No column is plainly time, so the rows are taken as evenly spaced, oldest first.")
        grid = _steps_without_time(grid, warnings)
        return Table(Clock(), np.arange(1, len(grid) + 1), *_read_columns(grid, options, warnings))

    grid, clock, (times, offsets) = _read_times(grid.keep(filled), names, options, warnings)
    times = join_near_times(times) if clock.has_calendar else times
    columns = _read_columns(grid, options, warnings, has_dotted_dates=clock.format.startswith("%d.%m"))
    table = in_time_order(Table(clock, times, *columns), options.duplicates, warnings)
    if options.is_first_reading:
        return replace(
            table, clock=find_even_clock(table.times, clock, None if offsets is None else int(offsets.max()))
        )
    clock, kept = find_clock(table.times, clock, options.clock, warnings)
    return replace(table if kept.all() else table.take(kept), clock=clock)


def read_table(data: bytes, options: ReadOptions, limits: Limits) -> tuple[Table, list[str]]:
    """The table, and warnings about what was done to it or looks wrong in it."""
    warnings: list[str] = []
    table = _read(data, options, limits, warnings)
    return table, warnings + code_warnings(table, table.columns)
