"""This module checks for one bad spell, which barely moves a correlation and yet can show that a slow regime exists.

So the bound is turned round. If rows mixed as a spacing says, no stretch of them could have a mean metric far above
that of the whole series. Where one does, `long_run` is withheld, on any basis.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.bound.two_state import TILTS, bound_from_growths
from ergocert.core.dependence.result import Dependence, Spacing, withhold

_LEAST_ROWS = 32
_FALSE_ALARM = 0.05  # roughly, for each length; the inequality's own slack makes it far rarer


class WorstStretch(NamedTuple):
    """Holds the highest mean metric of any stretch of so many rows, the `usual` mean, and the search's nats."""

    rows: int
    mean: float
    usual: float
    nats: float

    def refutes(self, spacing: Spacing) -> bool:
        """Say whether this stretch's mean is too far above the usual one for rows that mix as `spacing` says."""
        flipped = bound_from_growths(-TILTS * (1 - self.mean), self.nats, self.rows / spacing.lag, spacing.rho)
        return 1 - flipped.value > self.usual


def _worst_spells(sequences: Iterable[Floats], seasons: Sequence[float]) -> list[WorstStretch]:
    """Find the stretch with the highest mean, for each sequence of metrics and each of some doubling lengths.

    A length is a whole number of the longest season, so that seasons cancel.
    """
    spells = []
    for metrics in sequences:
        count = len(metrics)
        sums, length = np.concatenate([[0.0], np.cumsum(metrics)]), max(seasons, default=1.0)
        while (rows := round(length)) <= count / 2:
            if rows >= _LEAST_ROWS:
                mean = min(1.0, float((sums[rows:] - sums[:-rows]).max()) / rows)
                spells.append(WorstStretch(rows, mean, sums[-1] / count, math.log(count / rows / _FALSE_ALARM)))
            length *= 2
    return spells


def unless_refuted(sequences: Iterable[Floats], dependence: Dependence) -> Dependence:
    """Return `dependence` as it is, or withheld if one stretch of the metrics is worse than it can explain."""
    report, spacings = dependence.report, dependence.spacings
    claimed = spacings if dependence.only_one_holds else sorted(spacings, key=Spacing.gap)[-1:]
    for spell in _worst_spells(sequences, report.seasons) if claimed else []:
        if all(map(spell.refutes, claimed)):
            is_estimate = report.basis == "estimated"
            reason = (
                f"For {spell.rows:,} rows in a row, the errors strayed further than the {report.basis} dependence can "
                "explain. Whether that was a slow regime, a season or a change, these rows cannot tell."
            )
            cleared = report.model_copy(update={"gamma_ps_lower": None})
            return withhold(cleared, "unexplained" if is_estimate else "contradicted", reason)
    return dependence
