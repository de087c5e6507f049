"""Forecast from a window of the past by exponential smoothing, Theta, a damped trend and Croston's rate.

Each origin gets a fit of its own, from its own window alone. In place of one best smoothing rate, several are averaged
by how well they forecast one step ahead within the window. All the origins of a batch are smoothed at once.
"""

from typing import Literal, NamedTuple

import numpy as np

from ergocert.core.arrays import Floats, Integers
from ergocert.core.features.decomposition import effects_of, lift_of, season_of
from ergocert.core.features.grid import known_mean, known_quantiles, ratio

Smoother = Literal[
    "blend", "smoothed", "theta", "damped", "trended", "steady_trend", "line", "slow", "medium", "fast",
    "unseasonal", "seasonal", "lower_quartile", "middle", "upper_quartile", "croston", "size",
]  # fmt: skip
Trait = Literal["rate", "seasonality", "straightness", "length", "zeros", "trend_gain", "noise", "variation", "effect"]
SMOOTHING_WORDS: dict[str, str] = {
    "blend": "the mean of Theta, a damped trend and smoothing with a trend",
    "smoothed": "exponential smoothing",
    "theta": "the Theta method",
    "damped": "a damped trend",
    "trended": "smoothing with a trend, as far as the past is straight",
    "steady_trend": "smoothing with a trend, as far as the changes are steady",
    "line": "a straight line",
    "slow": "slow smoothing",
    "medium": "medium smoothing",
    "fast": "the latest value, adjusted for the season",
    "unseasonal": "smoothing without the season",
    "seasonal": "smoothing with the whole measured season",
    "lower_quartile": "the recent lower quartile",
    "middle": "the recent median",
    "upper_quartile": "the recent upper quartile",
    "croston": "Croston's rate",
    "size": "the usual size of a value that is not 0",
    "rate": "the best smoothing rate",
    "seasonality": "the season's strength",
    "straightness": "how straight the past is",
    "length": "how much of the past is known",
    "zeros": "the share of zeros",
    "trend_gain": "how much a trend helps",
    "noise": "how much of the variation is noise",
    "variation": "the noise beside the series' size",
    "effect": "the effect of what is known ahead",
}

# Each row is a level's smoothing rate, and its trend's as a share of that. The first have no trend.
_PLAIN = [(rate, 0.0) for rate in (0.03, 0.08, 0.16, 0.3, 0.5, 0.75, 1.0)]
_TRENDED = [(0.1, 0.03), (0.1, 0.15), (0.3, 0.03), (0.3, 0.2), (0.6, 0.03), (0.6, 0.2), (1, 0.03), (1, 0.2), (1, 0.5)]
_RATES, _TREND_SHARES = np.array([*_PLAIN, *_TRENDED]).T[:, :, None]
_SLOW, _MEDIUM, _FAST = 1, 3, 6
_DAMPING = 0.92
_ERROR_DECAY = 0.98
_SHARPNESS = 0.5  # of the averaging's weights, where 1 would be a Laplace likelihood's
_MOST_SMOOTHED = 120  # steps. A longer window only serves the season and the effects
_CROSTON_DECAY = 0.9
_MOST_EFFECT = 3.0  # as a logarithm


class _Smoothed(NamedTuple):
    """These are the final states of every smoother, as [smoothers, origins]."""

    levels: Floats
    trends: Floats
    errors: Floats  # the mean absolute error one step ahead, in which later steps weigh more
    worth: Floats  # [origins]: how many steps those errors are worth

    def weights(self, part: slice) -> Floats:
        """Weigh some of the smoothers by their errors, so that each origin's weights sum to 1."""
        errors = self.errors[part] + 1e-9
        weights = (errors.min(axis=0) / errors) ** (_SHARPNESS * self.worth)
        return np.asarray(weights / weights.sum(axis=0))


def _smooth(window: Floats) -> _Smoothed:
    """Run Holt's damped recursion at every pair of rates. Each starts as a running mean, and steps over gaps."""
    is_known = ~np.isnan(window)
    values, seen = np.where(is_known, window, 0), np.cumsum(is_known, axis=0)
    is_scored, starting = is_known & (seen > 1), 1 / np.maximum(seen, 1)
    weights = is_scored * _ERROR_DECAY ** np.arange(len(window))[::-1, None]
    levels, trends, errors = np.zeros((3, len(_RATES), window.shape[1]))
    rest = slice(len(_PLAIN), None)
    for step in range(int(is_known.any(axis=1).argmax()), len(window)):
        trends[rest] *= _DAMPING
        levels[rest] += trends[rest]
        misses = (values[step] - levels) * is_known[step]
        errors += np.abs(misses) * weights[step]
        levels += np.maximum(_RATES, starting[step]) * misses
        trends[rest] += (
            _RATES[rest] * np.maximum(_TREND_SHARES[rest], starting[step] / 2) * is_scored[step] * misses[rest]
        )
    return _Smoothed(levels, trends, ratio(errors, weights.sum(axis=0)), weights.sum(axis=0))


