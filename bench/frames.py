"""The time and memory that a DataFrame of 1.7 million rows takes in the Python library.

python -m bench.frames

A model of 28 steps with intervals and three quantiles is fitted to a few series. Then, each in a fresh process,
`Fitted.path` forecasts many series that end on the same day, or replays outcomes that are all later than the fit. One
series of a loaded panel is forecast, as the service does it, and `certify` takes a frame. Memory is the process's
peak, with its imports and the frame.
"""

import tempfile
import time

import pandas as pd

import ergocert
from bench.forecast.measure import alone
from bench.upload import resident_megabytes
from ergocert.core.certified import CertifiedModel
from ergocert.core.intervals.tracker import Tracker
from ergocert.core.model.forecast import ForecastOptions
from tests.support.samples import shops

STEPS, UPLOAD = 28, {"series_by": "shop"}
CASES = (  # with its series and its days
    ("path", 1000, 1700),
    ("path", 30_490, 56),
    ("one series", 500, 400),
    ("one series", 5000, 400),
    ("replay", 168, 1000),
    ("certify", 1000, 1700),
)


def sales(series, days):
    frame = shops(series, days)
    return frame.assign(day=frame.day - pd.Timedelta(days=days))


def fit(folder):
    frame = sales(20, 300)[["shop", "day", "sales"]]
    ergocert.fit(
        frame, "sales", upload=UPLOAD, steps=STEPS, interval={}, quantiles=[0.1, 0.5, 0.9], holdout=0.2, effort="quick"
    ).save(folder)


def loaded_panel(fitted, frame):
    """The model with the intervals' record of every series, and the rows to forecast from."""
    model = CertifiedModel(fitted.model, fitted.certificate)
    latest = model.history(frame)
    return model._replace(observed=Tracker.resume(fitted.model.intervals, latest, "sales").state()), latest


def measure(folder, call, series, days):
    fitted, frame = ergocert.load(folder), sales(series, days)
    if call == "replay":
        frame["day"] += pd.Timedelta(days=days)
    if call == "one series":
        model, latest = loaded_panel(fitted, frame)
        model.forecast(latest, ForecastOptions(series=["S0"]))
    start = time.process_time()
    if call == "one series":
        assert len(model.forecast(latest, ForecastOptions(series=["S1"]))["path"]) == STEPS
    elif call in ("path", "replay"):
        assert fitted.path(frame)["upper"].count() == series * STEPS
    else:
        ergocert.certify(frame, "sales", "guess", upload=UPLOAD, horizon=1)
    seconds, megabytes = time.process_time() - start, resident_megabytes("VmHWM")
    return f"{call}, {series:,} series of {days:,} days: {seconds:.2f} CPU seconds, {megabytes:,.0f} MB"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        alone(fit, folder)
        for case in CASES:
            print(alone(measure, folder, *case), flush=True)
