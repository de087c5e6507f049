"""Seven published forecasting tasks, beside Chronos-2 and statsforecast.

    python -m bench.forecast.tasks [--peers PYTHON] [TASK ...]

`forecast-tasks.json` under ERGOCERT_SHARED defines the tasks. Each is fitted once at default settings on the rows
before its test, and each test window is forecast from all that came before it. A peer runs if `--peers`, which is by
default this Python, can import it. Otherwise the figures that the file records for it are shown, and marked with *.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import ergocert
from tests.support.shared import SHARED

LEVELS = (0.1, 0.5, 0.9)
QUANTILES = [f"q{level}" for level in LEVELS]
PEERS = {"chronos-2": "chronos", "AutoETS": "statsforecast", "Theta": "statsforecast"}


def show(*cells):
    print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def windows(frame, task):
    """Yield, for each test window, the rows up to its end, with its own outcomes blank."""
    times = np.sort(frame.ds.unique())[-task["windows"] * task["steps"] :].reshape(task["windows"], -1)
    for first, last in times[:, [0, -1]]:
        yield frame[frame.ds <= last].assign(y=frame.y.where(frame.ds < first))


def scored(frame, task, forecasts):
    """Join forecasts to their outcomes, and give those with their MASE and their scaled quantile loss."""
    training = next(windows(frame, task)).dropna(subset="y")
    divisors = training.groupby("unique_id").y.apply(lambda values: values.diff(task["season"]).abs().mean())
    both = frame.drop(training.index).merge(forecasts, "left", ["unique_id", "ds"], validate="one_to_one")
    assert both[["value", *QUANTILES]].notna().all(axis=None), "Some outcomes have no forecast."
    # A series that never changed before its test has no divisor, and is left out of the means.
    sizes = both.unique_id.map(divisors.where(divisors > 0))
    misses = [both.y - both[name] for name in QUANTILES]
    losses = sum(2 * np.maximum(level * one, (level - 1) * one) for level, one in zip(LEVELS, misses, strict=True))
    return both, [((both.y - both.value).abs() / sizes).mean(), (losses / len(LEVELS) / sizes).mean()]


def ours(frame, task, **fields):
    """Give the forecasts of every window, the certificate, and the CPU seconds of the fit and the forecasts."""
    start, pasts = time.process_time(), list(windows(frame, task))
    fields |= {"steps": task["steps"], "known_ahead": task["known_ahead"], "quantiles": list(LEVELS)}
    fitted = ergocert.fit(pasts[0].dropna(subset="y"), "y", **fields)
    paths = pd.concat([fitted.path(past) for past in pasts])
    paths = paths.assign(ds=pd.to_datetime(paths.time, utc=True).dt.tz_localize(None))
    paths = paths if "unique_id" in paths else paths.assign(unique_id=frame.unique_id.iloc[0])
    return paths[["unique_id", "ds", "value", *QUANTILES]], fitted.certificate, time.process_time() - start


def theirs(python, peer, frame, task):
    """Run a peer in its own Python, and give its scores and its CPU seconds, or None if it is not installed."""
    if subprocess.run([python, "-c", f"import {PEERS[peer]}"], capture_output=True, check=False).returncode:
        return None
    with tempfile.TemporaryDirectory() as folder:
        for number, past in enumerate(windows(frame, task)):
            past.to_parquet(Path(folder, f"window-{number:03}.parquet"))
        command = [python, Path(__file__).with_name("task_peers.py"), peer, folder, json.dumps(task)]
        seconds = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])
        runs = [(scored(frame, task, pd.read_parquet(Path(folder, name)))[1], seconds[name]) for name in seconds]
    return min(runs)


def headline_ratio(certificate):
    """Give the headline's bound over the error that the back-test measured, or else the headline's status."""
    entry = certificate.leading
    return entry.bound / entry.empirical if entry.bound and entry.empirical else entry.status


def run_task(name, task, python):
    """Show one task's row. Give its scores over Chronos-2's, its CPU seconds, and its forecasts with their outcomes."""
    frame = pd.read_parquet(SHARED / "data" / "forecast" / f"{name}.parquet")
    forecasts, certificate, seconds = ours(frame, task)
    both, scores = scored(frame, task, forecasts)
    runs = {peer: theirs(python, peer, frame, task) if peer in task["peers"] else None for peer in PEERS}
    figures = {peer: run[0] if run else task["peers"].get(peer) for peer, run in runs.items()}
    times = [ours(frame, task, holdout=0)[2], seconds, runs["chronos-2"][1] if runs["chronos-2"] else np.nan]
    ratios = np.divide(scores, figures["chronos-2"])
    cells = [f"{one[0]:.3f}, {one[1]:.3f}{'' if runs[peer] else '*'}" if one else "" for peer, one in figures.items()]
    show(name, *scores, *ratios, *cells, *(f"{one:.0f}" for one in times), headline_ratio(certificate))
    return ratios, times, both


def main():
    tasks = json.loads((SHARED / "forecast-tasks.json").read_text())["tasks"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", nargs="*", help=f"any of {', '.join(tasks)}; by default all")
    parser.add_argument("--peers", default=sys.executable, help="a Python with chronos-forecasting or statsforecast")
    options = parser.parse_args()
    seconds = ("CPU seconds", "with back-tests", "Chronos-2's")
    show("task", "MASE", "quantile loss", "MASE ÷ Chronos-2's", "loss ÷ Chronos-2's", *PEERS, *seconds, "bound ÷ error")
    ratios, times, boths = zip(
        *(run_task(one, tasks[one], options.peers) for one in options.tasks or tasks), strict=True
    )
    totals = (f"{one:.0f}" for one in np.sum(times, axis=0))
    show("all", "", "", *np.exp(np.log(ratios).mean(axis=0)), *[""] * len(PEERS), *totals, "")
    pooled = pd.concat(boths)
    for level, name in zip(LEVELS, QUANTILES, strict=True):
        under, within = (pooled.y < pooled[name]).mean(), (pooled.y <= pooled[name]).mean()
        print(f"The {level} quantile has {under:.1%} of the outcomes under it, and {within:.1%} at or under it.")


if __name__ == "__main__":
    main()
