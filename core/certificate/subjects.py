"""What each entry is about: one predictor's metric, or its difference from a baseline's, on some of the rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.certificate.entry import Evidence, PredictorName
from ergocert.core.metrics.metric import Metric, PartName, Units
from ergocert.core.rows.groups import Groups
from ergocert.core.rows.series import Series, row_means
from ergocert.core.rows.target import Measure, TargetRows
from ergocert.core.spec import Claim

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
    counted: Integers  # places among the outcomes
    sampler: float = 0.0
    choices: float = 0.0
    group: str | None = None
    is_by_series: bool = False  # each series' part of an origin is a row, as independent series allow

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

    def under(self, claim: Claim) -> Self:
        """A row that comes before another series' training counts only where the series are independent."""
        if claim == "observed" and self.rows.spec.independent_series:
            return replace(self, is_by_series=True)
        return replace(self, counted=self.counted[self.rows.may_count[self.counted]])

    def in_groups(self, groups: Groups) -> Iterator[Self]:
        places = groups.places[self.counted - self.rows.training_count]
        order = np.argsort(places, kind="stable")
        edges = np.searchsorted(places[order], np.arange(len(groups.labels) + 1))
        for label, first, stop in zip(groups.labels, edges, edges[1:], strict=False):
            yield replace(self, group=label, counted=self.counted[order[first:stop]])

    @cached_property
    def _outcomes(self) -> Series:
        return replace(self.rows.series, values={}).take(self.counted)

    @cached_property
    def starts(self) -> Integers:
        """Where each of the bound's rows begins, among the counted outcomes."""
        return self._outcomes.row_starts(self.is_by_series)

    @property
    def origins(self) -> Integers:
        """The distinct ones."""
        return np.unique(self._outcomes.origins)

    def by_row(self, values: Floats) -> Floats:
        """From a value for every outcome."""
        return row_means(values[self.counted], self.starts)

    def fractions(self, part: PartName) -> Floats:
        return self.by_row(self.scored.parts[part].fractions)

    @property
    def follows_training(self) -> bool:
        return self.evidence == "holdout" and self.rows.training_count > 0

    @cached_property
    def rehearsed(self) -> Integers:
        """The training rows that stand in for the counted ones, where those may pick a tilt."""
        layout = self.rows.layout
        is_allowed = self.follows_training and self.group is None and layout.every == layout.training_every
        return np.flatnonzero(self.measure.known[self.rows.training] & is_allowed)
