"""This module predicts the rows of a stretch of a table, in the form that users see."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal, NamedTuple, NotRequired, cast

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from ergocert.core.arrays import Floats, Integers, with_nulls
from ergocert.core.errors import quote
from ergocert.core.features.encoding import Encoding
from ergocert.core.features.feature import Feature
from ergocert.core.features.history import History
from ergocert.core.intervals.state import IntervalState
from ergocert.core.metrics.decision import Decision
from ergocert.core.metrics.predictions import class_chances
from ergocert.core.model.bands import QUANTILE, band_columns
from ergocert.core.model.draws import Model
from ergocert.core.model.forecaster import input_matrix, predict_values
from ergocert.core.model.options import Predictor
from ergocert.core.origins.points import Points
from ergocert.core.tables.table import Table

SPREAD_NOTE = (
    "`spread` is the standard deviation among the posterior's draws. It leaves out the noise in the outcome, so real "
    "errors are usually far larger. It is no prediction interval, and no guarantee."
)


Lack = Literal["history", "known_ahead"]
Numbers = float | dict[str, float]  # one, or one for each target or label


class Prediction(TypedDict):
    """The prediction for one row or step. If there is none, `value` is null and `reason` says why."""

    time: str | int | None
    value: int | float | str | dict[str, float] | None
    probabilities: dict[str, float] | None
    spread: Annotated[Numbers | None, Field(description=SPREAD_NOTE)]
    reason: str | None
    lacks: NotRequired[Lack]  # with `reason`, for a program
    step: NotRequired[int]  # of its path
    series: NotRequired[dict[str, str]]
    lower: NotRequired[float | None]
    upper: NotRequired[float | None]
    mean: NotRequired[float | None]
    quantiles: NotRequired[dict[str, float | None]]  # by level
    contributions: NotRequired[dict[str, float] | None]  # to `value`, by column. The target's is its own past
    note: NotRequired[str]


class _Answer(NamedTuple):
    """Holds one row's predicted value or label, and for classes, each label's probability."""

    value: int | str | Numbers | None = None
    probabilities: dict[str, float] | None = None


def _shaped(names: list[str], matrix: Floats) -> list[Numbers]:
    """Turn each row of a matrix into a dictionary by `names`, or into a bare number if there is one column."""
    return [dict(zip(names, row, strict=True)) if len(row) > 1 else row[0] for row in matrix.tolist()]


def predicted_classes(encoding: Encoding, logits: Floats) -> Integers:
    """Give the place among the labels of the class that is predicted for each row."""
    return (encoding.decision or Decision()).classes(logits)


def _answers(encoding: Encoding, predictions: list[Floats]) -> list[_Answer]:
    """Turn each row's predictions into its value, or for classes, into its label and probabilities."""
    if not encoding.is_of_classes:
        return [_Answer(value) for value in _shaped(encoding.output_names, np.column_stack(predictions))]
    labels, (logits,) = encoding.targets[0].label_values(), predictions
    places = predicted_classes(encoding, logits)
    return [
        _Answer(labels[place], dict(zip(encoding.output_names, chances, strict=True)))
        for place, chances in zip(places.tolist(), class_chances(logits).tolist(), strict=True)
    ]


def _spreads(model: Model, values: Floats) -> Sequence[Numbers | None]:
    """Return the standard deviation among the draws for each row of inputs, or Nones if there is no posterior (erm)."""
    if model.temperature is None:
        return [None] * len(values)
    return _shaped(model.encoding.output_names, model.spread(model.encoding.scale_inputs(np.nan_to_num(values))))


def _lacks(encoding: Encoding, values: Floats) -> tuple[Feature, Lack]:
    """Return the first input that one row lacks, and whether it is a value known ahead or a part of the history."""
    item = encoding.inputs[int(np.argmax(np.isnan(values)))]
    is_future = item.is_lag and (item.lag < encoding.horizon or item.column in (encoding.known_ahead or ()))
    return item, "known_ahead" if is_future else "history"


def _reason(encoding: Encoding, rows: Points, place: int, values: Floats) -> str:
    """Write why the row at index `place`, whose inputs are `values`, cannot be predicted."""
    item, lack = _lacks(encoding, values)
    if item.summary:
        span = encoding.clock.dates.span
        return (
            f"Too short a history: this needs at least {span(encoding.least_history or 1)} of {quote(item.column)} up "
            f"to its origin, with a value among the latest. Its inputs read back {span(encoding.history)}."
        )
    cause = "missing, or a category that the fit never saw" if item.label else "missing"
    lag = int(rows.take(slice(place, place + 1)).lags_for(item.column, item.lag)[0])
    reason = f"This needs {quote(item.column)} at lag {lag}, which is not among the rows or is {cause}."
    if lack == "known_ahead" and rows.clock.columns:
        reason += f" Send its value for {rows.clock.when(rows.clock.advance(int(rows.times[place]), -lag))}."
    return reason


