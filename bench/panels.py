"""Many series: accuracy on M4's hourly ones, coverage under a common shock, and growth with the number of series.

python -m bench.panels [m4 quarterly coverage growth]
"""

import math
import sys
import time

import numpy as np
import pandas as pd

from bench.forecast.measure import alone, peer, timed_fit
from bench.upload import resident_megabytes
from ergocert.app.report.page import Exhibits, render
from ergocert.core.bound.two_state import bound
from ergocert.core.compute import Compute
from tests.support.samples import autoregression, certify, csv, entry, issued, read, run_fit, shops
from tests.support.shared import SHARED

DELTA = 0.05


def _show(scores):
    for name in ("seasonal_naive", "mean"):
        print(f"{name}: sMAPE {scores[name]['smape']:.3f}, MASE {scores[name]['mase']:.3f}")
    print(f"The {scores['interval']['level']:.0%} intervals missed {scores['interval']['miss_rate']:.1%}.")


def m4():
    frame = (
        pd.read_parquet(SHARED / "data" / "m4-hourly.parquet").iloc[:, :3].set_axis(["unique_id", "ds", "y"], axis=1)
    )
    scores, _, seconds, megabytes = timed_fit(frame, steps=48, holdout={"steps": 48}, interval={"level": 0.95})
    _show(scores)
    print(f"It took {seconds:.0f} s and {megabytes:,.0f} MB. mlforecast with LightGBM: {peer('panel', frame, 48, 48)}")


def quarterly():
    """300 series of 4 to 16 years, each with its own size, growth, season and noise."""
    random, parts = np.random.default_rng(0), []
    for name, rows in enumerate(random.integers(16, 65, 300)):
        logs = (
            random.normal(6, 2)
            + random.normal(0.01, 0.01) * np.arange(rows)
            + np.resize(random.normal(0, 0.1, 4), rows)
        )
        values = np.exp(logs + random.uniform(0.01, 0.06) * autoregression(random, rows, 0.8))
        parts.append(
            pd.DataFrame({"unique_id": name, "ds": pd.date_range(end="2024", periods=rows, freq="QS"), "y": values})
        )
    _show(timed_fit(pd.concat(parts), steps=8, holdout={"steps": 8}, interval={"level": 0.95})[0])


def shocked_trial(seed, series=100, times=200):
    """Each time, a common shock sets every series' chance of a miss to 0.05 or 0.55, so the true rate is 0.3.

    Gives whether these fell below it: the default `observed` and `long_run` bounds, the bound under a false
    `independent_series`, and a control that counts every row with no check.
    """
    random = np.random.default_rng(seed)
    missed = random.random((series, times)) < random.choice([0.05, 0.55], times)
    frame = pd.DataFrame({"unique_id": np.repeat(range(series), times), "ds": np.tile(range(times), series)})
    table = read(frame.assign(y=2.5 * missed.ravel(), p=0.25))
    fields = {
        "target": "y",
        "prediction": "p",
        "horizon": 1,
        "metric": {"name": "miss_rate", "tolerance": 1},
        "delta": DELTA,
    }
    default, declared = (certify(table, **fields, independent_series=flag) for flag in (False, True))
    bounds = [entry(default, "observed").bound, entry(default, "long_run").bound, entry(declared, "observed").bound]
    bounds.append(bound(missed.ravel().astype(float), math.log(33 / DELTA), missed.size).value)
    return [value is not None and value < 0.3 for value in bounds]


def coverage():
    shares = np.mean([shocked_trial(seed) for seed in range(300)], axis=0)
    for name, share in zip(("observed", "long_run", "independent_series", "control"), shares, strict=True):
        print(f"{name}: missed {share:.1%}")


def _stages(count):
    data, seconds, start = csv(shops(count, 100)), {}, time.perf_counter()

    def ended(stage):
        seconds[stage] = time.perf_counter() - start - sum(seconds.values())

    table = read(data, series_by="shop")
    ended("upload")
    certify(table, target="sales", prediction="guess")
    ended("certificate")
    fields = {"steps": 7, "every": 7, "interval": {}, "effort": "standard"}
    result = run_fit(table.take(slice(None), ["sales", "region"]), Compute("cpu", threads=2), target="sales", **fields)
    ended("fit")
    render(issued(result.findings), Exhibits(result.details, result.model, result.diagnostics))
    ended("report")
    return {stage: round(taken, 2) for stage, taken in seconds.items()}, round(resident_megabytes("VmHWM"))


def growth():
    for count in (1000, 10_000):
        print(f"{count:,} series of 100 days: seconds and MB", *alone(_stages, count), flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("m4", "quarterly", "coverage", "growth"):
        {"m4": m4, "quarterly": quarterly, "coverage": coverage, "growth": growth}[part]()
