"""This module works out how far ahead each forecast of a back-test was made, from its cutoff or its fold."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from ergocert.core.arrays import Flags, Integers
from ergocert.core.errors import InputError, quote
from ergocert.core.tables.backtests import counts_steps
from ergocert.core.tables.grid import Grid
from ergocert.core.tables.repeat_causes import series_advice
from ergocert.core.tables.table import Table
from ergocert.core.tables.text import distinct_cells, first_of, fold
from ergocert.core.tables.time.clock import Clock
from ergocert.core.tables.time.instants import WHOLE_NUMBERS, find_format, parse_times
from ergocert.core.tables.time.steps import StatedClock, find_clock, finest_clock
from ergocert.core.wording import counted_are

_CUTOFF_NAMES = ("cutoff", "origin")


def _holds_times(grid: Grid, name: str, clock: Clock) -> bool:
    """Say whether the column `name` holds each origin's time, and not a fold's number or name.

    Where the times are themselves whole numbers, only the column's name can tell.
    """
    if not clock.has_calendar:
        return any(part in fold(name) for part in _CUTOFF_NAMES)
    return grid.holds_dates(name) or bool(grid.text(name, 100).str.fullmatch(r"\d{5,}([.,]\d+)?|[12]\d{3}").all())


def _cutoffs(grid: Grid, name: str, clock: Clock) -> Integers:
    """Read the origins' times in the format and zone of the clock, or failing that in a format of their own."""
    if not clock.timezone and (times := grid.instants(name)) is not None:
        return times
    cells = grid.text(name)
    with suppress(InputError):
        return parse_times(name, cells, clock.format, clock.timezone).instants
    form = find_format(name, cells, clock.format.startswith("%d") if "%d" in clock.format else None)
    is_alike = (form != WHOLE_NUMBERS) == clock.has_calendar
    return parse_times(name, cells, form if is_alike else clock.format, clock.timezone).instants


def _window_moves(table: Table, places: Integers, windows: Integers) -> tuple[Integers, Integers]:
    """Return the moves in `places` from each row of a window to its next, and each window's first row."""
    order = np.lexsort((table.times, windows, table.series_ids))
    is_first = np.append(True, (np.diff(windows[order]) != 0) | (np.diff(table.series_ids[order]) != 0))
    return np.diff(places[order])[~is_first[1:]], order[is_first]


def _even_clock(table: Table, windows: Integers, cutoffs: Integers | None) -> Clock | None:
    """Return an even clock for a back-test whose windows all move in equal steps, and otherwise None.

    The gaps between such windows are no sign of closed hours or days.
    """
    moves, firsts = _window_moves(table, table.times, windows)
    if len(moves):
        is_even = np.ptp(moves) == 0 and moves[0] > 0
        return finest_clock(np.unique(table.times), table.clock) if is_even else None
    if cutoffs is None or np.ptp(ahead := (table.times - cutoffs)[firsts]) or ahead[0] <= 0:
        return None
    return finest_clock(np.union1d(table.times, cutoffs), table.clock)


def _ticks(clock: Clock, times: Integers) -> Integers:
    """Count the steps from the earliest of these times, which are in any order and may repeat, to each."""
    distinct, places = np.unique(times, return_inverse=True)
    return clock.ticks(distinct)[places]


def _clock_with_cutoffs(table: Table, cutoffs: Integers, stated: StatedClock) -> Clock | None:
    """Return the clock that both the times and the cutoffs keep to, or None if cutoffs seem to fall between rows."""
    try:
        clock, kept = find_clock(np.union1d(table.times, cutoffs), table.clock, stated, [])
    except InputError:
        return None
    if not kept.all():
        return None
    ticks, origins = np.split(_ticks(clock, np.append(table.times, cutoffs)), 2)
    moves, firsts = _window_moves(table, ticks, cutoffs)
    is_steady = (moves == 1).mean() > 0.9 if len(moves) else True
    return clock if is_steady and np.ptp((ticks - origins)[firsts]) == 0 else None


def _find_clock(
    table: Table, windows: Integers, cutoffs: Integers | None, stated: StatedClock, warnings: list[str]
) -> tuple[Clock, Flags]:
    """Find the clock of a back-test's rows. Return it, and a flag for each row that keeps to it."""
    clock = None if any(stated) else _even_clock(table, windows, cutoffs)
    if clock := clock or (None if cutoffs is None else _clock_with_cutoffs(table, cutoffs, stated)):
        return clock, np.ones(len(table), bool)
    distinct, places = np.unique(table.times, return_inverse=True)
    clock, kept = find_clock(distinct, table.clock, stated, warnings)
    return clock, kept[places]


