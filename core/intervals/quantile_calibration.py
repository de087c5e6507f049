"""Fit a model's means, quantiles and totals to its held-out errors, and measure how well the quantiles held there.

They are fitted twice. The scores come from a fit to the first third of the held-out origins, which is then tracked over
the rest as it would be in use. What is served is fitted to all of them.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.evidence.table import Evidence
from ergocert.core.evidence.targets import TargetRows
from ergocert.core.intervals.calibration import first_state
from ergocert.core.intervals.quantiles import Forecasts
from ergocert.core.intervals.record import Record
from ergocert.core.intervals.scales import ScaleModel, trust_in
from ergocert.core.intervals.starts import fit_ladder, fit_mean, sample_of
from ergocert.core.intervals.state import IntervalState, Ladder, QuantileState, TotalState
from ergocert.core.intervals.totals import groups_of, labels_for, totals_of, with_scale
from ergocert.core.intervals.tracker import Tracker
from ergocert.core.metrics.scores import ScoresByPredictor, quantile_scores
from ergocert.core.spec import Spec, Total
from ergocert.core.tables.table import Table

_LEAST_PATHS = 40  # with fewer held-out ones, the training errors are used too
_WARM_UP_SHARE = 1 / 3


class Calibrated(NamedTuple):
    """This holds the state that gives a model's means and quantiles, and their held-out scores."""

    state: IntervalState
    scores: ScoresByPredictor


def _distinct(ticks: Integers, series_ids: Integers) -> int:
    """Count the distinct outcomes, since several origins may forecast the same one."""
    return len(np.unique(ticks * (series_ids.max(initial=0) + 1) + series_ids))


@dataclass(frozen=True)
class _Errors:
    """This holds a fit's predictions of its certified points, with the record that their scales read."""

    table: Table
    spec: Spec
    rows: TargetRows
    predictions: Floats
    record: Record
    state: IntervalState

    def tracker(self, asked: QuantileState) -> Tracker:
        """Make a tracker of these quantiles, whose offsets are all 0."""
        return Tracker(self.state.model_copy(update={"quantiles": asked}), self.record)

    def forecasts(self, asked: QuantileState, places: Integers) -> Forecasts:
        """Gather the forecasts of the points at these places."""
        points, predictions = self.rows.points.take(places), self.predictions[places]
        sizes = self.record.sizes(points, predictions)
        return self.tracker(asked).forecasts(points, predictions, sizes, self.rows.outcomes[places])

    def _overlap(self, total: Total | None = None) -> float:
        """Give the number of neighbouring outcomes whose errors are worth about one, since their forecasts overlap."""
        every = self.state.every
        return max(math.sqrt(-(-self.spec.furthest // every)), -(-((total and total.steps) or 1) // every))

    def _total(self, total: Total, parts: Forecasts, levels: list[float]) -> TotalState:
        """Fit a total's scale and starts to its own errors."""
        state = TotalState(total=total, labels=labels_for(self.table, total), ladder=Ladder(starts=[]))
        state = with_scale(parts, state, groups := groups_of(state, self.table))
        totals = totals_of(parts, state, groups)
        totals = totals.take(totals.scales > 0)
        independent = _distinct(totals.ticks, totals.series_ids) / self._overlap(total)
        ladder = fit_ladder(totals.take(sample_of(len(totals.ticks))), levels, independent)
        return state.model_copy(update={"ladder": ladder})

    def fitted(self, is_known: Flags) -> QuantileState:
        """Fit the scale, the mean and the starts to the errors that `is_known` flags, held-out ones if they suffice."""
        rows, levels = self.rows, self.spec.quantiles or []
        is_held_out = is_known & (np.arange(len(rows)) >= rows.training_count)
        is_enough = (rows.points.steps[is_held_out] == self.spec.path_steps).sum() >= _LEAST_PATHS * self._overlap()
        places = np.flatnonzero(is_held_out if is_enough else is_known)
        points, predictions = rows.points.take(sample := places[sample_of(len(places))]), self.predictions[sample]
        sizes, outcomes = self.record.sizes(points, predictions), rows.outcomes[sample]
        distinct = _distinct(points.ticks[sizes.is_moving], points.series_ids[sizes.is_moving])
        scale = ScaleModel.fit(sizes, np.abs(outcomes - predictions), sizes.is_moving.sum() / max(distinct, 1))
        asked = QuantileState(
            levels=[], steps=self.spec.path_steps, scale=scale, mean=[], is_whole=True, ladder=Ladder(starts=[])
        )
        moving = self.tracker(asked).forecasts(points, predictions, sizes, outcomes).take(sizes.is_moving)
        independent = distinct / self._overlap()
        mean = fit_mean(moving, sizes.take(sizes.is_moving), independent)
        asked = asked.model_copy(update={"mean": mean, "is_whole": self.record.is_whole})
        totals = []
        if self.spec.totals:
            parts = self.tracker(asked).at_means(self.forecasts(asked, places))
            totals = [self._total(total, parts, levels) for total in self.spec.totals]
        ladder = fit_ladder(moving, levels, independent)
        scale = scale.doubted(trust_in(distinct))
        return asked.model_copy(update={"levels": levels, "scale": scale, "ladder": ladder, "totals": totals})

    def scores(self) -> ScoresByPredictor:
        """Score the quantiles on the later held-out origins, as they would have been issued there."""
        rows, points = self.rows, self.rows.points
        if not (self.spec.quantiles and len(origins := np.unique(points.origins[rows.held_out]))):
            return {}
        start = origins[int(_WARM_UP_SHARE * len(origins))]
        places = np.flatnonzero((points.origins >= start) & (np.arange(len(rows)) >= rows.training_count))
        tracker = self.tracker(asked := self.fitted(points.ticks <= start))
        judged = tracker.judge(self.table, self.forecasts(asked, places), np.ones(len(places), bool))
        found = {
            name: quantile_scores(asked.levels, tracker.ladders[name].issue(one, tracker.is_whole), one.outcomes)
            for name, one in judged.items()
            if len(one.outcomes)
        }
        totals = {name: one for name, one in found.items() if name is not None}
        return {"quantiles": found[None], "totals": totals} if totals else {"quantiles": found[None]}


def calibrate(table: Table, evidence: Evidence, intervals: IntervalState | None) -> Calibrated | None:
    """Give a fit's paths their means, and any quantiles and totals, or give None if it forecasts no path of numbers.

    `intervals` is the state of its prediction intervals, which the result includes.
    """
    rows, spec = evidence.rows, evidence.rows.spec
    if not isinstance(spec, Spec) or not spec.has_means:
        return None
    predictions, record = evidence.predictions[spec.judged_predictor], Record(table, rows.target.name)
    record.add_errors(rows.points, np.abs(rows.outcomes - predictions))
    errors = _Errors(table, spec, rows, predictions, record, first_state(table, rows))
    served = errors.fitted(np.ones(len(rows), bool))
    state = intervals.model_copy(update={"quantiles": served}) if intervals else errors.tracker(served).state()
    return Calibrated(state, errors.scores())
