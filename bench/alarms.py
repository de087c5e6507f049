"""How soon the monitor warns and raises its alarm, how seldom it does so falsely, and what a post costs.

python -m bench.alarms [delay false_alarms day_ahead cost]
"""

import math
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from bench.forecast import series
from bench.forecast.measure import fitted
from ergocert.app.library.frames import records_of
from ergocert.core.alarms.schedule import Schedule
from ergocert.core.alarms.sequential_test import AlarmSums, SequentialTest, extend
from ergocert.core.certificate.fitted_model import evidence_of
from ergocert.core.limits import Limits
from ergocert.core.monitor.counting import advance
from ergocert.core.monitor.state import MonitorState
from ergocert.core.preparation.fit import prepare
from ergocert.core.tables.time.clock import Clock
from ergocert.core.tables.time.instants import DAY
from tests.support.running import body_of, running
from tests.support.samples import autoregression, certify, demand, issued, own_model, read

DELTA, CAP, MEAN = 0.05, 4.0, math.sqrt(2 / math.pi)
HOURLY = Clock(kind="duration", step=DAY // 24)


def episodes(errors, limit, horizon=1, test=SequentialTest, sizes=None):
    """Of hourly rows, whose times are their numbers."""
    times, schedule = np.arange(len(errors)), Schedule.of(HOURLY, horizon, 1)
    values = np.minimum(errors / CAP, 1)
    return extend(AlarmSums(), test(limit / CAP, schedule, DELTA), values, times, times, sizes).episodes


def rows_to_alarm(seed, healthy):
    """Half-normal errors, a limit 10% over their mean, and then a rise of 40%."""
    errors = np.abs(np.random.default_rng(seed).normal(size=healthy + 3000)) * np.repeat([1, 1.4], [healthy, 3000])
    return next((one.raised_at - healthy for one in episodes(errors, 1.1 * MEAN) if one.raised_at >= healthy), math.inf)


def delay():
    for healthy, runs in ((8000, 400), (80_000, 200)):
        print(
            f"After {healthy:,} healthy rows: a median of "
            f"{np.median([rows_to_alarm(seed, healthy) for seed in range(runs)]):.0f}."
        )


def overlapping(random, rows, horizon):
    """Errors of forecasts so many steps ahead share their noise, and each has the same mean given its origin."""
    return np.abs(np.convolve(random.normal(size=rows + horizon - 1), np.ones(horizon), "valid")) / math.sqrt(horizon)


def clustered(random, rows):
    """Their spread comes in long spells, while their mean given the past stays the same."""
    return MEAN * (1 + random.choice([-1, 1], rows) / (1 + np.exp(-autoregression(random, rows, 0.99))))


def ragged(random, rows):
    """The errors and sizes of origins with one series or fifty. A lone series errs more, but the pool is at `MEAN`."""
    sizes = np.resize([1, 0.02, 0.02], rows)
    means = np.where(sizes == 1, 1, 1.5)
    return np.abs(random.normal(size=rows)) * means / np.average(means, weights=sizes), sizes


def false_alarms(years=500):
    kinds = {
        f"horizon {steps}": (lambda random, steps=steps: overlapping(random, 8766, steps), steps)
        for steps in (1, 3, 24)
    }
    for name, (make, horizon) in (kinds | {"clustered": (lambda random: clustered(random, 8766), 1)}).items():
        share = np.mean([bool(episodes(make(np.random.default_rng(seed)), MEAN, horizon)) for seed in range(years)])
        print(f"{name}: an alarm in {share:.1%} of years, with the truth at the limit.")
    panels = (ragged(np.random.default_rng(seed), 8766) for seed in range(years))
    share = np.mean([bool(episodes(errors, MEAN, sizes=sizes)) for errors, sizes in panels])
    print(f"ragged panel: an alarm in {share:.1%} of years, with the truth at the limit.")


def _days(frame, cut, factor):
    """To the warning and the alarm, where the errors from `cut` on are so many times as large.

    Last comes the mean error of the 30 days up to the alarm, over the limit.
    """
    errors = (frame.y - frame.p).to_numpy()
    table = read(frame.assign(y=frame.p + errors * np.where(np.arange(len(frame)) >= cut, factor, 1)))
    past, fields = table.take(slice(cut)), {"target": "y", "prediction": "p", "horizon": 1, "steps": 24, "every": 24}
    certificate = issued(certify(past, **fields, limit=(limit := 1.1 * float(np.abs(errors[:cut]).mean()))))
    state, _ = advance(
        certificate, None, MonitorState(), own_model(past, **fields).latest_rows, table.take(slice(cut, None))
    )
    found = (state.alarms[key].episodes for key in ("warning upper early warning", "limit upper limit"))
    days = [math.ceil((some[0].raised_at - table.times[cut]) / DAY) if some else math.inf for some in found]
    since = (table.times - table.times[cut]) / DAY
    lately = (since >= max(0, days[1] - 30)) & (since < days[1])
    return [*days, factor * np.abs(errors[lately]).mean() / limit if lately.any() else math.nan]


def day_ahead():
    """Half of each series is held out. Its forecasts are certified up to each of several days, and then spoiled."""
    for name, frame in (("traffic", series.traffic()), ("bike hires", series.bike())):
        result, table = fitted(frame, steps=24, every=24, holdout=0.6, holidays="US")
        rows = prepare(table, result.findings.resolved_spec, Limits())
        later = rows.held_out
        made = pd.DataFrame(
            {"time": rows.points.times[later].astype("datetime64[us]"), "y": rows.targets[0].outcomes[later]}
        )
        made["p"] = evidence_of(rows, result.model)[0].predictions["mean"][later]
        starts = np.searchsorted(made.time, made.time[0].floor("D") + pd.to_timedelta(range(180, 300, 10), "D"))
        for factor in (1, 1.4, 3):
            warnings, alarms, excess = np.array([_days(made, int(cut), factor) for cut in starts]).T
            print(
                f"{name}, errors × {factor}: a warning after a median of {np.median(warnings):g} days, and an alarm "
                f"after {np.median(alarms):g}. Recent errors ÷ the limit, at each alarm: {excess.round(2)}"
            )


def cost():
    frame = demand(24 * 465)
    with tempfile.TemporaryDirectory() as folder, running("embedded", Path(folder)) as service:
        spec = {"target": "demand", "prediction": "forecast", "steps": 24, "every": 24, "interval": {}}
        route = (
            f"/v1/certificates/{service.client.certify(service.client.upload(frame[:2400]), **spec)['id']}/observations"
        )
        seconds = []
        for first in range(2400, len(frame), 24):
            body, start = {"rows": records_of(frame[first : first + 24])}, time.perf_counter()
            body_of(service.client.post(route, json=body))
            seconds.append(time.perf_counter() - start)
    print(
        f"A day's post takes {1000 * np.median(seconds[:30]):.0f} ms at first, and "
        f"{1000 * np.median(seconds[-30:]):.0f} ms after a year."
    )


if __name__ == "__main__":
    for part in sys.argv[1:] or ("delay", "false_alarms", "day_ahead", "cost"):
        {"delay": delay, "false_alarms": false_alarms, "day_ahead": day_ahead, "cost": cost}[part]()
