"""Chronos-2 and statsforecast on the windows of one task. This runs in their own Python, and imports nothing of ours.

    python task_peers.py PEER FOLDER TASK_AS_JSON

It writes each run's forecasts into the folder, and prints the CPU seconds that each took, with the model loaded.
"""

import json
import sys
import time
import warnings
from functools import partial
from pathlib import Path

import pandas as pd

COLUMNS = ["unique_id", "ds", "q0.1", "q0.5", "q0.9"]


def chronos_runs(task):
    """Give a zero-shot forecaster without cross-learning, and one with it."""
    from chronos import Chronos2Pipeline

    pipeline = Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")

    def forecast(past, future, cross_learning):
        found = pipeline.predict_df(
            past.groupby("unique_id").tail(2048 if task["windows"] > 10 else 512),
            future_df=future if task["known_ahead"] else None,
            prediction_length=task["steps"],
            quantile_levels=[0.1, 0.5, 0.9],
            id_column="unique_id",
            timestamp_column="ds",
            target="y",
            cross_learning=cross_learning,
        )
        return found[["unique_id", "ds", "0.1", "0.5", "0.9"]]

    return [partial(forecast, cross_learning=flag) for flag in (False, True)[: 1 + (task["series"] > 1)]]


def classical_runs(task, name):
    """Give the one forecaster of statsforecast that has this name, on the last 300 steps."""
    from statsforecast import StatsForecast, models

    def forecast(past, future):
        model = getattr(models, name)(season_length=task["season"])
        runner = StatsForecast([model], pd.infer_freq(future.ds.unique()), fallback_model=models.Naive())
        found = runner.forecast(
            task["steps"], past.groupby("unique_id").tail(300)[["unique_id", "ds", "y"]], level=[80]
        )
        return found[["unique_id", "ds", f"{name}-lo-80", name, f"{name}-hi-80"]]

    return [forecast]


def main(peer, folder, task):
    windows = [pd.read_parquet(file) for file in sorted(folder.glob("window-*"))]
    task["series"], seconds = windows[0].unique_id.nunique(), {}
    for number, forecast in enumerate(chronos_runs(task) if peer == "chronos-2" else classical_runs(task, peer)):
        start = time.process_time()
        paths = [forecast(one.dropna(subset="y"), one[one.y.isna()].drop(columns="y")) for one in windows]
        seconds[name := f"run-{number}.parquet"] = time.process_time() - start
        found = pd.concat(paths).set_axis(COLUMNS, axis=1)
        found.assign(value=found["q0.5"]).to_parquet(folder / name)
    print(json.dumps(seconds))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(sys.argv[1], Path(sys.argv[2]), json.loads(sys.argv[3]))
