"""This works out, from the rows that have come, which forecasts can now be judged."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ergocert.core.arrays import Flags, Floats
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.evidence.targets import patience
from ergocert.core.intervals.record import Record
from ergocert.core.intervals.state import IntervalState
from ergocert.core.intervals.tracker import Tracker
from ergocert.core.metrics.metric import Metric, MetricFacts
from ergocert.core.metrics.predictions import lacking
from ergocert.core.monitor.forecasted import Forecasted
from ergocert.core.origins.points import Points
from ergocert.core.tables.table import Table


class Due(NamedTuple):
    """This holds one target's forecasts whose outcomes are due, with a table that has their clock and series."""

    view: Certificate
    table: Table
    rows: Points
    predictions: Floats
    baseline: Floats  # NaN where the monitor cannot work it out

    @property
    def outcomes(self) -> Floats:
        """Give the outcome of each forecast point, which is NaN where it is missing."""
        return self.rows.values[self.view.headline.target][0]

    def take(self, kept: Flags) -> Self:
        """Keep only the forecast points that are flagged in `kept`."""
        return self._replace(
            rows=self.rows.take(kept), predictions=self.predictions[kept], baseline=self.baseline[kept]
        )

    def without_repeats(self) -> Self:
        """Drop the certified outcomes of each path that has no later one, since it would only count them again."""
        if (shown := self.view.last_path_end) is None:
            return self
        if (is_later := self.rows.times > self.table.clock.read_one("to", shown)).all():
            return self
        paths = self.rows.origins * self.table.series_count + self.rows.series_ids
        return self.take(is_later | np.isin(paths, paths[is_later & ~np.isnan(self.outcomes)]))

    def _column(self, name: str) -> Floats:
        """Give a column's value at each point's own time, or NaN if the table lacks that column."""
        return self.rows.values[name][0] if name in self.rows.values else np.full(len(self.rows), np.nan)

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

    def known(self, metric: Metric, with_baseline: bool = False) -> Flags:
        """Flag the points that can be judged: those with an outcome, a prediction and all that the metric reads.

        If `with_baseline` is true, they need the baseline's prediction too.
        """
        is_lacking = np.isnan([self.outcomes, *self.reading(metric).parameters.columns.values()]).any(axis=0)
        return np.asarray(~(is_lacking | lacking(self.predictions) | (with_baseline and lacking(self.baseline))))


@dataclass(frozen=True)
class NewRows:
    """This picks out the rows of `table` to count next: those after the time `counted_through` that are complete.

    The table must have every such row, and each series' last outcome. `forecasted` is in its ticks.
    """

    certificate: Certificate
    table: Table
    counted_through: int
    forecasted: Forecasted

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

    def paths(self, view: Certificate) -> Due:
        """Give one target's forecasts of the paths that end in the new rows."""
        table, spec, origins = self.table, view.resolved_spec, self.forecasted.rows.origins
        first, last = (table.tick_of(time) - spec.furthest for time in (self.counted_through, self.complete_through))
        due = self.forecasted.take((origins > first) & (origins <= last))
        place = self.certificate.resolved_spec.targets.index(view.headline.target)
        return Due(view, table, due.rows, due.predictions[place], due.baselines[place]).without_repeats()

    def moved_on(self, state: IntervalState) -> tuple[IntervalState, Points, Flags]:
        """Update the state of the prediction intervals and quantiles with the new outcomes. It then has no record.

        Returns the new state, the forecast points that were judged, and flags for those whose intervals missed.
        """
        target, complete = self.certificate.headline.target, self.table.take(self.table.times <= self.complete_through)
        tracker, (rows, (predictions,), _, scales) = Tracker(state, Record(complete, target)), self.forecasted
        outcomes, first = rows.values[target][0], self.table.tick_of(self.counted_through) + 1
        kept = tracker.is_read(rows, first) & (rows.times <= self.complete_through) & ~np.isnan(outcomes - predictions)
        judged, missed = rows.take(slice(0)), np.zeros(0, bool)
        if (is_due := rows.ticks[kept] >= first).any() and state.adapts:
            given = rows.take(kept), predictions[kept], scales[kept], outcomes[kept]
            judged, missed = tracker.adapt(self.table, *given, is_due)
        return tracker.state(record=""), judged, missed
