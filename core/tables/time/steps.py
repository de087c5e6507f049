"""This module finds the clock that a table's times keep to: its kind, its step and any closed time."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Flags, Integers
from ergocert.core.errors import InputError, quote
from ergocert.core.tables.time.clock import Clock
from ergocert.core.tables.time.instants import DAY, SECOND
from ergocert.core.tables.time.stated import show_hours, show_weekdays
from ergocert.core.tables.time.strays import are_few, far_off, lone_ends, off_the_clock
from ergocert.core.tables.time.working import find_half_months, find_working_week
from ergocert.core.wording import counted_are

_ROUND_UNITS = (DAY, 3600 * SECOND, 60 * SECOND, SECOND, SECOND // 10, SECOND // 100, SECOND // 1000)
_LEAST_FILL = 0.6  # of a timetable's slots. With fewer, the rows keep to something else


class StatedClock(NamedTuple):
    """This is what the user stated of the clock. Any part that is None is found from the rows."""

    step: Clock | None = None
    weekdays: list[int] | None = None
    hours: list[tuple[int, int]] | None = None


def _without_jitter(step: int, differences: Integers) -> int:
    """Round a step to the roundest length that is near the mean of the `differences` of about its size."""
    near = differences[np.abs(differences - step) <= 0.45 * step]
    if (near == step).all():
        return step
    mean = float(near.mean())
    slack = max(0.02 * mean, float(np.ptp(near)) / len(near))
    return (
        next((whole for unit in _ROUND_UNITS if abs((whole := round(mean / unit) * unit) - mean) <= slack), 0) or step
    )


def _calendar_clocks(clock: Clock, times: Integers, steps: list[int]) -> Iterator[Clock]:
    """Yield the clocks of business days or of whole months that these times might keep to."""
    if steps[0] == DAY and times[-1] - times[0] > 7 * DAY and (clock.local(times).day_of_week < 5).all():
        yield clock.model_copy(update={"kind": "business_days"})
    days = np.rint(np.diff(times) / DAY) if steps[0] > 27 * DAY else np.zeros(1)
    if days.min() >= 25:
        local = clock.local(times)
        if (days % days.min()).any() or local.day.nunique() == 1 or local.is_month_end.all():
            for step in steps:
                yield clock.model_copy(update={"kind": "months", "step": round(step / DAY / 30.44)})


def _usual_steps(times: Integers, clock: Clock) -> tuple[list[int], Integers]:
    """Return two likely steps, and the sorted differences between the times.

    The steps are the median difference, and a shorter one that is too common to come from a stray row.
    """
    differences = np.diff(times)
    differences.sort()
    steps = [int(differences[(len(differences) - 1) // share]) for share in (2, 10)]
    return [_without_jitter(step, differences) for step in steps] if clock.has_calendar else steps, differences


def _even_clocks(clock: Clock, times: Integers, step: int, differences: Integers) -> list[Clock]:
    """List the clocks with this fixed step, counted in UTC or on the wall clock, with the likelier first."""
    by_wall = [False]
    if clock.has_calendar and clock.timezone and (differences % step).any():
        is_exact = not (np.diff(clock.wall(times)) % step).any()
        by_wall = [is_exact, not is_exact]
    return [clock.model_copy(update={"step": step, "by_wall": is_by_wall}) for is_by_wall in by_wall]


def _irregular(clock: Clock, times: Integers, step: int) -> InputError:
    """Return the error for times that keep to no step. It shows the first two that are under a step apart, if any."""
    even = clock.model_copy(update={"step": step})
    told = f"The times in {quote(','.join(clock.columns))} keep to no regular step."
    if len(close := np.flatnonzero(even.steps_between(times) < 1 - even.jitter)):
        first, second = map(clock.stamp, times[close[0] : close[0] + 2])
        told = f"The times {first} and {second} are not a whole step ({even.step_words}) apart."
    if are_dates := clock.has_calendar and not (clock.wall(times) % DAY).any():
        told += " If a step with no row had no sale, set `absent` to zero."
    return InputError(
        f"{told} If the rows are single sales, set `step`, such as P1D, and `duplicates` to sum. If each is judged "
        "on its own, as a loan is, set `step` to events. Otherwise resample the series, or set `time` to none.",
        fields=[*["absent"] * are_dates, "step", "duplicates", "time"],
    )


def _find_even_clock(times: Integers, clock: Clock) -> Clock:
    """Return `clock` with the kind and step that all these rising, distinct times keep to, or refuse them.

    No time is taken as closed, except weekends.
    """
    if len(times) < 2:
        return clock.model_copy(update={"step": DAY if clock.has_calendar else 1})
    steps, differences = _usual_steps(times, clock)
    candidates = list(_calendar_clocks(clock, times, steps)) if clock.has_calendar else []
    candidates += [one for step in dict.fromkeys(steps) for one in _even_clocks(clock, times, step, differences)]
    if found := next((candidate for candidate in candidates if candidate.fits(times)), None):
        return found
    raise _irregular(clock, times, steps[0])


def finest_clock(times: Integers, clock: Clock) -> Clock | None:
    """Return the clock with the longest even step that all these rising, distinct times keep to.

    It returns None where the times are so far apart that months may be meant.
    """
    differences = np.diff(times)
    if clock.has_calendar and differences.min() > 27 * DAY:
        return None
    step = int(np.gcd.reduce(differences))
    if clock.has_calendar and not (by_wall := int(np.gcd.reduce(np.diff(clock.wall(times))))) % DAY:
        step = by_wall
    return _even_clocks(clock, times, step, differences)[0]


def _timetables(clock: Clock, times: Integers, steps: list[int]) -> Iterator[Clock | None]:
    """Yield the working weeks or half months that might suit these times, with None for one that is not found."""
    if steps[0] < 0.9 * DAY:
        yield from (find_working_week(clock, times, step, None, None) for step in dict.fromkeys(steps))
    elif steps[0] < 6 * DAY:
        yield find_working_week(clock, times, DAY, None, None)
    elif 13 * DAY <= steps[0] <= 18 * DAY and len(times) > 4 and (np.rint(np.diff(times) / DAY) % 7).any():
        yield find_half_months(clock, times)


def _kept_by(clock: Clock, times: Integers, is_stated: bool = False) -> Flags | None:
    """Mark the times that keep to a clock, or return None if the clock does not fit them.

    Only a few times may be off the clock, unless the user stated it.
    """
    strays = off_the_clock(clock, times)
    is_allowed = are_few(strays) or (is_stated and not strays.all())
    return ~strays if is_allowed and (len(kept := times[~strays]) < 2 or clock.fits(kept)) else None


def _fill(clock: Clock, times: Integers) -> float:
    """Return the share of the clock's steps that have a row, from the first of these times to the last."""
    return (len(times) - 1) / max(1.0, float(clock.steps_between(times).sum()))


