"""Measure rows with a metric whose options are all filled in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from ergocert.core.arrays import Floats, Integers
from ergocert.core.documents import optional
from ergocert.core.errors import quote
from ergocert.core.metrics.catalogue import NamedMetric, definition_of, with_options
from ergocert.core.metrics.decision import Decision
from ergocert.core.metrics.definition import Definition, Parameters
from ergocert.core.metrics.probabilities import Scored
from ergocert.core.wording import number

PartName = Literal["metric", "numerator", "denominator", "difference"]

_LARGEST_ROW = 1e250  # so that a mean of uncapped rows is finite


class Units(NamedTuple):
    """These are the ends of a metric's range, in the user's units. Bounds are worked out on fractions of that range."""

    low: float
    high: float

    @property
    def width(self) -> float:
        return self.high - self.low

    @property
    def zero(self) -> float:
        """Give how far 0 lies from `low` towards `high`, as a fraction that is held between 0 and 1."""
        return min(max(self.to_fraction(0.0), 0.0), 1.0)

    def less(self, weight: float) -> Self:
        """Give the range of a − weight × b, where a and b both lie in this range."""
        return type(self)(self.low - weight * self.high, self.high - weight * self.low)

    def from_fraction(self, fraction: float) -> float:
        """Turn a fraction of the range into the user's units."""
        return self.high if fraction == 1 else float(self.low + self.width * fraction)

    def to_fraction(self, value: float) -> float:
        """Turn a value in the user's units into a fraction of the range, without clipping it."""
        return (value - self.low) / self.width

    def fractions(self, values: Floats) -> Floats:
        """Turn values into fractions of the range. A value past either end counts as that end."""
        return np.clip((values - self.low) / self.width, 0, 1)


@dataclass(frozen=True)
class Metric:
    """This is a metric with every option filled in, ready to measure predictions."""

    name: str
    parameters: Parameters = field(default_factory=Parameters)
    cost: float = 0.0  # nats, for the options that the data chose
    caps_means: bool = False  # the cap is on the mean of an origin's outcomes, and not on each of them
    training_window: int | None = None  # a training outcome's divisor comes from so many steps before its origin
    window: int | None = None  # the same, where it is stated of training outcomes alone

    def __post_init__(self) -> None:
        """Raise an InputError if no metric has this name."""
        definition_of(self.name)

    @cached_property
    def definition(self) -> Definition:
        """Find the definition that has this name, and best suits the options."""
        return definition_of(self.name, self.parameters.options)

    @property
    def cap(self) -> float | None:
        """Give the most that one miss counts for, or None if this metric has no cap."""
        return self.parameters.options.get("cap")

    @property
    def parts(self) -> dict[PartName, Units]:
        """Give the range of each mean that the metric is made of: one, or a ratio's numerator and denominator."""
        definition, given = self.definition, self.parameters
        first = Units(definition.least(given), definition.largest(given))
        if definition.ratio is None:
            return {"metric": first}
        return {"numerator": first, "denominator": Units(0.0, definition.ratio.largest_denominator(given))}

    @property
    def units(self) -> Units:
        """Give the least and the greatest value that the whole metric can take."""
        return Units(0.0, ratio.largest) if (ratio := self.definition.ratio) else self.parts["metric"]

    @property
    def range(self) -> float:
        """Give the greatest value that the metric can take. This is the top of its range, and not the width."""
        return self.units.high

    @property
    def words(self) -> str:
        """Name the metric in a phrase for a sentence, with its options and any rule that picks a class."""
        definition, options = self.definition, self.parameters.options
        by_series = None if "divisor" in options and not self.window else definition.words_by_series
        shown = {name: number(one) if isinstance(one, int | float) else quote(one) for name, one in options.items()}
        shown["window"] = f" in the {self.window:,} steps before each origin" if self.window else ""
        shown["mean"] = "origin's mean " * self.caps_means
        shown["root_mean_square"] = "origin's root mean square " * self.caps_means
        words, decision = (
            (by_series or definition.words or definition.title).format_map(shown),
            self.parameters.decision,
        )
        if definition.reads_classes and decision != Decision():
            return f"{words} (with {decision.words(self.parameters.labels[1])})"
        return words

    @property
    def for_naive(self) -> Self:
        """Give this metric with the decision that suits it best, so that no threshold can handicap a naive forecast."""
        table = self.parameters.options.get("table")
        decision = Decision.cheapest(table) if table else Decision()
        return replace(self, parameters=replace(self.parameters, decision=decision))

    def reading(self, columns: Mapping[str, Floats]) -> Self:
        """Copy the metric for other rows, which have these values in the columns that its options name."""
        return replace(self, parameters=replace(self.parameters, columns=columns))

    def on(self, rows: slice | Integers) -> Self:
        """Copy the metric for a subset of its rows, by cutting the columns that it reads to those rows."""
        return self.reading({name: values[rows] for name, values in self.parameters.columns.items()})

    def uncapped(self, predictions: Floats, outcomes: Floats) -> dict[PartName, Floats]:
        """Score each row for each of the metric's parts, in the user's units and before any cap."""
        ratio = self.definition.ratio
        functions = [self.definition.per_row, *([ratio.denominator] if ratio else [])]
        return {
            name: np.minimum(function(self.parameters, predictions, outcomes), _LARGEST_ROW)
            for name, function in zip(self.parts, functions, strict=True)
        }

    def per_row(self, predictions: Floats, outcomes: Floats) -> Floats:
        """Score each row, capped, as a fraction of the range. The metric must not be a ratio."""
        return self.units.fractions(self.definition.per_row(self.parameters, predictions, outcomes))

    def combine(self, means: Sequence[float]) -> float:
        """Work out the metric's value from the mean of each of its parts."""
        return float(ratio.combine(*map(np.asarray, means))) if (ratio := self.definition.ratio) else float(means[0])

    def measure_uncapped(self, predictions: Floats, outcomes: Floats) -> float:
        """Work out the metric over all these rows, in the user's units, with no row capped."""
        if statistic := self.definition.statistic:
            return float(statistic(Scored.of(predictions, outcomes))[0])
        return self.combine([values.mean() for values in self.uncapped(predictions, outcomes).values()])


