"""A network's inputs: columns at lags, the labels of categories, and the calendar."""

from collections.abc import Sequence

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.documents import Document, optional
from ergocert.core.errors import InputError
from ergocert.core.limits import Limits
from ergocert.core.rows.series import Lags, Series, join_lags
from ergocert.core.spec import CalendarUnit
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.stated import WEEKDAYS


class Input(Document):
    """With `label`, 1 where a category has that label. With `calendar`, `label` is sin, cos or a weekday."""

    column: str
    lag: int
    label: str | None = None
    calendar: CalendarUnit | None = None

    @property
    def facts(self) -> "InputFacts":
        return InputFacts(**dict(self))


class InputFacts(Document):
    """An input as users see it."""

    column: str
    lag: int
    label: str | None = optional()
    calendar: CalendarUnit | None = optional()


def check_size(table: Table, lags: Lags, limits: Limits) -> None:
    """Before any input is listed, so that a huge request is refused at once."""
    labels = {name: len(table.columns[name].labels) for name in lags}
    count = sum(len(lags[name]) * (labels[name] if labels[name] > 2 else 1) for name in lags)
    if count > limits.max_inputs:
        raise InputError(
            f"The spec makes {count:,} inputs, counting each lag and each category, and the limit is "
            f"{limits.max_inputs:,}. Name fewer columns or lags."
        )
    if count * len(table) > limits.max_cells:
        raise InputError(
            f"{len(table):,} rows × {count:,} inputs is past the limit of {limits.max_cells:,} cells. "
            "Name fewer columns or lags, or keep a shorter stretch with `from` and `to`."
        )


def list_inputs(series: Series, lags: Lags, calendar: Sequence[CalendarUnit] = ()) -> list[Input]:
    inputs = []
    for name in lags:
        column = series.columns[name]
        labels: list[str] | list[None] = [None]
        if column.type == "category":
            labels = column.labels[1:] if len(column.labels) == 2 else column.labels
        inputs += [Input(column=name, lag=lag, label=label) for lag in lags[name] for label in labels]
    for unit in calendar:
        parts = WEEKDAYS if unit == "weekday" else ("sin", "cos")
        inputs += [Input(column=series.clock.columns[0], lag=0, label=part, calendar=unit) for part in parts]
    return inputs


def lags_of(inputs: Sequence[Input]) -> Lags:
    return join_lags(*({item.column: [item.lag]} for item in inputs if not item.calendar))


def _calendar_values(series: Series, item: Input) -> Floats:
    local = series.clock.local(series.times)
    if item.calendar == "weekday":
        return np.asarray(local.day_of_week == WEEKDAYS.index(str(item.label)), float)
    if item.calendar == "hour":
        turns = (local.hour + local.minute / 60) / 24
    else:
        turns = (local.month - 1) / 12 if item.calendar == "month" else (local.day_of_year - 1) / 365.25
    return np.asarray((np.sin if item.label == "sin" else np.cos)(2 * np.pi * np.asarray(turns)))


def input_values(series: Series, inputs: Sequence[Input]) -> Floats:
    """[rows, inputs] in the user's units. NaN where one is lacking."""
    matrix = np.empty((len(series), len(inputs)), order="F")
    for place, item in enumerate(inputs):
        if item.calendar:
            matrix[:, place] = _calendar_values(series, item)
            continue
        values = series.values[item.column][item.lag]
        if item.label is not None:
            values = np.where(np.isnan(values), np.nan, values == series.columns[item.column].labels.index(item.label))
        matrix[:, place] = values
    return matrix
