"""Predictions for a stretch of a table, and the forecast past its end, as users see them."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from ergocert.core.arrays import Floats
from ergocert.core.errors import InputError, quote
from ergocert.core.metrics.predictions import class_chances, likeliest
from ergocert.core.model.draws import Model
from ergocert.core.model.options import Predictor
from ergocert.core.rows.encoding import Encoding
from ergocert.core.rows.inputs import input_values, lags_of
from ergocert.core.rows.series import Series
from ergocert.core.tables.table import Table

SPREAD_NOTE = (
    "`spread` is the standard deviation among the posterior's draws. It leaves out the noise in the outcome, so real "
    "errors are usually far larger. It is no prediction interval, and no guarantee."
)


Numbers = float | dict[str, float]  # one, or one for each target or label


class Prediction(TypedDict):
    time: str | int | None
    value: int | float | str | dict[str, float] | None
    probabilities: dict[str, float] | None
    spread: Annotated[Numbers | None, Field(description=SPREAD_NOTE)]
    reason: str | None


class Forecast(Prediction):
    predictor: Predictor
    horizon: int
    data_through: str | int
    spread_note: str


class _Answer(NamedTuple):
    value: int | str | Numbers | None = None
    probabilities: dict[str, float] | None = None


def _shaped(names: list[str], matrix: Floats) -> list[Numbers]:
    return [dict(zip(names, row, strict=True)) if len(row) > 1 else row[0] for row in matrix.tolist()]


def _answers(encoding: Encoding, predictions: list[Floats]) -> list[_Answer]:
    if not encoding.is_of_classes:
        return [_Answer(value) for value in _shaped(encoding.output_names, np.column_stack(predictions))]
    labels, (logits,) = encoding.targets[0].label_values(), predictions
    return [
        _Answer(labels[place], dict(zip(encoding.output_names, chances, strict=True)))
        for place, chances in zip(likeliest(logits).tolist(), class_chances(logits).tolist(), strict=True)
    ]


def _spreads(model: Model, values: Floats) -> Sequence[Numbers | None]:
    """The erm estimator has no posterior."""
    if model.temperature is None:
        return [None] * len(values)
    return _shaped(model.encoding.output_names, model.spread(model.encoding.scale_inputs(np.nan_to_num(values))))


def _reason(encoding: Encoding, values: Floats) -> str:
    item = encoding.inputs[int(np.argmax(np.isnan(values)))]
    cause = "missing, or a category that the fit never saw" if item.label else "missing"
    return f"This needs {quote(item.column)} at lag {item.lag}, which is not among the rows or is {cause}."


def inputs_of(model: Model, table: Table) -> Floats:
    """[rows, inputs] in the user's units, for a table that has the model's columns and clock."""
    return input_values(Series.of(table, lags_of(model.encoding.inputs)), model.encoding.inputs)


def predict_values(model: Model, predictor: Predictor, values: Floats) -> list[Floats]:
    """Each target's predictions from these inputs, and NaN where one is lacking."""
    complete, predictions = ~np.isnan(values).any(axis=1), []
    for known in model.predict(predictor, model.encoding.scale_inputs(values[complete])):
        predictions.append(np.full((len(values), *known.shape[1:]), np.nan))
        predictions[-1][complete] = known
    return predictions


def _entries(model: Model, predictor: Predictor, series: Series) -> list[Prediction]:
    values = input_values(series, model.encoding.inputs)
    times = series.clock.show(series.times) if series.clock.columns else [None] * len(series)
    answers = _answers(model.encoding, predict_values(model, predictor, values))
    incomplete = np.asarray(np.isnan(values).any(axis=1)).tolist()
    rows = zip(times, answers, _spreads(model, values), incomplete, values, strict=True)
    return [
        Prediction(time=time, value=None, probabilities=None, spread=None, reason=_reason(model.encoding, inputs))
        if is_lacking
        else Prediction(time=time, value=answer.value, probabilities=answer.probabilities, spread=spread, reason=None)
        for time, answer, spread, is_lacking, inputs in rows
    ]


def predict(model: Model, predictor: Predictor, table: Table) -> list[Prediction]:
    """One for each row of a table that has the model's columns and clock."""
    return _entries(model, predictor, Series.of(table, lags_of(model.encoding.inputs)))


def forecast(model: Model, predictor: Predictor, table: Table) -> Forecast:
    """For `horizon` steps past the last outcome. Later rows supply what is known ahead."""
    targets = [column.name for column in model.encoding.targets if column.name in table.columns]
    last = len(table.past(targets) if targets else table) - 1
    horizon, latest = model.encoding.horizon, int(table.times[last])
    try:
        time = table.clock.advance(latest, horizon)
    except (OverflowError, ValueError):
        raise InputError(f"{horizon:,} steps past the last row is beyond the calendar.") from None
    ahead = Series.of(table, lags_of(model.encoding.inputs), table.ticks[[last]] + horizon, np.array([time]))
    (entry,) = _entries(model, predictor, ahead)
    through = table.clock.show_one(latest)
    return {**entry, "predictor": predictor, "horizon": horizon, "data_through": through, "spread_note": SPREAD_NOTE}
