"""Take the season and the effects of known-ahead columns out of windows of the past.

A window is [steps, origins], oldest first, with NaN in its gaps. Both parts multiply, so the values must be positive.
"""

from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.features.grid import known_mean, ratio

_LIFT = 0.1  # of the mean
_LIFT_IF_NEGATIVE = 100.0  # ranges, which makes a factor act as a sum
_LEAST_FILLED = 0.7
_CYCLE_DECAY = 0.85
_LEAST_SMOOTHING = 13  # steps
_RIDGE = 0.02


def lift_of(window: Floats) -> Floats:
    """Give what to add to each origin's window to keep it clear of zero. One that is far from zero gets nothing."""
    low, high, mean = np.fmin.reduce(window), np.fmax.reduce(window), known_mean(window)
    lift = np.where(low < 0, _LIFT_IF_NEGATIVE * (high - low) - low, _LIFT * mean * (1 - ratio(low, mean)) ** 2)
    return np.where(high > low, lift, 1 - low)


def _moving_mean(window: Floats, width: int, least: float) -> Floats:
    """Average each run of `width` steps, as [steps − width + 1, origins], with NaN where under `least` are known."""
    sums, counts = np.zeros((2, len(window) + 1, window.shape[1]))
    is_known = ~np.isnan(window)
    np.cumsum(np.where(is_known, window, 0), axis=0, out=sums[1:])
    np.cumsum(is_known, axis=0, out=counts[1:])
    known = counts[width:] - counts[:-width]
    return ratio(sums[width:] - sums[:-width], known * (known >= least), np.nan)


def _trend(window: Floats, period: int) -> Floats:
    """Give the centred mean over one period at each step, carried out to both ends of the series."""
    started = np.logical_or.accumulate(~np.isnan(window), axis=0)[: len(window) - period + 1]
    means = np.where(started, _moving_mean(window, period, _LEAST_FILLED * period), np.nan)
    means = means if period % 2 else (means[1:] + means[:-1]) / 2
    half = period // 2
    slope = np.nan_to_num(means[-1] - means[-1 - period]) / (2 * period)
    first = means[np.isnan(means).argmin(axis=0), np.arange(means.shape[1])]
    means = np.where(started[: len(means)], means, first)
    last = np.maximum(means[-1] + slope * np.arange(1, half + 1)[:, None], means[-1] / 2)
    return np.concatenate([np.broadcast_to(first, last.shape), means, last])


class Season(NamedTuple):
    """A season is a factor for each phase, as [period, origins]. The first phase is the step after the origin."""

    measured: Floats
    strength: Floats  # [origins]: the share of the factors' variation that noise does not explain

    @property
    def factors(self) -> Floats:
        """Give the measured factors, shrunk towards 1 as far as they may be noise."""
        return 1 + (self.measured - 1) * self.strength


def season_of(window: Floats, period: int) -> Season:
    """Measure the season by classical decomposition. Later cycles weigh more, and outlying values less."""
    if period == 1:
        return Season(np.ones((1, window.shape[1])), np.zeros(window.shape[1]))
    ratios = (window / _trend(window, period)).reshape(-1, period, window.shape[1])
    is_known = ~np.isnan(ratios)
    ratios, count = np.where(is_known, ratios, 0), is_known.sum(axis=(0, 1))
    weights = is_known * _CYCLE_DECAY ** np.arange(len(ratios))[::-1, None, None]
    misses = np.abs(ratios - ratio((ratios * weights).sum(axis=0), weights.sum(axis=0))) * is_known
    weights /= np.maximum(1, misses / (ratio(misses.sum(axis=(0, 1)), count) + 1e-12))
    total = weights.sum(axis=0)
    measured = ratio((ratios * weights).sum(axis=0), total, 1.0)
    noise = ratio(((ratios - measured) ** 2 * is_known).sum(axis=(0, 1)), count - period)
    noise *= known_mean(ratio((weights**2).sum(axis=0), total**2, np.nan))
    strength = np.clip(1 - ratio(noise, measured.var(axis=0, ddof=1), 1.0), 0, 1) * (count > period + 1)
    return Season(measured / measured.mean(axis=0), strength)


def _irregular(window: Floats, period: int) -> Floats:
    """Give what is left of a window without its local mean and, where phases recur, their means. Gaps become 0."""
    half = max(period, _LEAST_SMOOTHING)
    left = window - _moving_mean(np.pad(window, ((half, half), (0, 0)), constant_values=np.nan), 2 * half + 1, 1)
    cycles = left.reshape(-1, period, window.shape[1])
    cycles -= known_mean(cycles) * ((~np.isnan(cycles)).sum(axis=0) > 1)
    return np.where(np.isnan(left), 0, left)


def effects_of(window: Floats, drivers: Floats, period: int) -> Floats:
    """Regress the logarithm of each window on its `drivers` [drivers, steps, origins], and give [drivers, origins].

    The coefficients are shrunk towards 0 as far as they may be noise, as in the James-Stein estimator.
    """
    outcomes = _irregular(np.log(window), period).T
    inputs = np.stack([_irregular(np.where(np.isnan(window), np.nan, one), period).T for one in drivers], axis=1)
    # What is left of a driver that only follows the season is rounding.
    sizes = np.sqrt((inputs**2).sum(axis=2))
    sizes *= sizes > 1e-6 * np.nan_to_num(np.fmax.reduce(np.abs(drivers), axis=1)).T
    inputs *= ratio(np.ones(1), sizes)[:, :, None]
    moments = inputs @ outcomes[:, :, None]
    slopes = np.linalg.solve(inputs @ inputs.transpose(0, 2, 1) + _RIDGE * np.eye(len(drivers)), moments)[:, :, 0]
    explained, count = (slopes * moments[:, :, 0]).sum(axis=1), (~np.isnan(window)).sum(axis=0)
    noise = ratio((outcomes**2).sum(axis=1) - explained, count - period - len(drivers), np.inf)
    kept = np.clip(1 - ratio(2 * len(drivers) * noise, explained, 1.0), 0, 1)
    return ratio(slopes * kept[:, None], sizes).T
