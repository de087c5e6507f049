"""This is the long-run bound that is tighter for a metric that varies little. docs/mathematics.md derives it.

With u = exp(−t), a = 1 − u, d = 1 − aμ and ψ(w) = w/(1 − ρ + ρw), a tilt rejects the mean μ where

    S − ε ≥ K/m,      S = the mean over the rows of log ψ((1 − aℓ)/d)

and ε pays for means that change with the season. Rejection is not monotone in μ, so the bound is the least multiple
of 2⁻¹⁴ from which on every multiple below 1 is rejected.
"""

from typing import NamedTuple, Self

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.bound.two_state import TILTS, Bound, check_range

MULTIPLES = 2**14

_NODES = 24  # by quantile, and as many evenly spaced
_SAMPLE = 4096
_PIECES = 16


class Histogram(NamedTuple):
    """This summarises the rows' metrics as weights on a few nodes.

    Each metric is divided between the two nodes around it, so that its mean is kept. S is concave in ℓ, so this can
    only lower it. A bound from the histogram therefore holds for the rows themselves, and can be redone without them.
    """

    nodes: Floats
    weights: Floats

    @classmethod
    def of(cls, metrics: Floats) -> Self:
        """Make the histogram of metrics in [0, 1]. If they take only a few values, those are its nodes."""
        check_range(metrics)
        ends = [metrics.min(), metrics.max()]
        sample = metrics[:: 1 + len(metrics) // _SAMPLE]
        if len(nodes := np.union1d(sample, ends)) > 2 * _NODES or not np.isin(metrics, nodes).all():
            nodes = np.union1d(np.quantile(sample, np.linspace(0, 1, _NODES)), np.linspace(ends[0], ends[1], _NODES))
        if len(nodes) == 1:
            return cls(nodes, np.ones(1))
        below = np.minimum(np.searchsorted(nodes, metrics, "right") - 1, len(nodes) - 2)
        upward = (metrics - nodes[below]) / np.diff(nodes)[below]
        weights = np.bincount(below, 1 - upward, len(nodes)) + np.bincount(below + 1, upward, len(nodes))
        return cls(nodes[weights > 0], weights[weights > 0] / len(metrics))

    @property
    def mean(self) -> float:
        return float(self.nodes @ self.weights)


def growths(histogram: Histogram, means: Floats, rho: float) -> Floats:
    """Compute the statistic S for each candidate mean and each tilt, as [means, tilts]. It rises with the mean."""
    a = -np.expm1(-TILTS)
    excess = (a / (1 - a * means[:, None]))[..., None] * (means[:, None, None] - histogram.nodes)
    return np.asarray((np.log1p(excess) - np.log1p(rho * excess)) @ histogram.weights)


def slack(means: Floats, tilts: Floats, rho: float) -> Floats:
    """Compute ε, which pays for means that change with the season.

    It is the most by which log Λ passes its tangent at μ, over all laws of ℓ.
    """
    u, a = np.exp(-tilts), -np.expm1(-tilts)
    d = 1 - a * means
    best, worst = 1 / ((1 - rho) * d + rho), u / ((1 - rho) * d + rho * u)
    slope, spread, product = (1 - rho) * a / d, (1 - rho) * (best - worst), rho * best * worst
    ratio = slope / spread
    root = np.minimum(1, (1 + np.sqrt(1 + 4 * ratio**2 * product)) / (2 * ratio))
    furthest = (best + rho * worst - root - product / root) / spread
    return np.asarray(np.maximum(0, np.log(root) + slope * (furthest - means)) * (rho > 0))


def rates(histogram: Histogram, mean: float, rho: float) -> Floats:
    """Give, for each tilt, the nats of evidence in one block against the expected metric being `mean`."""
    means = np.array([mean])
    return np.asarray(growths(histogram, means, rho)[0] - slack(means, TILTS, rho))


def _highest_standing(histogram: Histogram, costs: Floats, rho: float, first: int, stop: int) -> int | None:
    """Find the highest candidate mean that no tilt rejects, or None if all are rejected.

    Candidates are counted in multiples of 2⁻¹⁴, from `first` up to but not including `stop`. They are searched in
    pieces, and S at the start of a piece stands in for all of it.
    """
    multiples = np.arange(first, stop)
    starts = np.unique(np.linspace(first, stop, _PIECES, endpoint=False).astype(int))
    pieces = np.searchsorted(starts, multiples, "right") - 1
    gains = growths(histogram, starts / MULTIPLES, rho) - costs
    best = np.argmax(gains - slack(starts[:, None] / MULTIPLES, TILTS, rho), axis=1)[pieces]
    in_doubt = gains[pieces, best] < slack(multiples / MULTIPLES, TILTS[best], rho)
    for piece in np.unique(pieces[in_doubt])[::-1]:
        low, high = multiples[in_doubt & (pieces == piece)][[0, -1]].tolist()
        found = high if high == starts[piece] else _highest_standing(histogram, costs, rho, low, high + 1)
        if found is not None:
            return int(found)
    return None


def bound(histogram: Histogram, complexity: float | Floats, blocks: float, rho: float) -> Bound:
    """Bound the expected metric from above, given a histogram of the rows' metrics.

    `complexity` is K, in nats: one number, or one for each tilt. The result's `growth` is S at the bound, and at the
    tilt that rejects it best.
    """
    if rho >= 1:
        return Bound(1.0, float(TILTS[0]), 0.0)
    costs = np.broadcast_to(complexity / blocks, TILTS.shape)
    standing = _highest_standing(histogram, costs, rho, 0, MULTIPLES)
    value = 0.0 if standing is None else (standing + 1) / MULTIPLES
    tested = np.array([min(value, 1 - 1 / MULTIPLES)])
    growth = growths(histogram, tested, rho)[0]
    best = int(np.argmax(growth - slack(tested, TILTS, rho) - costs))
    return Bound(value, float(TILTS[best]), float(growth[best]))
