"""This derives a confidence interval for one subject under one claim, and projects the rows that would narrow it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy  # its parts load on first use

from ergocert.core.arrays import Floats, Integers
from ergocert.core.bound.variance import Histogram
from ergocert.core.certificate.bounds import one_sided
from ergocert.core.certificate.bounds.dependence import DependenceEstimates, in_rows, oriented
from ergocert.core.certificate.bounds.losses import Subject, row_weights, weighted
from ergocert.core.certificate.bounds.needed_sides import Ends, Need, Question
from ergocert.core.certificate.bounds.one_sided import OneSidedBound, Refusal, Rehearsal, Sample
from ergocert.core.certificate.records.entry import Derivation, HistogramFacts, Side
from ergocert.core.dependence.errors import SPARE_NATS, inflation_of
from ergocert.core.dependence.result import Dependence
from ergocert.core.evidence.caps import capped_means
from ergocert.core.metrics.metric import Metric, Units
from ergocert.core.spec import Claim

_LEAST_REHEARSED, _LEAST_REHEARSED_ORIGINS = 30, 6
_MOST_ROWS = 1e13


def value_of(units: Units, side: Side, bound: float, weight: float | None = None) -> float:
    """Turn a one-sided bound in [0, 1] into the user's units, and divide it by the mean weight of its rows."""
    fraction = bound if side == "upper" else 1 - bound
    if weight is not None:
        fraction = min(max(units.zero + (fraction - units.zero) / weight, 0.0), 1.0)
    return units.from_fraction(fraction)


