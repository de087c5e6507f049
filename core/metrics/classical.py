"""Work out the classical tests that validators expect. They rest on their own assumptions, and decide nothing here."""

import math
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import bdtr, chdtrc, stdtr, xlogy

from ergocert.core.arrays import Flags, Floats

BaselZone = Literal["green", "yellow", "red"]

_YELLOW_FROM, _RED_FROM = 0.95, 0.9999


class Outcome(NamedTuple):
    """This is a test's statistic, with the chance of one at least as extreme if its hypothesis were true."""

    statistic: float
    p_value: float


def basel_zone(count: int, rows: int, rate: float) -> BaselZone:
    """Place a count of exceptions in the Basel traffic light, by the binomial chance of at most so many.

    `rate` is the share of rows that a right model exceeds. On a few rows that chance is high even with no exception,
    which is still green.
    """
    chance = float(bdtr(count, rows, rate)) if count else 0.0
    return "green" if chance < _YELLOW_FROM else "yellow" if chance < _RED_FROM else "red"


def chi_squared(statistic: float, freedom: int) -> Outcome:
    """Refer a likelihood ratio to the χ² law with so many degrees of freedom."""
    return Outcome(statistic, float(chdtrc(freedom, statistic)))


def _likelihood_ratio(counts: Floats, expected: Floats) -> Outcome:
    """Compare counts with those that a hypothesis expects, with one degree of freedom."""
    return chi_squared(max(2 * float((xlogy(counts, counts) - xlogy(counts, expected)).sum()), 0.0), 1)


def kupiec(count: int, rows: int, rate: float) -> Outcome:
    """Test whether `count` exceptions in so many rows fit the share `rate`. Too few count against it too."""
    return _likelihood_ratio(np.array([count, rows - count], float), rows * np.array([rate, 1 - rate]))


def christoffersen(earlier: Flags, later: Flags) -> Outcome:
    """Test whether an exception is as likely after an exception as after none, from pairs of neighbouring rows."""
    counts = np.bincount(2 * earlier + later, minlength=4).reshape(2, 2).astype(float)
    return _likelihood_ratio(counts, np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(later))


def diebold_mariano(differences: Floats, horizon: int) -> Outcome | None:
    """Test whether differences in loss have a mean of 0, with Harvey, Leybourne and Newbold's correction.

    Differences that are `horizon` or more rows apart are taken to be uncorrelated. Where the plain estimate of the
    variance is not positive, Bartlett's weights are used. Give None if the rows are too few or never vary.
    """
    count, size = len(differences), float(np.abs(differences).max(initial=0))
    if count <= horizon or np.ptp(differences) <= 1e-12 * size:
        return None
    mean = float(differences.mean()) / size
    centred = differences / size - mean
    covariances = np.correlate(np.pad(centred, (0, horizon - 1)), centred) / count
    variance = 2 * covariances.sum() - covariances[0]
    if variance <= 1e-12 * covariances[0]:
        variance = 2 * covariances @ (1 - np.arange(horizon) / horizon) - covariances[0]
    statistic = mean * math.sqrt((count + 1 - 2 * horizon + horizon * (horizon - 1) / count) / variance)
    return Outcome(statistic, 2 * float(stdtr(count - 1, -abs(statistic))))
