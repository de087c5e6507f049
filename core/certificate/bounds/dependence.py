"""This finds the dependence between rows that a long-run bound rests on: that of its errors, or of the whole state."""

from dataclasses import dataclass, field, replace

import numpy as np

from ergocert.core.arrays import Floats, Integers
from ergocert.core.certificate.bounds.losses import Losses, Subject
from ergocert.core.certificate.bounds.one_sided import rows_in_flight
from ergocert.core.certificate.records.entry import PREDICTORS, Side
from ergocert.core.dependence.assess import assess
from ergocert.core.dependence.errors import from_errors
from ergocert.core.dependence.result import Dependence, DependenceReport, Spacing, withhold
from ergocert.core.dependence.series_gap import with_series_gap
from ergocert.core.dependence.shocks import common_shocks
from ergocert.core.dependence.spells import unless_refuted
from ergocert.core.dependence.trajectory import Trajectory
from ergocert.core.evidence.table import ByPredictor
from ergocert.core.evidence.targets import Measure, TargetRows
from ergocert.core.metrics.metric import PartName
from ergocert.core.metrics.predictions import class_chances
from ergocert.core.origins.cycles import covered_seasons
from ergocert.core.origins.points import Points, row_means
from ergocert.core.spec import PredictorName

_LEAST_VARIATION = 1e-9  # of the range. Less is rounding
_PARTS: dict[PartName, str] = {
    "metric": "the error of {}",
    "difference": "the gap between {} and the baseline",
    "numerator": "the metric's numerator for {}",
    "denominator": "the metric's denominator for {}",
}


def _name_of(part: PartName, predictor: str) -> str:
    """Name a part of a predictor's metric for a message, as in "the error of your model"."""
    return _PARTS[part].format(PREDICTORS[predictor])


def oriented(fractions: Floats, side: Side) -> Floats:
    """Return the losses as they are for an upper bound, and as 1 − ℓ for a lower one.

    A lower bound on ℓ is 1 minus an upper bound on 1 − ℓ.
    """
    return fractions if side == "upper" else 1 - fractions


