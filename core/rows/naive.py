"""The naive forecast that a model must beat to be worth using."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Flags, Floats
from ergocert.core.errors import steps
from ergocert.core.metrics.metric import Metric
from ergocert.core.metrics.predictions import logits_for, logits_of
from ergocert.core.rows.split import Rows
from ergocert.core.tables.table import Table


class NaiveForecast(NamedTuple):
    name: str
    predictions: Floats  # for all the rows


def _constant(metric: Metric, known: Floats) -> Floats:
    if metric.definition.is_of_classes:
        counts = np.bincount(known.astype(int), minlength=metric.parameters.classes) + 0.5
        return logits_of(counts[None] / counts.sum())
    return np.array([metric.definition.best_constant(metric.parameters, known)])


def _repeating(classes: int, earlier: Floats, repeats: Flags) -> Floats:
    """Logits for the earlier class, as sure of it as its `repeats` warrant."""
    chance = max((repeats.sum() + 0.5) / (len(repeats) + 1), 1 / classes + 1e-9)
    return logits_for(earlier, chance, classes)


def naive_forecast(
    table: Table, rows: Rows, target: str, metric: Metric, horizon: int, seasons: Sequence[float]
) -> NaiveForecast:
    """The best of a constant, and the target `horizon` steps or one season earlier.

    They are judged by the metric on the training rows, or on all for a user's own model. Where the earlier value is
    missing, the constant stands in.
    """
    judged = rows.choosing
    known = rows.series.values[target][0][judged]
    constant = np.repeat(_constant(metric, known), len(rows), axis=0)
    candidates = [NaiveForecast("a constant", constant)]
    for lag in [horizon, *(round(season) for season in seasons if season > horizon)]:
        earlier = table.at_ticks(target, rows.series.ticks - lag)
        missing = np.isnan(earlier)
        if metric.definition.is_of_classes:
            earlier = _repeating(metric.parameters.classes, earlier, (earlier[judged] == known)[~missing[judged]])
        earlier[missing] = constant[missing]
        candidates.append(NaiveForecast(f"the value {steps(lag)} earlier", earlier))
    return min(candidates, key=lambda one: metric.per_row(one.predictions[judged], known).mean())
