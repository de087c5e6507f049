"""A metric with its options settled, ready to measure rows."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field

from ergocert.core.arrays import Floats
from ergocert.core.metrics.catalogue import NamedMetric, definition_of, with_options
from ergocert.core.metrics.definition import Definition, Parameters


class Units(NamedTuple):
    """The ends of a range in the user's units. Bounds are worked out on fractions of it."""

    low: float
    high: float

    @classmethod
    def of(cls, metric_range: float, is_difference: bool) -> Self:
        return cls(-metric_range if is_difference else 0.0, metric_range)

    def from_fraction(self, fraction: float) -> float:
        return float(self.low + (self.high - self.low) * fraction)

    def to_fraction(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class Metric:
    name: str
    parameters: Parameters = field(default_factory=Parameters)
    cost: float = 0.0  # nats, if the data chose the cap

    def __post_init__(self) -> None:
        definition_of(self.name)

    @property
    def definition(self) -> Definition:
        return definition_of(self.name)

    @property
    def cap(self) -> float | None:
        return self.parameters.options.get("cap")

    @property
    def range(self) -> float:
        """c: the metric lies in [0, c]."""
        return self.definition.largest(self.parameters)

    @property
    def words(self) -> str:
        return (self.definition.words or self.definition.title).format_map(self.parameters.options)

    def uncapped(self, predictions: Floats, outcomes: Floats) -> Floats:
        """For each row, in the user's units."""
        return self.definition.per_row(self.parameters, predictions, outcomes)

    def per_row(self, predictions: Floats, outcomes: Floats) -> Floats:
        """As a fraction of the range."""
        return np.minimum(self.uncapped(predictions, outcomes), self.range) / self.range

    def fraction_at_cap(self, metrics: Floats) -> float | None:
        return float(np.mean(metrics == 1)) if self.cap is not None and len(metrics) else None


@with_options
class MetricFacts(NamedMetric):
    """The metric that was bounded, which lies between 0 and `range`."""

    range: float
    output_bound: float
    classes: int = Field(default=2, description="For a metric of classes.")

    @classmethod
    def of(cls, metric: Metric) -> Self:
        given = metric.parameters
        facts = {"name": metric.name, "range": metric.range, "output_bound": given.output_bound}
        return cls.parse({**facts, "classes": given.classes, **given.options})

    def to_metric(self) -> Metric:
        return Metric(self.name, Parameters(self.options, self.output_bound, self.classes))
