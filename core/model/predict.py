"""Predictions for a stretch of a table, and the forecast past its end, as users see them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ergocert.core.arrays import Floats, Integers
from ergocert.core.errors import InputError, quote
from ergocert.core.metrics.metric import class_chances, lacking, likeliest
from ergocert.core.model.draws import Model, Predictor
from ergocert.core.rows.encoding import Encoding
from ergocert.core.rows.inputs import input_values
from ergocert.core.tables.table import Table

Entry = dict[str, Any]

SPREAD_NOTE = (
    "`spread` is the standard deviation among the posterior's draws. It leaves out the noise in the outcome, so real "
    "errors are usually far larger. It is no prediction interval, and no guarantee."
)


def _shaped(names: list[str], matrix: Floats) -> list[float | dict[str, float]]:
    """For each row, its one number, or its numbers by name."""
    return [dict(zip(names, row, strict=True)) if len(row) > 1 else row[0] for row in matrix.tolist()]


def _answers(encoding: Encoding, predictions: list[Floats]) -> list[Entry]:
    """With several targets, a value is a number for each."""
    target, first = encoding.targets[0], predictions[0]
    if encoding.loss == "logistic":
        labels = target.label_values()
        return [
            {"value": labels[place], "probabilities": dict(zip(target.labels, chances, strict=True))}
            for place, chances in zip(likeliest(first).tolist(), class_chances(first).tolist(), strict=True)
        ]
    names = [one.name for one in encoding.targets]
    return [{"value": value} for value in _shaped(names, np.column_stack(predictions))]


def _spreads(model: Model, values: Floats) -> Sequence[float | dict[str, float] | None]:
    """The erm estimator has no posterior."""
    if model.temperature is None:
        return [None] * len(values)
    encoding = model.encoding
    names = encoding.targets[0].labels if encoding.loss == "logistic" else [one.name for one in encoding.targets]
    return _shaped(names, model.spread(encoding.scale_inputs(np.nan_to_num(values))))


def _reason(encoding: Encoding, values: Floats) -> Entry:
    item = encoding.inputs[int(np.argmax(np.isnan(values)))]
    cause = "missing, or a category that the fit never saw" if item.label else "missing"
    return {"reason": f"This needs {quote(item.column)} at lag {item.lag}, which is not among the rows or is {cause}."}


def predict_values(
    model: Model, predictor: Predictor, table: Table, ticks: Integers, times: Integers
) -> tuple[list[Floats], Floats]:
    """Each target's predictions for these ticks, NaN where an input is lacking, and the inputs."""
    values = input_values(table, model.encoding.inputs, ticks, times)
    complete, predictions = ~np.isnan(values).any(axis=1), []
    for own in model.predict(predictor, model.encoding.scale_inputs(values[complete])):
        predictions.append(np.full((len(ticks), *own.shape[1:]), np.nan))
        predictions[-1][complete] = own
    return predictions, values


def _entries(model: Model, predictor: Predictor, table: Table, ticks: Integers, times: Integers) -> list[Entry]:
    predictions, values = predict_values(model, predictor, table, ticks, times)
    shown = table.clock.show(times) if table.clock.columns else [None] * len(times)
    pairs = zip(_answers(model.encoding, predictions), _spreads(model, values), strict=True)
    answers = [answer | {"spread": spread} for answer, spread in pairs]
    return [
        {"time": time, "value": None, "probabilities": None, "spread": None, "reason": None}
        | (_reason(model.encoding, row) if is_lacking else answer)
        for time, answer, is_lacking, row in zip(shown, answers, lacking(predictions[0]), values, strict=True)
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
    through = table.clock.show_one(latest)
    return entry | {"predictor": predictor, "horizon": horizon, "data_through": through, "spread_note": SPREAD_NOTE}