@dataclass(frozen=True)
class TwoSidedBound:
    """This is one entry's confidence interval: the one-sided bounds that make it, or the reason why it is refused."""

    whole: Subject  # with the rows that this claim may not count
    subject: Subject
    question: Question
    claim: Claim
    delta: float
    workings: dict[Need, OneSidedBound]  # none, if it is refused
    dependence: Dependence | None = None  # of the first working, or of the refusal
    refusal: Refusal | None = None

    @property
    def first(self) -> OneSidedBound | None:
        """Return the first one-sided bound, whose rows the entry reports, or None if the interval is refused."""
        return next(iter(self.workings.values()), None)

    @cached_property
    def rows(self) -> range:
        """Give the range of the subject's rows that the bound counts, which is all of them if it is refused."""
        every = range(len(self.subject.starts))
        return every[self.first.plan.rows] if self.first else every

    @cached_property
    def counted(self) -> Integers:
        """Give the places of the outcomes in the rows that the bound counts."""
        edges = np.append(self.subject.starts, len(self.subject.counted))
        return self.subject.counted[edges[self.rows.start] : edges[self.rows.stop]]

    def mean(self, values: Floats) -> float:
        """Average `values`, which has one value for every outcome, over the outcomes that the bound counts."""
        return float(values[self.counted].mean())

    @cached_property
    def kept(self) -> Subject:
        """Give the subject with only the outcomes that the bound counts."""
        return (
            self.subject if len(self.rows) == len(self.subject.starts) else replace(self.subject, counted=self.counted)
        )

    def capped(self, metric: Metric, units: Units, values: Floats) -> float:
        """Average uncapped `values`, one for each outcome that the bound counts, with a metric's cap on the rows."""
        fractions = capped_means(metric, units, values, self.kept.starts)
        return units.from_fraction(float(np.average(fractions, weights=self.kept.weights)))

    def measure(self, metric: Metric, predictions: Floats) -> float:
        """Measure other predictions, one for every outcome, by a metric with its cap on the rows that count."""
        places = self.counted
        parts = metric.on(places).uncapped(predictions[places], self.subject.rows.outcomes[places])
        return metric.combine([self.capped(metric, units, parts[name]) for name, units in metric.parts.items()])

    def _weight(self, need: Need) -> float | None:
        """Give the mean weight of a one-sided bound's rows, or None if they all weigh 1."""
        weight = float(self.subject.weights[self.workings[need].plan.rows].mean())
        return None if weight == 1 else weight

    def _value(self, need: Need, bound: float) -> float:
        """Convert a bound in [0, 1] on one part and side to the user's units."""
        return value_of(self.question.parts[need[0]], need[1], bound, self._weight(need))

    def value(self, need: Need) -> float:
        """Give one of its one-sided bounds, in the user's units."""
        return self._value(need, self.workings[need].bound.value)

    @cached_property
    def ends(self) -> Ends:
        """Give the interval's lower and upper ends, in the user's units."""
        return self.question.conclude({need: self.value(need) for need in self.workings})

    def derivations(self) -> list[Derivation]:
        """Record each one-sided bound, with all that is needed to compute it again."""
        return [
            Derivation(
                of=need[0],
                side=need[1],
                value=self.value(need),
                weight=self._weight(need),
                delta=self.delta * self.question.shares[need],
                method=one.plan.method,
                mean=one.mean,
                blocks=one.plan.blocks,
                lag=one.plan.spacing.lag,
                rho=one.plan.spacing.rho,
                tilt=one.bound.tilt,
                growth=one.bound.growth,
                complexity=one.complexity,
                tilt_centre=one.tilt_centre,
                is_tilt_picked=one.is_tilt_picked,
                histogram=HistogramFacts(nodes=one.statistics.nodes.tolist(), weights=one.statistics.weights.tolist())
                if isinstance(one.statistics, Histogram)
                else None,
            )
            for need, one in self.workings.items()
        ]

    def rows_to_reach(self, end: Side, level: float) -> int | None:
        """Project how many rows like these would bring one end to `level`, or return None if no number would.

        The projection is rough, and has two digits. The margins of a ratio's two parts are taken to shrink alike.
        """
        if any(need not in self.workings for need in self.question.needs(end)):
            return None
        workings = {need: self.workings[need] for need in self.question.needs(end)}

        def shrunk(working: OneSidedBound, factor: float) -> float:
            return working.mean + factor * (working.bound.value - working.mean)

        def excess(factor: float) -> float:
            return (
                self.question.combine([self._value(need, shrunk(one, factor)) for need, one in workings.items()])
                - level
            )

        if excess(0) * excess(1) >= 0:
            return None
        # SciPy keeps its function in a reference cycle, so that one must not hold these rows.
        factor = scipy.optimize.brentq(lambda value, function: function(value), 0, 1, (excess,), xtol=1e-9)
        needed = max(one.blocks_to_reach(shrunk(one, factor)) * one.plan.spacing.lag for one in workings.values())
        return round_up(max(needed, len(self.rows) + 1)) if needed < _MOST_ROWS else None


def round_up(rows: float) -> int:
    """Round a count of rows up to two significant digits."""
    unit = 10 ** max(0, int(math.log10(rows)) - 1)
    return int(math.ceil(rows / unit) * unit)


def _rehearsal(subject: Subject, need: Need) -> Rehearsal | None:
    """Gather the training rows' losses on which a held-out bound picks its tilt, or None if there are too few."""
    rows, places = subject.rows, subject.rehearsed
    starts = rows.points.row_starts(subject.is_by_series, places)
    if len(starts) < (_LEAST_REHEARSED_ORIGINS if rows.layout.is_pooled else _LEAST_REHEARSED):
        return None
    part = subject.scored.parts[need[0]]
    means, weights = subject.scored.row_means(need[0], places, starts), row_weights(starts, len(places))
    earlier = oriented(weighted(means, weights, part.units.zero), need[1])
    trajectory = in_rows(rows, rows.points, places[starts], rows.layout.training_every)
    return Rehearsal(earlier, lambda: inflation_of(earlier, trajectory.points.ticks, trajectory.seasons).rho)


