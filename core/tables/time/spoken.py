"""This module writes spans and times as people say them: "2 days", and "3 Jan 2024, 18:00" on the data's wall clock."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time
from typing import Literal

from ergocert.core.tables.time.instants import DAY, SECOND
from ergocert.core.tables.time.zones import zone_named
from ergocert.core.wording import counted, number

Time = str | int
ClockKind = Literal["rows", "index", "duration", "business_days", "working", "half_months", "months", "events"]

_DURATIONS = {
    "week": 7 * DAY,
    "day": DAY,
    "hour": 3600 * SECOND,
    "minute": 60 * SECOND,
    "second": SECOND,
    "millisecond": SECOND // 1000,
    "microsecond": 1,
}
_ROUGH_DURATIONS = {"year": 365.25 * 86400, "month": 30.44 * 86400, "day": 86400, "hour": 3600, "minute": 60}


def roughly(seconds: float) -> str:
    """Write a length of time to two digits, in the longest unit that it holds twice."""
    noun, size = next(((noun, size) for noun, size in _ROUGH_DURATIONS.items() if seconds >= 2 * size), ("second", 1))
    return counted(round(float(f"{seconds / size:.2g}")), noun)


def date_of(moment: datetime) -> str:
    """Write a date as in "3 Jan 2024"."""
    return f"{moment.day} {moment:%b} {moment.year}"


@dataclass(frozen=True)
class Dates:
    """This words the spans and times of one clock, which gives it as `Clock.dates`.

    With no calendar, it speaks of steps and rows. A time is as the API writes it: ISO 8601 text, or a whole number.
    """

    kind: ClockKind = "rows"
    step: int = 1
    zone: str = "UTC"
    column: str = "row"  # what a whole number counts

    @property
    def unit(self) -> tuple[int, str]:
        """Give one step as a count and a noun, such as 15 and "minute"."""
        kind, step = self.kind, self.step
        if kind == "months":
            return (step, "month") if step % 12 else (step // 12, "year")
        if kind in ("duration", "working"):
            noun, size = next((noun, size) for noun, size in _DURATIONS.items() if step % size == 0)
            return step // size, "working " * (kind == "working") + noun
        return 1, {"business_days": "working day", "half_months": "half-month", "events": "event"}.get(kind, "step")

    def _length(self, steps: float) -> tuple[float, str]:
        """Give a number of steps as a count and a noun, in hours or days where it makes whole ones."""
        size, noun = self.unit
        count = steps * size
        if noun == "minute" and count % 60 == 0:
            count, noun = count // 60, "hour"
        if noun == "hour" and count % 24 == 0 and count > 24:
            count, noun = count // 24, "day"
        return count, noun

    def span(self, steps: float) -> str:
        """Write a number of steps as a length of time, such as "7 days"."""
        return counted(*self._length(steps))

    def spans(self, least: int, most: int) -> str:
        """Write a range of steps as lengths of time, such as "1 to 7 days" or "1 hour to 2 days"."""
        if least == most:
            return self.span(least)
        (count, noun), (_, last_noun) = self._length(least), self._length(most)
        return f"{number(count) if noun == last_noun else self.span(least)} to {self.span(most)}"

    @property
    def has_hours(self) -> bool:
        """Say whether a step is other than whole days, so that a time needs its time of day."""
        return self.kind in ("duration", "working") and self.step % DAY != 0

    def wall(self, moment: str) -> datetime:
        """Convert a time to the local date and time, with no zone attached."""
        return datetime.fromisoformat(moment).astimezone(zone_named(self.zone)).replace(tzinfo=None)

    def when(self, moment: Time | None) -> str:
        """Write a time as finely as the step needs, such as "Jan 2024", "3 Jan 2024, 18:00" or "row 12"."""
        if not isinstance(moment, str):
            return "" if moment is None else f"{self.column} {moment}"
        wall = self.wall(moment)
        if self.kind == "events":
            return date_of(wall)
        if self.kind == "months":
            return f"{wall:%b} {wall.year}" if self.step % 12 else str(wall.year)
        if wall.time() == time() and not self.has_hours:
            return date_of(wall)
        return f"{date_of(wall)}, {wall:%H:%M}" + f":{wall:%S}" * bool(wall.second)

    def period(self, start: Time | None, end: Time | None) -> str:
        """Write the stretch from one time to another, or the one time if they are the same."""
        return self.when(start) if start == end else f"{self.when(start)} to {self.when(end)}"

    def places(self, moments: Sequence[Time]) -> list[float]:
        """Give each time's place along an axis: its seconds since 1970, or the whole number itself."""
        return [
            datetime.fromisoformat(one).astimezone(UTC).timestamp() if isinstance(one, str) else one for one in moments
        ]
