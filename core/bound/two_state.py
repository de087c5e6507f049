"""The bound for any metric in [0, 1], whose worst case is a chain of two states. docs/mathematics.md derives it."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from ergocert.core.arrays import Floats, Integers

TILTS: Floats = 2.0 ** (np.arange(-24, 9) / 2)

# A bound above this share of the range shows as the whole of it.
VACUOUS_ABOVE = 0.999
_LEVELS = 4096


@dataclass(frozen=True)
class Bound:
    """A bound in [0, 1], with the tilt that gave it and the growth G at that tilt."""

    value: float
    tilt: float
    growth: float


def _log_factors(metrics: Floats, tilt: float) -> Floats:
    """log(1 − (1 − u)·ℓ) with u = exp(−t), in whichever form keeps its digits."""
    if tilt <= 1:
        return np.log1p(math.expm1(-tilt) * metrics)
    return np.log((1 - metrics) + math.exp(-tilt) * metrics)


def check_range(metrics: Floats) -> None:
    if not np.all((metrics >= 0) & (metrics <= 1)):
        raise ValueError("Metrics must lie in [0, 1].")


def running_sums(metrics: Floats, counts: Integers) -> Floats:
    """[counts, tilts]: the sum of log(1 − (1 − u)·ℓ) over the first so many rows, each count at least 1."""
    check_range(metrics)
    return np.stack([np.cumsum(_log_factors(metrics, tilt))[counts - 1] for tilt in TILTS], axis=1)


def growths(metrics: Floats) -> Floats:
    """G at each tilt: the mean over the rows of log(1 − (1 − u)·ℓ)."""
    check_range(metrics)
    between = metrics[(metrics > 0) & (metrics < 1)]
    sums = np.array([_log_factors(between, tilt).sum() for tilt in TILTS])
    return np.asarray((sums - TILTS * np.count_nonzero(metrics == 1)) / len(metrics))


@cache
def _level_factors() -> Floats:
    return np.stack([_log_factors(np.arange(_LEVELS + 1) / _LEVELS, tilt) for tilt in TILTS])


def optimistic_growths(metrics: Floats) -> Floats:
    """G of the metrics rounded down to a grid: quick, for ranking draws, and never for a certificate."""
    counts = np.bincount((metrics * _LEVELS).astype(np.int64), minlength=_LEVELS + 1)
    return _level_factors() @ counts / len(metrics)


def levels(log_v: Floats, rho: float = 0.0, tilts: Floats = TILTS) -> Floats:
    """b(t) = (1 − v)(1 − ρu/v) / ((1 − ρ)(1 − u)) where v > max(u, ρ), and 1 elsewhere. Tilts are the last axis."""
    if rho >= 1:
        return np.ones_like(log_v)
    u = np.exp(-tilts)
    stands = log_v > np.log(np.maximum(u, rho))
    log_v = np.where(stands, log_v, 0.0)
    return np.where(stands, np.expm1(log_v) * (1 - rho * u / np.exp(log_v)) / ((1 - rho) * np.expm1(-tilts)), 1.0)


def bound_from_growths(growth: Floats, complexity: float | Floats, blocks: float, rho: float = 0.0) -> Bound:
    """The least over the tilts of b(t), with v = exp(G − K/m). K may differ by tilt."""
    values = levels(growth - complexity / blocks, rho)
    best = int(np.argmin(values))
    return Bound(float(np.clip(values[best], 0, 1)), float(TILTS[best]), float(growth[best]))


def bound(metrics: Floats, complexity: float, blocks: int, rho: float = 0.0) -> Bound:
    """Bound the expected metric, from the rows' metrics ℓ in [0, 1], K in nats, m, and ρ."""
    return bound_from_growths(growths(metrics), complexity, blocks, rho)


def rates(growth: Floats, mean: float, rho: float = 0.0) -> Floats:
    """By tilt, the nats that each block holds against this mean: G − log Λ(mean). A bound needs K of them in all."""
    u = np.exp(-TILTS)
    trace = 1 + rho * u - (1 - rho) * (1 - u) * mean
    return np.asarray(growth - np.log((trace + np.sqrt(np.maximum(trace**2 - 4 * rho * u, 0))) / 2))


def bernstein(mean: float, complexity: float, rows: int, gamma_ps: float) -> float:
    """What Paulin's Bernstein inequality would give. For comparison only.

    It is the least over x = tγ/200 of the positive R with R − a·R(1 − R) = r + K/(nx).
    """
    x = TILTS * gamma_ps / 200
    a = 2 * (1 + 1 / (rows * gamma_ps)) * x / (gamma_ps - 10 * x)
    level = mean + max(complexity, 0.0) / (rows * x)
    roots = 2 * level / ((1 - a) + np.sqrt((1 - a) ** 2 + 4 * a * level))
    return min(1.0, float(roots.min()))
