"""Put intervals, means and quantiles around a model's predictions, after feeding them the outcomes since its fit."""

import numpy as np

from ergocert.core.arrays import Flags, Floats
from ergocert.core.features.history import Histories
from ergocert.core.intervals.record import Record
from ergocert.core.intervals.scales import reach_of
from ergocert.core.intervals.state import IntervalState
from ergocert.core.intervals.tracker import Tracker
from ergocert.core.model.draws import Model
from ergocert.core.model.forecaster import predict_values
from ergocert.core.origins.points import Points
from ergocert.core.tables.table import Table

QUANTILE = "q"  # before its level, in a column's name


def unseen_rows(state: IntervalState, table: Table, target: str) -> Flags:
    """Flag the table's outcomes that are later than the state and its record, and that would move it."""
    through = max([state.through, *map(int, state.table.times[-1:] if state.record else ())])
    is_new, later = np.zeros(len(table), bool), slice(np.searchsorted(table.times, through, "right"), None)
    if target in table.columns:
        is_new[later] = ~np.isnan(table.values[target][later])
    if state.adapts or not is_new.any():
        return is_new
    return np.asarray(is_new & (table.ticks >= table.ticks[is_new][-1] - reach_of(table)))


def tracker_of(model: Model, state: IntervalState, table: Table) -> Tracker:
    """Resume a tracker from `state`, for the table's series, and feed it the table's later outcomes."""
    target = model.encoding.targets[0].name
    tracker = Tracker(state, Record(table, target, state, is_of_all=False))
    if (is_new := unseen_rows(state, table, target)).any():
        known, histories = model.encoding.rows_of(table).reading(table, {target: [0]}), Histories(table)

        def predict(points: Points) -> Floats:
            return predict_values(model, model.leading, model.encoding.input_values(table, points, histories))[0]

        tracker.feed(table, target, is_new, predict, known)
    return tracker


def band_columns(model: Model, state: IntervalState, table: Table, rows: Points, centres: Floats) -> dict[str, Floats]:
    """Give the columns that go around `centres`, the leading predictor's predictions, with NaN where those are.

    They are `lower` and `upper`, `mean`, and one such as `q0.9` for each quantile, as far as the fit has them.
    """
    known, levels = ~np.isnan(centres), state.quantiles.levels if state.quantiles else []
    names = ["lower", "upper"] * state.has_interval + ["mean"] * bool(state.quantiles)
    columns = {name: np.full(len(rows), np.nan) for name in [*names, *(f"{QUANTILE}{level}" for level in levels)]}
    if known.any():
        ends, parts, quantiles = tracker_of(model, state, table).bands(rows.take(known), centres[known])
        found = [*(ends or ()), *([parts.centres] if parts else ()), *(() if quantiles is None else quantiles.T)]
        for column, values in zip(columns.values(), found, strict=True):
            column[known] = values
    return columns
