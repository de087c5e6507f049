"""This module reads a file as a table: it finds the time, types the columns, and puts the rows in order."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from ergocert.core.arrays import Floats, Integers
from ergocert.core.errors import InputError, listing, quote
from ergocert.core.limits import Limits
from ergocert.core.tables.across import TIME, Across, find_across
from ergocert.core.tables.amounts import settle_absent, with_amounts
from ergocert.core.tables.backtests import find_origin, origin_question, with_row_for_each_forecast
from ergocert.core.tables.codes import code_warnings
from ergocert.core.tables.columns import Column, ColumnReader, Wanted
from ergocert.core.tables.events import as_events
from ergocert.core.tables.formats.files import read_grid
from ergocert.core.tables.formats.layout import kind_of
from ergocert.core.tables.frames import read_frame
from ergocert.core.tables.grid import Grid
from ergocert.core.tables.guards import unguarded_grid
from ergocert.core.tables.many import (
    WIDE_SERIES,
    as_matrix,
    check_one_beat,
    ending_together,
    from_matrix,
    from_wide,
    row_numbers,
    series_columns,
    with_usual_time,
)
from ergocert.core.tables.numbers import Marks, usual_mark
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.origins import by_origin
from ergocert.core.tables.panel import find_panel
from ergocert.core.tables.repeats import in_time_order, join_near_times, sort_in_place
from ergocert.core.tables.series import pick_series
from ergocert.core.tables.table import Table
from ergocert.core.tables.text import MISSING, find_names, fold
from ergocert.core.tables.time.clock import Clock
from ergocert.core.tables.time.dates import DATE_LIKE, ISO
from ergocert.core.tables.time.instants import SERIAL_DAYS, WHOLE_NUMBERS, Times, find_format, parse_times
from ergocert.core.tables.time.periods import NOTES, one_frequency
from ergocert.core.tables.time.rounding import in_part_steps, step_starts
from ergocert.core.tables.time.steps import find_clock
from ergocert.core.tables.time.zones import find_zone, fixed_zone
from ergocert.core.tables.time_columns import find_time_columns, join_time
from ergocert.core.wording import counted_are

Source = bytes | pd.DataFrame

_SAMPLE = 500
_LEAST_ACROSS = 6
_LARGE = 10_000  # rows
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
        if len(grid) > _LARGE or not len(grid.columns) % _SAMPLE:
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
    if form == SERIAL_DAYS and step and step.kind == "index":
        form = WHOLE_NUMBERS
    if form == WHOLE_NUMBERS and step and step.kind == "months" and text.str.fullmatch(r"\d{4}").all():
        form = ISO
    series_ids = find_panel(grid.only(by))[1] if by and options.timezone else None
    times = parse_times(name, text, form, options.timezone, series_ids)
    if note := _NOTES.get(form):
        warnings.append(f"The {'numbers' if form == SERIAL_DAYS else 'times'} in {quote(name)} are read as {note}.")
    kind = "index" if form == WHOLE_NUMBERS else "duration"
    fields = {"kind": kind, "columns": names, "format": form, "timezone": _zone(name, times, options, warnings)}
    return grid, Clock.parse(fields), times.instants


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
        return Table(Clock(), np.arange(1, len(grid) + 1), *_read_columns(grid, options, warnings))
    grid = grid.keep(grid.filled())
    panel, series_ids = find_panel(grid.only(by), limits)
    columns = _read_columns(grid.without(by), options, warnings)
    return in_time_order(Table(Clock(), row_numbers(series_ids), *columns, panel, series_ids), "refuse", warnings)


def _in_steps(table: Table, step: Clock | None, warnings: list[str]) -> Table:
    """Move each row to the start of its stated step, to be summed there, unless the rows already keep to that step."""
    if step is None or step.kind == "half_months" or step.has_calendar != table.clock.has_calendar:
        return table
    clock, distinct = table.clock.model_copy(update={"kind": step.kind, "step": step.step}), np.unique(table.times)
    starts = step_starts(clock, distinct)
    if len(np.unique(starts)) == len(distinct) and (clock.kind == "months" or np.ptp(distinct - starts) == 0):
        return table
    if (is_part := in_part_steps(clock, table.times)).any():
        named = " and from ".join(map(clock.stamp, np.unique(step_starts(clock, table.times[is_part]))))
        warnings.append(f"The file covers only a part of the step from {named}, so those rows are left out.")
        table = table.take(~is_part)
    times = step_starts(clock, table.times)
    return replace(table, times=times, clock=table.clock.model_copy(update={"rounds_down": True}))


def _on_its_clock(table: Table, options: ReadOptions, warnings: list[str]) -> Table:
    """Put a table's rows in order, merge those that share a time, and find its clock. Stray rows are left out."""
    if options.is_of_events:
        return as_events(table)
    is_summed = options.duplicates == "sum"
    if is_summed or options.absent == "zero":
        table = with_amounts(table, options)
    if is_summed:
        table = _in_steps(table, options.clock.step, warnings)
    elif table.clock.has_calendar:
        table = replace(table, times=join_near_times(table.times))
    table = in_time_order(sort_in_place(table), options.duplicates, warnings)
    distinct = table.times[np.append(True, table.times[1:] != table.times[:-1])]
    is_sparse = options.absent == "zero" or (is_summed and options.absent is None)
    clock, kept = find_clock(distinct, table.clock, options.clock, warnings, is_sparse)
    return replace(table if kept.all() else table.take(np.isin(table.times, distinct[kept])), clock=clock)


