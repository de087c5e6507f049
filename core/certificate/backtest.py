"""Turn a back-test's models into evidence, with each origin predicted by the model of its own fold."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Flags, Floats
from ergocert.core.certificate.records.backtest import FoldFacts
from ergocert.core.evidence.table import Evidence
from ergocert.core.evidence.targets import TargetRows
from ergocert.core.features.history import Histories
from ergocert.core.model import Model
from ergocert.core.origins.paths import FAR
from ergocert.core.origins.points import Points
from ergocert.core.preparation.backtest import Backtest
from ergocert.core.preparation.design import complete_inputs, reading_inputs
from ergocert.core.tables.shards import places_by_shard
from ergocert.core.tables.table import Table

_POINTS_AT_ONCE, _POINTS_IN_BATCH = 2**17, 2**19


class Batch(NamedTuple):
    """A batch is some neighbouring origins of one fold in one shard of series, which a worker predicts at a time."""

    model: Model
    first: int  # the tick of its first origin
    stop: int
    shard: int


class Predicted(NamedTuple):
    """These are a fold's predictions for one batch of the tested points."""

    has_inputs: Flags  # for each of the batch's points. Only those are predicted
    values: dict[str, list[Floats]]  # by predictor, and then by target


def _starts(table: Table, folds: Sequence[Model]) -> list[int]:
    """Give the tick from which each fold's model may predict, which is that of the last row that it saw."""
    return [table.tick_of(fold.trained_through) for fold in folds if fold.trained_through is not None]


def batches_of(backtest: Backtest, folds: Sequence[Model]) -> list[Batch]:
    """Cut a back-test into batches of bounded size, and list them by their origins and then by their shards."""
    origins, shards, batches = backtest.origins.ticks, backtest.shards, []
    size = max(1, _POINTS_IN_BATCH // (int(np.diff(shards.edges).max()) * backtest.served.spec.path_steps))
    for model, (first, stop) in zip(folds, pairwise([*_starts(shards.outline, folds), FAR]), strict=True):
        firsts = origins[(origins >= first) & (origins < stop)][::size].tolist()
        batches += [Batch(model, *pair, shard) for pair in pairwise([*firsts, stop]) for shard in range(len(shards))]
    return batches


def _predicted(backtest: Backtest, model: Model, inputs: Floats) -> dict[str, list[Floats]]:
    """Predict every target from these inputs, with each predictor that is certified."""
    names = backtest.served.spec.held_out_predictors
    return {name: model.predict(name, inputs) for name in names if name != "external"}


def _joined(parts: Sequence[dict[str, list[Floats]]]) -> dict[str, list[Floats]]:
    """Join several parts' predictions end to end, for each predictor and target."""
    return {name: list(map(np.concatenate, zip(*(part[name] for part in parts), strict=True))) for name in parts[0]}


def predict_batch(backtest: Backtest, batch: Batch, check: Callable[[], None] = lambda: None) -> Predicted:
    """Predict a batch's points with its fold's model. `check` is called often, and may raise to stop the work."""
    table, encoding = backtest.shards.load(batch.shard), batch.model.encoding
    flags, parts = [np.empty(0, bool)], [_predicted(backtest, batch.model, np.empty((0, len(encoding.inputs))))]
    if len(table) and len(wanted := backtest.paths(table, batch.first, batch.stop)):
        # No input reads past its own outcome's time.
        histories = Histories(table.part(slice(np.searchsorted(table.ticks, wanted.ticks.max(), "right"))))
        wanted = reading_inputs(histories.table, encoding, wanted)
        for start in range(0, len(wanted), _POINTS_AT_ONCE):
            check()
            has_inputs, values = complete_inputs(
                histories, encoding, wanted.take(slice(start, start + _POINTS_AT_ONCE))
            )
            flags.append(has_inputs)
            parts.append(_predicted(backtest, batch.model, encoding.scale_inputs(values, out=values)))
    return Predicted(np.concatenate(flags), _joined(parts))


def _tested(
    backtest: Backtest, folds: Sequence[Model], predicted: Iterable[Predicted], trained: dict[str, list[Floats]]
) -> tuple[Points, dict[str, list[Floats]]]:
    """Give the back-test's points that have every input, and their predictions. `trained` has the training points'."""
    points, count, batches = backtest.points(), len(backtest.first.rows), batches_of(backtest, folds)
    values = {name: [np.resize(one, (len(points), *one.shape[1:])) for one in each] for name, each in trained.items()}
    origins, has_inputs = points.origins, np.ones(len(points), bool)
    by_shard = [count + one for one in places_by_shard(backtest.shards.edges, points.series_ids[count:])]
    for batch, found in zip(batches, predicted, strict=True):
        places = by_shard[batch.shard]
        places = places[slice(*np.searchsorted(origins[places], [batch.first, batch.stop]))]
        has_inputs[places] = found.has_inputs
        for name, each in values.items():
            for whole, part in zip(each, found.values[name], strict=True):
                whole[places[found.has_inputs]] = part
    if has_inputs.all():
        return points, values
    return points.take(has_inputs), {name: [one[has_inputs] for one in each] for name, each in values.items()}


def backtest_evidence(
    backtest: Backtest, folds: Sequence[Model], predicted: Iterable[Predicted] | None = None
) -> list[Evidence]:
    """Give each target's evidence: the first fold's own training points, and then every fold's tested points.

    `predicted` holds each batch's predictions, in order, if they have been made already.
    """
    first, encoding = backtest.first.rows, folds[0].encoding
    inputs = first.inputs
    # Only a model that another release fitted can read other inputs than those that were prepared.
    if encoding.to_dict() | {"trust": None} != first.encoding.to_dict() | {"trust": None}:
        inputs = encoding.scale_inputs(encoding.input_values(first.table, first.points))
    if predicted is None:
        predicted = (predict_batch(backtest, batch) for batch in batches_of(backtest, folds))
    points, values = _tested(backtest, folds, predicted, _predicted(backtest, folds[0], inputs))
    points = replace(points, reach=max(points.reach, *(fold.encoding.history for fold in folds)))
    targets = backtest.targets(points, _starts(backtest.shards.outline, folds)[-1])
    names = backtest.served.spec.held_out_predictors
    return [Evidence(target, {name: values[name][place] for name in names}) for place, target in enumerate(targets)]


def fold_facts(table: Table, rows: TargetRows, folds: Sequence[Model]) -> list[FoldFacts]:
    """Describe each fold of a back-test, from its model and the points that it predicted."""
    origins, times, facts = rows.points.origins[rows.held_out], rows.points.times[rows.held_out], []
    for model, ends in zip(folds, pairwise([*_starts(table, folds), FAR]), strict=True):
        assert model.trained_through is not None
        its = slice(*np.searchsorted(origins, ends))
        span = table.clock.show(np.array([times[its].min(), times[its].max()])) if len(times[its]) else (None, None)
        fields = {"trained_through": table.clock.show_one(model.trained_through), "is_level": model.is_level}
        facts.append(
            FoldFacts.parse(fields | {"origins": len(np.unique(origins[its])), "from": span[0], "to": span[1]})
        )
    return facts