@with_options
class MetricFacts(NamedMetric):
    """This is the metric that was bounded. It lies between `least` and `range`, and says how any class was picked."""

    range: float
    least: float = 0.0
    output_bound: float
    classes: int = Field(default=2, description="For a metric of classes.")
    labels: list[str] | None = optional(description="The target's, where an option or a threshold refers to them.")
    threshold: float | None = optional(description="The probability from which the second of two classes is predicted.")
    costs: list[list[float]] | None = optional(description="Of more classes, the cheapest by this table is predicted.")
    cap_on: Literal["origin"] | None = optional(
        description="The cap is on the mean over each origin's steps and series. Otherwise it is on each outcome."
    )
    divisor_window: int | None = optional(
        description="On training rows, a scaled error's divisor comes from so many steps before each origin."
    )

    @classmethod
    def of(cls, metric: Metric) -> Self:
        """Record a metric's name, options, range and rule for picking a class, as a certificate stores them."""
        given, (least, most) = metric.parameters, metric.units
        facts = {"name": metric.name, "range": most, "least": least, "output_bound": given.output_bound}
        facts |= given.decision.to_dict()
        facts |= {"cap_on": "origin" if metric.caps_means else None, "divisor_window": metric.window}
        return cls.parse({**facts, "classes": given.classes, "labels": given.labels or None, **given.options})

    def to_metric(self) -> Metric:
        """Rebuild the metric from this record, without its cost or the values of any columns that it reads."""
        parameters = Parameters(self.options, self.output_bound, self.classes, self.labels or ())
        parameters = replace(parameters, decision=Decision(threshold=self.threshold, costs=self.costs))
        return Metric(self.name, parameters, caps_means=self.cap_on == "origin", window=self.divisor_window)