def _sample(subject: Subject, need: Need) -> Sample:
    """Gather the sequence in [0, 1] that one one-sided bound is about, with the nats that it owes."""
    return Sample(
        oriented(subject.fractions(need[0]), need[1]),
        subject.scored.parts[need[0]].is_binary and not subject.rows.layout.is_pooled,
        subject.sampler,
        subject.choices,
        subject.follows_training,
        has_even_tilts=subject.group is not None,
        rehearsal=_rehearsal(subject, need),
    )


def _observed(subject: Subject, sample: Sample, delta: float) -> OneSidedBound | Refusal:
    """Bound a sample under the observed claim. A group also pays for whatever the data chose about its rows."""
    groups, steps = subject.rows.groups, subject.rows.spec.furthest
    if subject.group is not None and groups and groups.is_step:
        steps = subject.rows.spec.horizon + int(subject.group) - 1
    horizon = one_sided.rows_in_flight(subject.origins, steps)
    if subject.group is not None and groups and groups.objection:
        return Refusal(groups.objection)
    if subject.group is not None and groups and groups.is_column and steps > 1:
        # Where a column makes the groups, the data choose this horizon.
        sample = sample._replace(choices=sample.choices + math.log(horizon * (horizon + 1)))
    if subject.group is not None and groups and groups.is_column and subject.rows.layout.is_pooled:
        # They also choose the count of outcomes that has a weight of 1. Equal weights are those of a count of 1.
        count = 1 if (subject.weights == 1).all() else int(np.diff(subject.starts, append=len(subject.counted)).max())
        sample = sample._replace(choices=sample.choices + math.log(count * (count + 1)))
    return one_sided.observed(sample, horizon, delta, keeps_every_row=subject.rows.layout.is_pooled)


def derive(
    estimates: DependenceEstimates, subject: Subject, question: Question, claim: Claim, delta: float
) -> TwoSidedBound:
    """Derive the confidence interval that answers a question about a subject, under one claim.

    `delta` is this entry's part of δ. If a leading end cannot be bounded, the result holds a refusal and no bounds.
    """
    if claim == "long_run" and not estimates.rests_on_errors(subject.under(claim)):
        subject = subject.in_last_fold()  # the state's dependence speaks of one fixed predictor
    whole, subject = subject, subject.under(claim)
    if subject.evidence == "pac_bayes":
        question = replace(question, metric=replace(question.metric, window=question.metric.training_window))
    interval = TwoSidedBound(whole, subject, question, claim, delta, {})
    if (definition := question.metric.definition).statistic:
        reason = f"The {definition.title} is no mean over rows, so only the `next_period` claim can bound it."
        dependence = estimates.of(subject, "metric", "upper") if claim == "long_run" else None
        return replace(interval, dependence=dependence, refusal=Refusal(reason, is_contradicted=True))
    if subject.is_by_series and (doubt := estimates.against_independence(subject)):
        return replace(interval, refusal=Refusal(doubt, is_contradicted=True))
    leading = [need for end in question.leading for need in question.needs(end)]
    for need, share in question.shares.items():
        if claim == "observed":
            dependence, found = None, _observed(subject, _sample(subject, need), delta * share)
        else:
            dependence = estimates.of(subject, *need)
            if interval.first and dependence.report.of == "state" and not dependence.only_one_holds:
                # The first bound has picked a lag, and the rest keep to its rows.
                kept = [one for one in dependence.spacings if one == interval.first.plan.spacing]
                dependence = replace(dependence, spacings=kept)
            sample = _sample(subject, need)
            if dependence.report.of == "errors":
                sample = sample._replace(least_nats=SPARE_NATS - math.log(subject.rows.spec.delta))
            found = one_sided.long_run(sample, dependence, delta * share)
        if isinstance(found, OneSidedBound):
            workings = interval.workings | {need: found}
            interval = replace(interval, workings=workings, dependence=interval.dependence or dependence)
        elif need in leading:
            return replace(interval, workings={}, dependence=dependence, refusal=found)
    return interval