def in_rows(rows: TargetRows, points: Points, firsts: Integers, every: int) -> Trajectory:
    """Build a trajectory with one row for each origin, whose ticks and seasons count origins.

    `firsts` are the places in `points` of each origin's first outcome, and `every` is the ticks between origins.
    """
    kept = points if len(firsts) == len(points) else points.take(firsts)
    seasons = [season / every for season in rows.spec.seasons or [] if season >= 2 * every]
    kept = replace(kept, ticks=(kept.origins + kept.horizon) // every)
    return Trajectory(kept, seasons, target=rows.target.name, every=every, span=points.longest_lag)


def _within(points: Points, reach: int | None) -> Points:
    """Keep what points hold from at most `reach` steps back. If that is None, or changes nothing, keep them whole."""
    if reach is None:
        return points
    values = {name: {lag: by_lag[lag] for lag in by_lag if lag <= reach} for name, by_lag in points.values.items()}
    kept = replace(points, values={name: by_lag for name, by_lag in values.items() if by_lag}, reach=reach)
    return points if kept.longest_lag == points.longest_lag else kept


def _bounded_parts(scored: Losses) -> list[PartName]:
    """List the parts whose dependence matters: the difference alone in a comparison, and otherwise all of them."""
    return ["difference"] if "difference" in scored.parts else list(scored.parts)


@dataclass(frozen=True)
class DependenceEstimates:
    """This works out one target's losses and the dependence between its rows, each once and only when needed."""

    rows: TargetRows
    predictions: ByPredictor
    states_delta: float
    _scores: dict[tuple[Measure, PredictorName], Losses] = field(default_factory=dict)
    _states: dict[tuple[Measure, int], Dependence] = field(default_factory=dict)

    _objections: dict[tuple[Measure, PredictorName], str | None] = field(default_factory=dict)

    def scored(self, measure: Measure, predictor: PredictorName) -> Losses:
        """Return a predictor's losses under a measure, computing them on first use."""
        if (measure, predictor) not in self._scores:
            self._scores[measure, predictor] = Losses.of(measure, self.predictions[predictor], self.rows.outcomes)
        return self._scores[measure, predictor]

    def _trajectory(self, measure: Measure, points: Points) -> Trajectory:
        """Gather the states, predictions and losses from which the state's dependence is assessed.

        It keeps to the training origins' spacing, so that its rows are evenly spaced. `points` are the measure's,
        or only what the single network reads of them.
        """
        layout, origins, known = self.rows.layout, measure.points.origins, measure.known & self.rows.may_count
        if layout.training_every != layout.every:
            known = known & ((origins - origins[0]) % layout.training_every == 0)
        predictions = {
            name: one for name, one in self.predictions.items() if points is measure.points or name == "network"
        }
        places, scores = np.flatnonzero(known), {name: self.scored(measure, name) for name in predictions}
        starts = measure.points.row_starts(among=places)
        trajectory = in_rows(self.rows, points, places[starts], layout.training_every)
        return replace(
            trajectory,
            seasons=covered_seasons(trajectory.seasons, len(starts)),
            states=measure.states,
            predictions=[
                row_means((one if one.ndim == 1 else class_chances(one).max(axis=1))[places], starts)
                for one in predictions.values()
            ],
            metrics={
                _name_of(part, name): scored.row_means(part, places, starts)
                for name, scored in scores.items()
                for part in _bounded_parts(scored)
            },
        )

    def _unmeasured(self, measure: Measure) -> Dependence | None:
        """Return a withheld dependence if it would have to be estimated for many series at once, or else None."""
        spec = self.rows.spec
        report = DependenceReport(
            basis=spec.dependence.basis, status="withheld", longest_lag=measure.points.longest_lag
        )
        if not measure.points.panel or spec.dependence.basis != "estimated":
            return None
        reason = "The joint state of many series is too large for its dependence to be estimated."
        return withhold(report, "many_series", reason)

    def _assessed(self, measure: Measure, points: Points) -> Dependence:
        """Assess the state of a measure's rows, which hold `points`."""
        found = assess(self._trajectory(measure, points), self.rows.spec.dependence, self.states_delta)
        if found.report.basis == "estimated" and not np.ptp(self.rows.outcomes[measure.known]):
            reason = "The target never changes in these rows, so they may all be one spell. Send more rows."
            found = withhold(found.report.model_copy(update={"gamma_ps": None}), "too_few_rows", reason)
        if points is measure.points:
            return found
        lags = {"longest_lag": measure.points.longest_lag, "network_lag": points.longest_lag}
        return replace(found, report=found.report.model_copy(update=lags))

    def _with_series_gap(self, found: Dependence) -> Dependence:
        """Report the series' own gap where the rows gave none, or could not show it.

        Rows of paths or of summaries span steps whose values they do not hold, so their curve starts too late for it.
        """
        rows, spec, layout = self.rows, self.rows.spec, self.rows.layout
        is_plain = not (spec.is_automatic or layout.is_pooled or layout.training_every > 1)
        if found.report.gamma_ps is not None and (is_plain or found.report.basis != "estimated"):
            return found
        every = layout.training_every if layout.training_every > spec.path_steps else 1
        report = with_series_gap(found.report, rows.points, rows.target.name, spec.seasons or [], every)
        return replace(found, report=report)

    def of_state(self, measure: Measure, reach: int | None = None) -> Dependence:
        """Assess the dependence of the whole state of a measure's rows, or return the earlier result.

        With `reach`, the rows hold only the steps that the single network reads. If the model's own rows are not shown
        to mix, that result stands for any measure whose rows hold more.
        """
        points = _within(measure.points, reach)
        if measure is not self.rows.main and not (main := self.of_state(self.rows.main, reach)).spacings:
            return main
        if (key := (measure, points.longest_lag)) not in self._states:
            found = self._unmeasured(measure) or self._assessed(measure, points)
            self._states[key] = self._with_series_gap(found) if measure is self.rows.main else found
        return self._states[key]

    def against_independence(self, subject: Subject) -> str | None:
        """Give a reason to doubt that the series are independent, as was declared, or None if there is none.

        It is judged on all the rows, the training ones too. One series alone needs no independence, unless the model
        was trained on other series' later outcomes.
        """
        is_alone = len(np.unique(self.rows.points.series_ids[subject.counted])) < 2
        if is_alone and self.rows.may_count[subject.counted].all():
            return None
        if (key := (subject.measure, subject.predictor)) not in self._objections:
            whole = replace(subject, counted=np.flatnonzero(subject.measure.known))
            firsts = whole.counted[whole.starts]
            origins, series_ids = self.rows.points.origins[firsts], self.rows.points.series_ids[firsts]
            overlap = rows_in_flight(whole.origins, self.rows.spec.furthest)
            found = (
                common_shocks(whole.row_means(part), origins, series_ids, overlap)
                for part in _bounded_parts(subject.scored)
            )
            self._objections[key] = next(filter(None, found), None)
        return self._objections[key]

    def rests_on_errors(self, subject: Subject) -> bool:
        """Say whether the subject's long-run bounds use the dependence of its errors, and not that of the state.

        That takes held-out rows, a spec that asks for it, and errors that vary, since constant ones show no dependence.
        """
        parts, spec = (subject.deviations(name) for name in _bounded_parts(subject.scored)), self.rows.spec
        is_asked = subject.evidence == "holdout" and spec.dependence.of == "errors"
        return is_asked and all(
            len(values) == 1 or (len(values) and np.ptp(values) > _LEAST_VARIATION) for values in parts
        )

    def of(self, subject: Subject, part: PartName, side: Side) -> Dependence:
        """Find the dependence for one side of one part's long-run bound: that of its errors, or else of the state."""
        values, layout = oriented(subject.deviations(part), side), self.rows.layout
        if not self.rests_on_errors(subject) or (len(values) > 1 and np.ptp(values) <= _LEAST_VARIATION):
            state = self.of_state(subject.measure, subject.reach)
            if subject.evidence == "holdout" and (stride := layout.training_every // layout.every) > 1:
                state = replace(state, spacings=[Spacing(lag * stride, rho) for lag, rho in state.spacings])
            # The state has been tested against high spells of what it watches, and not against any other.
            is_tested = side == "upper" and part in _bounded_parts(subject.scored)
            return unless_refuted([] if is_tested or not len(values) else [values], state)
        trajectory = in_rows(self.rows, subject.measure.points, subject.counted[subject.starts], layout.every)
        return from_errors(replace(trajectory, metrics={_name_of(part, subject.predictor): values}))
