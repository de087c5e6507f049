"""Fit where the mean and each quantile start, in units of the scale, to a back-test's errors.

Each is linear in a few features, so that a series of mostly zeros and a smooth one may share a panel. With few errors,
they are drawn towards a symmetric law around the forecast.
"""

import math

import numpy as np

from ergocert.core.arrays import Floats, Integers
from ergocert.core.intervals.quantiles import Forecasts
from ergocert.core.intervals.scales import Sizes
from ergocert.core.intervals.state import Ladder

_MOST_FITTED, _TILT = 20_000, 3.0
_MOST_GAP, _MOST_ERROR = 4.0, 10.0  # in scales
_PRIOR_ERRORS = 20.0  # what the prior counts for, in a mean or a slope
_PRIOR_MISSES = 1.0  # and in a quantile, as errors beyond it
_PRIOR_MEAN = np.array([0.0, 0.0, 0.0, 1.0])  # an intermittent series' mean is its recent mean
_ROUNDS, _SMOOTHING = 15, 0.03


def sample_of(count: int, tilt: float = _TILT) -> Integers:
    """Pick the places of a fixed random sample, which is enough to fit a few coefficients.

    The last is e^`tilt` times as likely as the first, since later folds' errors are most like those to come.
    """
    waits = np.random.default_rng(0).exponential(size=count) / np.exp(np.linspace(0, tilt, count))
    return np.sort(np.argsort(waits)[:_MOST_FITTED])


def features_of(scaled: Floats, steps: Integers, predictions: Floats) -> Floats:
    """Give the starts' features [points, 4], from what `scales_of` gives.

    They are 1, the step's closeness, the series' intermittence, and that times the gap up to its recent mean.
    """
    _, scales, intermittence, recent = scaled.T
    gaps = np.divide(recent - predictions, scales, out=np.zeros(len(scales)), where=(scales > 0) & (recent >= 0))
    return np.column_stack(
        [np.ones(len(steps)), steps**-0.5, intermittence, intermittence * np.clip(gaps, -_MOST_GAP, _MOST_GAP)]
    )


def fit_mean(forecasts: Forecasts, sizes: Sizes, independent: float) -> list[float]:
    """Fit the mean error in scales by ridge regression. The errors are worth `independent` independent ones."""
    # One wild error must not move every mean, but a rare sale is many scales large by its nature.
    most = _MOST_ERROR / np.maximum(sizes.sparse[:, 1] ** sizes.sparse[:, 0], 1e-3)
    features, weight = forecasts.features, independent / max(len(most), 1)
    errors = np.clip(forecasts.errors, -most, most) - features @ _PRIOR_MEAN
    gram = weight * features.T @ features + _PRIOR_ERRORS * np.eye(len(_PRIOR_MEAN))
    return list((_PRIOR_MEAN + np.linalg.solve(gram, weight * features.T @ errors)).tolist())


def _slopes(features: Floats, errors: Floats, level: float, ridge: float) -> Floats:
    """Fit a quantile regression by reweighted least squares, and return its coefficients with the intercept at 0."""
    found = np.append(np.quantile(errors, level), np.zeros(features.shape[1] - 1))
    penalty, pull = ridge * np.diag(np.arange(len(found)) > 0), (2 * level - 1) * features.sum(axis=0)
    for _ in range(_ROUNDS):
        weighted = features.T / np.maximum(np.abs(errors - features @ found), _SMOOTHING)
        found = np.linalg.solve(weighted @ features + penalty, weighted @ errors + pull)
    return np.append(0.0, found[1:])


def fit_ladder(forecasts: Forecasts, levels: list[float], independent: float) -> Ladder:
    """Fit each level's start to these forecasts' errors, which are worth `independent` independent ones."""
    features, errors, starts = forecasts.features, forecasts.errors, []
    size = (np.minimum(np.abs(errors), _MOST_ERROR).mean() * independent + 1) / (independent + 1) if len(errors) else 1
    for level in levels:
        # The logistic law with the same mean absolute error.
        start = np.append(size * math.log(level / (1 - level)) / math.log(4), np.zeros(features.shape[1] - 1))
        if len(errors):
            found = _slopes(features, errors, level, _PRIOR_ERRORS * len(errors) / independent / 4)
            # A further error is as likely to fall in any gap between these, so the rank moves outwards.
            found[0] = np.quantile(errors - features @ found, np.clip(level + (level - 0.5) / independent, 0, 1))
            misses = independent * min(level, 1 - level)
            start += (found - start) * misses / (misses + _PRIOR_MISSES)
        starts.append(start.tolist())
    return Ladder(starts=starts)
