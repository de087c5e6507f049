"""Measure how well probabilities rank two classes, and how true they are. Neither measure is a mean over rows."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from ergocert.core.arrays import Floats, Integers

BINS = 10
# A probability that was written as exactly a bin's edge must stay on it, however its logit was rounded.
_ROUNDING = 1e-9
_CELLS_PER_LOGIT, _SUREST = 64, 40  # in a tally, probabilities that are closer than that count as tied


class Scored(NamedTuple):
    """This holds rows of two classes, sorted into sets that are each measured alone.

    One entry may stand for several rows: its weight counts them, and its outcome is the second class's share.
    """

    chances: Floats  # of the second class
    outcomes: Floats
    weights: Floats
    sets: Integers
    count_of_sets: int

    @classmethod
    def of(cls, logits: Floats, outcomes: Floats, sets: Integers | None = None, count: int = 1) -> Self:
        """Gather single rows from their logits. By default they are all one set."""
        sets = np.zeros(len(logits), np.int64) if sets is None else sets
        return cls(expit(logits), outcomes, np.ones(len(logits)), sets, count)

    @classmethod
    def of_cells(cls, cells: Floats) -> Self:
        """Gather the cells that `tallied` gives, as one set."""
        counts, predicted, events = cells.T
        return cls(predicted / counts, events / counts, counts, np.zeros(len(cells), np.int64), 1)


class Bins(NamedTuple):
    """This holds the rows in each tenth of the range of probabilities, and their sums. Each is [sets, bins]."""

    rows: Floats
    predicted: Floats
    observed: Floats


def _shares(totals: Floats, counts: Floats) -> Floats:
    """Divide totals by counts, with NaN where there is nothing to count."""
    return np.asarray(np.divide(totals, counts, out=np.full(len(counts), np.nan), where=counts > 0))


def bin_of(chances: Floats) -> Integers:
    """Give the bin of each probability, from 0. One that lies on an edge goes in the lower bin."""
    return np.asarray(np.ceil(chances * BINS - _ROUNDING).clip(1, BINS) - 1, np.int64)


def tallied(cells: Floats, logits: Floats, outcomes: Floats) -> Floats:
    """Add rows to a tally of bounded size, which has [cells, 3] counts, sums of probabilities and counts of events.

    The probabilities in a cell are all but equal, and lie in the same bin.
    """
    cells = np.vstack([cells, np.column_stack([np.ones(len(logits)), expit(logits), outcomes])])
    chances = cells[:, 1] / cells[:, 0]
    keys = [np.round(_CELLS_PER_LOGIT * np.clip(logit(chances.clip(0, 1)), -_SUREST, _SUREST)), bin_of(chances)]
    places = np.unique(np.column_stack(keys), axis=0, return_inverse=True)[1].ravel()
    return np.column_stack([np.bincount(places, column) for column in cells.T])


def binned(rows: Scored) -> Bins:
    """Count and sum each set's rows in each bin of probability."""
    places, size = rows.sets * BINS + bin_of(rows.chances), rows.count_of_sets * BINS
    sums = (np.bincount(places, rows.weights * one, size) for one in (1.0, rows.chances, rows.outcomes))
    return Bins(*(np.asarray(one, float).reshape(-1, BINS) for one in sums))


def calibration_error(rows: Scored) -> Floats:
    """Give each set's gap between a bin's mean probability and its share of events, averaged over the rows."""
    bins = binned(rows)
    return _shares(np.abs(bins.predicted - bins.observed).sum(axis=1), bins.rows.sum(axis=1))


def auc(rows: Scored) -> Floats:
    """Give each set's share of pairs of an event and a non-event that are ranked rightly. A tie counts a half.

    It is NaN for a set that lacks either class.
    """
    ranks = np.unique(rows.chances, return_inverse=True)[1]
    ties, places = np.unique(rows.sets * len(ranks) + ranks, return_inverse=True)
    events, others = (np.bincount(places, rows.weights * one) for one in (rows.outcomes, 1 - rows.outcomes))
    sets = ties // max(len(ranks), 1)
    all_events, all_others = (np.bincount(sets, one, rows.count_of_sets) for one in (events, others))
    below = np.cumsum(others) - others / 2 - (np.cumsum(all_others) - all_others)[sets]
    right = np.asarray(np.bincount(sets, events * below, rows.count_of_sets), float)
    return _shares(right, np.asarray(all_events * all_others, float)).clip(0, 1)
