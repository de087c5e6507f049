"""This defines what an entry bounds: one predictor's metric, or its difference from a baseline's, on some rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np

from ergocert.core.arrays import Floats, Integers
from ergocert.core.certificate.records.entry import EvidenceKind
from ergocert.core.evidence.caps import capped_differences, capped_means, share_at_cap
from ergocert.core.evidence.groups import Groups
from ergocert.core.evidence.table import FitComplexity
from ergocert.core.evidence.targets import Measure, TargetRows
from ergocert.core.metrics.metric import Metric, PartName, Units
from ergocert.core.metrics.sets import by_set
from ergocert.core.spec import Claim, PredictorName


def row_weights(starts: Integers, outcomes: int) -> Floats:
    """Weigh each row by its count of outcomes over the largest count, so that every outcome counts the same."""
    counts = np.diff(starts, append=outcomes)
    return np.asarray(counts / counts.max(initial=1))


def weighted(fractions: Floats, weights: Floats, centre: float) -> Floats:
    """Multiply each row's distance from a centre by its weight. The result stays in [0, 1]."""
    if (is_whole := weights == 1).all():
        return fractions
    return np.where(is_whole, fractions, np.clip(centre + weights * (fractions - centre), 0, 1))


class Part(NamedTuple):
    """This holds one quantity whose mean is bounded, such as a loss or a ratio's numerator, for every outcome."""

    units: Units
    uncapped: Floats  # in the user's units
    is_binary: bool


def parts_of(metric: Metric, weight: float | None) -> dict[PartName, Units]:
    """Give the range of each quantity that is bounded for a metric, with the difference if there is a baseline.

    `weight` multiplies the baseline's loss in that difference, and is None where there is no baseline.
    """
    return metric.parts if weight is None else {"difference": metric.units.less(weight), **metric.parts}


class Losses(NamedTuple):
    """This holds one predictor's losses under one measure, for every outcome. Those that it cannot score hold 0."""

    measure: Measure
    parts: dict[PartName, Part]
    baseline: Floats | None  # its loss, with no cap, in the user's units
    predictions: Floats

    @classmethod
    def of(cls, measure: Measure, predictions: Floats, outcomes: Floats) -> Self:
        """Score predictions against the outcomes, and against the measure's baseline if it has one."""
        metric, theirs = measure.metric, None
        parts = {
            name: Part(metric.parts[name], np.where(measure.known, values, 0.0), metric.definition.is_binary)
            for name, values in metric.uncapped(predictions, outcomes).items()
        }
        if measure.baseline:
            known = measure.known.reshape(-1, *[1] * (predictions.ndim - 1))
            theirs = metric.uncapped(np.where(known, measure.baseline.predictions, predictions), outcomes)["metric"]
            gaps = parts["metric"].uncapped - measure.weight * theirs
            parts = {"difference": Part(metric.units.less(measure.weight), gaps, False), **parts}
        return cls(measure, parts, theirs, predictions)

    def row_means(self, part: PartName, places: Integers, starts: Integers) -> Floats:
        """Give a part's capped mean in each row, as a fraction of its range.

        `places` are the outcomes that count, and `starts` says where each row begins among them.
        """
        metric = self.measure.metric
        if part == "difference" and self.baseline is not None:
            ours = self.parts["metric"].uncapped[places]
            return capped_differences(metric, ours, self.baseline[places], self.measure.weight, starts)
        return capped_means(metric, self.parts[part].units, self.parts[part].uncapped[places], starts)

    def at_cap(self, places: Integers, starts: Integers) -> Floats:
        """Give for each row the share of its outcomes at which the model's loss, or the baseline's, reached the cap."""
        metric = self.measure.metric
        name, units = next(iter(metric.parts.items()))
        losses = [self.parts[name].uncapped, *([] if self.baseline is None else [self.baseline])]
        if not metric.caps_means:
            return share_at_cap(metric, units, np.max([np.abs(one[places]) for one in losses], axis=0), starts)
        return np.asarray(np.max([share_at_cap(metric, units, one[places], starts) for one in losses], axis=0))


