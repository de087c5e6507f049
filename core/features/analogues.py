"""Forecast an outcome from the earlier cycles that were most like its own, at the same phase.

Cycles are alike in their known-ahead columns, such as working days or promotions, or in how the series led up to them.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from ergocert.core.arrays import Floats, Integers
from ergocert.core.features.grid import Anchors, known_mean, ratio

Analogue = Literal["alike_mean", "alike_median", "same_shape"]
ANALOGUE_WORDS: dict[str, str] = {
    "alike_mean": "the mean of times that were alike in what is known ahead",
    "alike_median": "the median of times that were alike in what is known ahead",
    "same_shape": "what followed stretches like the latest",
}

_HALF_LIVES = 3  # in the cycles that are read
_SAME_PHASE = 4.0  # the weight of a cycle that is also at the same phase of the longer season
_SHAPE_STEPS = 6
_LATEST_STEPS = 3
_STEADYING = 0.1


def analogue_reach(period: int, count: int) -> int:
    """Count the steps before an origin that `count` cycles read, with the steps that lead up to them."""
    return (count + 1) * period + max(period, _SHAPE_STEPS)


def _backs(period: int, count: int, distances: Integers) -> Integers:
    """Count the steps from each outcome back to the same phase of the latest known cycles, as [count, points]."""
    return np.asarray((-(-distances // period) + np.arange(count)[:, None]) * period)


def _prior(backs: Integers, longer: int) -> Floats:
    """Weigh the cycles by their age, and by whether they share the outcome's phase of the `longer` season."""
    recency = 0.5 ** (_HALF_LIVES * np.arange(len(backs))[:, None] / len(backs))
    return np.asarray(recency * np.where(backs % longer == 0, _SAME_PHASE, 1))


def _weighted_median(values: Floats, weights: Floats) -> Floats:
    """Give the median of each column under these weights, or NaN where no value is known."""
    order, columns = np.argsort(values.T, axis=1), np.arange(values.shape[1])
    totals = np.cumsum((weights * ~np.isnan(values)).T[columns[:, None], order], axis=1)
    return np.asarray(values[order[columns, (totals < totals[:, -1:] / 2).sum(axis=1)], columns])


def _rescaled(values: Floats, now: Floats, then: Floats) -> Floats:
    """Carry values from a time when the series stood at `then` to `now`: by a ratio, unless either is negative."""
    scaled = values * ratio((1 + _STEADYING) * now, then + _STEADYING * now, 1.0)
    return np.where((now < 0) | (then < 0), values + now - then, scaled)


def alike(
    line: Floats,
    origins: Anchors,
    distances: Integers,
    cycles: tuple[int, int, int],
    drivers: Sequence[Floats],
    ahead: Floats,
) -> dict[str, Floats]:
    """Average the earlier cycles at each point, by how near their known-ahead columns were to the outcome's.

    `cycles` is their period, their count and the longer season. `drivers` are lines of the grid, and `ahead` has their
    values at the outcomes, as [drivers, points].
    """
    period, count, longer = cycles
    backs = _backs(period, count, distances)
    values, apart = origins.read(line, backs - distances), np.zeros(backs.shape)
    for driver, now in zip(drivers, ahead, strict=True):
        gaps = origins.read(driver, backs - distances) - now
        spread = known_mean((gaps - known_mean(gaps)) ** 2)
        apart += ratio(gaps**2, spread + 1e-3 * known_mean(gaps**2))
    weights = _prior(backs, longer) / (1 + apart) ** 2
    return {"alike_mean": known_mean(values, weights, np.nan), "alike_median": _weighted_median(values, weights)}


def same_shape(
    line: Floats, origins: Anchors, which: Integers, distances: Integers, cycles: tuple[int, int, int]
) -> Floats:
    """Average the earlier cycles at each point, by how like the latest steps the steps before them were.

    Each is first scaled to where the series stands now. `which` is each point's place among the `origins`.
    """
    period, count, longer = cycles
    backs = np.arange(count + 1)[:, None] * period
    # The steps that are compared crowd towards the origin.
    compared = np.arange(_SHAPE_STEPS)
    compared = np.maximum(compared, period * compared**2 // _SHAPE_STEPS**2)
    steps = np.stack([origins.read(line, backs + step) for step in compared])
    apart = known_mean(np.abs(steps[:, 1:] - steps[:, :1]), otherwise=np.nan) + 1e-100
    nearest = np.fmin.reduce(apart)
    weights = _prior(backs[1:], longer) ** 0.5 * ratio(nearest, apart + nearest) ** 4
    heights = known_mean(steps[:_LATEST_STEPS], otherwise=np.nan)
    values = origins.take(which).read(line, backs[1:] - distances)
    return known_mean(_rescaled(values, heights[0, which], heights[1:, which]), weights[:, which], np.nan)
