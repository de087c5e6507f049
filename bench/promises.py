"""How soon the monitor warns that a promise is at risk, and how seldom it does so in a period that keeps its promise.

python -m bench.promises

Each case certifies a stretch of errors, and gives the period that follows to the monitor: once as it was, and then
tripled from its start and from a third of the way in. Only the monitor's check of the promise is run.
"""

import warnings

import numpy as np
import pandas as pd

from bench.forecast import series
from ergocert.core.alarms.course import Course, unit_sums
from ergocert.core.certificate.bounds.losses import Losses, Subject
from ergocert.core.certificate.bounds.needed_sides import Question
from ergocert.core.certificate.next_period.entries import Outlook
from ergocert.core.certificate.warning_levels import warning_levels
from ergocert.core.metrics.metric import Units
from tests.support.samples import autoregression, own_model, read
from tests.support.shared import SHARED

CERTIFIED_DAYS = (60, 120, 240, 360)
HOURLY = ("bike hires", "bike hires, humidity", "traffic", "air, carbon monoxide", "air, benzene")


def regression_errors(values):
    """Give a day-ahead regression's absolute errors on [days, hours or series], for the days that have most of them."""
    frame = pd.DataFrame(values)
    weekly = np.nanmedian([frame.shift(days) for days in (7, 14, 21, 28)], axis=0)
    inputs = np.stack(
        [*(frame.shift(days) for days in (1, 2, 7, 14, 21)), frame.shift(1).rolling(7).mean(), weekly], -1
    )
    known = ~np.isnan(inputs).any(axis=-1) & ~np.isnan(values)
    errors = np.abs(values - inputs @ np.linalg.lstsq(inputs[known], values[known])[0])
    return errors[known.mean(axis=1) > 0.5]


def sequences():
    """Yield each kind's name and its errors, as [days, hours or series]."""
    long, random = series.long_series(), np.random.default_rng(1)
    for name in HOURLY:
        times = long[name].ds.dt
        values = long[name].pivot_table("y", times.floor("D"), times.hour).asfreq("D").to_numpy()
        yield "real, 24 hours a day", regression_errors(values)
    sales = pd.read_parquet(SHARED / "data/forecast/pasta.parquet").pivot(index="ds", columns="unique_id", values="y")
    for first in range(0, 100, 25):
        yield "real, 25 series a day", regression_errors(sales.to_numpy(float)[:, first : first + 25])
    for name in ("Seattle, highest temperature", "Seattle, precipitation"):
        yield "real, one value a day", regression_errors(long[name].y.to_numpy()[-3000:, None])
    for _ in range(3):
        yield "simulated, 24 hours a day", np.abs(autoregression(random, 24 * 1500, 0.8)).reshape(-1, 24)
        drift = np.exp(0.1 * autoregression(random, 1500, 0.9))[:, None]
        yield "simulated, 24 hours a day, drifting", np.abs(random.normal(size=(1500, 24))) * drift
        yield "simulated, one value a day", np.abs(random.normal(size=(1500, 1)))


def promised(days):
    """Certify each day's mean error, and give the metric, the promise and its warning levels."""
    frame = pd.DataFrame({"time": pd.date_range("2020", periods=len(days)), "y": 0.0, "error": days})
    evidence = own_model(read(frame), target="y", prediction="error", horizon=1, metric="mae").evidence
    rows = evidence.rows
    scored = Losses.of(rows.main, evidence.predictions["external"], rows.outcomes)
    subject = Subject.held_out(rows, rows.main, scored, "external")
    entry = Outlook(subject, Question.of(rows.metric)).entry()
    return rows.metric, entry, warning_levels(subject, entry)


def trial(days, cut):
    """Say whether the period after `cut` held and had a warning, and how soon its tripled errors got one."""
    metric, entry, levels = promised(days[:cut])
    if levels is None:
        return None
    later, third = days[cut : cut + levels.units], levels.units // 3
    places = np.arange(len(later))

    def at_risk(errors):
        return Course(metric, levels, Units(-np.inf, entry.bound), unit_sums(places, [errors], len(errors))).at_risk

    def delay(start):
        flags = at_risk(later * np.where(places >= start, 3, 1))[start:]
        return flags.argmax() + 1 if flags.any() else np.inf

    return {
        "held": later.mean() <= entry.bound,
        "warned": at_risk(later).any(),
        "first": delay(0),
        "later": delay(third),
    }


def study():
    found = []
    for kind, errors in sequences():
        days = np.nanmean(errors, axis=1)
        for cut in CERTIFIED_DAYS:
            stride = cut // 8 if kind.startswith("real, 24") else cut // 2
            trials = (trial(days[start:], cut) for start in range(0, len(days) - cut - cut // 4, stride))
            found += [one | {"kind": kind} for one in trials if one]
    print("kind | periods | held | warned, of those | of all | tripled: days, within 3, within 7 | later: the same")
    for kind, cases in pd.DataFrame(found).groupby("kind"):
        delays = [
            f"{cases[name].median():g}, {(cases[name] <= 3).mean():.0%}, {(cases[name] <= 7).mean():.0%}"
            for name in ("first", "later")
        ]
        shares = [f"{one.mean():.1%}" for one in (cases.held, cases.warned[cases.held], cases.warned)]
        print(" | ".join([kind, str(len(cases)), *shares, *delays]))


if __name__ == "__main__":
    warnings.simplefilter("ignore", RuntimeWarning)  # of days that lack every value
    study()
