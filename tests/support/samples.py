"""Small seeded series, and short ways to read, fit and certify them."""

import hashlib
from bisect import bisect
from itertools import accumulate

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from ergocert.core.certificate.issue import issue
from ergocert.core.certificate.own_model import certify_own_model
from ergocert.core.certificate.records.certificate import DatasetFacts
from ergocert.core.compute import Compute
from ergocert.core.fitting.plan import plan_fit
from ergocert.core.limits import Limits
from ergocert.core.preparation.own_model import prepare_own_model
from ergocert.core.spec import ExternalSpec, Spec
from ergocert.core.tables.columns import Column
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.read import read_table
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.clock import Clock


def autoregression(random, rows, coefficient):
    return lfilter([1], [1, -coefficient], random.normal(size=rows + 500))[500:]


def chain(random, transitions, rows):
    edges = np.cumsum(transitions, axis=1)[:, :-1].tolist()
    steps = accumulate(random.random(rows + 99).tolist(), lambda state, draw: bisect(edges[state], draw), initial=0)
    return np.array(list(steps)[100:])


def weather(rows=1500, seed=0):
    """Daily: `heat` follows its own past and yesterday's `wind`, and `rain` follows `heat`."""
    random = np.random.default_rng(seed)
    wind = random.normal(size=rows)
    heat = lfilter([1], [1, -0.6], np.roll(wind, 1) + 0.5 * random.normal(size=rows))
    return pd.DataFrame(
        {
            "date": pd.date_range("2020-01-01", periods=rows).strftime("%Y-%m-%d"),
            "heat": (15 + 4 * heat).round(2),
            "wind": (5 + wind).round(2),
            "rain": np.where(heat + 0.5 * random.normal(size=rows) < 0, "yes", "no"),
        }
    )


def scored(rows=3000, seed=0):
    """Daily loans, with a good `score`, a poorer `old_score`, and the good one's `guess`."""
    random = np.random.default_rng(seed)
    chance = random.beta(0.5, 0.5, rows)
    return pd.DataFrame(
        {
            "date": pd.date_range("2010-01-01", periods=rows).strftime("%Y-%m-%d"),
            "defaulted": (random.random(rows) < chance).astype(int),
            "score": chance.round(4),
            "old_score": np.clip(chance + random.normal(0, 0.5, rows), 0, 1).round(4),
            "guess": np.where(chance.round(4) > 0.5, "Yes", "no"),
            "region": random.choice(["north", "south"], rows),
        }
    )


def demand(rows=4000, seed=0):
    """`forecast` misses by standard normal noise, and `old` by √2 times that."""
    random = np.random.default_rng(seed)
    forecast = 50 + 10 * np.sin(np.arange(rows) * 2 * np.pi / 24)
    frame = pd.DataFrame({"time": pd.date_range("2020", periods=rows, freq="h"), "forecast": forecast})
    frame = frame.assign(demand=forecast + random.normal(size=rows), old=forecast + random.normal(size=rows))
    return frame.assign(p05=forecast - 1.645, p95=forecast + 1.645, profit=random.uniform(-1, 3, rows))


def load(rows=24 * 60, seed=0):
    """Hourly, with a daily and a weekly shape, a level that wanders, and a `promo` that adds 20."""
    random, times = np.random.default_rng(seed), pd.date_range("2024-01-01", periods=rows, freq="h")
    shape = 30 * np.sin(times.hour * 2 * np.pi / 24) ** 3 - 15 * (times.day_of_week > 4)
    promo = np.repeat(random.random(rows // 24 + 1) < 0.3, 24)[:rows].astype(int)
    values = 100 + np.asarray(shape) + 20 * promo + 2 * autoregression(random, rows, 0.8)
    return pd.DataFrame({"time": times, "load": values.round(2), "promo": promo})


def shops(count=12, rows=140, shock=0.0, seed=0):
    """Daily sales of shops whose sizes differ a thousandfold. `guess` is each day's true mean."""
    random, days = np.random.default_rng(seed), pd.date_range("2024-01-01", periods=rows)
    means = np.geomspace(10, 10_000, count)[:, None] * (1 + 0.3 * np.sin(days.day_of_week.to_numpy()))
    noise = random.normal(size=(count, rows)) * np.exp(shock * random.normal(size=rows))
    frame = pd.DataFrame(
        {"shop": np.repeat([f"S{place}" for place in range(count)], rows), "day": np.tile(days, count)}
    )
    frame["region"] = np.repeat(np.resize(["north", "south"], count), rows)
    return frame.assign(sales=(means * (1 + 0.03 * noise)).ravel().round(3), guess=means.ravel().round(3))


def csv(frame):
    return pd.DataFrame(frame).to_csv(index=False).encode()


def read(data, **options):
    data = data.encode() if isinstance(data, str) else data if isinstance(data, bytes) else csv(data)
    return read_table(data, ReadOptions.parse(options), Limits())[0]


def table_of(**columns):
    """With no file and no time. Whole numbers are labels."""
    described = {}
    for name, values in columns.items():
        labels = [str(label) for label in range(values.max() + 1)] if values.dtype.kind == "i" else []
        kind = "boolean" if len(labels) == 2 else "category" if labels else "number"
        described[name] = Column(name=name, type=kind, labels=labels)
    return Table(
        Clock(), np.arange(1, len(values) + 1), described, {name: values * 1.0 for name, values in columns.items()}
    )


def spec(**fields):
    """One hold-out takes one fit where a back-test takes four, so tests ask for a back-test by name."""
    return Spec.parse({"dataset": "test", "effort": "quick", "holdout": None if "backtest" in fields else 0.2} | fields)


def run_fit(table, compute=None, **fields):
    from ergocert.core.fitting.pipeline import fit

    return fit(plan_fit(table, spec(**fields), Limits()), compute or Compute("cpu"))


def own_model(table, **fields):
    return prepare_own_model(table, ExternalSpec.parse({"dataset": "test"} | fields))


def certified(table, **fields):
    return certify_own_model(table, ExternalSpec.parse({"dataset": "test"} | fields))


def certify(table, **fields):
    return certified(table, **fields).findings


def issued(findings, data=b"", **upload):
    sha256 = hashlib.sha256(data).hexdigest()
    return issue(
        findings,
        "cert_test",
        None,
        DatasetFacts(id=None, sha256=sha256, upload=ReadOptions(**upload)),
        lambda target: 1,
    )


def proved(entries):
    """Leave out the promises about the next period, which have no cap and no part of δ."""
    return [one for one in entries if one.claim != "next_period"]


def entry(findings, claim, evidence="holdout"):
    return next(one for one in findings.bounds if (one.claim, one.evidence) == (claim, evidence))
