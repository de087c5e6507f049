"""This weighs the tilts that a bound tries. One of weight π costs log(1/π) nats, so the likely ones are made cheap.

The weights must be fixed before the counted rows are seen.
"""

import math

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.bound.two_state import TILTS

_WIDTH = 2.5  # in doublings of the tilt
_PICKED_WEIGHT = 0.7
_USUAL_NATS = 10.0
# One over the usual deviation of a metric, as a fraction of its range. The best tilt grows with it.
_BINARY_FACTOR, _OTHER_FACTOR = 3.0, 8.0
_HIGHEST_CENTRE = 2.0


def likely_tilt(blocks: float, is_binary: bool) -> float:
    """Guess the tilt that will give the best bound, from the count of blocks and without seeing any loss."""
    factor = _BINARY_FACTOR if is_binary else _OTHER_FACTOR
    return min(_HIGHEST_CENTRE, factor * math.sqrt(2 * _USUAL_NATS / blocks))


def tilt_costs(centre: float | None, is_picked: bool = False) -> Floats:
    """Give the nats that each tilt costs, which are least near `centre`. With no centre, all cost the same.

    `is_picked` says that the training rows picked the centre. It is then one of the tilts, and takes most of the
    weight.
    """
    if centre is None:
        return np.full(len(TILTS), math.log(len(TILTS)))
    weights = (1 + (np.log2(TILTS / centre) / _WIDTH) ** 2) ** -2
    weights /= weights.sum()
    if is_picked:
        weights = (1 - _PICKED_WEIGHT) * weights + _PICKED_WEIGHT * (centre == TILTS)
    return np.asarray(-np.log(weights))