def rows_of(model: Model, table: Table) -> Points:
    """Make a forecast point of each row of the table.

    Each is the first step from its own origin, but rows after their series' last outcome are the path from there.
    """
    encoding, rows = model.encoding, model.encoding.rows_of(table)
    targets = [column.name for column in encoding.targets if column in encoding.columns]
    if not targets or not (encoding.steps or encoding.least_history):
        return rows
    last = table.last_outcomes(targets)[table.series_ids]
    ahead = np.where(last >= 0, table.ticks - table.ticks[last] - encoding.horizon + 1, 1)
    return replace(rows, steps=np.maximum(ahead, 1))


def inputs_of(model: Model, table: Table) -> Floats:
    """Build the model's inputs for every row of a table, as [rows, inputs] in the user's units."""
    return input_matrix(model, table, rows_of(model, table))


def add_bands(entries: list[Prediction], columns: dict[str, Floats]) -> None:
    """Add to each entry its row of these columns, gathering those of quantiles under their levels."""
    for name, values in columns.items():
        for entry, value in zip(cast(list[dict[str, Any]], entries), with_nulls(values), strict=True):
            if name.startswith(QUANTILE):
                entry.setdefault("quantiles", {})[name.removeprefix(QUANTILE)] = value
            else:
                entry[name] = value


def _extras(model: Model, table: Table, rows: Points, entries: list[Prediction]) -> None:
    """Add to each entry its step, its series, and a note if its history was short, wherever those apply."""
    encoding = model.encoding
    for entry, step, series_id in zip(entries, rows.steps.tolist(), rows.series_ids.tolist(), strict=True):
        entry.update({"step": step} if encoding.steps else {})
        entry.update({"series": table.panel.named(series_id)} if table.panel else {})
    if encoding.least_history and (name := encoding.targets[0].name) in table.columns:
        lengths, span = History(table, table.values[name]).length(rows), encoding.clock.dates.span
        for place in np.flatnonzero(lengths < (encoding.full_history or 0)).tolist():
            if entries[place]["reason"] is None:
                entries[place]["note"] = (
                    f"It is made from {span(int(lengths[place]))} of history, where the inputs read "
                    f"{span(encoding.history)}, so it may be less accurate than the certificate says."
                )


def entries_of(
    model: Model, predictor: Predictor, table: Table, rows: Points, intervals: IntervalState | None
) -> list[Prediction]:
    """Predict each of the points `rows`, with its spread and any interval, or with the reason why it cannot be done.

    The table must have the model's columns and clock.
    """
    values, most = input_matrix(model, table, rows), model.encoding.steps or 1
    times = rows.clock.show(rows.times) if rows.clock.columns else [None] * len(rows)
    predictions = predict_values(model, predictor, values)
    entries = [
        Prediction(time=time, value=answer.value, probabilities=answer.probabilities, spread=spread, reason=None)
        for time, answer, spread in zip(
            times, _answers(model.encoding, predictions), _spreads(model, values), strict=True
        )
    ]
    for place in np.flatnonzero(np.isnan(values).any(axis=1)).tolist():
        reason = f"This is step {rows.steps[place]:,} after the last outcome, and the model forecasts {most:,}."
        reason = reason if rows.steps[place] > most else _reason(model.encoding, rows, place, values[place])
        entries[place] = Prediction(time=times[place], value=None, probabilities=None, spread=None, reason=reason)
        if rows.steps[place] <= most:
            entries[place]["lacks"] = _lacks(model.encoding, values[place])[1]
    _extras(model, table, rows, entries)
    if intervals:
        (centres,) = predictions if predictor == model.leading else predict_values(model, model.leading, values)
        add_bands(entries, band_columns(model, intervals, table, rows, centres))
    return entries


def predict(
    model: Model, predictor: Predictor, table: Table, intervals: IntervalState | None = None
) -> list[Prediction]:
    """Predict every row of a table that has the model's columns and clock, with any intervals and quantiles."""
    return entries_of(
        model, predictor, table, rows_of(model, table), intervals if intervals and intervals.adapts else None
    )
