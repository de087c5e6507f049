"""What each entry is about: one predictor's metric, or its difference from a baseline's, on some of the rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.certificate.entry import Evidence, PredictorName
from ergocert.core.metrics.metric import Metric, PartName, Units
from ergocert.core.rows.target import Measure, TargetRows

ByPredictor = dict[PredictorName, Floats]


class FitComplexity(NamedTuple):
    """The nats that the `network` predictor owes for having been fitted to the training rows."""

    sampler: float
    choices: float


class Part(NamedTuple):
    """A sequence whose mean is bounded, over all the rows."""

    units: Units
    fractions: Floats
    uncapped: Floats  # in the user's units
    is_binary: bool


def parts_of(metric: Metric, weight: float | None) -> dict[PartName, Units]:
    """`weight` is the baseline's, if there is one."""
    return metric.parts if weight is None else {"difference": metric.units.less(weight), **metric.parts}


class Scored(NamedTuple):
    """One predictor by one measure. Rows that the measure does not know hold 0."""

    parts: dict[PartName, Part]
    at_cap: Flags
    baseline: Floats | None  # its loss, capped, in the user's units

    @classmethod
    def of(cls, measure: Measure, predictions: Floats, outcomes: Floats) -> Self:
        metric, parts, at_cap, theirs = measure.metric, {}, np.zeros(len(outcomes), bool), None
        for name, values in metric.uncapped(predictions, outcomes).items():
            values, units = np.where(measure.known, values, 0.0), metric.parts[name]
            parts[name] = Part(units, units.fractions(values), values, metric.definition.is_binary)
            at_cap |= (np.abs(values) >= units.high) & (name != "denominator")
        if measure.baseline:
            known = measure.known.reshape(-1, *[1] * (predictions.ndim - 1))
            uncapped = metric.uncapped(np.where(known, measure.baseline.predictions, predictions), outcomes)["metric"]
            ours, theirs, units = parts["metric"], np.clip(uncapped, *metric.units), metric.units.less(measure.weight)
            fractions = units.fractions(np.clip(ours.uncapped, *metric.units) - measure.weight * theirs)
            parts = {"difference": Part(units, fractions, ours.uncapped - measure.weight * uncapped, False), **parts}
            at_cap |= uncapped >= metric.range
        return cls(parts, at_cap, theirs)


@dataclass(frozen=True)
class Subject:
    rows: TargetRows
    measure: Measure
    scored: Scored
    predictor: PredictorName
    evidence: Evidence
    counted: Integers  # places among the rows
    sampler: float = 0.0
    choices: float = 0.0
    group: str | None = None

    @classmethod
    def held_out(cls, rows: TargetRows, measure: Measure, scored: Scored, predictor: PredictorName) -> Self:
        """Our cap was chosen on the training rows. That of a user's own model was chosen on these, and is paid for."""
        choices = (0.0 if rows.training_count else measure.metric.cost) + (
            measure.baseline.cost if measure.baseline else 0
        )
        counted = rows.training_count + np.flatnonzero(measure.known[rows.held_out])
        return cls(rows, measure, scored, predictor, "holdout", counted, choices=choices)

    @classmethod
    def trained(cls, rows: TargetRows, measure: Measure, scored: Scored, complexity: FitComplexity) -> Self:
        choices = complexity.choices + (0.0 if measure is rows.main else measure.metric.cost)
        return cls(
            rows, measure, scored, "network", "pac_bayes", np.arange(rows.training_count), complexity.sampler, choices
        )

    def in_group(self, label: str, members: Flags) -> Self:
        return replace(self, group=label, counted=self.counted[members])

    @cached_property
    def ticks(self) -> Integers:
        return self.rows.series.ticks[self.counted]

    @property
    def follows_training(self) -> bool:
        return self.evidence == "holdout" and self.rows.training_count > 0

    @cached_property
    def rehearsed(self) -> Integers:
        """The training rows that stand in for the counted ones, where those may pick a tilt."""
        is_allowed = self.follows_training and self.group is None
        return np.flatnonzero(self.measure.known[self.rows.training] & is_allowed)
