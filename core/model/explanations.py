"""Explain a model by what changes when one of its other columns is replaced by its usual value.

The usual value is the median, or for labels the commonest. In a panel, a column that changes within series has one for
each series.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.errors import InputError
from ergocert.core.evidence.table import Evidence
from ergocert.core.features.history import Histories
from ergocert.core.intervals.starts import sample_of
from ergocert.core.metrics.predictions import lacking
from ergocert.core.model.draws import Model
from ergocert.core.model.forecaster import input_matrix, predict_values
from ergocert.core.model.options import Predictor
from ergocert.core.origins.paths import FAR
from ergocert.core.origins.points import Points
from ergocert.core.tables.table import Table


def _others(model: Model) -> list[str]:
    """List the columns that the model reads, apart from its targets."""
    targets = {one.name for one in model.encoding.targets}
    return [one.name for one in model.encoding.columns if one.name not in targets]


def _usual(table: Table, name: str, groups: Integers, rows: Flags | slice = slice(None)) -> Floats:
    """Give each row the usual value of a column in its group, going by `rows`. With none to go by, it is NaN."""
    known = pd.DataFrame({"group": groups[rows], "value": table.values[name][rows]}).dropna()
    if table.columns[name].labels:
        counted = known.groupby(["group", "value"]).size().sort_values(kind="stable").reset_index()
        found = counted.groupby("group")["value"].last()
    else:
        found = known.groupby("group")["value"].quantile(0.5, interpolation="lower")
    return np.asarray(found.reindex(np.arange(groups.max() + 1)).to_numpy(float)[groups])


def _is_by_series(table: Table, name: str) -> bool:
    """Say whether a column changes within some series of a panel."""
    ends = pd.Series(table.values[name]).groupby(np.asarray(table.series_ids)).agg(["min", "max"])
    return table.panel is not None and bool((ends["min"] < ends["max"]).any())


def usual_values(model: Model, table: Table) -> dict[str, float]:
    """Give the usual value in the fitted table of each other column that has one for all the series."""
    names = (name for name in _others(model) if not _is_by_series(table, name))
    found = {name: float(_usual(table, name, np.zeros(len(table), np.int64))[0]) for name in names}
    return {name: value for name, value in found.items() if not np.isnan(value)}


def _with_values(table: Table, columns: dict[str, Floats]) -> Table:
    """Replace these columns, leaving each gap as it is."""
    kept = {
        name: np.where(np.isnan(new + table.values[name]), table.values[name], new) for name, new in columns.items()
    }
    return replace(table, values=table.values | kept).with_ticks(table.ticks)


def _inputs_with(model: Model, histories: Histories, points: Points, inputs: Floats, names: list[str]) -> Floats:
    """Work out again, from a table in which these columns were replaced, those of `inputs` that read them."""
    encoding, inputs = model.encoding, inputs.copy(order="F")
    if encoding.outlook and any(one.column in names for one in encoding.outlook.drivers):
        names = [*names, *encoding.level_places]  # whose summaries hold the drivers' effects
    places = [place for place, one in enumerate(encoding.inputs) if one.column in names]
    theirs = encoding.model_copy(update={"inputs": [encoding.inputs[place] for place in places]})
    inputs[:, places] = theirs.input_values(histories.table, points, histories)
    return inputs


def contributions(model: Model, predictor: Predictor, table: Table, rows: Points, last: Integers) -> dict[str, Floats]:
    """Split each forecast into a part for the series' own past, under the target's name, and one for each other column.

    The first is the forecast with every other column at its usual value. A column's part is what the forecast would
    lose if it alone were usual, plus a share of what the columns do only together, so the parts sum to the forecast. A
    column that is known ahead is replaced only after the last outcome, whose place for each series is in `last`.

    Raises:
        InputError: The model has several targets, or predicts classes.
    """
    encoding = model.encoding
    if encoding.is_of_classes or len(encoding.targets) > 1:
        raise InputError("`explain` is for one target of numbers.", fields=["explain"])
    ahead, usual = table.ticks - table.ticks[last][table.series_ids], {}
    for name in _others(model):
        if name in (model.usual or {}):
            usual[name] = np.full(len(table), (model.usual or {})[name])
        else:
            usual[name] = _usual(table, name, np.asarray(table.series_ids), (ahead <= 0) & (ahead > -encoding.history))
        # A level holds the effect of past values, which the network can take out again only if they are left.
        if encoding.level_places and any(one.column == name and one.lag < encoding.horizon for one in encoding.inputs):
            usual[name][ahead <= 0] = np.nan
    inputs = input_matrix(model, table, rows)

    def without(names: list[str]) -> Floats:
        histories = Histories(_with_values(table, {name: usual[name] for name in names}))
        return predict_values(model, predictor, _inputs_with(model, histories, rows, inputs, names))[0]

    values = without([])
    effects = np.array([values - without([name]) for name in usual]).reshape(len(usual), len(rows))
    together, whole = values - without(list(usual)) - effects.sum(axis=0), np.abs(effects).sum(axis=0)
    effects += together * np.divide(np.abs(effects), whole, out=np.zeros_like(effects), where=whole > 0)
    return {encoding.targets[0].name: values - effects.sum(axis=0)} | dict(zip(usual, effects, strict=True))


def _by_fold(model: Model, table: Table, points: Points) -> Iterator[tuple[Model, Points]]:
    """Pair each model that predicted some of these held-out points, in order, with those points."""
    folds = model.folds or (model,)
    starts = [table.tick_of(fold.trained_through) for fold in folds[1:] if fold.trained_through is not None]
    for fold, first, stop in zip(folds, [-FAR, *starts], [*starts, FAR], strict=True):
        if (is_its := (points.origins >= first) & (points.origins < stop)).any():
            yield fold, points.take(is_its)


def importance_of(model: Model, table: Table, evidence: Evidence) -> dict[str, float]:
    """Measure each other column's rise in held-out error when it is replaced by its usual value, the largest first.

    The error is the one that the fit seeks, with no cap, on a fixed sample of the first target's held-out points. They
    are of the series that `table` holds.
    """
    rows = evidence.rows
    if not (names := _others(model)):
        return {}
    predictor: Predictor = "mean" if "mean" in evidence.predictions else "network"
    is_held = np.bincount(table.series_ids, minlength=table.series_count) > 0
    places = rows.training_count + np.flatnonzero(is_held[rows.points.series_ids[rows.held_out]])
    if not len(places := places[sample_of(len(places), tilt=0)]):
        return {}
    folds = [
        (*pair, input_matrix(pair[0], table, pair[1])) for pair in _by_fold(model, table, rows.points.take(places))
    ]
    actual, found = np.concatenate([predict_values(fold, predictor, inputs)[0] for fold, _, inputs in folds]), {}
    is_scored = ~np.isnan(sum(rows.guide.on(places).parameters.columns.values(), np.zeros(len(places))))
    for name in names:
        groups = np.asarray(table.series_ids) * _is_by_series(table, name)
        histories = Histories(_with_values(table, {name: _usual(table, name, groups)}))
        changed = np.concatenate(
            [
                predict_values(fold, predictor, _inputs_with(fold, histories, points, inputs, [name]))[0]
                for fold, points, inputs in folds
            ]
        )
        known = ~lacking(changed) & is_scored
        if known.any():
            metric, outcomes = rows.guide.on(places[known]), rows.outcomes[places[known]]
            after, before = (metric.measure_uncapped(one[known], outcomes) for one in (changed, actual))
            found[name] = after - before
    return dict(sorted(found.items(), key=lambda pair: -pair[1]))
