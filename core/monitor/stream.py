"""From rows that have just come to the forecasts that can now be judged."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ergocert.core.arrays import Flags, Floats
from ergocert.core.certificate.document import Certificate
from ergocert.core.intervals.state import IntervalState
from ergocert.core.intervals.tracker import Tracker
from ergocert.core.model.draws import Model
from ergocert.core.model.predict import input_matrix, predict_values, tracker_of
from ergocert.core.rows.origins import Origins
from ergocert.core.rows.own_model import own_predictions
from ergocert.core.rows.series import Series
from ergocert.core.rows.target import patience
from ergocert.core.spec import ExternalSpec
from ergocert.core.tables.table import Table


class Due(NamedTuple):
    """For one target: the whole paths that have ended since the last count."""

    rows: Series
    predictions: Floats
    columns: dict[str, Floats]  # that its metric reads
    late: int  # rows that came after their time had been counted without them


def origins_of(certificate: Certificate, table: Table) -> Origins:
    """On the beat of those that were certified."""
    spec, end = certificate.resolved_spec, certificate.last_path_end
    anchor = 0 if end is None else table.tick_of(table.clock.read_one("to", end)) - spec.furthest
    return Origins(spec.path_steps, spec.origin_spacing, anchor)


@dataclass(frozen=True)
class Stream:
    certificate: Certificate
    model: Model | None
    table: Table
    is_new: Flags
    counted_through: int  # a time
    complete_through: int

    @classmethod
    def of(cls, certificate: Certificate, model: Model | None, latest: Table, new: Table, counted: int | None) -> Self:
        """A time is complete once every series has passed it, but for those that are too far behind to wait for."""
        table, counted = latest.followed_by(new), int(latest.times[-1]) if counted is None else counted
        is_new, last = np.zeros(len(table), bool), np.zeros(table.series_count, np.int64)
        members = table.panel.places(new.panel.keys)[new.members] if table.panel and new.panel else new.members
        is_new[table.places(table.ticks[np.searchsorted(table.times, new.times)], members)] = True
        np.maximum.at(last, table.members, np.arange(len(table)))
        awaited = last[table.ticks[last] >= table.ticks[-1] - patience(table, certificate.resolved_spec)]
        return cls(certificate, model, table, is_new, counted, max(counted, int(table.times[awaited].min())))

    def _rows(self, target: str) -> Series:
        spec = self.certificate.resolved_spec
        return Series.of(self.table, {target: [0]}, spec.horizon, spec.known_ahead if spec.steps else ())

    def _predictions(self, view: Certificate, rows: Series) -> Floats:
        if isinstance(spec := view.resolved_spec, ExternalSpec):
            return own_predictions(self.table, rows, spec)
        assert self.model is not None
        place = [column.name for column in self.model.encoding.targets].index(view.headline.target)
        return predict_values(self.model, view.default_predictor, input_matrix(self.model, self.table, rows))[place]

    def due(self, view: Certificate) -> Due:
        table, furthest = self.table, view.resolved_spec.furthest
        first, last = (table.tick_of(time) - furthest for time in (self.counted_through, self.complete_through))
        rows = origins_of(view, table)._replace(first=first + 1, last=last).paths(self._rows(view.headline.target))
        columns = {option: rows.lagged(table, name, 0) for option, name in view.metric.columns.items()}
        if view.metric.name == "scaled_error" and "divisor" not in view.metric.options and table.panel:
            known = {tuple(one.series.values()): one.divisor for one in view.series or []}
            columns["divisor"] = np.array([known.get(key) for key in table.panel.keys], float)[rows.members]
        late = int((self.is_new & (table.times <= self.counted_through)).sum())
        return Due(rows, self._predictions(view, rows), columns, late)

    def moved_on(self, state: IntervalState) -> IntervalState:
        if self.model:
            return tracker_of(self.model, state, self.table, self.is_new).state()
        target = self.certificate.headline.target
        tracker, rows = Tracker.resume(state, self.table, target), self._rows(target)
        rows = tracker.origins(self.table).paths(rows.take(self.is_new & rows.complete()))
        if (known := ~np.isnan(predictions := self._predictions(self.certificate, rows))).any():
            tracker.observe(rows.take(known), predictions[known], rows.values[target][0][known])
        return tracker.state()
