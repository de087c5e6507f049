"""Check a user's own intervals: their ends may be crossed, or infinite."""

import numpy as np

from ergocert.core.arrays import Integers
from ergocert.core.errors import InputError, quote
from ergocert.core.limits import LARGEST_NUMBER
from ergocert.core.metrics.metric import Metric
from ergocert.core.origins.points import Points
from ergocert.core.wording import counted

_SHOWN = 3


def _some(points: Points, places: Integers) -> str:
    """Name the series and the time of the first few of these points."""
    first = points.take(places[:_SHOWN])
    names = [f"{quote(points.panel.label(one))} at " if points.panel else "" for one in first.series_ids]
    return ", ".join(name + points.clock.stamp(time) for name, time in zip(names, first.times, strict=True))


def interval_warnings(points: Points, metric: Metric) -> list[str]:
    """Warn of intervals whose lower end is above their upper end. They hold no outcome, and so count as misses.

    Raises:
        InputError: Most intervals are so, or the metric measures the width of one that is infinite.
    """
    columns, options = metric.parameters.columns, metric.parameters.options
    if "lower" not in columns:
        return []
    if "level" in options and len(wide := np.flatnonzero(columns["upper"] - columns["lower"] >= LARGEST_NUMBER)):
        raise InputError(
            f"An infinite interval has an infinite score, as for {_some(points, wide)}. Use interval_miss_rate.",
            fields=["metric"],
        )
    crossed = np.flatnonzero(columns["lower"] > columns["upper"])
    told = f"{quote(options['lower'])} is above {quote(options['upper'])} in {counted(len(crossed), 'interval')}"
    if len(crossed) > len(points) / 2:
        raise InputError(f"{told}, which is most of them. Swap `lower` and `upper`.", fields=["lower", "upper"])
    return [f"{told}, such as {_some(points, crossed)}. Each counts as a miss."] if len(crossed) else []
