"""This makes the forecasts that posted outcomes are judged against. They follow from each series' own rows alone.

So a large panel's are made one shard at a time, and are stored. A correction then makes only its own shard's again.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.evidence.targets import patience
from ergocert.core.features.history import Histories
from ergocert.core.intervals.record import Record, scales_of
from ergocert.core.intervals.state import IntervalState
from ergocert.core.model.draws import Model
from ergocert.core.model.forecaster import input_matrix, predict_values
from ergocert.core.origins.paths import Origins
from ergocert.core.origins.points import Points
from ergocert.core.packing import in_groups, packed, unpacked
from ergocert.core.spec import ExternalSpec
from ergocert.core.tables.panel import Panel
from ergocert.core.tables.table import Table

_POINTS_AT_ONCE = 2**17


class Forecasted(NamedTuple):
    """This holds some forecast points, with all that a monitor needs to judge them."""

    rows: Points  # with every column at the outcome's own time
    predictions: list[Floats]  # by target
    baselines: list[Floats]  # likewise, with NaN where the monitor cannot work one out
    scales: Floats  # as `scales_of` gives them for any intervals and quantiles

    def take(self, kept: Flags | Integers) -> "Forecasted":
        """Keep only these points."""
        predictions, baselines = ([one[kept] for one in each] for each in (self.predictions, self.baselines))
        return Forecasted(self.rows.take(kept), predictions, baselines, self.scales[kept])

    @staticmethod
    def joined(parts: Sequence["Forecasted"], table: Table) -> "Forecasted":
        """Join the points of several shards, and give them the ticks and the series ids of one table."""
        rows = Points.joined([one.rows for one in parts])
        if panel := table.panel:
            series_ids = [panel.ids_of(one.rows.panel)[one.rows.series_ids] for one in parts if one.rows.panel]
            rows = replace(rows, panel=panel, series_ids=np.concatenate(series_ids))
        rows = replace(rows, ticks=table.ticks_of(rows.times))
        predictions = list(map(np.concatenate, zip(*(one.predictions for one in parts), strict=True)))
        baselines = list(map(np.concatenate, zip(*(one.baselines for one in parts), strict=True)))
        whole = Forecasted(rows, predictions, baselines, np.concatenate([one.scales for one in parts]))
        return whole.take(np.lexsort((rows.steps, rows.series_ids, rows.origins)))

    def to_bytes(self) -> bytes:
        """Write the points of a shard of a panel as bytes, to be stored."""
        rows, values = self.rows, [by_lag[0] for by_lag in self.rows.values.values()]
        assert rows.panel is not None
        arrays = [rows.times, rows.series_ids, rows.steps, self.scales, *values, *self.predictions, *self.baselines]
        return packed([rows.panel.keys, list(rows.values), rows.horizon], arrays)

    @classmethod
    def from_bytes(cls, data: bytes, table: Table) -> "Forecasted":
        """Read back what `to_bytes` wrote, given a table of the same monitor. They have no ticks until `joined`."""
        (keys, names, horizon), (times, series_ids, steps, scales, *others) = unpacked(data)
        assert table.panel is not None
        panel, values = Panel(table.panel.by, list(map(tuple, keys))), {name: {0: others.pop(0)} for name in names}
        rows = Points(table.clock, 0 * times, times, series_ids, steps, horizon, (), panel, table.columns, values)
        predictions, baselines = in_groups(others, len(others) // 2)
        return cls(rows, predictions, baselines, scales)


def _points(view: Certificate, table: Table, since: int) -> Points:
    """List the points of the paths that end after the time `since`.

    Their origins keep the spacing of the certified ones.
    """
    spec, end = view.resolved_spec, view.last_path_end
    anchor = 0 if end is None else table.tick_of(table.clock.read_one("to", end)) - spec.furthest
    first = table.tick_of(since) - spec.furthest + 1
    rows = Points.of(table, {}, spec.horizon, spec.known_ahead if spec.steps else ())
    rows = rows.take(slice(np.searchsorted(rows.ticks, first, "right"), None))
    values = {name: {0: column[len(table) - len(rows) :]} for name, column in table.values.items()}
    rows = replace(rows, columns=table.columns, values=values)
    return Origins(spec.path_steps, spec.origin_spacing, anchor, first).paths(rows)


def _predictions(views: list[Certificate], model: Model | None, table: Table, rows: Points) -> list[Floats]:
    """Predict each target with the certified model, which is a fitted network or the user's own column."""
    if isinstance(spec := views[0].resolved_spec, ExternalSpec):
        return [spec.forecaster().predict(table, rows)]
    assert model is not None
    histories, parts = Histories(table), []
    for start in range(0, max(len(rows), 1), _POINTS_AT_ONCE):
        some = rows.take(slice(start, start + _POINTS_AT_ONCE))
        inputs = input_matrix(model, table, some, histories) if len(some) else np.empty((0, len(model.encoding.inputs)))
        found = {name: predict_values(model, name, inputs) for name in {view.default_predictor for view in views}}
        parts.append([found[view.default_predictor][place] for place, view in enumerate(views)])
    return list(map(np.concatenate, zip(*parts, strict=True)))


def _baseline(view: Certificate, table: Table, rows: Points, like: Floats) -> Floats:
    """Give the baseline's prediction for each point, or NaN where the monitor cannot work it out."""
    spec = view.resolved_spec
    if spec.baseline and not spec.baseline.fit and len(rows):
        forecaster = spec.baseline.forecaster(spec.task(view.headline.target, "baseline"))
        if forecaster.lags.keys() <= table.columns.keys():
            return forecaster.predict(table, rows)
    return np.full(like.shape, np.nan)


def forecast_posted(
    certificate: Certificate, model: Model | None, intervals: IntervalState | None, table: Table, since: int
) -> tuple[Forecasted, bytes]:
    """Forecast the outcomes in a table, from every origin whose path ends after the time `since`.

    `model` is None for a user's own model. It also returns the record of any `intervals`, as Parquet, with these errors
    added. The record that they hold must reach the time `since`.
    """
    views, targets = certificate.by_target(), certificate.resolved_spec.targets
    rows, last = _points(views[0], table, since), table.last_outcomes(targets).max()
    rows = rows.take(rows.times <= (table.times[last] if last >= 0 else since))
    predictions = _predictions(views, model, table, rows)
    baselines = [_baseline(view, table, rows, like) for view, like in zip(views, predictions, strict=True)]
    found = Forecasted(rows, predictions, baselines, np.zeros((len(rows), 4 * bool(intervals and intervals.adapts))))
    if intervals is None:
        return found, b""
    record, misses = (
        Record(table, targets[0], intervals, until=since),
        np.abs(rows.values[targets[0]][0] - predictions[0]),
    )
    is_new = ~np.isnan(misses) & (rows.times > since)
    record.add_errors(rows.take(is_new), misses[is_new])
    # A total over steps reads the earlier steps of its paths too.
    is_read = ~np.isnan(misses) if intervals.quantiles and intervals.quantiles.totals else is_new
    sized = np.flatnonzero(is_read & intervals.adapts)
    for start in range(0, len(sized), _POINTS_AT_ONCE):
        places = sized[start : start + _POINTS_AT_ONCE]
        found.scales[places] = scales_of(intervals, record.sizes(rows.take(places), predictions[0][places]))
    kept = record.latest(intervals.furthest + patience(table, certificate.resolved_spec))
    return found, kept.to_parquet()
