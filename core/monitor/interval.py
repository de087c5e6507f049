"""This gives an interval for a stream's observed risk, which holds at every row at once, whatever the dependence.

Each side is the `observed` bound with K = log(2·33·h/δ). Its martingales never pass 1/δ', except with chance δ'
(Ville's inequality), so looking often costs nothing. Where rows have weights w, it bounds the mean of w·ℓ, and
divides by the mean of w.
"""

import math
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Floats, Integers
from ergocert.core.bound.two_state import TILTS, levels, running_sums
from ergocert.core.documents import Document


class Totals(Document):
    """These running sums are all that the interval needs to remember of the rows so far."""

    rows: int = 0
    size: float = 0.0  # their outcomes, counted in full rows
    weight: float = 0.0  # the same, where no row counts for more than 1
    metric: float = 0.0  # each row's, times its size
    upper_sums: list[float] = [0.0] * len(TILTS)
    lower_sums: list[float] = [0.0] * len(TILTS)


class Intervals(NamedTuple):
    """This holds the running mean and its interval after each new row that completes a block of `horizon` rows."""

    counts: Integers  # of the new rows
    empirical: Floats
    lower: Floats
    upper: Floats


def extend(
    before: Totals, metrics: Floats, horizon: int, delta: float, sizes: Floats | None = None
) -> tuple[Totals, Intervals]:
    """Add one or more rows' metrics, in [0, 1], and return the new totals and the interval after each whole block.

    `sizes` gives each row's count of outcomes over that of a full row, and is 1 by default.
    """
    sizes = np.ones(len(metrics)) if sizes is None else sizes
    weights, ends = np.minimum(sizes, 1), np.arange(horizon - before.rows % horizon, len(metrics) + 1, horizon)
    counts = np.append(ends, len(metrics))
    upper_sums = before.upper_sums + running_sums(weights * metrics, counts)
    lower_sums = before.lower_sums + running_sums(1 - weights * metrics, counts)
    size, weight, metric = (
        earlier + np.cumsum(values)[counts - 1]
        for earlier, values in ((before.size, sizes), (before.weight, weights), (before.metric, sizes * metrics))
    )
    after = Totals(
        rows=before.rows + len(metrics),
        size=size[-1],
        weight=weight[-1],
        metric=metric[-1],
        upper_sums=upper_sums[-1].tolist(),
        lower_sums=lower_sums[-1].tolist(),
    )

    rows = before.rows + ends
    nats = horizon * math.log(2 * len(TILTS) * horizon / delta)
    upper, flipped = (
        np.minimum(levels((side[:-1] - nats) / rows[:, None]).min(axis=1), 1) for side in (upper_sums, lower_sums)
    )
    lower, upper = (np.minimum(end / (weight[:-1] / rows), 1) for end in (1 - flipped, upper))
    return after, Intervals(ends, (metric / size)[:-1], lower, upper)
