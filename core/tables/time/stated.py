"""This module reads and writes a clock as users state it: by `step`, `weekdays` and `hours`."""

import re
from contextlib import suppress
from datetime import timedelta

import isodate
import numpy as np

from ergocert.core.errors import quote
from ergocert.core.tables.time.clock import HALF_A_MONTH, Clock
from ergocert.core.tables.time.events import EVENTS
from ergocert.core.tables.time.instants import DAY, SECOND
from ergocert.core.tables.time.schedules import WorkingWeek

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

_HOUR_MINUTE_SECOND = np.array([3600, 60, 1]) * SECOND
_MOST_MONTHS, _LONGEST_STEP = 12_000, timedelta(days=100_000)
_HOUR = r"(\d\d?)(?::([0-5]\d)(?::([0-5]\d))?)?"


def parse_step(text: str) -> Clock:
    """Read an ISO 8601 duration, or a count for an index, as a clock that has only its kind and step."""
    text = text.strip().upper()
    if text == EVENTS.upper():
        return Clock(kind="events")
    if text == HALF_A_MONTH:
        return Clock(kind="half_months")
    if re.fullmatch(r"[1-9]\d{0,15}", text, re.ASCII):
        return Clock(kind="index", step=int(text))
    with suppress(ValueError, ArithmeticError):
        length = isodate.parse_duration(text, as_timedelta_if_possible=False)
        months, rest = 12 * length.years + length.months, length.tdelta
        # A step is whole months or a fixed time, since months differ in length.
        if not rest and 0 < months <= _MOST_MONTHS and months == int(months):
            return Clock(kind="months", step=int(months))
        if not months and timedelta(0) < rest <= _LONGEST_STEP:
            return Clock(kind="duration", step=rest // timedelta(microseconds=1))
    raise ValueError(
        f"Give an ISO 8601 duration, such as PT15M, P1D, P1W, {HALF_A_MONTH} or P3M, or events, not {quote(text)}."
    )


def _weekday(name: str) -> int:
    """Return the number of the weekday whose name starts with these two or more letters. Monday is 0."""
    if len(places := [place for place, day in enumerate(WEEKDAYS) if len(name) > 1 and day.startswith(name)]) != 1:
        raise ValueError(f"There is no weekday {quote(name)}. Write them as mon,tue,wed or mon-fri.")
    return places[0]


def parse_weekdays(text: str) -> list[int]:
    """Read text such as mon-fri or mon,wed as a sorted list of weekdays. Monday is 0."""
    days: set[int] = set()
    for part in text.lower().split(","):
        first, _, last = (name.strip() for name in part.partition("-"))
        start = _weekday(first)
        days |= {(start + ahead) % 7 for ahead in range((_weekday(last or first) - start) % 7 + 1)}
    return sorted(days)


def parse_hours(text: str) -> list[tuple[int, int]]:
    """Read text such as 09:00-12:00,13:00-17:00 as pairs of a start and an end, in microseconds from midnight.

    Both ends are included. A span that ends before it starts runs through the night.
    """
    spans = []
    for part in text.replace(" ", "").split(","):
        numbers = (
            [int(group or 0) for group in found.groups()] if (found := re.fullmatch(f"{_HOUR}-{_HOUR}", part)) else []
        )
        ends = np.reshape(numbers, (-1, 3)) @ _HOUR_MINUTE_SECOND
        if not len(ends) or ends.max() > DAY:
            raise ValueError(f"Write them as 09:00-16:00, or 09:00-12:00,13:00-17:00, not {quote(part)}.")
        spans.append((int(ends[0]), int(ends[1])))
    return spans


def show_weekdays(clock: Clock) -> str | None:
    """Write a clock's open days, as in mon,tue,wed, or return None if every day is open."""
    days = [0, 1, 2, 3, 4] if clock.kind == "business_days" else list(range(7))
    if isinstance(week := clock.schedule, WorkingWeek):
        days = np.flatnonzero(week.by_weekday()).tolist()
    return ",".join(WEEKDAYS[day][:3] for day in days) if len(days) < 7 else None


def _time_of_day(since: int) -> str:
    """Write microseconds since midnight as 09:00, with seconds only if there are some."""
    minutes, seconds = divmod(since // SECOND, 60)
    return f"{minutes // 60:02}:{minutes % 60:02}" + f":{seconds:02}" * bool(seconds)


def show_hours(clock: Clock) -> str | None:
    """Write a clock's open hours, as in 09:00-16:00, or return None if the whole day is open.

    Each span runs from the first to the last of a run of slots that are open on any weekday.
    """
    if (
        not isinstance(week := clock.schedule, WorkingWeek)
        or len(slots := np.unique(week.slots % DAY)) * clock.step >= DAY
    ):
        return None
    runs = np.split(slots, np.flatnonzero(np.diff(slots) != clock.step) + 1)
    return ",".join(f"{_time_of_day(int(run[0]))}-{_time_of_day(int(run[-1]))}" for run in runs)
