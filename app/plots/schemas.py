"""These records are what /v1/plots takes and gives."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, AwareDatetime, BaseModel, Field, field_validator, model_validator

from ergocert.core.documents import Document
from ergocert.core.errors import FieldsError, quote
from ergocert.core.tables.time.spoken import Dates
from ergocert.core.tables.time.stated import parse_step
from ergocert.core.tables.time.zones import known_zones

MOST_TRACES, MOST_POINTS = 4, 2000

_OFFSET = re.compile(r"[-+]([01][0-9]|2[0-3]):[0-5][0-9]")
_EARLIEST, _LATEST = datetime(1, 1, 3, tzinfo=UTC), datetime(9999, 12, 29, tzinfo=UTC)


def _on_any_wall_clock(moment: datetime) -> datetime:
    """Refuse a time that some zone's offset would carry off the calendar."""
    if not _EARLIEST <= moment <= _LATEST:
        raise ValueError("This time is at the very end of the calendar.")
    return moment


Label = Annotated[str, Field(max_length=1000)]
Time = (
    Annotated[int, Field(strict=True, ge=-(2**53), le=2**53)]
    | Annotated[AwareDatetime, AfterValidator(_on_any_wall_clock)]
)
Number = Annotated[float, Field(ge=-1e300, le=1e300)]
Value = Number | None
Level = Annotated[float, Field(gt=0, lt=1)]


class PlotClock(Document):
    """This says how the times are labelled. Its fields are as in a data set's `time`."""

    step: Label = "1"
    timezone: Label | None = None
    column: Label = Field(default="row", description="What the times count, where they are whole numbers.")

    @field_validator("step")
    @classmethod
    def _check_step(cls, step: str) -> str:
        parse_step(step)
        return step

    @field_validator("timezone")
    @classmethod
    def _check_timezone(cls, name: str | None) -> str | None:
        if name is not None and name not in known_zones() and not _OFFSET.fullmatch(name):
            raise ValueError(f"There is no zone {quote(name)}. Give one such as Europe/Berlin, or +05:30.")
        return name

    @property
    def dates(self) -> Dates:
        """Return the `Dates` that writes this clock's times in words."""
        clock = parse_step(self.step)
        return Dates(clock.kind, clock.step, self.timezone or "UTC", self.column)


class PlotTrace(Document):
    """A trace is one line or band. A point with a null value leaves a gap in it."""

    label: Label
    tone: Literal["main", "plain", "warm"] = "main"
    points: list[tuple[Time, Value]] = Field(default=[], max_length=MOST_POINTS, description="Each is [time, value].")
    band: list[tuple[Time, Value, Value]] = Field(
        default=[], max_length=MOST_POINTS, description="In place of `points`. Each is [time, lower, upper]."
    )

    @model_validator(mode="after")
    def _check_one(self) -> Self:
        """Refuse a trace that has both `points` and `band`."""
        if self.points and self.band:
            raise FieldsError("Give either `points` or `band`.", fields=["points", "band"])
        return self

    @property
    def given(self) -> Sequence[tuple[int | datetime, *tuple[float | None, ...]]]:
        """Return the line's points or the band's, whichever it has."""
        return self.points or self.band


class PlotRequest(Document):
    """This asks for a plot of some traces over time."""

    title: Label
    clock: PlotClock = PlotClock()
    traces: list[PlotTrace] = Field(max_length=MOST_TRACES)
    quantiles: list[tuple[Time, Annotated[dict[Level, Number], Field(min_length=1, max_length=99)]]] = Field(
        default=[], max_length=MOST_POINTS, description="A fan under the traces. Each is [time, {level: value}]."
    )

    @model_validator(mode="after")
    def _check_times(self) -> Self:
        """Refuse traces that mix dates with whole numbers, and a fan whose levels change along the way."""
        if len({frozenset(levels) for _, levels in self.quantiles}) > 1:
            raise FieldsError("Each point of `quantiles` must have the same levels.", fields=["quantiles"])
        points = [*self.quantiles, *(point for trace in self.traces for point in trace.given)]
        if len({isinstance(point[0], int) for point in points}) > 1:
            raise ValueError("The times must all be dates, or all be whole numbers.")
        return self


class Plot(BaseModel):
    html: str = Field(description="A `figure` element, which /static/base.css and /static/report.css style.")
