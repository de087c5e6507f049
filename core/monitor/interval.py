"""An interval for the observed risk of a stream, which holds at every row at once, whatever the dependence.

Each side is the `observed` bound with K = log(2·33·h/δ). Its martingales never pass 1/δ', except with chance δ'
(Ville's inequality), so looking often costs nothing.
"""

import math
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Floats, Integers
from ergocert.core.bound.two_state import TILTS, levels, running_sums
from ergocert.core.documents import Document


class Totals(Document):
    """All that the interval needs of the rows so far."""

    rows: int = 0
    metric: float = 0.0
    upper_sums: list[float] = [0.0] * len(TILTS)
    lower_sums: list[float] = [0.0] * len(TILTS)


class Intervals(NamedTuple):
    """After each row that completes a block of `horizon` rows."""

    counts: Integers  # of the new rows
    empirical: Floats
    lower: Floats
    upper: Floats


def extend(before: Totals, metrics: Floats, horizon: int, delta: float) -> tuple[Totals, Intervals]:
    """Take in at least one more row's metric, in [0, 1]."""
    ends = np.arange(horizon - before.rows % horizon, len(metrics) + 1, horizon)
    counts = np.append(ends, len(metrics))
    upper_sums = before.upper_sums + running_sums(metrics, counts)
    lower_sums = before.lower_sums + running_sums(1 - metrics, counts)
    sums = before.metric + np.cumsum(metrics)[counts - 1]
    after = Totals(
        rows=before.rows + len(metrics),
        metric=sums[-1],
        upper_sums=upper_sums[-1].tolist(),
        lower_sums=lower_sums[-1].tolist(),
    )

    rows = before.rows + ends
    nats = horizon * math.log(2 * len(TILTS) * horizon / delta)
    upper, flipped = (
        np.minimum(levels((side[:-1] - nats) / rows[:, None]).min(axis=1), 1) for side in (upper_sums, lower_sums)
    )
    return after, Intervals(ends, sums[:-1] / rows, 1 - flipped, upper)
