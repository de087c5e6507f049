"""Turn a back-test's models into evidence, with each origin predicted by the model of its own fold."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Flags, Floats
from ergocert.core.certificate.records.backtest import FoldFacts
from ergocert.core.evidence.table import Evidence
from ergocert.core.evidence.targets import TargetRows
from ergocert.core.model import Model
from ergocert.core.origins.paths import FAR
from ergocert.core.origins.points import Points
from ergocert.core.preparation.backtest import Backtest, Predicted
from ergocert.core.preparation.design import complete_inputs, reading_inputs
from ergocert.core.tables.table import Table

_POINTS_AT_ONCE, _POINTS_IN_SHARD = 2**17, 2**19


class Shard(NamedTuple):
    """A shard is some neighbouring origins of one fold, which one worker predicts at a time."""

    model: Model
    first: int  # the tick of its first origin
    stop: int

    def points(self, backtest: Backtest) -> Points:
        """List its forecast points, with or without the inputs that its model needs."""
        return reading_inputs(backtest.served.table, self.model.encoding, backtest.points(self.first, self.stop))


class Batch(NamedTuple):
    """A batch holds few enough of a shard's points to keep memory small, with its model's inputs for them."""

    model: Model
    points: Points  # those that have every input
    inputs: Floats  # [points, inputs], scaled
    has_inputs: Flags  # for all the points that were tried


def _starts(table: Table, folds: Sequence[Model]) -> list[int]:
    """Give the tick from which each fold's model may predict, which is that of the last row that it saw."""
    return [table.tick_of(fold.trained_through) for fold in folds if fold.trained_through is not None]


def shards_of(backtest: Backtest, folds: Sequence[Model]) -> list[Shard]:
    """Cut each fold's origins into shards that make about the same number of predictions, and list them in order."""
    origins, shards = backtest.origin_ticks, []
    size = max(1, _POINTS_IN_SHARD // (backtest.served.table.series_count * backtest.served.spec.path_steps))
    for model, (first, stop) in zip(folds, pairwise([*_starts(backtest.served.table, folds), FAR]), strict=True):
        firsts = origins[(origins >= first) & (origins < stop)][::size].tolist()
        shards += [Shard(model, *pair) for pair in pairwise([*firsts, stop])]
    return shards


def _batches(backtest: Backtest, shard: Shard) -> Iterator[Batch]:
    """Yield a shard's points in order, a batch at a time."""
    wanted, encoding = shard.points(backtest), shard.model.encoding
    for place in range(0, len(wanted), _POINTS_AT_ONCE):
        points = wanted.take(slice(place, place + _POINTS_AT_ONCE))
        has_inputs, values = complete_inputs(backtest.histories, encoding, points)
        yield Batch(shard.model, points.take(has_inputs), encoding.scale_inputs(values, out=values), has_inputs)


def batches(backtest: Backtest, folds: Sequence[Model]) -> Iterator[Batch]:
    """Yield all the tested points in order, a batch at a time, each with its own fold's model."""
    for shard in shards_of(backtest, folds):
        yield from _batches(backtest, shard)


def _predicted(backtest: Backtest, model: Model, inputs: Floats) -> dict[str, list[Floats]]:
    """Predict every target from these inputs, with each predictor that is certified."""
    names = backtest.served.spec.held_out_predictors
    return {name: model.predict(name, inputs) for name in names if name != "external"}


def _joined(parts: Sequence[dict[str, list[Floats]]]) -> dict[str, list[Floats]]:
    """Join several parts' predictions end to end, for each predictor and target."""
    return {name: list(map(np.concatenate, zip(*(part[name] for part in parts), strict=True))) for name in parts[0]}


def predict_shard(backtest: Backtest, shard: Shard, check: Callable[[], None] = lambda: None) -> Predicted:
    """Predict a shard's points with its fold's model. `check` is called often, and may raise to stop the work."""
    flags, parts = [], []
    for batch in _batches(backtest, shard):
        check()
        flags.append(batch.has_inputs)
        parts.append(_predicted(backtest, shard.model, batch.inputs))
    return Predicted(np.concatenate(flags), _joined(parts))


def backtest_evidence(backtest: Backtest, folds: Sequence[Model]) -> list[Evidence]:
    """Give each target's evidence: the first fold's own training points, and then every fold's tested points."""
    first, encoding, shards = backtest.first.rows, folds[0].encoding, shards_of(backtest, folds)
    predicted = backtest.predicted or [predict_shard(backtest, shard) for shard in shards]
    trained = _predicted(backtest, folds[0], encoding.scale_inputs(encoding.input_values(first.table, first.points)))
    values = _joined([trained, *(one.values for one in predicted)])
    tested = backtest.points().take(np.concatenate([one.has_inputs for one in predicted]))
    tested = replace(tested, reach=max(fold.encoding.history for fold in folds))
    targets = backtest.targets(tested, _starts(backtest.served.table, folds)[-1])
    names = backtest.served.spec.held_out_predictors
    return [Evidence(target, {name: values[name][place] for name in names}) for place, target in enumerate(targets)]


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
