"""This works out, from the rows that have come, which forecasts can now be judged."""

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple, Self

import numpy as np

from ergocert.core.arrays import Flags, Floats
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.evidence.targets import patience
from ergocert.core.intervals.state import IntervalState
from ergocert.core.intervals.tracker import Tracker
from ergocert.core.metrics.metric import Metric, MetricFacts
from ergocert.core.metrics.predictions import lacking
from ergocert.core.model.draws import Model
from ergocert.core.model.forecaster import NetworkForecaster
from ergocert.core.origins.paths import Origins
from ergocert.core.origins.points import Points
from ergocert.core.spec import ExternalSpec
from ergocert.core.tables.table import Table


class Due(NamedTuple):
    """This holds one target's forecasts whose outcomes are due, with the table that has those outcomes."""

    view: Certificate
    table: Table
    rows: Points
    predictions: Floats

    @property
    def outcomes(self) -> Floats:
        """Give the outcome of each forecast point, which is NaN where it is missing."""
        return self.rows.values[self.view.headline.target][0]

    def take(self, kept: Flags) -> Self:
        """Keep only the forecast points that are flagged in `kept`."""
        return self._replace(rows=self.rows.take(kept), predictions=self.predictions[kept])

    def _column(self, name: str) -> Floats:
        """Give a column's value at each point's own time, or NaN if the table lacks that column."""
        return self.rows.lagged(self.table, name, 0) if name in self.table.columns else np.full(len(self.rows), np.nan)

    def reading(self, metric: Metric) -> Metric:
        """Return the metric with the values of the columns that it reads, which are NaN where they were not sent."""
        columns = {option: self._column(name) for option, name in MetricFacts.of(metric).columns.items()}
        if self.table.panel and metric.definition.words_by_series and "divisor" not in metric.parameters.options:
            # A series with no divisor, or one of 0, has no scaled error. Its NaN leaves it out.
            known = {tuple(one.series.values()): one.divisor or None for one in self.view.series or []}
            columns["divisor"] = np.array([known.get(key) for key in self.table.panel.keys], float)[
                self.rows.series_ids
            ]
        return metric.reading(columns)

    def baseline(self) -> Floats:
        """Give the baseline's prediction for each point, or NaN where the monitor cannot work it out."""
        spec = self.view.resolved_spec
        if spec.baseline and not spec.baseline.fit:
            forecaster = spec.baseline.forecaster(spec.task(self.view.headline.target, "baseline"))
            if forecaster.lags.keys() <= self.table.columns.keys():
                return forecaster.predict(self.table, self.rows)
        return np.full(self.predictions.shape, np.nan)

    def known(self, metric: Metric, with_baseline: bool = False) -> Flags:
        """Flag the points that can be judged: those with an outcome, a prediction and all that the metric reads.

        If `with_baseline` is true, they need the baseline's prediction too.
        """
        is_lacking = np.isnan([self.outcomes, *self.reading(metric).parameters.columns.values()]).any(axis=0)
        return np.asarray(~(is_lacking | lacking(self.predictions) | (with_baseline and lacking(self.baseline()))))


@dataclass(frozen=True)
class NewRows:
    """This picks out the rows of `table` to count next: those after the time `counted_through` that are complete."""

    certificate: Certificate
    model: Model | None
    table: Table
    counted_through: int

    @cached_property
    def complete_through(self) -> int:
        """Give the latest time that is complete, and so can be counted.

        A time is complete once every series has an outcome at it or later, apart from series that are far behind.
        """
        table, spec = self.table, self.certificate.resolved_spec
        if not len(last := (found := table.last_outcomes(spec.targets))[found >= 0]):
            return self.counted_through
        if table.clock.kind == "events":
            settled = table.settled_through(spec.targets, spec.horizon)
            return max([self.counted_through, *map(int, table.times[: settled + 1][-1:])])
        awaited = last[table.ticks[last] >= table.ticks[last.max()] - patience(table, spec)]
        return max(self.counted_through, int(table.times[awaited].min()))

    @cached_property
    def is_new(self) -> Flags:
        """Flag the table's rows that are complete and have not been counted yet."""
        return (self.table.times > self.counted_through) & (self.table.times <= self.complete_through)

    def last_hole(self, target: str) -> int | None:
        """Give the latest new time at which an outcome is blank or a gap ends, or None. Such outcomes may yet come."""
        table, first = self.table, self.table.tick_of(self.counted_through)
        after_gap = np.diff(np.maximum(table.ticks, first), prepend=first) > 1
        return max(map(int, table.times[self.is_new & (after_gap | np.isnan(table.values[target]))][-1:]), default=None)

    def _rows(self, target: str) -> Points:
        """Make a forecast point for each of the table's rows, with the target as its outcome."""
        spec = self.certificate.resolved_spec
        return Points.of(self.table, {target: [0]}, spec.horizon, spec.known_ahead if spec.steps else ())

    def _due(self, view: Certificate, rows: Points) -> Due:
        """Predict the given points with the certified model, which is a fitted network or the user's own column."""
        if isinstance(spec := view.resolved_spec, ExternalSpec):
            forecaster = spec.forecaster()
        else:
            assert self.model is not None
            forecaster = NetworkForecaster(self.model, view.default_predictor, view.headline.target)
        return Due(view, self.table, rows, forecaster.predict(self.table, rows))

    def paths(self, view: Certificate) -> Due:
        """Forecast the paths that end in the new rows, from origins that keep the spacing of the certified ones."""
        table, spec, end = self.table, view.resolved_spec, view.last_path_end
        anchor = 0 if end is None else table.tick_of(table.clock.read_one("to", end)) - spec.furthest
        first, last = (table.tick_of(time) - spec.furthest for time in (self.counted_through, self.complete_through))
        origins = Origins(spec.path_steps, spec.origin_spacing, anchor, first + 1, last)
        return self._due(view, origins.paths(self._rows(view.headline.target)))

    def moved_on(self, state: IntervalState) -> tuple[IntervalState, Points, Flags]:
        """Update the state of the prediction intervals and quantiles with the new outcomes.

        Returns the new state, the forecast points that were judged, and flags for those whose intervals missed.
        """
        target, complete = self.certificate.headline.target, self.table.take(self.table.times <= self.complete_through)
        tracker, rows = Tracker.resume(state, complete, target), self._rows(target)
        fed = tracker.feed(
            self.table, target, self.is_new, lambda due: self._due(self.certificate, due).predictions, rows
        )
        judged, missed = zip((rows.take(slice(0)), np.zeros(0, bool)), *fed, strict=True)
        return tracker.state(), reduce(Points.followed_by, judged), np.concatenate(missed)
