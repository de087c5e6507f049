"""This module reads a file as a table: it finds the time, types the columns, and puts the rows in order."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.errors import InputError, quote
from ergocert.core.limits import Limits
from ergocert.core.tables.codes import code_warnings
from ergocert.core.tables.columns import Column, ColumnReader, Wanted
from ergocert.core.tables.formats.files import read_grid
from ergocert.core.tables.frames import read_frame
from ergocert.core.tables.grid import Grid
from ergocert.core.tables.guards import unguarded_grid
from ergocert.core.tables.many import (
    CUTOFF,
    TIME,
    by_cutoff,
    check_one_beat,
    clock_of_windows,
    from_wide,
    row_numbers,
    series_columns,
    with_usual_time,
)
from ergocert.core.tables.numbers import Marks, usual_mark
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.panel import find_panel
from ergocert.core.tables.repeats import in_time_order, join_near_times
from ergocert.core.tables.series import pick_series
from ergocert.core.tables.table import Table
from ergocert.core.tables.text import find_names
from ergocert.core.tables.time.clock import Clock
from ergocert.core.tables.time.dates import ISO
from ergocert.core.tables.time.instants import SERIAL_DAYS, WHOLE_NUMBERS, Times, find_format, parse_times
from ergocert.core.tables.time.periods import NOTES, one_frequency
from ergocert.core.tables.time.steps import find_clock
from ergocert.core.tables.time.zones import find_zone, fixed_zone
from ergocert.core.tables.time_columns import find_time_columns, join_time
from ergocert.core.wording import counted_are

Source = bytes | pd.DataFrame

_SAMPLE = 500
_NOTES = NOTES | {SERIAL_DAYS: "a spreadsheet's dates: days since 30 December 1899"}


def _read_columns(
    grid: Grid, options: ReadOptions, warnings: list[str], has_dotted_dates: bool = False
) -> tuple[dict[str, Column], dict[str, Floats]]:
    """Find each column's type and values. It empties `grid`, so that a column's text is freed once it has been read."""
    if not grid.columns:
        raise InputError(
            "The file has only its time column. If its fields did not come apart, set `separator`.",
            fields=["separator"],
        )
    wanted: dict[str, Wanted] = dict.fromkeys(grid.columns if options.wide else (), "number")
    for text in options.numbers:
        wanted |= dict.fromkeys(find_names(text, grid.columns, "numbers"), "number")
    for text in () if options.wide else options.categories:
        wanted |= dict.fromkeys(find_names(text, grid.columns, "categories"), "category")
    is_plain = {
        name: grid.starts_with_numbers(name, _SAMPLE) for name in grid.columns if wanted.get(name) != "category"
    }
    mark = options.decimal or usual_mark(
        (grid.text(name, _SAMPLE) for name in is_plain if not is_plain[name]),
        (grid.text(name, _SAMPLE) for name in is_plain if is_plain[name]),
    )
    marks = Marks(mark, options.decimal is not None, grid.separator, has_dotted_dates)
    columns, values = {}, {}
    for name in list(grid.columns):
        reader = ColumnReader(name, options.missing, marks, warnings)
        typed = None if wanted.get(name) == "category" else reader.read_typed(grid.columns[name], wanted.get(name))
        columns[name], values[name] = typed or reader.read(grid.text(name), wanted.get(name))
        del grid.columns[name]
        pa.default_memory_pool().release_unused()
    return columns, values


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


def _zone(name: str, times: Times, options: ReadOptions, warnings: list[str]) -> str | None:
    """Choose the calendar's time zone: the stated one, or else the one behind the times' own offsets. None is UTC."""
    if options.timezone or times.offsets is None:
        return options.timezone
    if (zone := find_zone(times.instants, times.offsets)) is None:
        zone = fixed_zone(int(times.offsets.max()))
        warnings.append(
            f"The offsets in {quote(name)} are those of no one time zone, so hours and weekdays are taken at {zone}. "
            "To choose another, set `timezone`."
        )
    return None if zone == "UTC" else zone


def _read_times(
    grid: Grid, names: list[str], by: list[str], options: ReadOptions, warnings: list[str]
) -> tuple[Grid, Clock, Integers]:
    """Read the time columns. Return the grid's kept rows without them, a clock with no step yet, and the times."""
    name, step = ",".join(names), options.clock.step
    if len(names) == 1 and not options.timezone and (instants := grid.instants(name)) is not None:
        return grid.without(names), Clock(kind="duration", columns=names, format=ISO), instants
    text, grid = join_time({part: grid.text(part) for part in names}), grid.without(names)
    if len(kept := one_frequency(name, text, step.step_text if step else None)) < len(text):
        grid, text = grid.keep(text.index.isin(kept.index)), kept
    form = find_format(name, text, options.day_first)
    if form == WHOLE_NUMBERS and step and step.kind == "months" and text.str.fullmatch(r"\d{4}").all():
        form = ISO
    series_ids = find_panel({part: grid.text(part) for part in by})[1] if by and options.timezone else None
    times = parse_times(name, text, form, options.timezone, series_ids)
    if note := _NOTES.get(form):
        warnings.append(f"The {'numbers' if form == SERIAL_DAYS else 'times'} in {quote(name)} are read as {note}.")
    kind = "index" if form == WHOLE_NUMBERS else "duration"
    fields = {"kind": kind, "columns": names, "format": form, "timezone": _zone(name, times, options, warnings)}
    return grid, Clock.parse(fields), times.instants


