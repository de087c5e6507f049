"""This module gives a forecast's path as typed columns, for callers that want a table of perhaps millions of rows."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from ergocert.core.arrays import Floats, Integers
from ergocert.core.errors import InputError
from ergocert.core.features.encoding import Encoding
from ergocert.core.metrics.predictions import class_chances
from ergocert.core.model.bands import band_columns
from ergocert.core.model.draws import Model
from ergocert.core.model.forecast import (
    ForecastOptions,
    ended_series,
    last_rows,
    origins_of,
    path_of,
    refuse_holes,
    rows_ahead,
)
from ergocert.core.model.forecaster import input_matrix, predict_values
from ergocert.core.model.options import Predictor
from ergocert.core.model.predict import predicted_classes
from ergocert.core.model.start import Part, Paths, Start
from ergocert.core.origins.points import Points
from ergocert.core.packing import in_groups, packed, unpacked
from ergocert.core.tables.panel import Key, Panel
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.zones import local_time

_SERIES_AT_ONCE = 1024
_STORED: tuple[Predictor, ...] = ("mean", "network")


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


def _paths(model: Model, predictors: Collection[Predictor], table: Table, series_ids: Integers) -> Paths:
    """Predict these series' paths, a batch of series at a time, since inputs take the most memory."""
    batches, last = [], last_rows(model, table)
    for first in range(0, len(series_ids), _SERIES_AT_ONCE):
        inputs = _inputs(model, table, last, series_ids[first : first + _SERIES_AT_ONCE])
        batches.append({one: predict_values(model, one, inputs) for one in predictors})
    return {
        one: [np.concatenate(parts) for parts in zip(*(batch[one] for batch in batches), strict=True)]
        for one in predictors
    }


def paths_to_bytes(model: Model, table: Table) -> bytes:
    """Forecast each series of a shard that has an outcome, and pack the paths to be stored. It may give no bytes."""
    with suppress(InputError):
        if len(table) and len(series_ids := np.flatnonzero(last_rows(model, table) >= 0)):
            assert table.panel is not None
            paths = _paths(model, _STORED, table, series_ids)
            return packed(
                [table.panel.keys[one] for one in series_ids], [one for each in paths.values() for one in each]
            )
    return b""


def paths_from_bytes(data: bytes, keys: list[Key]) -> Paths:
    """Read the stored paths of the series with these keys, or give none if any of them is not there."""
    stored, arrays = unpacked(data) if data else ([], [])
    if (places := Panel([], list(map(tuple, stored))).places(keys)).min() < 0:
        return {}
    theirs = [one.reshape(len(stored), -1, *one.shape[1:])[places].reshape(-1, *one.shape[1:]) for one in arrays]
    return dict(zip(_STORED, in_groups(theirs, len(theirs) // len(_STORED)), strict=True))


def paths_by_part(
    model: Model, predictors: set[Predictor], start: Start, series_ids: Integers
) -> Iterator[tuple[Part, Points, Paths]]:
    """Yield each part of these series, with its points and each predictor's paths. A series that has ended gets NaN."""
    has_ended = ended_series(model, start.table, last_rows(model, start.table))[series_ids]
    for part in start.parts(model, series_ids, predictors):
        rows = rows_ahead(model, part.table, last_rows(model, part.table)[part.series_ids])
        paths = part.stored or _paths(model, predictors, part.table, part.series_ids)
        is_blank = np.repeat(has_ended[: len(part.series_ids)], model.encoding.steps or 1)
        has_ended = has_ended[len(part.series_ids) :]
        for values in (one for each in paths.values() for one in each):
            values[is_blank] = np.nan
        yield part, rows, paths


def _part_frames(model: Model, predictor: Predictor, start: Start, series_ids: Integers) -> Iterator[pd.DataFrame]:
    """Yield the predictions of these series, and what surrounds them, one part at a time."""
    predictors = {predictor, model.leading if start.intervals else predictor}
    for part, rows, paths in paths_by_part(model, predictors, start, series_ids):
        columns = _values(model.encoding, paths[predictor])
        if part.intervals:
            columns |= band_columns(model, part.intervals, part.table, rows, paths[model.leading][0])
        yield pd.DataFrame(columns)


def path_table(model: Model, predictor: Predictor, start: Start, allows_holes: bool = False) -> pd.DataFrame:
    """Forecast every series, with the columns that `path_records` gives and a row for each step.

    A series with too short a history gets NaN and a `reason`. Any other hole raises InputError, unless it is allowed.
    """
    last, series_ids, _ = origins_of(model, table := start.table, ForecastOptions())
    rows = rows_ahead(model, table, last[series_ids])
    frame = pd.concat(_part_frames(model, predictor, start, series_ids), ignore_index=True)
    if (has_hole := frame.iloc[:, 0].isna().to_numpy().reshape(len(series_ids), -1).any(axis=1)).any():
        path = path_of(model, predictor, replace(start, intervals=None), series_ids[has_hole])
        if not allows_holes:
            refuse_holes(path)
        places = np.flatnonzero(np.repeat(has_hole, len(rows) // len(series_ids)))
        frame["reason"] = pd.Series([entry["reason"] for entry in path], places, str)

    columns: dict[str, object] = {"time": _times(rows)} if table.clock.columns else {}
    columns |= {"step": rows.steps} | {str(name): values for name, values in frame.items()}
    keys = (
        pd.DataFrame(table.panel.keys, columns=table.panel.by).take(rows.series_ids) if table.panel else pd.DataFrame()
    )
    series = {f"series.{name}" if name in columns else name: values.array for name, values in keys.items()}
    return pd.DataFrame(series | columns, pd.RangeIndex(len(rows)))
