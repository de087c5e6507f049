"""This module estimates the maximal correlation by lag, and makes the check that a Markov chain must pass.

Test functions can only miss dependence. So each estimate is, noise aside, a lower bound on ρ_k: enough to
refute a claim about dependence, and never enough to prove one.
"""

import math
from dataclasses import dataclass

import numpy as np

from ergocert.core.arrays import Floats, Integers
from ergocert.core.dependence.features import row_blocks, standardise, whitened_functions
from ergocert.core.dependence.trajectory import Trajectory

_ROWS_PER_LAG = 10
_ROWS_PER_WINDOW = 50
_MOST_NOISE = 0.25
_MOST_SAMPLING_NOISE = 0.45
_TOLERANCE = 0.1


def lag_grid(most: int) -> list[int]:
    """List the lags up to `most` that grow by factors of √2: the distinct values of round(2^(i/2))."""
    grid = {round(2 ** (i / 2)) for i in range(2 * max(most, 1).bit_length() + 1)}
    return sorted(step for step in grid if step <= most)


@dataclass(frozen=True)
class Curve:
    """Holds the estimated maximal correlation at each of some lags, and those estimates less their noise."""

    lags: Integers  # k, between rows
    rhos: Floats
    floors: Floats  # each estimate less its noise

    def contradiction(self, step: int, rho: float, shift: int = 0) -> int | None:
        """Return the index of the lag that most clearly refutes a correlation of `rho` at `step`, or None if none does.

        In a Markov chain with that correlation, ρ at lag shift + j is at most rho^floor(j/step).
        """
        excess = self.floors - rho ** (np.maximum(self.lags - shift, 0) // step)
        return int(np.argmax(excess)) if (excess > _TOLERANCE).any() else None


def _pairs(ticks: Integers, lag: int) -> list[tuple[slice | Integers, slice | Integers]]:
    """Index the pairs of rows that are `lag` ticks apart, as blocks of earlier and later rows.

    Where gaps leave few such pairs, it takes those that are `lag` rows apart.
    """
    if ticks[-1] - ticks[0] >= len(ticks):
        later = np.minimum(np.searchsorted(ticks, ticks + lag), len(ticks) - 1)
        earlier = np.flatnonzero(ticks[later] == ticks + lag)
        if len(earlier) >= len(ticks) / 2:
            return [(earlier[block], later[earlier[block]]) for block in row_blocks(len(earlier))]
    return [(slice(0, -lag), slice(lag, None))]


def _top_correlation(functions: Floats, ticks: Integers, lag: int) -> tuple[float, int]:
    """Return the largest canonical correlation of whitened `functions` at this lag, and how many pairs it rests on."""
    blocks = _pairs(ticks, lag)
    count = sum(len(ticks[earlier]) for earlier, _ in blocks)
    products = sum(functions[earlier].T @ functions[later] for earlier, later in blocks)
    top = float(np.linalg.norm(products, 2)) if functions.shape[1] else 0.0
    return min(1.0, top / count), count


def _window_correlations(values: Floats, width: int, lags: Integers) -> Floats:
    """For each lag k, correlate the mean of `width` rows that end at t with that of those that start at t + k."""
    sums = np.concatenate([[0.0], np.cumsum(values)])
    means = sums[width:] - sums[:-width]
    means -= means.mean()
    correlations = []
    for distance in lags + width - 1:
        before, after = means[:-distance], means[distance:]
        correlations.append(before @ after / max(math.sqrt((before @ before) * (after @ after)), 1e-12))
    return np.array(correlations)


def estimate_curve(trajectory: Trajectory) -> Curve:
    """Estimate the maximal correlation between rows at a grid of lags, from past their inputs' longest lag.

    The lags reach a tenth of the rows at most, so a short trajectory gives an empty curve.
    """
    count, shift = len(trajectory), trajectory.longest_lag
    lags = shift + np.array(lag_grid(count // _ROWS_PER_LAG - shift), np.int64)
    if not len(lags):
        return Curve(lags, np.empty(0), np.empty(0))
    functions = whitened_functions(trajectory.everything(), trajectory.points.ticks, trajectory.seasons)
    rhos, pairs = np.array([_top_correlation(functions, trajectory.points.ticks, lag) for lag in lags]).T

    # Independent rows give about `sampling`. Dependence adds to it, but must not excuse a random walk.
    sampling = 2 * np.sqrt(functions.shape[1] / pairs)
    inflated = sampling * math.sqrt((1 + rhos[0] ** 2) / max(1 - rhos[0] ** 2, 1e-12))
    floors = rhos - np.maximum(np.minimum(inflated, _MOST_NOISE), np.minimum(sampling, _MOST_SAMPLING_NOISE))

    # Slow regimes hide from single rows, and show in the means of many.
    for values in standardise(trajectory.watched(), trajectory.points.ticks, trajectory.seasons).T:
        width = 4
        while width * _ROWS_PER_WINDOW <= count:
            correlations, noise = _window_correlations(values, width, lags), 3 * math.sqrt(width / count)
            rhos = np.maximum(rhos, np.where(correlations > noise, np.minimum(correlations, 1.0), 0.0))
            floors = np.maximum(floors, correlations - noise)
            width *= 4
    return Curve(lags, rhos, floors)
