"""Processes whose errors are awkward in the ways that real forecasts' are. Each has a risk that is known exactly."""

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit
from scipy.stats import norm, t

from bench.coverage.processes import BURN_IN, QUANTILES, Path, Process

CAP, HORIZON, SEASON = 4, 24, 168

# Student's law with 2.5 degrees of freedom, on points that reach far into its tails.
_EDGES = expit(np.linspace(-12, 12, 65))
_TAIL_CHANCES, _TAILS = np.diff(_EDGES) / np.ptp(_EDGES), t.ppf((_EDGES[1:] + _EDGES[:-1]) / 2, 2.5)
_LEVELS = norm.ppf((np.arange(4000) + 0.5) / 4000)


def _with_deviations(random, deviations):
    redraws = deviations[:, None] * QUANTILES
    columns = {"y": deviations * random.choice(QUANTILES, len(deviations)), "guess": np.zeros(len(deviations))}
    return Path(columns, redraws, np.broadcast_to(1 / len(QUANTILES), redraws.shape))


def _risk(deviations):
    return float(np.minimum(np.abs(deviations[:, None] * QUANTILES), CAP).mean())


def long_tails(random, rows):
    columns = {"y": random.choice(_TAILS, rows, p=_TAIL_CHANCES), "guess": np.zeros(rows)}
    return Path(columns, np.broadcast_to(_TAILS, (rows, 64)), np.broadcast_to(_TAIL_CHANCES, (rows, 64)))


def _deviations(levels):
    return 0.7 * np.exp(0.5 * levels)


def volatility_clusters(random, rows, memory=0.99):
    noise = np.sqrt(1 - memory**2) * random.normal(size=rows)
    return _with_deviations(random, _deviations(lfilter([1], [1, -memory], noise, zi=[memory * random.normal()])[0]))


def fractional_noise(random, rows, hurst):
    """By Davies and Harte's circulant embedding."""
    lags = np.arange(rows + 1.0)
    covariances = ((lags + 1) ** (2 * hurst) - 2 * lags ** (2 * hurst) + np.abs(lags - 1) ** (2 * hurst)) / 2
    spectrum = np.maximum(np.fft.fft(np.r_[covariances, covariances[-2:0:-1]]).real, 0) / (2 * rows)
    return np.fft.fft(np.sqrt(spectrum) * (random.normal(size=2 * rows) + 1j * random.normal(size=2 * rows))).real[
        :rows
    ]


def long_memory(hurst):
    def simulate(random, rows):
        return _with_deviations(random, _deviations(fractional_noise(random, rows, hurst)))

    return _process(simulate, _risk(_deviations(_LEVELS)))


def _seasonal_deviations(rows):
    return 1 + 0.6 * np.sin(2 * np.pi * np.arange(rows) / SEASON)


def overlapping(random, rows):
    """A random walk's forecasts, each a day ahead and an hour apart, so that neighbours share most of their error."""
    steps = random.normal(size=rows + BURN_IN) / np.sqrt(HORIZON)
    walk = steps.cumsum()
    guesses = walk[BURN_IN - HORIZON : -HORIZON]
    redraws = guesses[:, None] + QUANTILES
    return Path({"y": walk[BURN_IN:], "guess": guesses}, redraws, np.broadcast_to(1 / 64, redraws.shape))


def _process(simulate, risk, **spec):
    return Process(simulate, "guess", {}, spec={"metric": {"name": "absolute_error", "cap": CAP}, **spec}, risk=risk)


def awkward_errors(rows):
    return {
        "long tails": _process(long_tails, float(np.minimum(np.abs(_TAILS), CAP) @ _TAIL_CHANCES)),
        "volatility clusters": _process(volatility_clusters, _risk(_deviations(_LEVELS))),
        "long memory, H = 0.7": long_memory(0.7),
        "long memory, H = 0.8": long_memory(0.8),
        "a season left out": _process(
            lambda random, count: _with_deviations(random, _seasonal_deviations(count)),
            _risk(_seasonal_deviations(rows)),
        ),
        "overlapping forecasts": _process(overlapping, float(np.minimum(np.abs(_LEVELS), CAP).mean()), horizon=HORIZON),
    }
