"""This module reads a grid's time columns, and puts the rows on a clock, one for each series and step."""

from dataclasses import replace

import numpy as np

from ergocert.core.arrays import Integers
from ergocert.core.errors import quote
from ergocert.core.tables.amounts import with_amounts
from ergocert.core.tables.events import as_events
from ergocert.core.tables.grid import Grid
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.panel import find_panel
from ergocert.core.tables.repeats import in_time_order, join_near_times, sort_in_place
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.clock import Clock
from ergocert.core.tables.time.dates import ISO
from ergocert.core.tables.time.instants import SERIAL_DAYS, WHOLE_NUMBERS, Times, find_format, parse_times
from ergocert.core.tables.time.periods import NOTES, one_frequency
from ergocert.core.tables.time.rounding import in_part_steps, step_starts
from ergocert.core.tables.time.steps import find_clock
from ergocert.core.tables.time.zones import find_zone, fixed_zone
from ergocert.core.tables.time_columns import join_time

_NOTES = NOTES | {SERIAL_DAYS: "a spreadsheet's dates: days since 30 December 1899"}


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


def read_times(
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


def on_its_clock(table: Table, options: ReadOptions, warnings: list[str]) -> Table:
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
