"""This module finds the working week or the half months that times keep to, from where rows come and never come."""

import numpy as np

from ergocert.core.arrays import Flags, Integers
from ergocert.core.tables.time.clock import Clock
from ergocert.core.tables.time.instants import DAY, SECOND
from ergocert.core.tables.time.schedules import MONDAY, MONTH_END, WEEK, sessions_of

_SELDOM = 0.1  # a closed slot may have a stray row on this share of its chances
_LEAST_WEEKS, _LEAST_DAYS = 4, 3
_BY_CHANCE = 0.05  # the chance allowed that gaps alone would leave some slot empty every time
_MOST_UNEVEN_SLOTS = 100


def _open_slots(seen: Integers, chances: Integers | int) -> Flags | None:
    """Mark the slots that are open, from how many rows each has `seen` and how many `chances` it had.

    It returns None where no slot is open, or where gaps alone could have left so many empty.
    """
    is_open = seen > np.where(np.asarray(chances) >= _LEAST_WEEKS, np.maximum(1, _SELDOM * chances), 0)
    if is_open.all() or not is_open.any():
        return is_open if is_open.any() else None
    chances = np.broadcast_to(chances, seen.shape)
    missed = max(0.0, 1 - seen[is_open].sum() / chances[is_open].sum())
    by_chance = seen.size * missed ** np.median((chances - seen)[~is_open])
    return is_open if by_chance < _BY_CHANCE or (~is_open).mean() > _SELDOM > missed else None


def _open_weekdays(dates: Integers) -> Flags:
    """Mark the open days of the week, Monday first, given the distinct `dates` with rows, counted from a Monday."""
    chances = np.bincount(np.arange(dates[0], dates[-1] + 1) % 7, minlength=7)
    found = _open_slots(np.bincount(dates % 7, minlength=7), chances) if chances.min() else None
    # One day that is missing once is a gap. A weekend that is missing once is a weekend.
    if found is None or (chances[~found].min(initial=2) < 2 and found.tolist() != [True] * 5 + [False] * 2):
        return np.ones(7, bool)
    return found


def _times_of_day(wall: Integers, step: int) -> tuple[Integers, Integers] | None:
    """Return a day's slots, and each row's time moved onto the nearest, or None if no set of slots fits."""
    if DAY % step == 0:
        sample = wall[:: 1 + len(wall) // 2000] % step
        angle = np.angle(np.exp(2j * np.pi * sample / step).mean())
        unit = min(step, 60 * SECOND)
        phase = round(angle / (2 * np.pi) * step / unit) * unit % step
        moved = (wall - phase + step // 2) // step * step + phase
        if np.mean(np.abs(wall - moved) > 0.2 * step + SECOND) <= 0.02:
            return np.arange(phase, DAY, step), moved
    slots = np.unique(wall % DAY)
    return (slots, wall) if len(slots) <= _MOST_UNEVEN_SLOTS else None


def _within(slots: Integers, hours: list[tuple[int, int]], seen: Integers) -> Flags:
    """Mark the slots that lie within the stated `hours`. A closing time counts only if rows were `seen` at it."""
    is_open = np.zeros(len(slots), bool)
    for start, end in hours:
        is_open |= ((slots - start) % DAY < (end - start) % DAY + DAY * (end - start == DAY)) | (
            (slots == end) & (seen > 0)
        )
    return is_open


def _working(clock: Clock, step: int, slots: Integers, is_open: Flags) -> Clock | None:
    """Make the clock whose open time is `is_open` [weekday, slot], or return None if it is always or never open."""
    if not is_open.any() or (is_open.all() and len(slots) * step == DAY):
        return None
    if step == DAY and is_open[:, 0].tolist() == [True] * 5 + [False] * 2:
        return clock.model_copy(update={"kind": "business_days", "step": 1})
    sessions = sessions_of((DAY * np.arange(7)[:, None] + slots)[is_open], step)
    return clock.model_copy(update={"kind": "working", "step": step, "sessions": sessions})


def find_working_week(
    clock: Clock, times: Integers, step: int, weekdays: list[int] | None, hours: list[tuple[int, int]] | None
) -> Clock | None:
    """Return `clock` with the open days and hours that these times keep to, or None if no closed time is found.

    `step` is a day or less. Where `weekdays` or `hours` is None, it is found from the rows.
    """
    wall = clock.wall(times)
    found = (np.zeros(1, np.int64), wall - wall % DAY) if step == DAY else _times_of_day(wall, step)
    if found is None or step < SECOND:
        return None
    slots, moved = found[0], found[1] - MONDAY
    days = moved // DAY
    dates = np.unique(days[np.diff(days, prepend=days[0] - 1) != 0])
    open_days = _open_weekdays(dates) if weekdays is None else np.isin(np.arange(7), weekdays)
    cells = np.searchsorted((DAY * np.arange(7)[:, None] + slots).ravel(), moved % WEEK)
    seen = np.bincount(cells, minlength=7 * len(slots)).reshape(7, -1)[open_days]
    chances, is_open = np.bincount(dates % 7, minlength=7)[open_days], None
    if hours is not None:
        is_open = _within(slots, hours, seen.sum(axis=0))
    elif step < DAY and chances.sum() >= _LEAST_DAYS:
        # Each weekday may have hours of its own, if there are weeks enough to tell.
        is_open = _open_slots(seen, chances[:, None]) if chances.min() >= _LEAST_WEEKS else None
        is_open = _open_slots(seen.sum(axis=0), int(chances.sum())) if is_open is None else is_open
    grid = np.zeros((7, len(slots)), bool)
    grid[open_days] = True if is_open is None else is_open
    return _working(clock, step, slots, grid)


def find_half_months(clock: Clock, times: Integers) -> Clock | None:
    """Return `clock` set to two days of each month, or None if the times do not keep to such a timetable.

    The days are the two commonest that are well apart.
    """
    local = clock.local(times)
    counts = np.bincount(np.where(local.is_month_end, MONTH_END, local.day), minlength=MONTH_END + 1)
    first = int(counts.argmax())
    apart = np.abs(np.arange(MONTH_END + 1) - first)
    second = int(np.argmax(counts * ((apart >= 10) & (apart <= 20))))
    # Every other week visits all the days of the month in turn.
    if 2 * (counts[first] + counts[second]) < len(times) or 4 * counts[second] < counts[first] or not second:
        return None
    return clock.model_copy(update={"kind": "half_months", "step": 1, "days": tuple(sorted((first, second)))})
