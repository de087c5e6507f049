"""Fit a model's means, quantiles and totals to its held-out errors, and measure how well the quantiles held there.

They are fitted twice. The scores come from a fit to the first third of the held-out origins, which is then tracked over
the rest as it would be in use. What is served is fitted to all of them.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, cast

import numpy as np

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.evidence.table import Evidence
from ergocert.core.evidence.targets import TargetRows
from ergocert.core.intervals.calibration import by_origins, first_state
from ergocert.core.intervals.quantiles import Forecasts
from ergocert.core.intervals.record import Record, Records, scales_of
from ergocert.core.intervals.scales import ScaleModel, trust_in
from ergocert.core.intervals.starts import fit_ladder, fit_mean, sample_of
from ergocert.core.intervals.state import IntervalState, Ladder, QuantileState, TotalState
from ergocert.core.intervals.totals import groups_of, labels_for, totals_of, with_scale
from ergocert.core.intervals.tracker import POINTS_AT_ONCE, Tracker
from ergocert.core.metrics.scores import QuantileScores, ScoresByPredictor, quantile_scores
from ergocert.core.origins.paths import FAR
from ergocert.core.spec import Spec, Total
from ergocert.core.tables.shards import Shards
from ergocert.core.tables.table import Table

_LEAST_PATHS = 40  # with fewer held-out ones, the training errors are used too
_WARM_UP_SHARE = 1 / 3


class Calibrated(NamedTuple):
    """This holds the state that gives a model's means and quantiles, and their held-out scores."""

    state: IntervalState
    scores: ScoresByPredictor

    def beside(self, intervals: IntervalState | None) -> IntervalState:
        """Give one state for the quantiles and for any prediction intervals."""
        return intervals.model_copy(update={"quantiles": self.state.quantiles}) if intervals else self.state


def _distinct(ticks: Integers, series_ids: Integers) -> int:
    """Count the distinct outcomes, since several origins may forecast the same one."""
    return len(np.unique(ticks * (series_ids.max(initial=0) + 1) + series_ids))


def _pooled(parts: list[tuple[int, dict[str, QuantileScores]]]) -> dict[str, QuantileScores]:
    """Average the scores of several stretches of outcomes, each of which comes after its count."""
    counts, scores = zip(*parts, strict=True)
    return {
        level: cast(
            QuantileScores,
            {name: float(np.average([one[level][name] for one in scores], weights=counts)) for name in first},
        )
        for level, first in scores[0].items()
    }


