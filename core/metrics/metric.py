"""A metric with its options settled, ready to measure rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from ergocert.core.arrays import Floats, Integers
from ergocert.core.documents import optional
from ergocert.core.metrics.catalogue import NamedMetric, definition_of, with_options
from ergocert.core.metrics.decision import Decision
from ergocert.core.metrics.definition import Definition, Parameters

PartName = Literal["metric", "numerator", "denominator", "difference"]

_LARGEST_ROW = 1e250  # so that a mean of uncapped rows is finite


class Units(NamedTuple):
    """The ends of a range in the user's units. Bounds are worked out on fractions of it."""

    low: float
    high: float

    @property
    def width(self) -> float:
        return self.high - self.low

    @property
    def zero(self) -> float:
        """The fraction that stands for 0, or for the end that is nearest to it."""
        return min(max(self.to_fraction(0.0), 0.0), 1.0)

    def less(self, weight: float) -> Self:
        """Of one such value less `weight` times another."""
        return type(self)(self.low - weight * self.high, self.high - weight * self.low)

    def from_fraction(self, fraction: float) -> float:
        return self.high if fraction == 1 else float(self.low + self.width * fraction)

    def to_fraction(self, value: float) -> float:
        return (value - self.low) / self.width

    def fractions(self, values: Floats) -> Floats:
        """A value past either end counts as that end."""
        return np.clip((values - self.low) / self.width, 0, 1)


@dataclass(frozen=True)
class Metric:
    name: str
    parameters: Parameters = field(default_factory=Parameters)
    cost: float = 0.0  # nats, for the options that the data chose

    def __post_init__(self) -> None:
        definition_of(self.name)

    @cached_property
    def definition(self) -> Definition:
        return definition_of(self.name, self.parameters.options)

    @property
    def cap(self) -> float | None:
        return self.parameters.options.get("cap")

    @property
    def parts(self) -> dict[PartName, Units]:
        """The means that it is made of."""
        definition, given = self.definition, self.parameters
        first = Units(definition.least(given), definition.largest(given))
        if definition.ratio is None:
            return {"metric": first}
        return {"numerator": first, "denominator": Units(0.0, definition.ratio.largest_denominator(given))}

    @property
    def units(self) -> Units:
        return Units(0.0, ratio.largest) if (ratio := self.definition.ratio) else self.parts["metric"]

    @property
    def range(self) -> float:
        return self.units.high

    @property
    def words(self) -> str:
        definition, options = self.definition, self.parameters.options
        by_series = None if "divisor" in options else definition.words_by_series
        words, decision = (
            (by_series or definition.words or definition.title).format_map(options),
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
        """For rows that have these values of the columns that its options name."""
        return replace(self, parameters=replace(self.parameters, columns=columns))

    def on(self, rows: slice | Integers) -> Self:
        """For some of its rows."""
        return self.reading({name: values[rows] for name, values in self.parameters.columns.items()})

    def uncapped(self, predictions: Floats, outcomes: Floats) -> dict[PartName, Floats]:
        """Each part in each row, in the user's units."""
        ratio = self.definition.ratio
        functions = [self.definition.per_row, *([ratio.denominator] if ratio else [])]
        return {
            name: np.minimum(function(self.parameters, predictions, outcomes), _LARGEST_ROW)
            for name, function in zip(self.parts, functions, strict=True)
        }

    def per_row(self, predictions: Floats, outcomes: Floats) -> Floats:
        """As a fraction of the range, for a metric that is no ratio."""
        return self.units.fractions(self.definition.per_row(self.parameters, predictions, outcomes))

    def combine(self, means: Sequence[float]) -> float:
        """From a value for each part."""
        return float(ratio.combine(*map(np.asarray, means))) if (ratio := self.definition.ratio) else float(means[0])

    def measure(self, predictions: Floats, outcomes: Floats) -> float:
        """Over these rows, capped, in the user's units."""
        parts = self.uncapped(predictions, outcomes)
        return self.combine([np.clip(parts[name], *units).mean() for name, units in self.parts.items()])

    def measure_uncapped(self, predictions: Floats, outcomes: Floats) -> float:
        return self.combine([values.mean() for values in self.uncapped(predictions, outcomes).values()])


@with_options
class MetricFacts(NamedMetric):
    """The metric that was bounded, which lies between `least` and `range`, and for classes how one was picked."""

    range: float
    least: float = 0.0
    output_bound: float
    classes: int = Field(default=2, description="For a metric of classes.")
    labels: list[str] | None = optional(description="The target's, where an option or a threshold refers to them.")
    threshold: float | None = optional(description="The probability from which the second of two classes is predicted.")
    costs: list[list[float]] | None = optional(description="Of more classes, the cheapest by this table is predicted.")

    @classmethod
    def of(cls, metric: Metric) -> Self:
        given, (least, most) = metric.parameters, metric.units
        facts = {"name": metric.name, "range": most, "least": least, "output_bound": given.output_bound}
        facts |= given.decision.to_dict()
        return cls.parse({**facts, "classes": given.classes, "labels": given.labels or None, **given.options})

    def to_metric(self) -> Metric:
        parameters = Parameters(self.options, self.output_bound, self.classes, self.labels or ())
        return Metric(self.name, replace(parameters, decision=Decision(threshold=self.threshold, costs=self.costs)))
