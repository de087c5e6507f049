"""mlforecast with LightGBM, statsforecast and MAPIE on one task.

mlforecast needs pandas 2, so this file runs in an environment of its own, and imports nothing of Ergocert's:

    python peers.py KIND SERIES.parquet HELD_OUT_STEPS PATH_STEPS
"""

import json
import sys
import time
import warnings

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from mapie.regression import TimeSeriesRegressor
from mlforecast import MLForecast
from mlforecast.lag_transforms import RollingMean, SeasonalRollingMean
from mlforecast.target_transforms import Differences, LocalStandardScaler
from statsforecast import StatsForecast
from statsforecast.models import MSTL, SeasonalNaive

LEVEL = 0.9


def boosting():
    return LGBMRegressor(
        n_estimators=400, learning_rate=0.05, num_leaves=63, objective="l1", verbose=-1, random_state=0
    )


def hourly_model(**options):
    transforms = {
        1: [RollingMean(24), RollingMean(168)],
        24: [SeasonalRollingMean(24, 7)],
        168: [SeasonalRollingMean(168, 4, min_samples=1)],
    }
    lags = [1, 2, 3, *range(24, 169, 24), 336]
    return MLForecast({"LightGBM": boosting()}, "h", lags, transforms, ["hour", "dayofweek"], **options)


def day_ahead(frame, held_out, steps):
    """The peers need every hour, so a gap gets the value of a week or a day before. Those hours are not scored."""
    whole = frame.set_index("ds").y.asfreq("h")
    filled = whole.fillna(whole.shift(168)).fillna(whole.shift(24)).ffill().reset_index().assign(unique_id="all")
    windows = {"h": steps, "n_windows": held_out // steps, "step_size": steps}
    classical = StatsForecast([SeasonalNaive(24, "yesterday"), SeasonalNaive(168, "last week"), MSTL([24, 168])], "h")
    runs = {
        "LightGBM": lambda: hourly_model().cross_validation(filled, refit=False, **windows),
        "MSTL": lambda: classical.cross_validation(df=filled, input_size=168 * 6, **windows),
    }
    found = {}
    for name, run in runs.items():
        start, result = time.perf_counter(), run()
        result = result[result.ds.isin(frame.ds)]
        found |= {model: float((result[model] - result.y).abs().mean()) for model in result.columns[4:]}
        found[f"{name}, seconds"] = time.perf_counter() - start
    return found


def one_step(frame, held_out, season):
    """MAPIE's adaptive conformal intervals around LightGBM, calibrated on the last fifth of the training rows."""
    y = frame.y.to_numpy()
    lags = sorted({*range(1, 9), season, 7 * season} if season == 24 else {*range(1, 9), season})
    inputs = np.column_stack([frame.y.shift(lag).bfill() for lag in lags] + [np.arange(len(y)) % season])
    cut = len(y) - held_out
    model = boosting().fit(inputs[: cut * 4 // 5], y[: cut * 4 // 5])
    mapie = TimeSeriesRegressor(model, method="aci", cv="prefit").fit(inputs[cut * 4 // 5 : cut], y[cut * 4 // 5 : cut])
    ends = []
    for row in (slice(place, place + 1) for place in range(cut, len(y))):
        ends.append(mapie.predict(inputs[row], confidence_level=LEVEL, allow_infinite_bounds=True)[1][0, :, 0])
        mapie.adapt_conformal_inference(inputs[row], y[row], gamma=0.01, confidence_level=LEVEL)
    lower, upper = np.clip(ends, y.min() - np.ptp(y), y.max() + np.ptp(y)).T
    outside = np.maximum(lower - y[cut:], 0) + np.maximum(y[cut:] - upper, 0)
    return {
        "miss_rate": float(np.mean(outside > 0)),
        "score": float(np.mean(upper - lower + 2 / (1 - LEVEL) * outside)),
    }


def panel(frame, _, steps):
    later = frame.groupby("unique_id").tail(steps)
    training, start = frame.drop(later.index), time.perf_counter()
    model = hourly_model(target_transforms=[Differences([24]), LocalStandardScaler()]).fit(training)
    both = later.merge(model.predict(steps))
    errors, by_series = (both.y - both.LightGBM).abs(), training.groupby("unique_id").y
    divisors = by_series.apply(lambda values: values.diff(24).abs().mean())
    return {
        "smape": float((200 * errors / (both.y.abs() + both.LightGBM.abs())).mean()),
        "mase": float((errors.groupby(both.unique_id).mean() / divisors).mean()),
        "seconds": time.perf_counter() - start,
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    task = {"day_ahead": day_ahead, "one_step": one_step, "panel": panel}[sys.argv[1]]
    print(json.dumps(task(pd.read_parquet(sys.argv[2]), *map(int, sys.argv[3:]))))