@dataclass(frozen=True)
class _Errors:
    """This holds a fit's predictions of its certified points, with the record that their scales read."""

    spec: Spec
    rows: TargetRows
    records: Records
    state: IntervalState

    @property
    def table(self) -> Table:
        """Give the data's clock and series, with every row or with those that show its signs and labels."""
        return self.records.shards.outline

    def with_quantiles(self, asked: QuantileState) -> IntervalState:
        return self.state.model_copy(update={"quantiles": asked})

    @cached_property
    def _signs(self) -> Record:
        """Make a record with no errors, from which a tracker learns which series go below 0, and if all are whole."""
        return Record(self.table, self.rows.target.name)

    def tracker(self, asked: QuantileState) -> Tracker:
        """Make a tracker of these quantiles, whose offsets are all 0."""
        return Tracker(self.with_quantiles(asked), self._signs)

    def forecasts(self, tracker: Tracker, places: Integers, scales: Floats) -> Forecasts:
        """Gather the forecasts of the points at these places, whose `scales` are those of `scales_of`."""
        points = replace(self.rows.points, values={}).take(places)
        return tracker.forecasts(points, self.records.predictions[places], scales, self.rows.outcomes[places])

    def _overlap(self, total: Total | None = None) -> float:
        """Give the number of neighbouring outcomes whose errors are worth about one, since their forecasts overlap."""
        every = self.state.every
        return max(math.sqrt(-(-self.spec.furthest // every)), -(-((total and total.steps) or 1) // every))

    def _total(self, total: Total, asked: QuantileState, places: Integers, scales: Floats) -> TotalState:
        """Fit a total's scale and starts to its own errors, which are those of the points at these places."""
        state = TotalState(total=total, labels=labels_for(self.table, total), ladder=Ladder(starts=[]))
        tracker, groups, levels = self.tracker(asked), groups_of(state, self.table), self.spec.quantiles or []

        def past(state: TotalState) -> Forecasts:
            parts = (
                self.forecasts(tracker, places[one], scales[one])
                for one in by_origins(self.rows.points.origins[places])
            )
            return Forecasts.joined(totals_of(tracker.at_means(part), state, groups) for part in parts)

        totals = past(state := with_scale(past, state))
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
        points = rows.points.take(sample := places[sample_of(len(places))])
        sizes, predictions, outcomes = (
            self.records.sizes(sample),
            self.records.predictions[sample],
            rows.outcomes[sample],
        )
        distinct = _distinct(points.ticks[sizes.is_moving], points.series_ids[sizes.is_moving])
        scale = ScaleModel.fit(sizes, np.abs(outcomes - predictions), sizes.is_moving.sum() / max(distinct, 1))
        asked = QuantileState(
            levels=[], steps=self.spec.path_steps, scale=scale, mean=[], is_whole=True, ladder=Ladder(starts=[])
        )
        moving = self.forecasts(self.tracker(asked), sample, scales_of(self.with_quantiles(asked), sizes))
        moving = moving.take(sizes.is_moving)
        independent = distinct / self._overlap()
        mean = fit_mean(moving, sizes.take(sizes.is_moving), independent)
        asked = asked.model_copy(update={"mean": mean, "is_whole": self._signs.is_whole})
        totals = []
        if self.spec.totals:
            scales = self.records.scales(self.with_quantiles(asked), places)
            totals = [self._total(total, asked, places, scales) for total in self.spec.totals]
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
        scales, ticks = self.records.scales(self.with_quantiles(asked), places), points.ticks[places]
        tested, issued = replace(points, values={}, ticks=ticks, steps=points.steps[places]), defaultdict(list)
        # Offsets move in the order in which outcomes became known, so the points go a stretch of time at once.
        for first, stop in pairwise([*np.unique(np.sort(ticks)[::POINTS_AT_ONCE]).tolist(), FAR]):
            part = np.flatnonzero(tracker.is_read(tested, first) & (ticks < stop))
            judged = tracker.judge(
                self.table, self.forecasts(tracker, places[part], scales[part]), ticks[part] >= first
            )
            for name, one in judged.items():
                if len(one.outcomes):
                    quantiles = tracker.ladders[name].issue(one, tracker.is_whole)
                    issued[name].append((len(one.outcomes), quantile_scores(asked.levels, quantiles, one.outcomes)))
        found = {name: _pooled(parts) for name, parts in issued.items()}
        totals = {name: one for name, one in found.items() if name is not None}
        return {"quantiles": found[None], "totals": totals} if totals else {"quantiles": found[None]}


def calibrate(shards: Shards, evidence: Evidence) -> Calibrated | None:
    """Give a fit's paths their means, and any quantiles and totals, or give None if it forecasts no path of numbers.

    The state has no record if the spec asks for an interval, whose own state has that.
    """
    rows, spec = evidence.rows, evidence.rows.spec
    if not isinstance(spec, Spec) or not spec.has_means:
        return None
    records = Records(shards, rows.target.name, rows.points, evidence.predictions[spec.judged_predictor])
    errors = _Errors(spec, rows, records, first_state(shards.outline, rows))
    served = errors.fitted(np.ones(len(rows), bool))
    return Calibrated(
        errors.tracker(served).state("" if spec.interval else records.packed(spec.furthest)), errors.scores()
    )
