"""Decide which training examples the pilot's search does not see, so that they can judge what it finds."""

import numpy as np

from ergocert.core.arrays import Flags, Integers

VALIDATED_SHARE = 0.2
_MANY_SERIES = 10
_STRETCHES = 4


def validated(ticks: Integers, series_ids: Integers) -> Flags:
    """Flag the examples that are kept for validation, given the ticks of their outcomes, oldest origin first.

    They are the last fifth, which shows whether a pattern lasts. Many series would all share that one stretch, and one
    slump in it would judge every pattern. So for them it is the last fifth of each of several stretches.
    """
    if len(np.unique(series_ids)) < _MANY_SERIES:
        return np.arange(len(ticks)) >= round((1 - VALIDATED_SHARE) * len(ticks))
    # Every example of one outcome falls on the same side.
    outcomes = ticks * (series_ids.max() + 1) + series_ids
    shares = np.searchsorted(np.sort(outcomes), outcomes) / len(outcomes)
    return np.asarray(shares * _STRETCHES % 1 >= 1 - VALIDATED_SHARE)