def _steps_back(clock: Clock, time: int, cutoff: int) -> int:
    """Count the steps from the clock's last step at or before `cutoff` up to the later `time`."""
    steps = max(1, int(clock.steps_between(np.array([cutoff, time]))[0]) - 1)
    slack = clock.jitter * clock.step if clock.kind == "duration" else 0
    while clock.advance(time, -steps) > cutoff + slack:
        steps += 1
    return steps


def _distances(table: Table, cutoffs: Integers, name: str) -> Integers:
    """Count the steps from each row's origin to its time. A cutoff between two steps counts as the earlier."""
    if len(early := np.flatnonzero(table.times <= cutoffs)):
        raise InputError(
            f"The row at {table.clock.stamp(table.times[early[0]])} is not after its {quote(name)}, so it is no "
            "forecast. That column must hold the last time that each forecast knew. If this is no back-test, set "
            "`origin` to none.",
            fields=["origin"],
        )
    (times, rows), (origins, places) = (np.unique(one, return_inverse=True) for one in (table.times, cutoffs))
    ticks, following = table.clock.ticks(times), np.searchsorted(times, origins)
    origin_ticks = ticks[following]
    for place in np.flatnonzero(times[following] != origins).tolist():
        origin_ticks[place] -= _steps_back(table.clock, int(times[following[place]]), int(origins[place]))
    return np.asarray(ticks[rows] - origin_ticks[places])


def _stated_steps(grid: Grid, name: str) -> Integers:
    """Read a column that counts the steps from each forecast's origin."""
    cells = grid.text(name).str.removesuffix(".0")
    if len(bad := cells[~cells.str.fullmatch(r"0*[1-9]\d{0,5}")]):
        raise InputError(
            f"`origin` names {quote(name)}, which should count the steps ahead from 1, but has {first_of(bad)}.",
            fields=["origin"],
        )
    return np.asarray(cells.astype(int), np.int64)


def _once_each(table: Table, windows: Integers, distances: Integers, name: str, warnings: list[str]) -> Flags:
    """Flag one forecast for each series, time and origin. Of two cutoffs within one step, the later is kept.

    Raises:
        InputError: One window has a time twice.
    """
    keys = pd.DataFrame({"time": table.times, "series": table.series_ids, "distance": distances, "window": windows})
    if not keys.duplicated(["time", "series", "distance"]).any():
        return np.ones(len(table), bool)
    if (twice := keys.duplicated().to_numpy()).any():
        slots = np.asarray(keys.groupby(list(keys.columns)).ngroup(), np.int64)
        advice = series_advice(replace(table, times=slots).take(np.argsort(slots, kind="stable")))
        raise InputError(
            f"The time {table.clock.stamp(table.times[twice][0])} comes twice with one {quote(name)}. "
            f"{advice or 'If the file holds several series, set `series_by`.'}".strip(),
            fields=["series_by", *["series"] * bool(advice)],
        )
    kept = ~keys.sort_values("window").duplicated(["time", "series", "distance"], keep="last").sort_index().to_numpy()
    warnings.append(
        f"{counted_are(int((~kept).sum()), 'forecast')} left out, since a later {quote(name)} knew the same rows."
    )
    return kept


def by_origin(table: Table, grid: Grid, name: str, stated: StatedClock, warnings: list[str]) -> Table:
    """Put a table with a row for each forecast on its clock, with a row for each time and all of them in `cutoffs`.

    The column `name` of `grid` holds each forecast's cutoff, its fold, or its steps ahead. A fold's origin is the step
    before its first row.

    Raises:
        InputError: A row has no origin or is not after it, or one forecast comes twice.
    """
    cutoffs = _cutoffs(grid, name, table.clock) if _holds_times(grid, name, table.clock) else None
    steps = _stated_steps(grid, name) if cutoffs is None and counts_steps(name) else None
    if cutoffs is None:
        distinct, windows = distinct_cells(grid.text(name))
        if len(empty := distinct[distinct == ""]):
            raise InputError(f"Row {empty.index[0]} has no {quote(name)}, so it belongs to no forecast. Fill it in.")
    else:
        windows = cutoffs
    clock, kept = _find_clock(table, windows, cutoffs, stated, warnings)
    table, windows = replace(table.take(kept), clock=clock), windows[kept]
    if cutoffs is not None:
        distances = _distances(table, windows, name)
    elif steps is not None:
        distances = steps[kept]
    else:
        ticks = pd.Series(_ticks(clock, table.times))
        distances = np.asarray(ticks - ticks.groupby([table.series_ids, windows]).transform("min") + 1)
    kept = _once_each(table, windows, distances, name, warnings)
    return table.take(kept).with_cutoffs(distances[kept], are_assumed=cutoffs is None and steps is None)
