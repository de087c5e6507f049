"""Measure how well probabilities rank two classes, and how true they are. Neither measure is a mean over rows.

Each function takes the second class's probabilities and its outcomes. An outcome may also be the share of that class
among several rows, whose count is then its weight.
"""

import math
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Floats, Integers

BINS = 10
# A probability that was written as exactly a bin's edge must stay on it, however its logit was rounded.
_ROUNDING = 1e-9


class Bins(NamedTuple):
    """This holds, for each tenth of the range of probabilities, its rows and their sums."""

    rows: Floats
    predicted: Floats
    observed: Floats


def bin_of(chances: Floats) -> Integers:
    """Give the bin of each probability, from 0. One that lies on an edge goes in the lower bin."""
    return np.asarray(np.ceil(chances * BINS - _ROUNDING).clip(1, BINS) - 1, np.int64)


def binned(chances: Floats, outcomes: Floats, weights: Floats) -> Bins:
    """Count and sum the rows in each bin of probability."""
    places = bin_of(chances)
    return Bins(*(np.asarray(np.bincount(places, weights * one, BINS), float) for one in (1.0, chances, outcomes)))


def calibration_error(chances: Floats, outcomes: Floats, weights: Floats) -> float:
    """Give the gap between a bin's mean probability and its share of events, averaged over the rows."""
    bins = binned(chances, outcomes, weights)
    return float(np.abs(bins.predicted - bins.observed).sum() / bins.rows.sum())


def auc(chances: Floats, outcomes: Floats, weights: Floats) -> float:
    """Give the share of pairs of an event and a non-event that are ranked rightly, where a tie counts a half.

    It is NaN unless both classes occur.
    """
    places = np.unique(chances, return_inverse=True)[1]
    events, others = np.bincount(places, weights * outcomes), np.bincount(places, weights * (1 - outcomes))
    pairs = events.sum() * others.sum()
    return float(events @ (np.cumsum(others) - others / 2) / pairs) if pairs else math.nan