def _without_time(grid: Grid, by: list[str], options: ReadOptions, limits: Limits, warnings: list[str]) -> Table:
    """Read a file that has no time column, by taking its rows as evenly spaced with the oldest first."""
    if stated := [name for name, value in options.clock._asdict().items() if value]:
        raise InputError(f"`{stated[0]}` needs a time column. Name it in `time`.", fields=[stated[0], "time"])
    if not options.time:
        together = " All series are taken to end together." * bool(by)
        warnings.append(f"No column is plainly time, so the rows are taken as evenly spaced, oldest first.{together}")
    if not by:
        grid = _steps_without_time(grid, warnings)
        return Table(Clock(), np.arange(1, len(grid) + 1), *_read_columns(grid, options, warnings))
    grid = grid.keep(grid.filled())
    panel, series_ids = find_panel({name: grid.text(name) for name in by}, limits)
    columns = _read_columns(grid.without(by), options, warnings)
    return in_time_order(Table(Clock(), row_numbers(series_ids), *columns, panel, series_ids), "refuse", warnings)


def _on_its_clock(table: Table, options: ReadOptions, warnings: list[str]) -> tuple[Clock, Flags]:
    """Find the clock that a table's times keep to. Return it, and a flag for each row that keeps to it."""
    if table.panel is None and (np.diff(table.times) > 0).all():
        return find_clock(table.times, table.clock, options.clock, warnings)
    distinct, places = np.unique(table.times, return_inverse=True)
    clock, kept = find_clock(distinct, table.clock, options.clock, warnings)
    return clock, kept[places]


def _read(data: Source, options: ReadOptions, limits: Limits, warnings: list[str], is_strict: bool) -> Table:
    if isinstance(data, bytes):
        grid = read_grid(data, options, limits, warnings, is_strict)
    else:
        grid = read_frame(data, options, limits, warnings)
    grid = pick_series(unguarded_grid(grid, warnings), options.series)
    if not (filled := grid.filled()).any():
        raise InputError("The file has no rows of data.")
    by, options = series_columns(grid, options), with_usual_time(grid, options)
    if by and options.wide:
        raise InputError("Give `series_by` for a long file, or `wide`, and not both.", fields=["series_by", "wide"])
    if not (names := find_time_columns(grid.without(by), options)):
        return _without_time(grid, by, options, limits, warnings)
    grid, clock, times = _read_times(grid.keep(filled), names, by, options, warnings)
    times = join_near_times(times) if clock.has_calendar else times
    panel = find_panel({name: grid.text(name) for name in by}, limits) if by else (None, None)
    cutoffs = _cutoffs(grid, clock) if CUTOFF in grid.columns and names == [TIME] else None
    grid = grid.without([*by, *[CUTOFF] * (cutoffs is not None)])
    columns = _read_columns(grid, options, warnings, has_dotted_dates=clock.format.startswith("%d.%m"))
    table = Table(clock, times, *columns, *panel)
    if cutoffs is not None:
        if not any(options.clock) and (even := clock_of_windows(table, cutoffs)):
            return by_cutoff(replace(table, clock=even), cutoffs)
        clock, kept = _on_its_clock(replace(table, times=np.append(times, cutoffs)), options, warnings)
        kept = kept[: len(times)] & kept[len(times) :]
        return by_cutoff(replace(table.take(kept), clock=clock), cutoffs[kept])
    table = in_time_order(table, options.duplicates, warnings)
    clock, kept = _on_its_clock(table, options, warnings)
    return replace(table if kept.all() else table.take(kept), clock=clock)


def _cutoffs(grid: Grid, clock: Clock) -> Integers:
    """Read a cross-validation's `cutoff` column as times, in the format and zone of the clock."""
    times = None if clock.timezone else grid.instants(CUTOFF)
    return parse_times(CUTOFF, grid.text(CUTOFF), clock.format, clock.timezone).instants if times is None else times


def read_table(data: Source, options: ReadOptions, limits: Limits, is_strict: bool = False) -> tuple[Table, list[str]]:
    """Read a file or a DataFrame as a table. Also return warnings about what was done to it, or looks wrong in it.

    Parameters that do not apply to the file are passed over, since those that a certificate keeps must always read its
    file again. For a new file, call `read_upload`.
    """
    warnings: list[str] = []
    table = _read(data, options, limits, warnings, is_strict)
    table = from_wide(table, limits) if options.wide else table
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
