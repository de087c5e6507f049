"""One bad spell barely moves a correlation, yet it can show that a slow regime exists.

So the bound is turned round. If rows mixed as a spacing says, no stretch of them could have a mean metric far above
that of the whole series. Where one does, the estimate is wrong, and `long_run` is withheld.
"""

import math
from typing import NamedTuple

import numpy as np

from ergocert.core.certificate.bound import TILTS, bound_from_growths
from ergocert.core.dependence.result import Spacing
from ergocert.core.dependence.series import Series

_LEAST_ROWS = 32
_FALSE_ALARM = 0.05  # roughly, for each length; the inequality's own slack makes it far rarer


class Spell(NamedTuple):
    rows: int
    mean: float
    usual: float
    nats: float

    def refutes(self, spacing: Spacing) -> bool:
        flipped = bound_from_growths(-TILTS * (1 - self.mean), self.nats, self.rows / spacing.lag, spacing.rho)
        return 1 - flipped.value > self.usual


def worst_spells(series: Series) -> list[Spell]:
    """For each metric and length. A length is a whole number of the longest season, so that seasons cancel."""
    spells, count = [], len(series)
    for metrics in series.metrics.values():
        sums, length = np.concatenate([[0.0], np.cumsum(metrics)]), max(series.seasons, default=1.0)
        while (rows := round(length)) <= count / 2:
            if rows >= _LEAST_ROWS:
                mean = min(1.0, float((sums[rows:] - sums[:-rows]).max()) / rows)
                spells.append(Spell(rows, mean, sums[-1] / count, math.log(count / rows / _FALSE_ALARM)))
            length *= 2
    return spells
