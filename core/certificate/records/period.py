"""These records hold all that a `next_period` entry's two ends are made from, so that they can be computed again."""

from typing import Literal

from pydantic import Field

from ergocert.core.documents import Document, optional


class Stretch(Document):
    """This holds what the metric measured, with no cap, on a stretch of neighbouring origins."""

    start: str | int = Field(alias="from", description="The time of its first outcome.")
    origins: int
    value: float | None = Field(description="Null where the metric is undefined, as a recall with no positives is.")
    baseline: float | None = optional(description="In a comparison, what the baseline measured.")


class FreshBreak(Stretch):
    """The latest origins measured far worse than any earlier stretch of their length, so one end allows for that."""

    side: Literal["upper", "lower"]
    deviation: float = Field(description="Of the earlier stretches, on the scale on which the ends are worked out.")


class Events(Document):
    """This counts the events behind a rate, for the beta-binomial law."""

    count: int
    trials: int
    trials_ahead: int = Field(description="How many the period is expected to hold.")


class PeriodFacts(Document):
    """This describes the period that a `next_period` entry speaks of, and the past that its ends come from."""

    steps: int = Field(description="The period's length.")
    first_origin: str | int = Field(description="The period holds the forecasts made in `steps` steps from here on.")
    origins: float = Field(description="How many origins the period is expected to hold.")
    gap: float = Field(description="How many come before it whose outcomes are not yet known.")
    counted_to: str | int = Field(description="The time of the blocks' last outcome.")
    blocks: list[Stretch] = Field(description="The counted origins in at most 12 stretches, oldest first.")
    breaks: list[FreshBreak] = []
    year: float | None = optional(description="How many origins make a year, where the blocks can show a yearly wave.")
    seasonal_shift: float = Field(
        default=0.0,
        description="Where the period ends within a season: how far that part of earlier seasons stood from the rest, "
        "times its share of the period. It is on the scale on which the ends are worked out, and widens one of them.",
    )
    events: Events | None = optional(description="Of a rate.")
