"""Turn a back-test's models into evidence, with each origin predicted by the model of its own fold."""

from collections.abc import Callable, Sequence
from dataclasses import replace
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
from ergocert.core.preparation.backtest import Backtest, Predicted
from ergocert.core.preparation.design import complete_inputs, reading_inputs
from ergocert.core.tables.table import Table

_POINTS_AT_ONCE, _POINTS_IN_SHARD = 2**17, 2**19


class Shard(NamedTuple):
    """A shard is some neighbouring origins of one fold and some of the series, which one worker predicts at a time."""

    model: Model
    first: int  # the tick of its first origin
    stop: int
    series: int  # the number that `Backtest.series_shards` gives its series


def _starts(table: Table, folds: Sequence[Model]) -> list[int]:
    """Give the tick from which each fold's model may predict, which is that of the last row that it saw."""
    return [table.tick_of(fold.trained_through) for fold in folds if fold.trained_through is not None]


def shards_of(backtest: Backtest, folds: Sequence[Model]) -> list[Shard]:
    """Cut a back-test into shards of bounded size, and list them by their origins and then by their series."""
    origins, counts, shards = backtest.origin_ticks, np.bincount(backtest.series_shards), []
    size = max(1, _POINTS_IN_SHARD // (int(counts.max()) * backtest.served.spec.path_steps))
    for model, (first, stop) in zip(folds, pairwise([*_starts(backtest.served.table, folds), FAR]), strict=True):
        firsts = origins[(origins >= first) & (origins < stop)][::size].tolist()
        shards += [Shard(model, *pair, series) for pair in pairwise([*firsts, stop]) for series in range(len(counts))]
    return shards


def _predicted(backtest: Backtest, model: Model, inputs: Floats) -> dict[str, list[Floats]]:
    """Predict every target from these inputs, with each predictor that is certified."""
    names = backtest.served.spec.held_out_predictors
    return {name: model.predict(name, inputs) for name in names if name != "external"}


def _joined(parts: Sequence[dict[str, list[Floats]]]) -> dict[str, list[Floats]]:
    """Join several parts' predictions end to end, for each predictor and target."""
    return {name: list(map(np.concatenate, zip(*(part[name] for part in parts), strict=True))) for name in parts[0]}


def predict_shard(backtest: Backtest, shard: Shard, check: Callable[[], None] = lambda: None) -> Predicted:
    """Predict a shard's points with its fold's model. `check` is called often, and may raise to stop the work."""
    is_its, encoding = backtest.series_shards == shard.series, shard.model.encoding
    histories = Histories(backtest.served.table.only_series(is_its))
    wanted = reading_inputs(
        histories.table, encoding, backtest.origins.of_series(is_its).paths(shard.first, shard.stop)
    )
    flags, parts = [np.empty(0, bool)], [_predicted(backtest, shard.model, np.empty((0, len(encoding.inputs))))]
    for place in range(0, len(wanted), _POINTS_AT_ONCE):
        check()
        has_inputs, values = complete_inputs(histories, encoding, wanted.take(slice(place, place + _POINTS_AT_ONCE)))
        flags.append(has_inputs)
        parts.append(_predicted(backtest, shard.model, encoding.scale_inputs(values, out=values)))
    return Predicted(np.concatenate(flags), _joined(parts))


def _tested(backtest: Backtest, shards: list[Shard]) -> tuple[Points, dict[str, list[Floats]]]:
    """Give the tested points that have every input, and their predictions, in the order of their origins."""
    predicted = backtest.predicted or [predict_shard(backtest, shard) for shard in shards]
    points, firsts = backtest.points(), np.unique([shard.first for shard in shards])
    # The places of the points, in the order in which the shards predicted them.
    places = np.lexsort((backtest.series_shards[points.series_ids], np.searchsorted(firsts, points.origins, "right")))
    order = np.argsort(places := places[np.concatenate([one.has_inputs for one in predicted])])
    values = _joined([one.values for one in predicted])
    return points.take(places[order]), {name: [one[order] for one in each] for name, each in values.items()}


def backtest_evidence(backtest: Backtest, folds: Sequence[Model]) -> list[Evidence]:
    """Give each target's evidence: the first fold's own training points, and then every fold's tested points."""
    first, encoding = backtest.first.rows, folds[0].encoding
    inputs = first.inputs
    # Only a model that another release fitted can read other inputs than those that were prepared.
    if encoding.to_dict() | {"trust": None} != first.encoding.to_dict() | {"trust": None}:
        inputs = encoding.scale_inputs(encoding.input_values(first.table, first.points))
    tested, values = _tested(backtest, shards_of(backtest, folds))
    values = _joined([_predicted(backtest, folds[0], inputs), values])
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
