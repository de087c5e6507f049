"""Series of many kinds to forecast, each as a frame of `ds` and `y`: published ones, and simulated hard cases."""

from importlib.metadata import distribution

import numpy as np
import pandas as pd

from tests.support.samples import autoregression, read
from tests.support.shared import SHARED

AIR = {"missing": ["-200"], "day_first": True}


def published(file, column, **options):
    table = read((SHARED / "data" / file).read_bytes(), **options)
    times = table.times.astype("datetime64[us]") if table.clock.has_calendar else table.times
    return pd.DataFrame({"ds": times, "y": table.values[column]}).dropna()


def vega(file, time, column, **picks):
    frame = pd.read_csv(distribution("vega_datasets").locate_file(f"vega_datasets/_data/{file}"))
    for name, value in picks.items():
        frame = frame[frame[name] == value]
    return pd.DataFrame({"ds": pd.to_datetime(frame[time], format="mixed"), "y": frame[column]})


def resampled(frame, rule):
    return frame.resample(rule, on="ds").mean().dropna().iloc[1:-1].reset_index()


def bike():
    return published("bike-hourly.csv", "cnt", time="dteday,hr")


def traffic():
    return published("traffic.csv", "traffic_volume", duplicates="first").query("ds >= '2016'")


def long_series():
    """With enough rows to judge intervals by."""
    return {
        "bike hires": bike(),
        "bike hires, humidity": published("bike-hourly.csv", "hum", time="dteday,hr"),
        "traffic": traffic(),
        "Seattle, highest temperature": published("seattle-rain.csv", "max_temperature"),
        "Seattle, precipitation": published("seattle-rain.csv", "amount_of_precipitation"),
        "air, carbon monoxide": published("air-quality.csv", "CO(GT)", **AIR),
        "air, benzene": published("air-quality.csv", "C6H6(GT)", **AIR),
        "office, carbon dioxide": published("occupancy.txt", "CO2", time="none"),
        "laser": published("laser.txt", "column_1"),
        "San Francisco, temperature": vega("sf-temps.csv", "date", "temp"),
    }


def simulated(seed):
    random = np.random.default_rng(seed)

    def dated(frequency, values):
        return pd.DataFrame({"ds": pd.date_range("2012-01-02", periods=len(values), freq=frequency), "y": values})

    def wave(rows, period):
        return np.resize(random.normal(size=period), rows)

    days = np.arange(700)
    return {
        "random walk, daily": (dated("D", 100 + random.normal(size=600).cumsum()), 7),
        "random walk, 60 months": (dated("MS", 100 + random.normal(size=60).cumsum()), 3),
        "seasonal random walk, monthly": (dated("MS", 100 + random.normal(size=(12, 12)).cumsum(axis=0).ravel()), 12),
        "noise, 80 weeks": (dated("7D", 50 + random.normal(size=80)), 4),
        "growing season, 96 months": (
            dated("MS", np.exp(0.01 * np.arange(96) + 0.15 * wave(96, 12) + 0.03 * autoregression(random, 96, 0.6))),
            12,
        ),
        "40 quarters": (dated("QS", 100 + np.arange(40) + 8 * wave(40, 4) + 2 * autoregression(random, 40, 0.7)), 4),
        "counts, four fifths zeros": (dated("D", random.poisson(3, 700) * (random.random(700) < 0.2)), 7),
        "counts by weekday": (dated("D", random.poisson(np.exp(wave(700, 7) - 0.3 + days / 700))), 14),
    }


def short_series():
    """Each with the steps of its path."""
    seattle = published("seattle-rain.csv", "max_temperature")
    return {
        "bike hires, daily": (resampled(bike(), "D"), 7),
        "bike hires, weekly": (resampled(bike(), "W"), 4),
        "traffic, daily": (resampled(traffic(), "D"), 7),
        "traffic, weekly": (resampled(traffic(), "W"), 4),
        "Seattle, 4 years of days": (vega("seattle-weather.csv", "date", "temp_min"), 7),
        "Seattle, daily precipitation": (vega("seattle-weather.csv", "date", "precipitation"), 7),
        "Seattle, 6 years of months": (resampled(seattle, "MS").tail(72), 12),
        "US employment, monthly": (vega("us-employment.csv", "month", "nonfarm"), 6),
        "US construction jobs, monthly": (vega("us-employment.csv", "month", "construction"), 6),
        "IBM's shares, monthly": (vega("stocks.csv", "date", "price", symbol="IBM"), 3),
        "Amazon's shares, monthly": (vega("stocks.csv", "date", "price", symbol="AMZN"), 3),
    }
