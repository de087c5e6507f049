"""Paths and many series, whose automatic cap is on each origin's mean. The truth is known for any cap."""

from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import norm

from tests.support.samples import autoregression, certify, entry, read

ORIGINS, STEPS, SERIES = 1000, 12, 10
_LEVELS = (np.arange(1000) + 0.5) / 1000


class Pooled(NamedTuple):
    """An origin's mean error is its size, which is known beforehand, times a draw from `means`."""

    table: object
    fields: dict
    sizes: np.ndarray
    usual_sizes: np.ndarray  # equally likely, in the long run
    means: np.ndarray  # equally likely


@cache
def _mean_errors(kind):
    random = np.random.default_rng(0)
    noise = random.normal(size=(400_000, STEPS if kind == "walk" else SERIES))
    means = np.abs(noise.cumsum(axis=1) if kind == "walk" else noise).mean(axis=1)
    return np.sort(means).reshape(len(_LEVELS), -1).mean(axis=1)


def walk(random, origins):
    table = read({"y": random.normal(size=origins + STEPS).cumsum()})
    return Pooled(table, {"prediction": {"lag": 1}, "steps": STEPS}, np.ones(1), np.ones(1), _mean_errors("walk"))


def _panel(random, sizes):
    times, names = np.repeat(np.arange(len(sizes)), SERIES), np.tile([*"abcdefghij"[:SERIES]], len(sizes))
    frame = pd.DataFrame({"t": times, "id": names, "y": sizes[times] * random.normal(size=len(times)), "guess": 0.0})
    return read(frame, time="t", series_by="id"), {"prediction": "guess", "horizon": 1}


def common_volatility(random, origins, memory=0.9):
    sizes = np.exp(0.6 * np.sqrt(1 - memory**2) * autoregression(random, origins, memory))
    return Pooled(*_panel(random, sizes), sizes, np.exp(0.6 * norm.ppf(_LEVELS)), _mean_errors("panel"))


def common_spikes(random, origins):
    """One origin in 25 is ten times as bad for every series, and nothing foretells it."""
    factors = np.array([1.0] * 24 + [10.0])
    means = np.outer(factors, _mean_errors("panel")).ravel()
    return Pooled(*_panel(random, random.choice(factors, origins)), np.ones(1), np.ones(1), means)


POOLED = {
    "paths of a random walk": partial(walk, origins=ORIGINS),
    "paths of a random walk, 125 origins": partial(walk, origins=125),
    "many series, common volatility": partial(common_volatility, origins=ORIGINS),
    "many series, common spikes": partial(common_spikes, origins=ORIGINS),
}


def pooled_trial(name, seed):
    drawn = POOLED[name](np.random.default_rng([4, seed]))
    findings, records = certify(drawn.table, target="y", metric="absolute_error", **drawn.fields), []
    assert findings.metric.cap_on == "origin"
    for claim, sizes in (("observed", drawn.sizes), ("long_run", drawn.usual_sizes)):
        found, truth = entry(findings, claim), np.minimum(np.outer(sizes, drawn.means), findings.metric.cap).mean()
        slack = None if found.bound is None else float(found.bound - truth)
        records.append({"basis": "errors", "claim": claim, "slack": slack, "paulin": None})
    return records