def _read_across(grid: Grid, across: Across, options: ReadOptions, limits: Limits, warnings: list[str]) -> Table:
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
    columns, values = _read_columns(steps, options, warnings)
    matrix = as_matrix(values)
    if across.times is None:
        clock, times, matrix = Clock(), np.arange(1, len(matrix) + 1), ending_together(matrix)
        warnings.append("The columns name no times, so they are taken as evenly spaced. All series end together.")
    else:
        # Under the name `ds`, recent numbers of days are read as a spreadsheet's dates.
        name = "ds" if across.steps[0].isdecimal() and len(across.steps[0]) == len("45000") else TIME
        header = Grid({name: pa.chunked_array([across.times])}, np.arange(1, len(matrix) + 1), ",")
        header, clock, times = _read_times(header, [name], [], options, warnings)
        clock = clock.model_copy(update={"columns": [TIME]})
        matrix = matrix if len(header) == len(matrix) else matrix[header.rows - 1]
    order = np.argsort(series_ids, kind="stable")
    for row in matrix:
        row[:] = row[order]
    table = from_matrix(clock, times, matrix, columns[across.steps[-1]], panel, limits)
    if facts.columns:
        fixed, known = _read_columns(facts, options.model_copy(update={"wide": None}), warnings)
        known = {name: one[order][table.series_ids] for name, one in known.items()}
        table = replace(table, columns=table.columns | fixed, values=table.values | known)
    if len(panel) < len(series_ids):
        table = replace(table, series_places=series_ids[order][table.series_ids])
    return _on_its_clock(table, options, warnings) if clock.columns else in_time_order(table, "refuse", warnings)


def _find_across(grid: Grid, options: ReadOptions, is_strict: bool) -> Across | None:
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
    given, (grid, clock, times) = grid, _read_times(grid.keep(grid.filled()), names, by, options, warnings)
    given.release()
    panel = find_panel(grid.only(by), limits, times) if by else (None, None)
    question = origin_question(grid.without(by), options) if is_strict and not origin else None
    origins, others = grid.only(apart[len(by) :]), grid.without(apart)
    grid.release()
    columns = _read_columns(others, options, warnings, has_dotted_dates=clock.format.startswith("%d.%m"))
    table = Table(clock, times, *columns, *panel)
    if origin:
        return by_origin(table, origins, origin, options.clock, warnings)
    table = _on_its_clock(table, options, warnings)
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
    if across := _find_across(grid, options, is_strict):
        return _read_across(grid, across, options, limits, warnings)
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