def _found_clock(times: Integers, clock: Clock) -> tuple[Clock, Flags]:
    """Find a clock from the times alone. Return it, and which of the times keep to it."""
    everything = np.ones(len(times), bool)
    if len(times) < 3:
        return _find_even_clock(times, clock), everything
    steps, differences = _usual_steps(times, clock)
    if differences[0] == differences[-1] and (steps[0] < DAY or len(times) > 7):
        return _find_even_clock(times, clock), everything
    for timetable in _timetables(clock, times, steps) if clock.has_calendar else ():
        if (
            timetable
            and (kept := _kept_by(timetable, times)) is not None
            and _fill(timetable, times[kept]) > _LEAST_FILL
        ):
            return timetable, kept
    # A stray row must not shorten the step, so the usual one is tried without it first.
    usual = _even_clocks(clock, times, steps[0], differences)
    if clock.has_calendar and steps[0] > 27 * DAY:
        usual.insert(0, clock.model_copy(update={"kind": "months", "step": round(steps[0] / DAY / 30.44)}))
    if not any(candidate.fits(times) for candidate in usual):
        for kept in (_kept_by(candidate, times) for candidate in usual):
            if kept is not None:
                return _find_even_clock(times[kept], clock), kept
    return _find_even_clock(times, clock), everything


