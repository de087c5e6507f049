"""The clock that lags go by: it turns times into ticks, one for each step, so that a gap is a hole."""

from typing import Literal

import numpy as np
import pandas as pd

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.documents import Document, optional
from ergocert.core.errors import InputError, quote
from ergocert.core.tables.time.dates import ISO
from ergocert.core.tables.time.instants import DAY, SECOND, WHOLE_NUMBERS, parse_times
from ergocert.core.tables.time.schedules import HalfMonths, Session, WorkingWeek

Cycle = Literal["day", "week", "year"]

HALF_A_MONTH = "P0.5M"

_JITTER = 0.1  # of a step
_MOST_JITTER = 0.4
_LOGGER_JITTER = 2.5 * SECOND


class Clock(Document):
    """Times are microseconds in UTC, except under `rows` (row numbers) and `index` (whole numbers).

    `step` is in microseconds for `duration` and `working`, in months for `months`, and otherwise a plain count.
    Closed time has no ticks, so one step from Friday's last slot is Monday's first.
    """

    kind: Literal["rows", "index", "duration", "business_days", "working", "half_months", "months"] = "rows"
    step: int = 1
    columns: list[str] = []
    format: str = WHOLE_NUMBERS
    timezone: str | None = None
    by_wall: bool = False  # whether a duration is counted on the wall clock, as with readings at 06:00 and 18:00
    sessions: list[Session] | None = optional()  # of a working week
    days: tuple[int, int] | None = optional()  # of each month, under half_months

    @property
    def schedule(self) -> WorkingWeek | HalfMonths | None:
        if self.sessions:
            return WorkingWeek(self.sessions, self.step)
        return HalfMonths(self.days) if self.days else None

    @property
    def has_calendar(self) -> bool:
        return self.kind not in ("rows", "index")

    @property
    def step_text(self) -> str:
        """Write the step as an ISO 8601 duration of one unit, or as a count where there is no calendar.

        The page words a step by that unit, as "90 minutes". A library would write PT1H30M.
        """
        if self.kind == "months":
            return f"P{self.step}M" if self.step % 12 else f"P{self.step // 12}Y"
        if self.kind == "half_months":
            return HALF_A_MONTH
        if self.kind not in ("duration", "working"):
            return "P1D" if self.has_calendar else str(self.step)
        for form, size in (("P{}D", DAY), ("PT{}H", 3600 * SECOND), ("PT{}M", 60 * SECOND)):
            if self.step % size == 0:
                return form.format(self.step // size)
        return f"PT{self.step / SECOND:f}".rstrip("0").rstrip(".") + "S"

    def local(self, times: Integers) -> pd.DatetimeIndex:
        """What clocks on the wall showed."""
        instants = pd.DatetimeIndex(times.astype("datetime64[us]"), tz="UTC")
        return instants.tz_convert(self.timezone or "UTC").tz_localize(None)

    def wall(self, times: Integers) -> Integers:
        """The same, in microseconds."""
        return np.asarray(self.local(times).to_numpy().view(np.int64)) if self.timezone else times

    def from_wall(self, wall: int | pd.Timestamp) -> int:
        """Of an hour that comes twice, the first."""
        local = wall if isinstance(wall, pd.Timestamp) else pd.Timestamp(wall, unit="us")
        instant = local.tz_localize(self.timezone or "UTC", ambiguous=True, nonexistent="shift_forward")
        return int(instant.as_unit("us").asm8.view(np.int64))

    def end_of_day(self, time: int) -> int:
        wall = int(self.wall(np.array([time]))[0])
        return self.from_wall(wall - wall % DAY + DAY) - 1

    def is_open(self, times: Integers) -> Flags:
        """Which of these times have a slot."""
        if schedule := self.schedule:
            return schedule.place(self.wall(times))[1]
        return (
            np.asarray(self.local(times).day_of_week < 5) if self.kind == "business_days" else np.ones(len(times), bool)
        )

    def show(self, times: Integers) -> list[str] | list[int]:
        if not self.has_calendar:
            return [int(time) for time in times]
        unit: Literal["us", "s"] = "us" if (times % SECOND).any() else "s"
        return [str(text) for text in np.datetime_as_string(times.astype("datetime64[us]"), unit, "UTC")]

    def show_one(self, time: int) -> str | int:
        return self.show(np.array([time]))[0]

    def read_one(self, field: str, value: str | int) -> int:
        """A time that a user gives in a spec."""
        cells = pd.Series([str(value)], [1], dtype=str)
        try:
            return int(parse_times(field, cells, ISO if self.has_calendar else WHOLE_NUMBERS, self.timezone)[0][0])
        except InputError:
            wanted = "an ISO 8601 time" if self.has_calendar else "a whole number, as this table has no dates"
            raise InputError(f"`{field}` must be {wanted}, not {quote(value)}.") from None

    def steps_between(self, times: Integers) -> Floats:
        if schedule := self.schedule:
            return np.diff(schedule.place(self.wall(times))[0]).astype(float)
        if self.kind == "months":
            local = self.local(times)
            return np.asarray(np.diff(local.year * 12 + local.month) / self.step)
        if self.kind == "business_days":
            days = self.local(times).to_numpy().astype("datetime64[D]")
            return np.asarray(np.busday_count(days[:-1], days[1:]) * np.is_busday(days[1:]), float)
        return np.diff(self.wall(times) if self.by_wall else times) / self.step

    @property
    def jitter(self) -> float:
        """How far from a whole number of steps two times may be. A holiday moves a weekly row by a day or two."""
        if self.kind != "duration":
            return _JITTER
        slack = 2 * DAY if self.step == 7 * DAY else _LOGGER_JITTER
        return min(max(_JITTER, slack / self.step), _MOST_JITTER) + 1e-9

    def fits(self, times: Integers) -> bool:
        """Whether rising times keep to this clock, a few restarts aside."""
        steps, jitter = self.steps_between(times), self.jitter
        return bool((steps >= 1 - jitter).all() and np.mean(np.abs(steps - np.rint(steps)) > jitter) <= 0.05)

    def ticks(self, times: Integers) -> Integers:
        """Steps since the first of these rising times. A restart off the beat leaves a gap."""
        if not (is_open := self.is_open(times)).all() and self.schedule:
            raise InputError(f"The time {self.show_one(times[~is_open][0])} is outside the series' working time.")
        steps = self.steps_between(times)
        if len(close := np.flatnonzero(steps < 1 - self.jitter)):
            first, second = self.show(times[close[0] : close[0] + 2])
            raise InputError(
                f"The times {first} and {second} are not a whole step ({self.step_text}) apart. "
                "Lags need one row for each step: resample the series, or set `time` to none.",
                fields=["time"],
            )
        return np.concatenate([[0], np.cumsum(np.ceil(steps - self.jitter))]).astype(np.int64)[: len(times)]

    def advance(self, time: int, steps: int) -> int:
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
        """`count` times in a row, from `first` steps after this one."""
        return np.array([self.advance(time, steps) for steps in range(first, first + count)], np.int64)

    def named_cycles(self) -> dict[Cycle, float]:
        """The lengths, in steps, of the day, the week and the year, where they are at least two steps."""
        lengths: dict[Cycle, float] = {}
        if self.kind == "duration":
            lengths = {"day": DAY / self.step, "week": 7 * DAY / self.step, "year": 365.25 * DAY / self.step}
        elif isinstance(week := self.schedule, WorkingWeek):
            daily = set(week.by_weekday().tolist()) - {0}
            lengths = {"day": float(daily.pop())} if len(daily) == 1 else {}
            lengths |= {"week": float(len(week.slots)), "year": len(week.slots) * 365.25 / 7}
        elif self.kind == "half_months":
            lengths = {"year": 24.0}
        elif self.has_calendar:
            lengths = {"year": 12 / self.step} if self.kind == "months" else {"week": 5.0, "year": 365.25 * 5 / 7}
        return {name: length for name, length in lengths.items() if length >= 2}

    def cycles(self) -> list[float]:
        return list(self.named_cycles().values())

    def season(self) -> int:
        """The lag of the seasonal naive forecast: the shortest cycle, or with none, one step."""
        return round(min(self.cycles(), default=1))
