"""This module gives a forecast's path as typed columns, for callers that want a table of perhaps millions of rows."""

import numpy as np
import pandas as pd

from ergocert.core.arrays import Floats, Integers
from ergocert.core.features.encoding import Encoding
from ergocert.core.intervals.state import IntervalState
from ergocert.core.metrics.predictions import class_chances
from ergocert.core.model.bands import band_columns
from ergocert.core.model.draws import Model
from ergocert.core.model.forecast import ForecastOptions, ended_series, explain_holes, origins_of, rows_ahead
from ergocert.core.model.forecaster import input_matrix, predict_values
from ergocert.core.model.options import Predictor
from ergocert.core.model.predict import predicted_classes
from ergocert.core.origins.points import Points
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.zones import local_time

_SERIES_AT_ONCE = 1024


def _values(encoding: Encoding, predictions: list[Floats]) -> dict[str, object]:
    """Name each target's predictions, or for classes, give the predicted label and each one's probability."""
    names = encoding.output_names
    if not encoding.is_of_classes:
        return {
            "value" if len(names) == 1 else f"value.{name}": one for name, one in zip(names, predictions, strict=True)
        }
    chances = class_chances(predictions[0])
    labels = pd.Series(np.array(encoding.targets[0].label_values())[predicted_classes(encoding, predictions[0])])
    return {"value": labels.mask(np.isnan(chances[:, 0]))} | {
        f"probabilities.{name}": column for name, column in zip(names, chances.T, strict=True)
    }


def _times(rows: Points) -> pd.Index:
    """Write the times as the API does in CSV, on the series' own clock."""
    distinct, places = np.unique(rows.times, return_inverse=True)
    return pd.Index([local_time(time, rows.clock.timezone) for time in rows.clock.show(distinct)])[places]


def _inputs(model: Model, table: Table, last: Integers, series_ids: Integers) -> Floats:
    """Work out the paths' inputs, [series × steps, inputs], from only the rows that they read.

    Those are each series' latest rows, and its first value of each column, which shows how long its history is.
    """
    table, times = table.of_series(series_ids), table.times[last[series_ids]]
    last = table.places(table.ticks[np.searchsorted(table.times, times)], np.arange(len(times)))
    is_read = table.ticks >= (table.ticks[last] - model.encoding.history)[table.series_ids]
    for values in table.values.values():
        known = np.flatnonzero(~np.isnan(values))
        is_read[known[~pd.Index(table.series_ids[known]).duplicated()]] = True
    read, origins = table.take(is_read), (np.cumsum(is_read) - 1)[last]
    return input_matrix(model, read, rows_ahead(model, read, origins))


def path_predictions(
    model: Model, predictors: set[Predictor], table: Table, last: Integers, series_ids: Integers
) -> dict[Predictor, list[Floats]]:
    """Give each predictor's paths for each target, a batch of series at a time, since inputs take the most memory."""
    batches, has_ended = [], ended_series(model, table, last)
    for start in range(0, len(series_ids), _SERIES_AT_ONCE):
        inputs = _inputs(model, table, last, batch_ids := series_ids[start : start + _SERIES_AT_ONCE])
        inputs[np.repeat(has_ended[batch_ids], model.encoding.steps or 1)] = np.nan
        batches.append({one: predict_values(model, one, inputs) for one in predictors})
    return {
        one: [np.concatenate(parts) for parts in zip(*(batch[one] for batch in batches), strict=True)]
        for one in predictors
    }


def path_table(model: Model, predictor: Predictor, table: Table, intervals: IntervalState | None) -> pd.DataFrame:
    """Forecast every series of a table, with the columns that `path_records` gives and a row for each step.

    A series with too short a history gets NaN and a `reason`. Any other hole raises InputError.
    """
    last, series_ids, _ = origins_of(model, table, ForecastOptions())
    rows = rows_ahead(model, table, last[series_ids])
    predictions = path_predictions(
        model, {predictor, model.leading if intervals else predictor}, table, last, series_ids
    )
    has_hole = np.isnan(predictions[predictor][0]).reshape(len(series_ids), -1).any(axis=1)
    reasons = explain_holes(model, predictor, table, last, series_ids[has_hole]) if has_hole.any() else []

    columns: dict[str, object] = {"time": _times(rows)} if table.clock.columns else {}
    columns |= {"step": rows.steps} | _values(model.encoding, predictions[predictor])
    if intervals:
        (centres,) = predictions[model.leading]
        columns |= band_columns(model, intervals, table, rows, centres)
    if reasons:
        columns["reason"] = pd.Series(reasons, np.flatnonzero(np.repeat(has_hole, len(rows) // len(series_ids))), str)
    keys = (
        pd.DataFrame(table.panel.keys, columns=table.panel.by).take(rows.series_ids) if table.panel else pd.DataFrame()
    )
    series = {f"series.{name}" if name in columns else name: values.array for name, values in keys.items()}
    return pd.DataFrame(series | columns, pd.RangeIndex(len(rows)))
