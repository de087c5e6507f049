"""Write this folder's files: real back-tests of made-up series, and the means that utilsforecast gives for them.

It needs statsforecast, mlforecast, utilsforecast and scikit-learn, which the project does not depend on. The files
were written with statsforecast 2.1.1, mlforecast 1.1.0 and utilsforecast 0.2.17.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from mlforecast import MLForecast
from mlforecast.utils import PredictionIntervals
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from statsforecast import StatsForecast
from statsforecast.models import AutoETS, HistoricAverage, Naive, SeasonalNaive
from utilsforecast.evaluation import evaluate
from utilsforecast.losses import mae, mse

HERE = Path(__file__).parent


def shops():
    random, days = np.random.default_rng(0), pd.date_range("2023-01-02", periods=300)
    week = np.array([0.7, 0.8, 0.9, 1.0, 1.2, 1.5, 0.9])[days.day_of_week]
    each = {f"shop_{size}": size * (week + 0.06 * random.normal(size=len(days))) for size in (80, 100, 130)}
    return pd.concat(pd.DataFrame({"unique_id": name, "ds": days, "y": y.round(1)}) for name, y in each.items())


def backtests(frame):
    models = [Naive(), SeasonalNaive(7), AutoETS(7, model="ANA"), HistoricAverage()]
    yield "statsforecast", StatsForecast(models, freq="D").cross_validation(5, frame, 15, step_size=5, level=[90])
    learners = MLForecast([LinearRegression(), KNeighborsRegressor(150)], freq="D", lags=[1, 7, 14, 21])
    intervals = PredictionIntervals(n_windows=2, h=4)
    yield "mlforecast", learners.cross_validation(frame, 15, 4, step_size=3, prediction_intervals=intervals, level=[80])


if __name__ == "__main__":
    means = {}
    for tool, found in backtests(shops().reset_index(drop=True)):
        rounded = found.round(2)
        rounded.to_csv(HERE / f"{tool}.csv", index=False)
        scores = evaluate(rounded.drop(columns="cutoff"), [mae, mse], agg_fn="mean")
        means[tool] = scores.set_index("metric").to_dict("index")
    (HERE / "means.json").write_text(json.dumps(means, indent=2) + "\n")
