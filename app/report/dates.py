"""Steps and times as people say them: "2 days", and "3 Jan 2024, 18:00" on the series' own wall clock."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time

from ergocert.core.spec import CertificateSpec
from ergocert.core.tables.time.clock import Clock
from ergocert.core.tables.time.instants import DAY, SECOND
from ergocert.core.tables.time.zones import zone_named

Time = str | int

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


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def roughly(seconds: float) -> str:
    """In the longest unit that it holds twice."""
    noun, size = next(((noun, size) for noun, size in _ROUGH_DURATIONS.items() if seconds >= 2 * size), ("second", 1))
    return counted(round(float(f"{seconds / size:.2g}")), noun)


def date_of(moment: datetime) -> str:
    return f"{moment.day} {moment:%b} {moment.year}"


@dataclass(frozen=True)
class Dates:
    """With no calendar, or no clock at hand, it speaks of steps and rows."""

    clock: Clock

    @property
    def unit(self) -> tuple[int, str]:
        """One step is so many of these."""
        kind, step = self.clock.kind, self.clock.step
        if kind == "months":
            return (step, "month") if step % 12 else (step // 12, "year")
        if kind in ("duration", "working"):
            noun, size = next((noun, size) for noun, size in _DURATIONS.items() if step % size == 0)
            return step // size, "working " * (kind == "working") + noun
        return 1, {"business_days": "working day", "half_months": "half-month"}.get(kind, "step")

    def span(self, steps: int) -> str:
        size, noun = self.unit
        count = steps * size
        if noun == "minute" and count % 60 == 0:
            count, noun = count // 60, "hour"
        if noun == "hour" and count % 24 == 0 and count > 24:
            count, noun = count // 24, "day"
        return counted(count, noun)

    def ahead(self, spec: CertificateSpec) -> str:
        first, last = self.span(spec.horizon), self.span(spec.furthest)
        count, _, noun = first.partition(" ")
        if first == last:
            return first
        return f"{count if last.partition(' ')[2].removesuffix('s') == noun.removesuffix('s') else first} to {last}"

    @property
    def has_hours(self) -> bool:
        return self.clock.kind in ("duration", "working") and self.clock.step % DAY != 0

    @property
    def zone(self) -> str:
        return self.clock.timezone or "UTC"

    def wall(self, moment: str) -> datetime:
        return datetime.fromisoformat(moment).astimezone(zone_named(self.zone)).replace(tzinfo=None)

    def when(self, moment: Time | None) -> str:
        if not isinstance(moment, str):
            return "" if moment is None else f"{(self.clock.columns or ['row'])[0]} {moment}"
        wall = self.wall(moment)
        if self.clock.kind == "months":
            return f"{wall:%b} {wall.year}" if self.clock.step % 12 else str(wall.year)
        if wall.time() == time() and not self.has_hours:
            return date_of(wall)
        return f"{date_of(wall)}, {wall:%H:%M}" + f":{wall:%S}" * bool(wall.second)

    def period(self, start: Time | None, end: Time | None) -> str:
        return self.when(start) if start == end else f"{self.when(start)} to {self.when(end)}"

    def places(self, moments: Sequence[Time]) -> list[float]:
        """Along an axis."""
        return [
            datetime.fromisoformat(one).astimezone(UTC).timestamp() if isinstance(one, str) else one for one in moments
        ]
