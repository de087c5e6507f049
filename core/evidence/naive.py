"""Find the naive forecast that a model must beat to be worth using."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.features.history import History, Summary
from ergocert.core.metrics.metric import Metric
from ergocert.core.metrics.predictions import logits_for, logits_of
from ergocert.core.origins.points import Points
from ergocert.core.origins.series_shards import gathered, lagged
from ergocert.core.origins.split import Rows
from ergocert.core.tables.shards import Shards
from ergocert.core.tables.table import Table


class NaiveForecast(NamedTuple):
    """A naive forecast predicts a constant, or repeats an earlier value of the target."""

    name: str
    predictions: Floats  # for all the rows
    is_lacking: Flags  # the rows for which the table does not hold the value that it repeats

    def beside(self, own: Floats | None) -> Self:
        """Let a user's own predictions stand in where it has none, so that those rows favour neither.

        Such a model was made from a history that its file may not hold. Any other stand-in would flatter it.
        """
        if own is None:
            return self._replace(is_lacking=np.zeros_like(self.is_lacking))
        predictions = self.predictions.copy()
        predictions[self.is_lacking] = own[self.is_lacking]
        return self._replace(predictions=predictions)


def _constant(metric: Metric, known: Floats) -> Floats:
    """Give the best constant prediction of these outcomes: a number that suits the metric, or each class's logit."""
    if metric.definition.is_of_classes:
        counts = np.bincount(known.astype(int), minlength=metric.parameters.classes) + 0.5
        return logits_of(counts[None] / counts.sum())
    return np.array([metric.definition.best_constant(metric.parameters, known)])


def _repeating(classes: int, earlier: Floats, repeats: Flags) -> Floats:
    """Give logits that predict the earlier class, as sure of it as the share of true flags in `repeats` warrants."""
    chance = max((repeats.sum() + 0.5) / (len(repeats) + 1), 1 / classes + 1e-9)
    return logits_for(earlier, chance, classes)


def _latest(table: Table, points: Points, target: str) -> Floats:
    """Give the target's latest value that is known at each point's origin, or NaN if there is none."""
    return History(table, table.values[target]).summarise([Summary(statistic="latest", count=2**30)], points)[:, 0]


def _repeats(
    shards: Shards, rows: Rows, target: str, metric: Metric, lags: Sequence[int], by_latest: bool
) -> list[NaiveForecast]:
    """List naive forecasts: first a constant, and then the target's value at each lag.

    The constant stands in for a gap. With `by_latest`, a number's latest value does so where there is one.
    """
    judged, table = rows.choosing, shards.outline
    known = rows.points.values[target][0][judged]
    constant = np.repeat(_constant(metric, known), len(rows), axis=0)
    candidates = [NaiveForecast("a constant", constant, np.zeros(len(rows), bool))]
    for lag in lags:
        earlier = lagged(shards, rows.points, target, lag)
        stand_in = constant[missing := np.isnan(earlier)]
        if metric.definition.is_of_classes:
            earlier = _repeating(metric.parameters.classes, earlier, (earlier[judged] == known)[~missing[judged]])
        elif by_latest and missing.any():
            latest = gathered(shards, rows.points.take(missing), partial(_latest, target=target))
            stand_in = np.where(np.isnan(latest), stand_in, latest)
        earlier[missing] = stand_in
        is_further = lag < int(rows.points.distances.max())
        name = f"the value {table.clock.dates.span(lag)} earlier"
        name += ", or the latest that is known a multiple of that earlier" * is_further
        candidates.append(NaiveForecast("the latest value" if is_further and lag == 1 else name, earlier, missing))
    return candidates


def _best(candidates: Sequence[NaiveForecast], rows: Rows, target: str, metric: Metric) -> NaiveForecast:
    """Pick the forecast with the least mean metric, on the training rows or on those of a user's own model."""
    judged: slice | Integers = rows.choosing
    outcomes = rows.points.values[target][0]
    if not rows.training_count:
        common = np.flatnonzero(~np.any([one.is_lacking for one in candidates], axis=0))
        judged = common if len(common) else judged
    metric = metric.for_naive.on(judged)

    def loss(one: NaiveForecast) -> float:
        # A cap that suits an origin's mean would clip too many single errors.
        pair = one.predictions[judged], outcomes[judged]
        return metric.measure_uncapped(*pair) if metric.caps_means else float(metric.per_row(*pair).mean())

    return min(candidates, key=loss)


def naive_forecast(
    shards: Shards, rows: Rows, target: str, metric: Metric, horizon: int, seasons: Sequence[float]
) -> NaiveForecast:
    """Pick the best naive forecast: a constant, or the target's value `horizon` steps or one season earlier.

    They are judged by the metric on the training rows, or on all for a user's own model.
    """
    lags = [horizon, *(round(season) for season in seasons if season > horizon)]
    return _best(_repeats(shards, rows, target, metric, lags, bool(rows.points.panel)), rows, target, metric)


def seasonal_naive(shards: Shards, rows: Rows, target: str, metric: Metric, horizon: int) -> NaiveForecast:
    """Give the forecast that repeats the target's value of one season earlier.

    The season is the clock's shortest cycle, or for a single series the week where that does better. With no cycle, it
    repeats the value `horizon` steps earlier.
    """
    table = shards.outline
    lengths = {table.clock.season(), round(table.clock.named_cycles().get("week", table.clock.season()))}
    lags = sorted(-(-horizon // length) * length for length in lengths if length <= table.ticks[-1])
    if rows.points.panel:
        lags = lags[:1]
    return _best(_repeats(shards, rows, target, metric, lags or [horizon], True)[1:], rows, target, metric)
