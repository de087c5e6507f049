"""Turn a back-test's models into evidence, with each origin predicted by the model of its own fold."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.certificate.records.backtest import FoldFacts
from ergocert.core.evidence.table import Evidence
from ergocert.core.evidence.targets import TargetRows
from ergocert.core.features.history import Histories
from ergocert.core.model import Model
from ergocert.core.origins.paths import FAR
from ergocert.core.origins.points import Points
from ergocert.core.preparation.backtest import Backtest
from ergocert.core.preparation.design import with_inputs
from ergocert.core.tables.table import Table

_POINTS_AT_ONCE = 2**18


class Piece(NamedTuple):
    """A piece holds some of one fold's forecast points, with that fold's model and its inputs for them."""

    model: Model
    points: Points
    inputs: Floats  # [points, inputs], scaled


def _starts(table: Table, folds: Sequence[Model]) -> list[int]:
    """Give the tick from which each fold's model may predict, which is that of the last row that it saw."""
    return [table.tick_of(fold.trained_through) for fold in folds if fold.trained_through is not None]


def pieces(backtest: Backtest, folds: Sequence[Model]) -> Iterator[Piece]:
    """Yield the tested points that have every input, in order, and few enough at a time to keep memory small."""
    table = backtest.served.table
    histories = Histories(table)
    for model, (first, stop) in zip(folds, pairwise([*_starts(table, folds), FAR]), strict=True):
        wanted = backtest.points(first, stop)
        for place in range(0, len(wanted), _POINTS_AT_ONCE):
            points, values = with_inputs(histories, model.encoding, wanted.take(slice(place, place + _POINTS_AT_ONCE)))
            yield Piece(model, points, model.encoding.scale_inputs(values, out=values))


def backtest_evidence(backtest: Backtest, folds: Sequence[Model]) -> list[Evidence]:
    """Give each target's evidence: the first fold's own training points, and then every fold's tested points."""
    first, tested = backtest.first.rows, []
    inputs = folds[0].encoding.scale_inputs(folds[0].encoding.input_values(first.table, first.points))
    names = [name for name in backtest.served.spec.held_out_predictors if name != "external"]
    predictions = [{name: folds[0].predict(name, inputs) for name in names}]
    for model, points, inputs in pieces(backtest, folds):
        tested.append(points)
        predictions.append({name: model.predict(name, inputs) for name in names})
    joined = replace(reduce(Points.followed_by, tested), reach=max(points.reach for points in tested))
    targets = backtest.targets(joined, _starts(backtest.served.table, folds)[-1])
    return [
        Evidence(target, {name: np.concatenate([part[name][place] for part in predictions]) for name in names})
        for place, target in enumerate(targets)
    ]


def fold_facts(table: Table, rows: TargetRows, folds: Sequence[Model]) -> list[FoldFacts]:
    """Describe each fold of a back-test, from its model and the points that it predicted."""
    origins, times, facts = rows.points.origins[rows.held_out], rows.points.times[rows.held_out], []
    for model, (first, stop) in zip(folds, pairwise([*_starts(table, folds), FAR]), strict=True):
        assert model.trained_through is not None
        is_its = (origins >= first) & (origins < stop)
        start, end = table.clock.show(np.sort(times[is_its])[[0, -1]]) if is_its.any() else (None, None)
        fields = {"trained_through": table.clock.show_one(model.trained_through), "is_level": model.is_level}
        facts.append(FoldFacts.parse(fields | {"origins": len(np.unique(origins[is_its])), "from": start, "to": end}))
    return facts
