"""Simulated series, steady and not, and the cause that Ergocert gives when it withholds their long-run bound."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from bench.coverage.errors import fractional_noise
from ergocert.core.tables.time.clock import Clock
from ergocert.core.tables.time.instants import DAY
from tests.support.samples import certify, table_of

NAMED = ("trend", "level_shift", "random_walk", "cycle")
# Each has its clock, its frequency in pandas, and the rows in its year.
CALENDARS = {
    "hourly": (Clock(kind="duration", step=DAY // 24), "h", 8766),
    "daily": (Clock(kind="duration", step=DAY), "D", 365.25),
    "monthly": (Clock(kind="months"), "MS", 12),
    "no dates": (Clock(), None, None),
}


def steady(random, rows, memory, shocks=None):
    """An autoregression that starts in its steady state, with a variance of 1 if its shocks have."""
    shocks = random.normal(size=rows) if shocks is None else shocks
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], shocks, zi=[memory * random.normal()])[0]


def regimes(random, rows, spells):
    state = (random.integers(2) + np.cumsum(random.random(rows) < spells / rows)) % 2
    return 3 * state + random.normal(size=rows)


def garch(random, rows):
    values, variance = [], 1.0
    for shock in random.normal(size=rows + 500).tolist():
        values.append(shock * variance**0.5)
        variance = 0.005 + 0.08 * values[-1] ** 2 + 0.915 * variance
    return np.abs(values[500:])


STATIONARY = {
    "AR, φ = 0.9": lambda random, rows: steady(random, rows, 0.9),
    "AR, φ = 0.99": lambda random, rows: steady(random, rows, 0.99),
    "AR, φ = 0.995": lambda random, rows: steady(random, rows, 0.995),
    "smooth AR(2)": lambda random, rows: steady(random, rows, 0.98, steady(random, rows, 0.98)) / 7,
    "long memory, H = 0.9": lambda random, rows: fractional_noise(random, rows, 0.9),
    "regimes, 20 spells": lambda random, rows: regimes(random, rows, 20),
    "regimes, 8 spells": lambda random, rows: regimes(random, rows, 8),
    "GARCH": garch,
    "heavy tails, φ = 0.99": lambda random, rows: steady(random, rows, 0.99, random.standard_t(2, rows)),
}


def _year(random, rows, year):
    return np.cos(2 * np.pi * (np.arange(rows) / year + random.random()))


SEASONAL = {
    "a yearly level": lambda random, rows, year: 3 * _year(random, rows, year) + steady(random, rows, 0.7),
    "a yearly level, φ = 0.99": lambda random, rows, year: _year(random, rows, year) + steady(random, rows, 0.99),
    "a sudden winter": lambda random, rows, year: 4 * (_year(random, rows, year) > 0.3) + random.normal(size=rows),
    "a yearly error size": lambda random, rows, year: (
        (2 + 1.5 * _year(random, rows, year)) * abs(random.normal(size=rows))
    ),
}
CHANGING = {
    "trend": lambda random, rows: np.linspace(0, 5, rows) + steady(random, rows, 0.3),
    "level_shift": lambda random, rows: (
        3 * (np.arange(rows) > random.uniform(0.2, 0.8) * rows) + steady(random, rows, 0.3)
    ),
    "random_walk": lambda random, rows: random.normal(size=rows).cumsum(),
}


def dated(calendar, **columns):
    table, (clock, frequency, _) = table_of(**columns), CALENDARS[calendar]
    if frequency is None:
        return table
    return replace(table, clock=clock, times=pd.date_range("2001", periods=len(table), freq=frequency, unit="us").asi8)


def dependence_of(values, calendar, of, **fields):
    """Certify a constant forecast that is below all the values, so that its errors move as they do."""
    table = dated(calendar, y=values, guess=np.full(len(values), values.min()))
    findings = certify(table, target="y", prediction="guess", horizon=1, dependence={"of": of}, **fields)
    return findings.error_dependence or findings.dependence


def is_false(report, has_year=False):
    """Whether a series that is steady, but for the year if it `has_year`, was given a cause that it does not have."""
    return report.cause in NAMED and not (has_year and "repeats each year" in report.reason)
