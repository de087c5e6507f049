"""The usual one-sided bounds on the mean of metrics in [0, 1]."""

import numpy as np
from scipy.stats import beta, norm

RESAMPLES = 300


def binomial(metrics, delta, random):
    """Clopper and Pearson's, which is exact for independent 0/1 rows."""
    return beta.ppf(1 - delta, metrics.sum() + 1, len(metrics) - metrics.sum())


def newey_west(metrics, delta, random):
    """Bartlett's kernel, with the customary 4·(n/100)^(2/9) lags."""
    count, centred = len(metrics), metrics - metrics.mean()
    lags = int(4 * (count / 100) ** (2 / 9))
    terms = (2 * (1 - lag / (lags + 1)) * centred[lag:] @ centred[:-lag] for lag in range(1, lags + 1))
    return metrics.mean() + norm.ppf(1 - delta) * np.sqrt(centred @ centred + sum(terms)) / count


def block_bootstrap(metrics, delta, random):
    """The percentile bound, from moving blocks of √n rows."""
    length = round(len(metrics) ** 0.5)
    means = np.convolve(metrics, np.ones(length) / length, "valid")
    return np.quantile(random.choice(means, (RESAMPLES, len(metrics) // length)).mean(axis=1), 1 - delta)


PEERS = {"binomial": binomial, "Newey-West": newey_west, "block bootstrap": block_bootstrap}
