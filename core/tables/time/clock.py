"""A clock turns times into ticks, one for each step, so that a lag goes by time and a missing row leaves a gap."""

from typing import Literal

import numpy as np
import pandas as pd

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.documents import Document, optional
from ergocert.core.errors import InputError, quote
from ergocert.core.tables.time.dates import ISO
from ergocert.core.tables.time.events import EVENTS, event_after
from ergocert.core.tables.time.instants import DAY, SECOND, WHOLE_NUMBERS, parse_times
from ergocert.core.tables.time.schedules import HalfMonths, Session, WorkingWeek
from ergocert.core.tables.time.spoken import ClockKind, Dates

Cycle = Literal["day", "week", "year"]

HALF_A_MONTH = "P0.5M"

_JITTER = 0.1  # of a step
_MOST_JITTER = 0.4
_LOGGER_JITTER = 2.5 * SECOND


class Clock(Document):
    """A clock says how a table's times are written, and how long one step of its series is.

    Times are microseconds in UTC, except under `rows` (row numbers) and `index` (whole numbers). `step` is in
    microseconds for `duration` and `working`, in months for `months`, and otherwise a plain count. Closed time has no
    ticks, so one step from Friday's last slot is Monday's first. Under `events`, each row is a step, and `step` is the
    mean time between them, from which later times are estimated.
    """

    kind: ClockKind = "rows"
    step: int = 1
    columns: list[str] = []
    format: str = WHOLE_NUMBERS
    timezone: str | None = None
    by_wall: bool = False  # whether a duration is counted on the wall clock, as with readings at 06:00 and 18:00
    sessions: list[Session] | None = optional()  # the open hours of a working week
    days: tuple[int, int] | None = optional()  # the two days of each month, under half_months
    rounds_down: bool | None = optional()  # whether rows are moved to the start of their step, to be summed

    @property
    def schedule(self) -> WorkingWeek | HalfMonths | None:
        """Return the timetable of a clock that keeps to a working week or to half months, and None for any other."""
        if self.sessions:
            return WorkingWeek(self.sessions, self.step)
        return HalfMonths(self.days) if self.days else None

    @property
    def has_calendar(self) -> bool:
        """Say whether the times are dates, and not row numbers or a plain count."""
        return self.kind not in ("rows", "index")

    @property
    def step_text(self) -> str:
        """Write the step as an ISO 8601 duration of one unit, or as a count where there is no calendar.

        The page words a step by that unit, as "90 minutes". A library would write PT1H30M.
        """
        if self.kind == "months":
            return f"P{self.step}M" if self.step % 12 else f"P{self.step // 12}Y"
        if self.kind in ("half_months", "events"):
            return HALF_A_MONTH if self.kind == "half_months" else EVENTS
        if self.kind not in ("duration", "working"):
            return "P1D" if self.has_calendar else str(self.step)
        for form, size in (("P{}D", DAY), ("PT{}H", 3600 * SECOND), ("PT{}M", 60 * SECOND)):
            if self.step % size == 0:
                return form.format(self.step // size)
        return f"PT{self.step / SECOND:f}".rstrip("0").rstrip(".") + "S"

    @property
    def step_words(self) -> str:
        """Write the step for a sentence, as in "15 minutes", or as a count where there is no calendar."""
        return self.dates.span(1) if self.has_calendar else str(self.step)

    @property
    def dates(self) -> Dates:
        """Return what words this clock's spans and times for people."""
        return Dates(self.kind, self.step, self.timezone or "UTC", *self.columns[:1])

    def local(self, times: Integers) -> pd.DatetimeIndex:
        """Convert times to the local dates and times of the clock's zone, with no zone attached."""
        instants = pd.DatetimeIndex(times.astype("datetime64[us]"), tz="UTC")
        return instants.tz_convert(self.timezone or "UTC").tz_localize(None)

    def wall(self, times: Integers) -> Integers:
        """Convert times to wall-clock times: the local time in the clock's zone, in microseconds since 1970."""
        return np.asarray(self.local(times).to_numpy().view(np.int64)) if self.timezone else times

    def from_wall(self, wall: int | pd.Timestamp) -> int:
        """Convert a local time to microseconds in UTC. Of an hour that comes twice, the first is taken."""
        local = wall if isinstance(wall, pd.Timestamp) else pd.Timestamp(wall, unit="us")
        instant = local.tz_localize(self.timezone or "UTC", ambiguous=True, nonexistent="shift_forward")
        return int(instant.as_unit("us").asm8.view(np.int64))

    def end_of_day(self, time: int) -> int:
        """Return the last microsecond of the local day that holds this time."""
        wall = int(self.wall(np.array([time]))[0])
        return self.from_wall(wall - wall % DAY + DAY) - 1

    def is_open(self, times: Integers) -> Flags:
        """Mark the times that fall in the series' working time, and not on a closed day or hour."""
        if schedule := self.schedule:
            return schedule.place(self.wall(times))[1]
        return (
            np.asarray(self.local(times).day_of_week < 5) if self.kind == "business_days" else np.ones(len(times), bool)
        )

    def show(self, times: Integers) -> list[str] | list[int]:
        """Write times for a user: as ISO 8601 text in UTC, or as whole numbers where there is no calendar."""
        if not self.has_calendar:
            return [int(time) for time in times]
        unit: Literal["us", "s"] = "us" if (times % SECOND).any() else "s"
        return list(np.datetime_as_string(times.astype("datetime64[us]"), unit, "UTC").tolist())

    def show_one(self, time: int) -> str | int:
        """Write one time for a user: as ISO 8601 text in UTC, or as a whole number where there is no calendar."""
        return self.show(np.array([time]))[0]

    def when(self, time: int) -> str:
        """Write one time as people say it, such as "3 Jan 2024, 18:00" or "row 12"."""
        return self.dates.when(self.show_one(time))

    def stamp(self, time: int) -> str:
        """Write one time in full on the wall clock, as in "2024-01-03 18:00", so that a user can find its row.

        At midnight, it is the date alone.
        """
        if not self.has_calendar:
            return str(time)
        wall = int(self.wall(np.array([time - time % SECOND if self.kind == "events" else time]))[0])
        units: dict[Literal["D", "m", "s", "us"], int] = {"D": DAY, "m": 60 * SECOND, "s": SECOND, "us": 1}
        unit = next(unit for unit, size in units.items() if wall % size == 0)
        return str(np.datetime_as_string(np.datetime64(wall, "us"), unit)).replace("T", " ")

    def read_one(self, field: str, value: str | int) -> int:
        """Read a time that a user gave in a spec's `field`, or raise `InputError` if it does not suit this clock."""
        cells = pd.Series([str(value)], [1], dtype=str)
        try:
            return int(parse_times(field, cells, ISO if self.has_calendar else WHOLE_NUMBERS, self.timezone)[0][0])
        except InputError:
            wanted = "an ISO 8601 time" if self.has_calendar else "a whole number, as this table has no dates"
            raise InputError(f"`{field}` must be {wanted}, not {quote(value)}.", fields=[field]) from None

    def steps_between(self, times: Integers) -> Floats:
        """Return the number of steps from each time to the next, which may be a fraction off the beat."""
        if schedule := self.schedule:
            return np.diff(schedule.place(self.wall(times))[0]).astype(float)
        if self.kind == "events":
            return np.asarray(np.diff(times) % SECOND, float)
        if self.kind == "months":
            local = self.local(times)
            return np.asarray(np.diff(local.year * 12 + local.month) / self.step)
        if self.kind == "business_days":
            days = self.local(times).to_numpy().astype("datetime64[D]")
            return np.asarray(np.busday_count(days[:-1], days[1:]) * np.is_busday(days[1:]), float)
        return np.diff(self.wall(times) if self.by_wall else times) / self.step

    @property
    def jitter(self) -> float:
        """Return how far the gap between two times may be from a whole number of steps, as a share of a step.

        A weekly clock allows more, since a holiday moves a weekly row by a day or two.
        """
        if self.kind != "duration":
            return _JITTER
        slack = 2 * DAY if self.step == 7 * DAY else _LOGGER_JITTER
        return min(max(_JITTER, slack / self.step), _MOST_JITTER) + 1e-9

    def fits(self, times: Integers) -> bool:
        """Say whether rising times are whole steps apart on this clock, allowing for a few restarts off the beat."""
        steps, jitter = self.steps_between(times), self.jitter
        return bool((steps >= 1 - jitter).all() and np.mean(np.abs(steps - np.rint(steps)) > jitter) <= 0.05)

    def ticks(self, times: Integers) -> Integers:
        """Count the steps from the first of these rising times to each. A restart off the beat leaves a gap.

        Raises:
            InputError: A time is outside the working time, or two are less than a step apart.
        """
        if not (is_open := self.is_open(times)).all() and self.schedule:
            raise InputError(f"The time {self.stamp(times[~is_open][0])} is outside the series' working time.")
        steps = self.steps_between(times)
        if len(close := np.flatnonzero(steps < 1 - self.jitter)):
            first, second = map(self.stamp, times[close[0] : close[0] + 2])
            raise InputError(
                f"The times {first} and {second} are not a whole step ({self.step_words}) apart. "
                "Lags need one row for each step: resample the series, or set `time` to none.",
                fields=["time"],
            )
        return np.concatenate([[0], np.cumsum(np.ceil(steps - self.jitter))]).astype(np.int64)[: len(times)]

    def advance(self, time: int, steps: int) -> int:
        """Return the time that is `steps` steps after `time`, skipping closed time. For events, it is an estimate."""
        if self.kind == "events":
            return event_after(time, steps, self.step)
        if not self.has_calendar or (self.kind == "duration" and self.step % DAY and not self.by_wall):
            return time + steps * self.step
        if schedule := self.schedule:
            return self.from_wall(schedule.advance(int(self.wall(np.array([time]))[0]), steps))
        wall = self.local(np.array([time]))[0]
        if self.kind == "months":
            months = steps * self.step
            wall += pd.offsets.MonthEnd(months) if wall.is_month_end else pd.DateOffset(months=months)
        else:
            wall += pd.offsets.BDay(steps) if self.kind == "business_days" else pd.Timedelta(steps * self.step, "us")
        return self.from_wall(wall)

    def following(self, time: int, first: int, count: int) -> Integers:
        """Return `count` consecutive times on the clock, starting `first` steps after `time`."""
        return np.array([self.advance(time, steps) for steps in range(first, first + count)], np.int64)

    def named_cycles(self) -> dict[Cycle, float]:
        """Return the lengths, in steps, of the day, the week and the year, where they are at least two steps."""
        lengths: dict[Cycle, float] = {}
        if self.kind == "duration":
            lengths = {"day": DAY / self.step, "week": 7 * DAY / self.step, "year": 365.25 * DAY / self.step}
        elif isinstance(week := self.schedule, WorkingWeek):
            daily = set(week.by_weekday().tolist()) - {0}
            lengths = {"day": float(daily.pop())} if len(daily) == 1 else {}
            lengths |= {"week": float(len(week.slots)), "year": len(week.slots) * 365.25 / 7}
        elif self.kind in ("half_months", "events"):
            lengths = {"year": 24.0 if self.kind == "half_months" else 365.25 * DAY / self.step}
        elif self.has_calendar:
            lengths = {"year": 12 / self.step} if self.kind == "months" else {"week": 5.0, "year": 365.25 * 5 / 7}
        return {name: length for name, length in lengths.items() if length >= 2}

    def cycles(self) -> list[float]:
        """List the lengths, in steps, of the calendar's cycles that are at least two steps long. Events have none."""
        return [] if self.kind == "events" else list(self.named_cycles().values())

    def season(self) -> int:
        """Return the lag of the seasonal naive forecast: the shortest cycle, or one step if there is no cycle."""
        return round(min(self.cycles(), default=1))
