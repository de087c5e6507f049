"""Predictions for a stretch of a table, and the forecast past its end, as users see them."""

import math
from typing import Any

import numpy as np
from scipy.special import expit

from ergocert.core.arrays import Floats, Integers
from ergocert.core.errors import InputError, quote
from ergocert.core.model import Model, Predictor
from ergocert.core.rows.encoding import Encoding
from ergocert.core.rows.inputs import input_values
from ergocert.core.tables.table import Table

Entry = dict[str, Any]


def _answer(encoding: Encoding, prediction: float) -> Entry:
    if encoding.loss == "square":
        return {"value": prediction}
    chances = [float(expit(-prediction)), float(expit(prediction))]
    return {
        "value": encoding.target.label_values()[prediction > 0],
        "probabilities": dict(zip(encoding.target.labels, chances, strict=True)),
    }


def _reason(encoding: Encoding, values: Floats) -> Entry:
    item = encoding.inputs[int(np.argmax(np.isnan(values)))]
    cause = "missing, or a category that the fit never saw" if item.label else "missing"
    return {"reason": f"This needs {quote(item.column)} at lag {item.lag}, which is not among the rows or is {cause}."}


def predict_values(
    model: Model, predictor: Predictor, table: Table, ticks: Integers, times: Integers
) -> tuple[Floats, Floats]:
    """The predictions for these ticks, NaN where an input is lacking, and the inputs."""
    values = input_values(table, model.encoding.inputs, ticks, times)
    complete, predictions = ~np.isnan(values).any(axis=1), np.full(len(ticks), np.nan)
    predictions[complete] = model.predict(predictor, model.encoding.scale_inputs(values[complete]))
    return predictions, values


def _entries(model: Model, predictor: Predictor, table: Table, ticks: Integers, times: Integers) -> list[Entry]:
    predictions, values = predict_values(model, predictor, table, ticks, times)
    shown = table.clock.show(times) if table.clock.columns else [None] * len(times)
    return [
        {"time": time, "value": None, "probabilities": None, "reason": None}
        | (_reason(model.encoding, row) if math.isnan(prediction) else _answer(model.encoding, prediction))
        for time, prediction, row in zip(shown, predictions.tolist(), values, strict=True)
    ]


def predict(model: Model, predictor: Predictor, table: Table) -> list[Entry]:
    """One entry for each row of a table that has the model's columns and clock."""
    return _entries(model, predictor, table, table.ticks, table.times)


def forecast(model: Model, predictor: Predictor, table: Table) -> Entry:
    """The entry for `horizon` steps past the last row."""
    horizon, latest = model.encoding.horizon, int(table.times[-1])
    try:
        time = table.clock.advance(latest, horizon)
    except (OverflowError, ValueError):
        raise InputError(f"{horizon:,} steps past the last row is beyond the calendar.") from None
    (entry,) = _entries(model, predictor, table, table.ticks[-1:] + horizon, np.array([time]))
    return entry | {"predictor": predictor, "horizon": horizon, "data_through": table.clock.show_one(latest)}
