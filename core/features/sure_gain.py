"""Whether one forecast clearly beats another on some training rows. It guides choices, and no bound rests on it."""

import math

import numpy as np
from scipy.special import stdtrit

from ergocert.core.arrays import Floats

_MOST_BATCHES, _LEAST_BATCHES = 12, 3


def sure_gain(gains: Floats, paths: int, sureness: float) -> float:
    """A low estimate of the mean of gains that are in time order, and hold so many paths that do not overlap."""
    if (count := min(_MOST_BATCHES, paths, len(gains))) < _LEAST_BATCHES:
        return -math.inf
    means = np.array([batch.mean() for batch in np.array_split(gains, count)])
    return float(means.mean() - stdtrit(count - 1, sureness) * means.std(ddof=1) / math.sqrt(count))
