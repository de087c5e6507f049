"""This module recognises the layouts in which forecasting tools write their back-tests.

It finds the column that tells the forecasts apart, and rearranges a grid that has a row for each model or a column for
each origin.
"""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from ergocert.core.arrays import Integers
from ergocert.core.errors import InputError, listing, quote
from ergocert.core.tables.grid import Grid
from ergocert.core.tables.many import CUTOFF, TIME
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.text import distinct_cells, find_name, fold, match_name, words
from ergocert.core.tables.time.dates import DATE_LIKE
from ergocert.core.tables.time.instants import DAY

PREDICTION = "prediction"

_FOLD_NAMES = frozenset({"fold", "folds", "window", "split", "cv", "backtest"})
_STEP_NAMES = frozenset({"h", "fh", "horizon", "step", "lead"})
_TIME_NAMES = frozenset({"cutoff", "origin", "forecast", "issue", "issued", "vintage", "asof"})
_SPAN_NAMES = frozenset({"week", "wk", "month", "quarter", "year", "period"})
_FABLE_FOLD, _FABLE_MODEL, _FABLE_MEAN = ".id", ".model", ".mean"
_SAMPLE = 5000


def counts_steps(name: str) -> bool:
    """Say whether a column's name is that of the steps from an origin, such as `horizon`, and not of the origin."""
    return "_".join(words(name)).removeprefix("forecast_") in _STEP_NAMES or "ahead" in words(name)


def is_origin_name(name: str) -> bool:
    """Say whether a column's name suggests that it tells a back-test's forecasts apart."""
    return name == _FABLE_FOLD or counts_steps(name) or not (_FOLD_NAMES | _TIME_NAMES).isdisjoint(words(name))


def find_origin(grid: Grid, options: ReadOptions) -> str | None:
    """Name the column that tells a back-test's forecasts apart: that in `origin`, or one that a known tool writes."""
    if options.origin:
        return None if fold(options.origin) == "none" else find_name(options.origin, grid.columns, "origin")
    taken = fold(f"{options.time or ''},{options.series_by or ''}").split(",")
    if options.wide or "none" in taken[:1] or options.is_of_events:
        return None
    cutoff, time = (match_name(name, grid.columns) for name in (CUTOFF, TIME))
    if cutoff in grid.columns and CUTOFF not in taken:
        others = [name for name in grid.columns if name != cutoff]
        if time in others or (grid.holds_dates(cutoff) and any(map(grid.holds_dates, others))):
            return cutoff
    # These are skforecast's names.
    return "fold" if {"fold", "pred"} <= grid.columns.keys() and "fold" not in taken else None


def _seems_an_origin(grid: Grid, name: str) -> bool:
    """Say whether a column's name and cells are those of folds, of the steps within them, or of origins' times."""
    is_fold = name in (_FABLE_FOLD, "column_1") or not _FOLD_NAMES.isdisjoint(words(name))
    if not (is_fold or is_origin_name(name)):
        return False
    distinct, codes = distinct_cells(grid.text(name, _SAMPLE))
    is_counted = distinct.str.fullmatch(r"\d+").all() and distinct.isin(["0", "1"]).any()
    if counts_steps(name):
        return bool(is_counted and "0" not in distinct.array and 1 < len(distinct) <= len(codes) / 3)
    is_in_runs = len(distinct) > 2 and (np.diff(codes) == 0).mean() >= 0.5
    return bool(is_in_runs and (is_counted if is_fold else grid.holds_dates(name)))


def _opens_windows(grid: Grid, name: str, times: Integers) -> bool:
    """Say whether a column of times acts as cutoffs, whatever its name: each comes just before as many rows' times.

    A column of each row's own date, week or month does so too, and is passed over.
    """
    if not _SPAN_NAMES.isdisjoint(words(name)):
        return False
    if not grid.holds_dates(name) or (starts := grid.instants(name)) is None or (starts >= times).any():
        return False
    if not (starts % DAY).any() and (times - starts).max() < 2 * DAY:  # which allows for any time zone
        return False
    windows = pd.Series(times[:_SAMPLE] - starts[:_SAMPLE]).groupby(starts[:_SAMPLE]).agg(["min", "nunique"])
    length = windows["nunique"].median()
    is_even = (windows["nunique"] == length).mean() > 0.5 and windows["min"].max() <= 1.2 * windows["min"].min()
    return bool(len(windows) > 2 and length > 1 and is_even)


