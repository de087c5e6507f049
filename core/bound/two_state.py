"""This bounds the mean of any metric in [0, 1], whose worst case is a Markov chain of two states.

docs/mathematics.md derives it. ℓ is a row's metric, t is a tilt and u = exp(−t). The growth G is the mean of log(1 − (1
− u)·ℓ). K is the nats paid, m is the count of blocks, and ρ bounds the correlation of rows a lag apart.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from ergocert.core.arrays import Floats, Integers

_BATCH = 2**15  # rows, which stay in the cache for all the tilts
TILTS: Floats = 2.0 ** (np.arange(-24, 9) / 2)

# A bound above this share of the range shows as the whole of it.
VACUOUS_ABOVE = 0.999
_LEVELS = 4096


@dataclass(frozen=True)
class Bound:
    """This holds an upper bound in [0, 1], with the tilt that gave it and the growth G at that tilt."""

    value: float
    tilt: float
    growth: float


def _log_factors(metrics: Floats, tilt: float) -> Floats:
    """Compute log(1 − (1 − u)·ℓ) for each row, with u = exp(−tilt), in whichever form keeps its digits."""
    if tilt <= 1:
        return np.log1p(math.expm1(-tilt) * metrics)
    return np.log((1 - metrics) + math.exp(-tilt) * metrics)


def check_range(metrics: Floats) -> None:
    """Raise `ValueError` unless every metric lies in [0, 1]."""
    if not np.all((metrics >= 0) & (metrics <= 1)):
        raise ValueError("Metrics must lie in [0, 1].")


def running_sums(metrics: Floats, counts: Integers) -> Floats:
    """Sum log(1 − (1 − u)·ℓ) over the first n rows, for each n ≥ 1 in `counts`. The result is [counts, tilts]."""
    check_range(metrics)
    return np.stack([np.cumsum(_log_factors(metrics, tilt))[counts - 1] for tilt in TILTS], axis=1)


def growths(metrics: Floats) -> Floats:
    """Compute the growth G at each tilt, which is the mean over the rows of log(1 − (1 − u)·ℓ)."""
    check_range(metrics)
    between = metrics[(metrics > 0) & (metrics < 1)]
    batches, rest = np.split(between, [len(between) - len(between) % _BATCH])
    sums = np.array([_log_factors(rest, tilt).sum() for tilt in TILTS])
    # A logarithm costs as much as many products, and a product of 16 factors cannot underflow.
    for batch in batches.reshape(-1, 16, _BATCH // 16):
        others = 1 - batch
        sums += [np.log((others + math.exp(-tilt) * batch).prod(axis=0)).sum() for tilt in TILTS]
    return np.asarray((sums - TILTS * np.count_nonzero(metrics == 1)) / len(metrics))


@cache
def _level_factors() -> Floats:
    """Tabulate log(1 − (1 − u)·ℓ) for an even grid of ℓ in [0, 1]. The result is [tilts, levels]."""
    return np.stack([_log_factors(np.arange(_LEVELS + 1) / _LEVELS, tilt) for tilt in TILTS])


def optimistic_growths(metrics: Floats) -> Floats:
    """Estimate G quickly at each tilt, with the metrics rounded down to a grid.

    The resulting bound can be too low, so this is for ranking draws and never for a certificate.
    """
    counts = np.bincount((metrics * _LEVELS).astype(np.int64), minlength=_LEVELS + 1)
    return _level_factors() @ counts / len(metrics)


def levels(log_v: Floats, rho: float = 0.0, tilts: Floats = TILTS) -> Floats:
    """Compute the bound b(t) that each tilt gives, from log v = G − K/m. Tilts are the last axis.

    b(t) = (1 − v)(1 − ρu/v) / ((1 − ρ)(1 − u)) where v > max(u, ρ), and 1 elsewhere.
    """
    if rho >= 1:
        return np.ones_like(log_v)
    u = np.exp(-tilts)
    stands = log_v > np.log(np.maximum(u, rho))
    log_v = np.where(stands, log_v, 0.0)
    return np.where(stands, np.expm1(log_v) * (1 - rho * u / np.exp(log_v)) / ((1 - rho) * np.expm1(-tilts)), 1.0)


def bound_from_growths(growth: Floats, complexity: float | Floats, blocks: float, rho: float = 0.0) -> Bound:
    """Bound the expected metric from its growth G at each tilt, taking the tilt whose bound is least.

    `complexity` is K, in nats: one number, or one for each tilt.
    """
    values = levels(growth - complexity / blocks, rho)
    best = int(np.argmin(values))
    return Bound(float(np.clip(values[best], 0, 1)), float(TILTS[best]), float(growth[best]))


def bound(metrics: Floats, complexity: float, blocks: int, rho: float = 0.0) -> Bound:
    """Bound the expected metric from above, given the rows' metrics in [0, 1] and the nats in `complexity`."""
    return bound_from_growths(growths(metrics), complexity, blocks, rho)


def rates(growth: Floats, mean: float, rho: float = 0.0) -> Floats:
    """Give, for each tilt, the nats of evidence in one block against the expected metric being `mean`.

    That is G − log Λ(mean). A bound reaches `mean` once its blocks hold K nats in all.
    """
    u = np.exp(-TILTS)
    trace = 1 + rho * u - (1 - rho) * (1 - u) * mean
    return np.asarray(growth - np.log((trace + np.sqrt(np.maximum(trace**2 - 4 * rho * u, 0))) / 2))


def bernstein(mean: float, complexity: float, rows: int, gamma_ps: float) -> float:
    """Compute the bound that Paulin's Bernstein inequality would give. It is shown for comparison only.

    It is the least over x = tγ/200 of the positive R with R − a·R(1 − R) = r + K/(nx).
    """
    x = TILTS * gamma_ps / 200
    a = 2 * (1 + 1 / (rows * gamma_ps)) * x / (gamma_ps - 10 * x)
    level = mean + max(complexity, 0.0) / (rows * x)
    roots = 2 * level / ((1 - a) + np.sqrt((1 - a) ** 2 + 4 * a * level))
    return min(1.0, float(roots.min()))