@dataclass(frozen=True)
class Subject:
    """This is what one bound is about: a predictor's losses, the outcomes that count, and the nats that it owes."""

    rows: TargetRows
    measure: Measure
    scored: Losses
    predictor: PredictorName
    evidence: EvidenceKind
    counted: Integers  # places among the outcomes
    sampler: float = 0.0
    choices: float = 0.0
    group: str | None = None
    is_by_series: bool = False  # each series' part of an origin is a row, as independent series allow
    reach: int | None = None  # how far back a single network and its metric read, where that is known
    is_of_last_fold: bool = False

    @classmethod
    def held_out(cls, rows: TargetRows, measure: Measure, scored: Losses, predictor: PredictorName) -> Self:
        """Make the subject of a bound on the held-out rows.

        A fit's cap was chosen on the training rows, and is free. An own model's was chosen on these, and is paid for.
        """
        choices = (0.0 if rows.training_count else measure.metric.cost) + (
            measure.baseline.cost if measure.baseline else 0
        )
        counted = rows.training_count + np.flatnonzero(measure.known[rows.held_out])
        return cls(rows, measure, scored, predictor, "holdout", counted, choices=choices)

    @classmethod
    def trained(cls, rows: TargetRows, measure: Measure, scored: Losses, complexity: FitComplexity) -> Self:
        """Make the subject of a PAC-Bayes bound on the training rows, which pays for the fit's complexity."""
        choices = complexity.choices + (0.0 if measure is rows.main else measure.metric.cost)
        counted = np.flatnonzero(measure.known[rows.training])
        reach, metric = complexity.reach and complexity.reach(), measure.metric
        if reach is not None and metric.training_window:
            reach = max(reach, metric.training_window + metric.parameters.options["season"] + rows.spec.horizon)
        return cls(rows, measure, scored, "network", "pac_bayes", counted, complexity.sampler, choices, reach=reach)

    def under(self, claim: Claim) -> Self:
        """Return the subject with only the outcomes that a claim may count.

        An outcome that comes before another series' training rows counts only under the observed claim, where the
        series are declared independent. Each series' part of an origin is then a row of its own.
        """
        if claim == "observed" and self.rows.spec.independent_series:
            return replace(self, is_by_series=True)
        kept = self.rows.may_count[self.counted]
        return self if kept.all() else replace(self, counted=self.counted[kept])

    def in_last_fold(self) -> Self:
        """Keep only a back-test's last fold, whose predictions all come from one model. Any other subject is kept."""
        if (start := self.rows.layout.last_fold) is None:
            return self
        return replace(
            self, counted=self.counted[self.rows.points.origins[self.counted] >= start], is_of_last_fold=True
        )

    @property
    def folds(self) -> Literal["all", "last"] | None:
        """Say which folds of a back-test it counts, or give None if its rows are not a back-test's."""
        return None if self.rows.layout.last_fold is None else "last" if self.is_of_last_fold else "all"

    def in_groups(self, groups: Groups) -> Iterator[Self]:
        """Split a held-out subject into one subject for each group, in the order of the groups' labels."""
        places = groups.places[self.counted - self.rows.training_count]
        order = np.argsort(places, kind="stable")
        edges = np.searchsorted(places[order], np.arange(len(groups.labels) + 1))
        for label, first, stop in zip(groups.labels, edges, edges[1:], strict=False):
            yield replace(self, group=label, counted=self.counted[order[first:stop]])

    @cached_property
    def starts(self) -> Integers:
        """Give the place where each of the bound's rows begins, among the counted outcomes."""
        return self.rows.points.row_starts(self.is_by_series, self.counted)

    @cached_property
    def origins(self) -> Integers:
        """List the distinct origins of the counted outcomes, in order."""
        points = self.rows.points
        firsts = points.row_starts(among=self.counted) if self.is_by_series else self.starts
        return points.take(self.counted[firsts]).origins

    def by_stretch(self, starts: Integers) -> Floats:
        """Measure the metric with no cap on stretches of the counted outcomes. Each runs up to the next of `starts`."""
        places, counts = self.counted[starts[0] :], np.diff(starts, append=len(self.counted))
        measured = by_set(self.measure.metric.on(places), self.scored.predictions[places], self.rows.outcomes[places])
        return measured(np.repeat(np.arange(len(starts)), counts), len(starts))

    @cached_property
    def weights(self) -> Floats:
        """Give each row's weight: its count of outcomes over the largest count."""
        return row_weights(self.starts, len(self.counted))

    def row_means(self, part: PartName) -> Floats:
        """Give a part's capped mean in each row, as a fraction of its range."""
        return self.scored.row_means(part, self.counted, self.starts)

    def capped(self, part: PartName) -> float:
        """Measure a part with its cap on all the counted outcomes, in the user's units."""
        return self.scored.parts[part].units.from_fraction(
            float(np.average(self.row_means(part), weights=self.weights))
        )

    def fractions(self, part: PartName) -> Floats:
        """Give the sequence whose mean is bounded: each row's mean, times its weight in the user's units."""
        return weighted(self.row_means(part), self.weights, self.scored.parts[part].units.zero)

    def deviations(self, part: PartName) -> Floats:
        """Give the sequence whose dependence is measured: the overall mean, plus each row's weighted gap from it.

        A series that joins the others then moves it only if its errors differ from theirs.
        """
        means = self.row_means(part)
        return weighted(means, self.weights, float(np.average(means, weights=self.weights))) if len(means) else means

    @property
    def follows_training(self) -> bool:
        """Say whether these are held-out rows that come after training rows, and so may depend on them."""
        return self.evidence == "holdout" and self.rows.training_count > 0

    @cached_property
    def rehearsed(self) -> Integers:
        """Give the places of the training outcomes on which a held-out bound may pick its tilt, if it may use any."""
        is_allowed = self.follows_training and self.group is None
        return np.flatnonzero(self.measure.known[self.rows.training] & is_allowed)
