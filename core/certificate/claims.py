"""The two claims: which rows each counts, what it pays, and the bound that follows, all in units of [0, 1]."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.bound.two_state import TILTS, Bound, bound_from_growths, growths, running_sums
from ergocert.core.certificate.entry import Complexity
from ergocert.core.dependence.result import Dependence, Spacing

# H₀: its square bounds the χ² information between states that are a lag apart.
INFORMATION_BOUND = 1000.0


class Sample(NamedTuple):
    """One predictor's metrics on the rows that its evidence may count, and what it owes for having seen data."""

    metrics: Floats
    sampler: float = 0.0
    choices: float = 0.0
    follows_training: bool = False


class Derivation(NamedTuple):
    """A bound, with all that it was made from."""

    bound: Bound
    growths: Floats
    rows: slice
    blocks: int
    spacing: Spacing
    complexity: Complexity


class Refusal(NamedTuple):
    reason: str
    is_vacuous: bool = False  # nothing is wrong, but these rows give no bound under 1


def observed_grid(horizon: int) -> float:
    return math.log(len(TILTS) * horizon)


def observed(
    sample: Sample, horizon: int, delta: float, growths_of: Callable[[Floats], Floats] = growths
) -> Derivation | Refusal:
    if not (blocks := len(sample.metrics) // horizon):
        return Refusal(f"This needs at least {horizon:,} row(s), and has {len(sample.metrics):,}. Send more rows.")
    complexity = Complexity(
        sampler=sample.sampler, choices=sample.choices, grid=observed_grid(horizon), confidence=-math.log(delta)
    )
    growth = growths_of(sample.metrics[: horizon * blocks])
    bound = bound_from_growths(growth, complexity.total, blocks)
    return Derivation(bound, growth, slice(0, horizon * blocks), blocks, Spacing(horizon, 0.0), complexity)


def blocks_and_delta(count: int, follows_training: bool, spacing: Spacing, delta: float) -> tuple[int, float]:
    """m, and what is left of δ'. Held-out rows depend on the training rows, so they skip some and pay for the rest."""
    lag, rho = spacing
    if not follows_training:
        return count // lag, delta
    if rho == 0:
        return max(0, count - lag + 1) // lag, delta
    if (skipped := -(-count // 10)) < lag:
        return 0, delta
    leak = INFORMATION_BOUND * rho ** (skipped // lag - 1)
    return (count - skipped) // lag, (2 * delta / (math.sqrt(leak**2 + 4 * delta) + leak)) ** 2


def _too_few(sample: Sample, dependence: Dependence) -> Refusal:
    count = len(sample.metrics)
    if dependence.only_one_holds:
        return Refusal(
            f"{count:,} rows are too few for a series that mixes as slowly as was declared.", is_vacuous=True
        )
    least = min(lag * max(dependence.least_blocks / (1 - rho), 1) for lag, rho in dependence.spacings)
    if sample.follows_training:
        least = max(least / 0.9, 10 * dependence.spacings[0].lag)
    remedy = "Send more rows, raise `holdout`," if sample.follows_training else "Send more rows,"
    return Refusal(
        f"These {count:,} rows depend too much on each other to speak for the long run; that takes about "
        f"{float(f'{least:.2g}'):,.0f}. {remedy} or use shorter lags."
    )


def long_run(sample: Sample, dependence: Dependence, delta: float) -> Derivation | Refusal:
    if not dependence.spacings:
        return Refusal(str(dependence.report.reason))
    count = len(sample.metrics)
    plans = [
        (spacing, *blocks_and_delta(count, sample.follows_training, spacing, delta)) for spacing in dependence.spacings
    ]
    usable = [plan for plan in plans if plan[1] and plan[1] * (1 - plan[0].rho) >= dependence.least_blocks]
    if not usable or (dependence.only_one_holds and len(usable) < len(plans)):
        return _too_few(sample, dependence)

    # Each lag keeps the last lag × blocks rows.
    counts = np.array([spacing.lag * blocks for spacing, blocks, _ in usable])
    growth_by_lag = running_sums(sample.metrics[::-1], counts) / counts[:, None]
    grid = math.log(len(TILTS) * dependence.lags_tried)
    paid = sample.sampler + sample.choices + grid
    bounds = [
        bound_from_growths(growth, paid - math.log(left), blocks, spacing.rho)
        for growth, (spacing, blocks, left) in zip(growth_by_lag, usable, strict=True)
    ]
    pick = (max if dependence.only_one_holds else min)(range(len(bounds)), key=lambda place: bounds[place].value)
    spacing, blocks, left = usable[pick]
    complexity = Complexity(sampler=sample.sampler, choices=sample.choices, grid=grid, confidence=-math.log(left))
    rows = slice(count - int(counts[pick]), count)
    return Derivation(bounds[pick], growth_by_lag[pick], rows, blocks, spacing, complexity)