def origin_question(grid: Grid, options: ReadOptions, times: Integers) -> InputError | None:
    """Make the error for a column that seems to tell a back-test's forecasts apart, or return None if there is none.

    Read as an ordinary file, all its forecasts would pass for being made one step ahead.
    """
    names = () if options.origin or options.is_of_events else grid.columns
    found = (name for name in names if _seems_an_origin(grid, name) or _opens_windows(grid, name, times))
    if (name := next(found, None)) is None:
        return None
    return InputError(
        f"{quote(name)} seems to tell apart the forecasts of a back-test. If so, set `origin` to {quote(name)}, so "
        "that each counts as made that far ahead. If not, set it to none.",
        fields=["origin"],
    )


def _column_for_each_model(grid: Grid, warnings: list[str]) -> Grid:
    """Turn fable's row for each model and forecast into a column for each model, named after it."""
    spellings, places = distinct_cells(grid.text(_FABLE_MODEL))
    keys = spellings.map(fold)
    models, codes = spellings[~keys.duplicated()], distinct_cells(keys)[1][places]
    if len(models) < 2:
        return grid
    parts = {model: grid.keep(codes == place) for place, model in enumerate(models)}
    if len({len(part) for part in parts.values()}) > 1:
        raise InputError(
            f"The models in {quote(_FABLE_MODEL)} have different numbers of rows. Pick one with `series`, such as "
            f"{quote(f'{_FABLE_MODEL}={models.iloc[0]}')}.",
            fields=["series"],
        )
    first, columns = next(iter(parts.values())), {}
    for name in grid.without([_FABLE_MODEL]).columns:
        if name != _FABLE_MEAN and all(part.columns[name].equals(first.columns[name]) for part in parts.values()):
            columns[name] = first.columns[name]
            continue
        for model, part in parts.items():
            is_plain = name == _FABLE_MEAN and model not in grid.columns
            columns[model if is_plain else f"{model} {name}"] = part.columns[name]
    warnings.append(f"Each model in {quote(_FABLE_MODEL)} has columns of its own: {listing(models, 20)}.")
    return replace(first, columns=columns)


def _row_for_each_origin(grid: Grid, warnings: list[str]) -> Grid:
    """Turn sktime's column for each origin into a row for each forecast, or return any other grid as it is.

    Such columns are named by times, and each one's values start further down than those of the one before.
    """
    origins = [name for name in grid.columns if re.match(rf"{DATE_LIKE}|\d+$", name)]
    others = grid.without(origins).columns
    if len(origins) < 3 or not others or not {CUTOFF, PREDICTION}.isdisjoint(others):
        return grid
    rows: list[Integers] = []
    for name in origins:
        rows.append(filled := np.flatnonzero(grid.text(name) != ""))
        if not len(filled) or len(filled) != len(rows[0]) or (len(rows) > 1 and filled[0] <= rows[-2][0]):
            return grid
    every = np.concatenate(rows)
    columns = {name: array.take(every) for name, array in others.items()}
    columns[CUTOFF] = pa.chunked_array([np.repeat(origins, len(rows[0]))], pa.large_string())
    cells = [grid.text(name).to_numpy(object)[filled] for name, filled in zip(origins, rows, strict=True)]
    columns[PREDICTION] = pa.chunked_array([np.concatenate(cells)], pa.large_string())
    warnings.append(f"Each column that is named by a time holds one origin's forecasts. They are {quote(PREDICTION)}.")
    return replace(grid, columns=columns, rows=grid.rows[every])


def with_row_for_each_forecast(grid: Grid, options: ReadOptions, warnings: list[str]) -> tuple[Grid, ReadOptions]:
    """Rearrange a back-test so that each row is one series, origin and time. Return it with the options to read it by.

    Raises:
        InputError: The file has only each fold's scores, or its models have different rows.
    """
    if {"len_train_window", "pred_time", CUTOFF} <= grid.columns.keys() and not options.time:
        raise InputError(
            "This is the table of sktime's evaluate, with a row for each fold. Send a row for each forecast instead, "
            "with its time, its cutoff, and its values of y_test and y_pred."
        )
    if options.wide or fold(options.origin or "") == "none":
        return grid, options
    if _FABLE_MODEL in grid.columns and _FABLE_MODEL not in (options.series_by or ""):
        return _column_for_each_model(grid, warnings), options
    if options.origin or (long := _row_for_each_origin(grid, warnings)) is grid:
        return grid, options
    time = options.time or next(iter(long.columns))
    return long, options.model_copy(update={"origin": CUTOFF, "time": time})
