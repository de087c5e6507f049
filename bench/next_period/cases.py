"""Windows of forecasts to certify: cheap forecasters on real series, and simulated errors."""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from bench.coverage.study import EVERY_PROCESS
from bench.forecast.series import long_series, short_series
from tests.support.shared import SHARED

# In steps. Four fifths of each are certified.
LENGTHS = (30, 75, 300, 900, 2500, 8000)
SEASONS = {"h": 24, "D": 7, "MS": 12, "QS": 4}
PANELS = {"pasta": "D", "m4-hourly": "h", "m3-monthly": "MS", "tourism-monthly": "MS", "m3-quarterly": "QS"}
PANELS["carparts"] = "MS"
SINGLES, IN_A_PANEL = 8, 12  # of each panel's series, so many stand alone, and so many make a small panel


class Case(NamedTuple):
    frame: pd.DataFrame  # ds, y, the forecast p, the seasonal naive's b, and unique_id for many series
    spec: dict
    kinds: dict


def _on_its_grid(frame):
    """With a column for each series and a row for each step, and the season."""
    wide = frame.assign(unique_id=frame.get("unique_id", "")).pivot(index="ds", columns="unique_id", values="y")
    if not isinstance(wide.index, pd.DatetimeIndex):
        return wide.reindex(range(wide.index[0], wide.index[-1] + 1)), "no dates"
    days = pd.Series(wide.index).diff().median() / pd.Timedelta(days=1)
    step = "h" if days < 1 else "D" if days == 1 else "7D" if days == 7 else "MS" if days < 40 else "QS"
    wide.index = wide.index.to_period(step[0]).to_timestamp() if step in ("MS", "QS") else wide.index
    return wide.reindex(pd.date_range(wide.index[0], wide.index[-1], freq=step)).rename_axis("ds"), step


@cache
def real_series():
    found = {name: _on_its_grid(frame) for name, frame in long_series().items()}
    found |= {name: _on_its_grid(frame) for name, (frame, _) in short_series().items()}
    for name in PANELS:
        wide, step = _on_its_grid(pd.read_parquet(SHARED / "data" / "forecast" / f"{name}.parquet"))
        order = np.random.default_rng(0).permutation(wide.columns)
        found |= {f"{name}, series {place}": (wide[[one]].dropna(), step) for place, one in enumerate(order[:SINGLES])}
        for place, some in enumerate(np.split(order[SINGLES : SINGLES + 3 * IN_A_PANEL], 3)):
            found[f"{name}, panel {place}"] = wide[some].dropna(how="all"), step
    return found


