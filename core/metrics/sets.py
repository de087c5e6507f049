"""Measure a metric with no cap on each of many sets of rows at once, such as blocks of time, steps or series."""

from collections.abc import Callable

import numpy as np

from ergocert.core.arrays import Floats, Integers
from ergocert.core.metrics.metric import Metric
from ergocert.core.metrics.probabilities import Scored

BySet = Callable[[Integers, int], Floats]  # from each row's set, and the count of sets


def by_set(metric: Metric, predictions: Floats, outcomes: Floats) -> BySet:
    """Score these rows once, and return the function that measures any sets of them, with NaN where it is undefined."""
    if statistic := metric.definition.statistic:
        return lambda sets, count: statistic(Scored.of(predictions, outcomes, sets, count))
    parts, ratio = metric.uncapped(predictions, outcomes), metric.definition.ratio

    def measured(sets: Integers, count: int) -> Floats:
        rows = np.bincount(sets, minlength=count)
        means = [np.bincount(sets, values, count) / rows.clip(1) for values in parts.values()]
        if ratio is None:
            return np.where(rows > 0, means[0], np.nan)
        return np.where(means[1] + means[0] * metric.definition.is_binary > 0, ratio.combine(*means), np.nan)

    return measured
