"""Take the season and the effects of known-ahead columns out of windows of the past.

A window is [steps, origins], oldest first, with NaN in its gaps. Both parts multiply, so the values must be positive.
"""

from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Flags, Floats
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
    return np.where(high > low, lift, 2 * np.abs(low) + (low == 0))


def _moving_sum(window: Floats, width: int) -> Floats:
    """Add up each run of `width` steps along the first axis, which becomes `width` − 1 shorter."""
    sums = np.zeros((len(window) + 1, *window.shape[1:]))
    # Row by row is several times as fast as `cumsum` along the first axis.
    for step, values in enumerate(window):
        np.add(sums[step], values, out=sums[step + 1])
    return sums[width:] - sums[:-width]


def _trend(window: Floats, period: int) -> Floats:
    """Give the centred mean over one period at each step, carried out to both ends of the series."""
    is_known = ~np.isnan(window)
    started = np.arange(len(window) - period + 1)[:, None] >= is_known.argmax(axis=0)
    sums, counts = _moving_sum(np.stack([np.where(is_known, window, 0), is_known], axis=1), period).swapaxes(0, 1)
    means = np.where(started & (counts >= _LEAST_FILLED * period), sums / np.maximum(counts, 1), np.nan)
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


def _irregular(windows: Floats, is_known: Flags, period: int) -> Floats:
    """Take from [steps, columns, origins] the local means and, where phases recur, theirs. Gaps become 0."""
    half, known = max(period, _LEAST_SMOOTHING), is_known[:, None].astype(float)
    padded = np.zeros((len(windows) + 2 * half, windows.shape[1] + 1, windows.shape[2]))
    left = np.where(is_known[:, None], windows, 0)
    padded[half:-half, :1], padded[half:-half, 1:] = known, left
    sums = _moving_sum(padded, 2 * half + 1)
    left -= sums[:, 1:] * (known / np.maximum(sums[:, :1], 1))
    cycles, known = (one.reshape(-1, period, *one.shape[1:]) for one in (left, known))
    counts = known.sum(axis=0)
    cycles -= known * ratio(cycles.sum(axis=0), counts * (counts > 1))
    return cycles.reshape(left.shape)


def effects_of(window: Floats, drivers: Floats, period: int) -> Floats:
    """Regress the logarithm of each window on its `drivers` [drivers, steps, origins], and give [drivers, origins].

    The coefficients are shrunk towards 0 as far as they may be noise, as in the James-Stein estimator.
    """
    is_known = ~np.isnan(window) & ~np.isnan(drivers).any(axis=0)
    left = _irregular(np.stack([np.log(window), *drivers], axis=1), is_known, period).transpose(2, 1, 0).copy()
    outcomes, inputs = left[:, 0], left[:, 1:]
    # What is left of a driver that only follows the season is rounding.
    sizes = np.sqrt((inputs**2).sum(axis=2))
    sizes *= sizes > 1e-6 * np.nan_to_num(np.fmax.reduce(np.abs(drivers), axis=1)).T
    inputs *= ratio(np.ones(1), sizes)[:, :, None]
    moments = inputs @ outcomes[:, :, None]
    slopes = np.linalg.solve(inputs @ inputs.transpose(0, 2, 1) + _RIDGE * np.eye(len(drivers)), moments)[:, :, 0]
    explained, count = (slopes * moments[:, :, 0]).sum(axis=1), is_known.sum(axis=0)
    noise = ratio((outcomes**2).sum(axis=1) - explained, count - period - len(drivers), np.inf)
    kept = np.clip(1 - ratio(2 * len(drivers) * noise, explained, 1.0), 0, 1)
    return ratio(slopes * kept[:, None], sizes).T
