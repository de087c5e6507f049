"""Judge whether one forecast clearly beats another on training rows. This guides choices, and no bound rests on it."""

import math

import numpy as np
from scipy.special import stdtrit

from ergocert.core.arrays import Floats

_MOST_BATCHES, _LEAST_BATCHES = 12, 3


def sure_gain(gains: Floats, paths: int, sureness: float) -> float:
    """Give a low estimate of the mean gain: a one-sided t limit on batch means, at the confidence `sureness`.

    `gains` are in time order, and span `paths` paths that do not overlap. With too few to judge, the result is −∞.
    """
    if (count := min(_MOST_BATCHES, paths, len(gains))) < _LEAST_BATCHES:
        return -math.inf
    means = np.array([batch.mean() for batch in np.array_split(gains, count)])
    return float(means.mean() - stdtrit(count - 1, sureness) * means.std(ddof=1) / math.sqrt(count))