def _adjusted_forecasts(
    window: Floats, period: int, which: Integers, distances: Integers
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """Forecast each point from windows that have no season, and a mean of 0. Also give each origin's traits."""
    states, plain, trended = _smooth(window), slice(len(_PLAIN)), slice(len(_PLAIN), None)
    weights, trend_weights = states.weights(plain), states.weights(trended)
    level, error, rate = ((one[plain] * weights).sum(axis=0) for one in (states.levels, states.errors, _RATES))
    start, trend, trend_error = ((one[trended] * trend_weights).sum(axis=0) for one in states[:3])
    ages = np.where(np.isnan(window), np.nan, np.arange(len(window))[::-1, None])
    age, count = known_mean(ages), (~np.isnan(window)).sum(axis=0)
    spread = known_mean((ages - age) ** 2)
    # A few values always lie near some line, so their slope is trusted less.
    slope = ratio(known_mean((age - ages) * window), spread) * ratio(count**2.0, count**2 + 16.0)
    straightness, changes = ratio(slope**2 * spread, known_mean(window**2)), np.diff(window, axis=0)
    drift = known_mean(changes)
    drift *= ratio(drift**2 * count, drift**2 * count + 4 * known_mean((changes - drift) ** 2)) * (count > 4)
    # A smoothed level lags behind a trend by this many steps.
    ahead = distances + np.minimum((1 - rate) / rate, count / 2)[which]
    quartiles = known_quantiles(window[-max(12, 2 * period) :], 0.25, 0.5, 0.75)
    found = {
        "smoothed": level[which],
        "theta": level[which] + slope[which] / 2 * ahead,
        "damped": start[which] + trend[which] * _DAMPING * (1 - _DAMPING**distances) / (1 - _DAMPING),
        "trended": level[which] + (slope * straightness)[which] * ahead,
        "steady_trend": level[which] + drift[which] * ahead,
        "line": slope[which] * (age[which] + distances),
        **{name: states.levels[row, which] for name, row in (("slow", _SLOW), ("medium", _MEDIUM), ("fast", _FAST))},
        **{
            name: one[which]
            for name, one in zip(("lower_quartile", "middle", "upper_quartile"), quartiles, strict=True)
        },
    }
    found["blend"] = (found["theta"] + found["damped"] + found["trended"]) / 3
    traits = {
        "rate": 2 * rate - 1,
        "straightness": 2 * straightness - 1,
        "length": np.log(np.maximum(count, 1) / len(window)),
        "trend_gain": np.clip(5 * np.log((trend_error + 1e-6) / (error + 1e-6)), -2, 2),
        "noise": np.log(error + 0.02) + 1,
    }
    return found, traits


def smooth(
    window: Floats, period: int, which: Integers, distances: Integers, drivers: Floats, ahead: Floats
) -> dict[str, Floats]:
    """Work out every `Smoother` and `Trait` at some points, and under "factor" what the season and drivers multiply by.

    Args:
        window: The past as [steps, origins], oldest first and with NaN in its gaps. It holds whole periods.
        which: The origin of each point.
        distances: The steps from each point's origin to its outcome.
        drivers: The known-ahead columns in the window, as [drivers, steps, origins].
        ahead: Their values at each point's outcome, as [drivers, points].
    """
    low, high, lift = np.fmin.reduce(window), np.fmax.reduce(window), lift_of(window)
    lifted, effect = window + lift, np.zeros(len(which))
    if len(drivers):
        slopes, usual = effects_of(lifted, drivers, period), known_mean(drivers.transpose(1, 0, 2))
        past = np.nansum(slopes[:, None] * (drivers - usual[:, None]), axis=0)
        lifted *= np.exp(-np.clip(past, -_MOST_EFFECT, _MOST_EFFECT))
        effect = np.clip(np.nansum(slopes[:, which] * (ahead - usual[:, which]), axis=0), -_MOST_EFFECT, _MOST_EFFECT)
    season, phases = season_of(lifted, period), (distances - 1) % period
    adjusted = (lifted.reshape(-1, period, len(lift)) / season.factors).reshape(window.shape)[-_MOST_SMOOTHED:]
    mean = known_mean(adjusted, otherwise=np.nan)
    size = known_mean(np.abs(adjusted - mean)) + 1e-9 * mean
    found, traits = _adjusted_forecasts((adjusted - mean) / size, period, which, distances)
    factor = season.factors[phases, which] * np.exp(effect)
    factors = {"unseasonal": np.exp(effect), "seasonal": season.measured[phases, which] * np.exp(effect)}
    found |= dict.fromkeys(factors, found["smoothed"])
    # A constant is forecast exactly, and a series that was never negative stays so.
    least, most = np.where(high > low, np.where(low < 0, -np.inf, 0), low), np.where(high > low, np.inf, low)
    sizes, means, lifts, leasts, mosts = size[which], mean[which], lift[which], least[which], most[which]
    found = {
        name: np.clip((values * sizes + means) * factors.get(name, factor) - lifts, leasts, mosts)
        for name, values in found.items()
    }
    recency = np.asarray(_CROSTON_DECAY ** np.arange(len(window))[::-1, None], float)
    rate = known_mean(np.where(np.isnan(window), np.nan, window != 0), recency, np.nan)
    sale = known_mean(np.where(window != 0, window, np.nan), recency)
    traits |= {
        "seasonality": 2 * season.strength - 1,
        "zeros": 2 - 2 * rate,
        "variation": np.clip((np.log(ratio(size, mean) + 1e-3) + traits["noise"] + 1) / 2, -2, 2),
    }
    by_origin = traits | {"croston": sale * rate, "size": sale + 0 * rate}
    return found | {name: one[which] for name, one in by_origin.items()} | {"effect": effect, "factor": factor}
