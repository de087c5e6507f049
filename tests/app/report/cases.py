"""Reports of each kind, made with no service."""

import html
import re
from functools import cache

import numpy as np
import pandas as pd

from ergocert.app.report.page import Exhibits, render
from ergocert.core.monitor.alarms import with_news
from ergocert.core.monitor.counting import advance
from ergocert.core.monitor.state import MonitorState
from tests.support.samples import certified, demand, issued, read, scored, shops

# What only a programmer should meet.
RAW = re.compile(
    r"`|\bPT?\d+[DHMWY]\b|[Pp]ilot|\de[+-]\d|T\d\d:\d\d|(?<![\d.,])1 (past )?(rows|days|hours)\b|\(s\)"
    r"|Conditional on|\b(nan|inf|NaN|undefined|null|None None)\b|\[object"
)


def words(page):
    """All but the spec, which is given as it was sent."""
    shown = re.sub(r"<style>.*</style>|<dt>Spec<dd><code>[^<]*|<[^>]*>", " ", page, flags=re.DOTALL)
    return re.sub(r" ([,.”])|(?<=“) ", r"\1", " ".join(html.unescape(shown).split()))


def first_screen(page):
    return words(page).partition("What it means")[0]


def outside(table, **fields):
    found = certified(table, **fields)
    return issued(found.findings), Exhibits(found.details, latest_rows=found.latest_rows)


def monitored(table, certified_rows, **fields):
    """The rest of the rows go to its monitor."""
    certificate, exhibits = outside(table.take(slice(certified_rows)), **fields)
    later = table.take(slice(certified_rows, None))
    state = advance(certificate, None, MonitorState(), exhibits.latest_rows, later)[0]
    return certificate, exhibits, with_news(certificate, MonitorState(), state, certificate.issued_at)[0]


def _in_billions(rows):
    frame = demand(rows)
    return frame.assign(**{name: 1e8 * frame[name] for name in ("demand", "forecast", "old")})


def _passed():
    asked = [
        {"name": "accuracy", "metric": "mape", "at_most": 2.5},
        {"name": "skill", "better_than_baseline_by": 0.1},
        {"name": "no bias", "metric": "bias", "at_least": -5e7, "at_most": 5e7},
    ]
    fields = {"target": "demand", "prediction": "forecast", "baseline": {"column": "old"}, "requirements": asked}
    return outside(read(_in_billions(3000)), **fields)


def _loans(at_most):
    asked = [{"name": "errors", "at_most": at_most}, {"name": "found", "metric": "recall", "at_least": 0.7}]
    return outside(read(scored()), target="defaulted", prediction="score", baseline={"lag": 1}, requirements=asked)


def _withheld():
    values = np.random.default_rng(0).normal(size=2000) * np.linspace(1, 9, 2000)
    table = read({"day": pd.date_range("2015", periods=2000), "x": values})
    return outside(table, target="x", prediction={"lag": 1}, period="P3Y")


def _value_at_risk():
    losses = np.random.default_rng(0).normal(size=1000)
    table = read(
        {"day": pd.date_range("2015", periods=1000), "loss": losses, "var": 2.1 + 0.1 * np.sin(losses.cumsum())}
    )
    return outside(table, target="loss", prediction="var", metric={"name": "exceedance_rate", "quantile": 0.99})


def _panel():
    table = read(shops(12, 140), series_by="shop")
    return outside(table, target="sales", prediction="guess", steps=7, every=7, interval={}, by="region")


def _candidates():
    frame = shops(9, 140)
    frame = frame.assign(twin=frame.guess * (1 + 0.002 * np.sin(frame.index)), high=frame.guess * 1.1)
    asked = {"steps": 2, "every": 2, "by": "region", "requirements": [{"at_most": 1.2}]}
    return outside(read(frame, series_by="shop"), target="sales", prediction=["high", "twin", "guess"], **asked)


def _alarm():
    frame = _in_billions(1500)
    frame.loc[1200:, "demand"] += 3e8
    return monitored(read(frame), 1000, target="demand", prediction="forecast")


CASES = {
    "passed": _passed,
    "failed": lambda: _loans(0.1),
    "undecided": lambda: _loans(0.21),
    "withheld": _withheld,
    "panel": _panel,
    "alarm": _alarm,
    "candidates": _candidates,
    "exceptions": _value_at_risk,
}


@cache
def case(name):
    """Its certificate, and its report."""
    certificate, *rest = CASES[name]()
    return certificate, render(certificate, *rest)
