"""The time and memory that a DataFrame of 1.7 million rows takes in the Python library.

python -m bench.frames

A model of 28 steps with intervals is fitted to a few series. Then, each in a fresh process, `Fitted.path` forecasts
many series that end on the same day, and `certify` takes such a frame. Memory is the process's peak, with its imports
and the frame.
"""

import tempfile
import time

import pandas as pd

import ergocert
from bench.forecast.measure import alone
from bench.upload import resident_megabytes
from tests.support.samples import shops

STEPS, UPLOAD = 28, {"series_by": "shop"}
CASES = (("path", 1000, 1700), ("path", 30_490, 56), ("certify", 1000, 1700))  # with its series and its days


def sales(series, days):
    frame = shops(series, days)
    return frame.assign(day=frame.day - pd.Timedelta(days=days))


def fit(folder):
    frame = sales(20, 300)[["shop", "day", "sales"]]
    ergocert.fit(frame, "sales", upload=UPLOAD, steps=STEPS, interval={}, effort="quick").save(folder)


def measure(folder, call, series, days):
    fitted, frame = ergocert.load(folder), sales(series, days)
    start = time.process_time()
    if call == "path":
        assert fitted.path(frame)["upper"].count() == series * STEPS
    else:
        ergocert.certify(frame, "sales", "guess", upload=UPLOAD, horizon=1)
    seconds, megabytes = time.process_time() - start, resident_megabytes("VmHWM")
    return f"{call}, {series:,} series of {days:,} days: {seconds:.1f} CPU seconds, {megabytes:,.0f} MB"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        alone(fit, folder)
        for case in CASES:
            print(alone(measure, folder, *case), flush=True)