def _stated_clock(times: Integers, clock: Clock, stated: StatedClock) -> tuple[Clock, Flags]:
    """Build the clock that the user stated, or refuse it. Return it, and which of the times keep to it."""
    fields, given = [name for name, value in stated._asdict().items() if value], stated.step
    if (given.has_calendar if given else True) != clock.has_calendar or (not clock.has_calendar and fields != ["step"]):
        raise InputError(
            f"`{fields[-1]}` does not go with this time column: one has dates, and the other not.", fields=fields[-1:]
        )
    steps, differences = _usual_steps(times, clock) if len(times) > 1 else ([DAY], times[:0])
    step = given.step if given else min(steps[0], DAY)
    candidates: list[Clock | None] = []
    if given and given.kind == "half_months":
        candidates = [find_half_months(clock, times)]
    elif given and given.kind == "months":
        candidates = [clock.model_copy(update={"kind": "months", "step": step})]
    elif clock.has_calendar and step <= DAY and (stated.hours is None or step < DAY):
        candidates = [find_working_week(clock, times, step, stated.weekdays, stated.hours)]
    if fields != ["step"] and not (candidates and step <= DAY and (not given or given.kind == "duration")):
        needs = "under a day" if stated.hours else "of a day or less"
        raise InputError(f"`{fields[-1]}` is for a step {needs}. Leave it out.", fields=fields[-1:])
    if (not given or given.kind in ("index", "duration")) and (fields == ["step"] or not candidates[0]):
        candidates += _even_clocks(clock, times, step, differences)
    for candidate in filter(None, candidates):
        if (kept := _kept_by(candidate, times, is_stated=fields != ["step"])) is not None:
            return candidate, kept
    named = " and ".join(f"`{name}`" for name in fields)
    raise InputError(
        f"The times in {quote(','.join(clock.columns))}, from {clock.stamp(times[0])} on, do not keep to the "
        f"{named} that you gave. Leave that out to have it found, or resample the series.",
        fields=fields,
    )


def _sparse_clock(times: Integers, clock: Clock) -> tuple[Clock, Flags]:
    """Find the clock of times of which most may have no row, so that the usual distance between them is no guide."""
    if clock.has_calendar and len(times) > 2:
        local = clock.local(times)
        months = np.diff(local.year * 12 + local.month)
        if months.all() and (local.day.nunique() == 1 or local.is_month_end.all()):
            monthly = clock.model_copy(update={"kind": "months", "step": int(np.gcd.reduce(months))})
            return monthly, np.ones(len(times), bool)
    with suppress(InputError):
        found, kept = _found_clock(times, clock)
        if kept.all() and (found.kind != "duration" or not (np.diff(clock.wall(times)) % found.step).any()):
            return found, kept
    finest = finest_clock(times, clock) if len(times) > 1 else None
    if finest and (not clock.has_calendar or finest.step % (3600 * SECOND) == 0) and finest.fits(times):
        return finest, np.ones(len(times), bool)
    return _found_clock(times, clock)


def find_clock(
    times: Integers, clock: Clock, stated: StatedClock, warnings: list[str], is_sparse: bool = False
) -> tuple[Clock, Flags]:
    """Find the kind and step that these rising, distinct times keep to, and add a warning about any strays.

    Args:
        clock: A clock that has the time columns, their format and the zone, but no step yet.
        stated: What the user said of the step, the weekdays and the hours.
        is_sparse: Whether steps with no row are usual, as days with no sale are.

    Returns:
        The completed clock, and a flag for each time that keeps to it.

    Raises:
        InputError: The times keep to no regular step, or not to the stated one.
    """

    def named(strays: Integers) -> str:
        """List the first few of these times for a warning, in local time."""
        return ", ".join(map(clock.stamp, strays[:5])) + ", ..." * (len(strays) > 5)

    kept = ~far_off(times)
    if not kept.all():
        warnings.append(
            f"These times lie far from all the others, and are left out: {named(times[~kept])}. Is a year mistyped?"
        )
    near = times if kept.all() else times[kept]
    finder = _sparse_clock if is_sparse else _found_clock
    found, on_clock = _stated_clock(near, clock, stated) if any(stated) else finder(near, clock)
    if not on_clock.all():
        working = " ".join(filter(None, (show_weekdays(found), show_hours(found))))
        remedy = " To keep them, set `weekdays` or `hours`." if working else ""
        warnings.append(
            f"{counted_are(int((~on_clock).sum()), 'row')} off the series' clock "
            f"({f'{found.step_words} {working}'.strip()}), and left out: {named(near[~on_clock])}.{remedy}"
        )
    kept[kept] = on_clock
    if len(lone := lone_ends(found, times if kept.all() else times[kept])):
        warnings.append(f"The row at {named(lone)} is a long way from its neighbour. Is its date mistyped?")
    return found, kept
