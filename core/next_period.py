"""Predict a metric's mean over the next period, from its means over a few long blocks of the past.

This follows the low-frequency approach of Müller and Watson (2016). The means of long blocks are nearly normal,
whatever the rows do. They are taken to be a constant, plus white noise, plus a random walk, and the walk's share is
averaged over. So steady errors give a narrow interval around their mean, and drifting errors a wide one around their
latest level. Errors that follow the year would look like a walk, so a yearly wave is tried too. Time is counted in
blocks.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

from ergocert.core.arrays import Floats

_WALK_SHARES = np.array([0, 0.03, 0.1, 0.25, 0.5, 0.75, 1])
_WAVE_VARIANCE = 8  # beside 1 for the noise and the walk together
_HALVINGS = 50


def _covariances(lengths: Floats, gap: float, ahead: float, year: float | None = None) -> Floats:
    """Give the covariances of the q blocks and the period under each model, with the shape (models, q + 1, q + 1)."""
    edges = np.concatenate([[0], np.cumsum(lengths)])
    starts, lengths = np.append(edges[:-1], edges[-1] + gap), np.append(lengths, ahead)
    middles, shares = starts + lengths / 2, _WALK_SHARES[:, None, None]
    walk = np.minimum.outer(middles, middles) - np.diag(lengths / 6)
    plain = np.asarray((1 - shares) * np.diag(1 / lengths) + shares * walk)
    if year is None:
        return plain
    kept = np.sinc(lengths / year)  # of a wave's height, in its mean over a stretch
    wave = np.outer(kept, kept) * np.cos(2 * np.pi * np.subtract.outer(middles, middles) / year)
    return np.concatenate([plain, plain + _WAVE_VARIANCE * wave])


def _mixture(z: Floats, covariances: Floats) -> tuple[Floats, Floats, Floats]:
    """Give the centres, spreads and weights of the Student t laws of the period's mean, each (…, models)."""
    count, mean = z.shape[-1], z.mean(axis=-1, keepdims=True)
    inverse, cross, own = np.linalg.inv(covariances[:, :-1, :-1]), covariances[:, :-1, -1], covariances[:, -1, -1]
    sums, pull = inverse.sum(axis=1), np.einsum("gij,gj->gi", inverse, cross)
    total = sums.sum(axis=1)
    levels = (z - mean) @ sums.T / total
    residuals = (z - mean)[..., None, :] - levels[..., None]
    variances = np.einsum("...gi,gij,...gj->...g", residuals, inverse, residuals) / (count - 1)
    unexplained = own - (cross * pull).sum(axis=1) + (1 - pull.sum(axis=1)) ** 2 / total
    evidence = (np.linalg.slogdet(inverse)[1] - np.log(total) - (count - 1) * np.log(variances)) / 2
    centres = mean + levels + (residuals * pull).sum(axis=-1)
    return centres, np.sqrt(variances * unexplained), special.softmax(evidence, axis=-1)


def ends(
    z: Floats | Sequence[float],
    gap: float,
    ahead: float,
    tail: float,
    lengths: Floats | None = None,
    year: float | None = None,
) -> tuple[Floats, Floats]:
    """Give the lower and upper quantiles of the next period's mean.

    Args:
        z: The means of q blocks, oldest first, with the shape (…, q). They must not all be equal.
        gap: How many blocks lie between the last one and the period.
        ahead: How many blocks long the period is.
        tail: The chance that is left beyond each end.
        lengths: The length of each block, with a mean of 1. By default they are equal.
        year: How many blocks make a year, if a yearly wave is to be tried.

    Returns:
        The two ends, each with the shape (…).
    """
    z = np.asarray(z, float)
    count, size = z.shape[-1], np.abs(z).max(axis=-1, keepdims=True)
    covariances = _covariances(np.ones(count) if lengths is None else lengths, gap, ahead, year)
    centres, spreads, weights = (one[..., None, :] for one in _mixture(z / size, covariances))
    levels = np.array([tail, 1 - tail])
    # A mixture's quantile lies among those of its parts.
    each = centres + spreads * special.stdtrit(count - 1, levels)[:, None]
    low, high = each.min(axis=-1), each.max(axis=-1)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        is_under = (weights * special.stdtr(count - 1, (middle[..., None] - centres) / spreads)).sum(axis=-1) < levels
        low, high = np.where(is_under, middle, low), np.where(is_under, high, middle)
    return (low * size)[..., 0], (high * size)[..., 1]


def chance_below_zero(z: Floats, gap: float, ahead: float, lengths: Floats, year: float | None) -> Floats:
    """Give the chance that the next period's mean is below 0, with the shape (…). The arguments are those of `ends`."""
    centres, spreads, weights = _mixture(
        z / np.abs(z).max(axis=-1, keepdims=True), _covariances(lengths, gap, ahead, year)
    )
    return np.asarray((weights * special.stdtr(z.shape[-1] - 1, -centres / spreads)).sum(axis=-1))


def rate_ends(events: float, trials: float, ahead: int, tail: float) -> tuple[float, float]:
    """Give the quantiles of the share of events in the next `ahead` trials, which leave `tail` beyond each.

    They are those of the beta-binomial law under Jeffreys' prior, so they hold even where no event has been seen.
    """
    counts = np.arange(ahead + 1)
    logs = special.betaln(counts + events + 0.5, ahead - counts + trials - events + 0.5)
    below = np.cumsum(special.softmax(logs - special.betaln(counts + 1, ahead - counts + 1)))
    least, most = np.searchsorted(below, [tail, 1 - tail]).clip(max=ahead).tolist()
    return least / ahead, most / ahead


def contrast(model: Floats, baseline: Floats) -> Floats:
    """Put two errors that cannot be negative on one scale: −1 where only the baseline errs, and 1 where the model."""
    total = model + baseline
    return np.asarray(np.divide(model - baseline, total, out=np.zeros_like(total), where=total != 0))


def ratio_of(z: float) -> float:
    """Turn a `contrast` back into the model's error over the baseline's, which from 1 on is infinite."""
    return np.inf if z >= 1 else (1 + max(z, -1.0)) / (1 - max(z, -1.0))