def _seasons_back(y, season, distance, count):
    first = -(-distance // season)
    earlier = np.ma.masked_invalid([y.shift(season * (first + back)).to_numpy() for back in range(count)])
    return pd.DataFrame(earlier.mean(axis=0).filled(np.nan), y.index, y.columns)


FORECASTERS = {
    "last value": lambda y, _, distance: y.shift(distance),
    "smoothed level": lambda y, _, distance: y.ewm(alpha=0.2).mean().shift(distance),
    "mean of three seasons": lambda y, season, distance: _seasons_back(y, season, distance, 3),
    "season and level": lambda y, season, distance: (
        (y - y.shift(season)).ewm(alpha=0.3).mean().shift(distance) + _seasons_back(y, season, distance, 1)
    ),
}


def _in_paths(forecast, y, season, horizon, steps):
    """Paths lie back to back from the first row."""
    each = np.array([forecast(y, season, horizon + step).to_numpy() for step in range(steps)])
    return each[np.arange(len(y)) % steps, np.arange(len(y))]


def real_cases(name):
    y, step = real_series()[name]
    season, random = SEASONS.get(step, 1), np.random.default_rng(list(name.encode()))
    further = season if step in ("h", "D") else 3
    paths = {"1 step": (1, 1), "several steps ahead": (further, 1), "whole paths": (1, further)}
    naive = {path: _in_paths(lambda *given: _seasons_back(*given, 1), y, season, *one) for path, one in paths.items()}
    for (forecaster, forecast), (path, (horizon, steps)) in product(FORECASTERS.items(), paths.items()):
        columns = {"y": y.to_numpy(), "p": _in_paths(forecast, y, season, horizon, steps), "b": naive[path]}
        warm_up = -(-(season + further + 1) // steps) * steps
        for length in (one // steps * steps for one in LENGTHS if one >= 10 * steps and one >= 10 * horizon):
            starts = np.arange(warm_up, len(y) - length + 1, length)
            count = 1 if name.split(",")[0] in PANELS else 2  # of windows, which do not overlap
            for start in random.permutation(starts)[:count]:
                rows = pd.DataFrame({key: one[start : start + length].ravel() for key, one in columns.items()})
                times, names = y.index[start : start + length].repeat(y.shape[1]), np.tile(y.columns, length)
                frame = rows.assign(ds=times, unique_id=names).dropna()
                # A window that starts in a hole would put its paths off their beat.
                if len(frame) < 0.7 * length or frame.ds.min() != y.index[start]:
                    continue
                origins = 0.8 * length / steps
                kinds = {
                    "step": {"h": "hours", "D": "days", "7D": "weeks", "MS": "months", "QS": "quarters"}.get(
                        step, step
                    ),
                    "forecaster": forecaster,
                    "path": path,
                    "origins": "under 30" if origins < 30 else "30 to 299" if origins < 300 else "300 or more",
                    "series": "many" if y.shape[1] > 1 else "one",
                }
                spec = {"horizon": horizon} | ({"steps": steps, "every": steps} if steps > 1 else {})
                yield Case(frame if y.shape[1] > 1 else frame.drop(columns="unique_id"), spec, kinds)


def _spikes(random, rows):
    return 1 + 99 * (random.random(rows) < 1 / rows)


def _christmas(_, rows):
    """The last fifth holds ten days that are four times as hard, and the rest holds none."""
    return np.where(np.arange(rows)[::-1] // 10 == 2, 4.0, 1.0)


def _broken(factor):
    return lambda _, rows: np.where(np.arange(rows) < 0.8 * rows - 25, 1.0, factor)


# Each gives the deviations of daily errors, and its count of rows.
WEAK_CASES = {
    "independent, 200 rows": (lambda _, rows: np.ones(rows), 250),
    "independent, 1,000 rows": (lambda _, rows: np.ones(rows), 1250),
    "independent, 5,000 rows": (lambda _, rows: np.ones(rows), 6250),
    "errors that double steadily": (lambda _, rows: np.linspace(1, 2.25, rows), 1250),
    "errors that grow by a steady share, to 4 times": (lambda _, rows: np.geomspace(1, 4**1.25, rows), 1250),
    "errors that follow the year": (
        lambda random, rows: 2 + 1.3 * np.sin(2 * np.pi * (np.arange(rows) / 365.25 + random.random())),
        1000,
    ),
    "one spike of 100 times in 1,250 rows": (_spikes, 1250),
    "a Christmas that the rows do not hold": (_christmas, 350),
    "errors that rose by half 25 rows ago": (_broken(1.5), 1250),
    "errors that doubled 25 rows ago": (_broken(2), 1250),
    "errors that tripled 25 rows ago": (_broken(3), 1250),
}
SIMULATED = [*EVERY_PROCESS, *WEAK_CASES]


def simulated_case(name, seed, rows=2500):
    random = np.random.default_rng(seed)
    if name in WEAK_CASES:
        deviations, rows = WEAK_CASES[name]
        errors = deviations(random, rows) * random.normal(size=rows)
        frame = pd.DataFrame({"ds": pd.date_range("2020", periods=rows), "y": errors, "p": 0.0})
        return Case(frame, {"horizon": 1}, {})
    process = EVERY_PROCESS[name]
    path = process.simulate(random, rows)
    y = pd.Series(path.columns["y"], dtype=float)
    forecasts = path.columns["guess"] if process.prediction == "guess" else y.shift(process.prediction["lag"])
    frame = pd.DataFrame({"ds": np.arange(rows), "y": y, "p": np.asarray(forecasts, float)}).dropna()
    metric = {"metric": {"name": "miss_rate", "tolerance": 0.5}} if path.redraws.shape[1] == 2 else {}
    return Case(frame, {"horizon": process.spec.get("horizon", 1)} | metric, {})
