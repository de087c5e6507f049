"""A network's inputs: columns at lags, the labels of categories, and the calendar."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.documents import Document, optional
from ergocert.core.errors import InputError
from ergocert.core.limits import Limits
from ergocert.core.rows.calendar import calendar_values
from ergocert.core.rows.own_past import Summary
from ergocert.core.rows.series import Lags, Series, join_lags
from ergocert.core.spec import CalendarUnit
from ergocert.core.tables.columns import Column
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.stated import WEEKDAYS

Role = Literal["level", "scale", "step", "holiday", "excess"]


class Input(Document):
    """With `label`, 1 where a category has that label. With `calendar`, `label` is sin, cos, a weekday or a day.

    A target's `level` and `scale` come last, and no weight reads them: the network works in their units. `step` is 1
    over the root of the step. `holiday` is its summary of Sundays, on holidays alone. `excess` is a column that
    is known ahead, less its summary.
    """

    column: str
    lag: int
    label: str | None = None
    calendar: CalendarUnit | Literal["holiday"] | None = None
    summary: Summary | None = optional()
    role: Role | None = optional()

    @property
    def is_lag(self) -> bool:
        return not (self.calendar or self.summary or self.role)

    @property
    def reads_column(self) -> bool:
        return not self.calendar and self.role != "step"

    @property
    def facts(self) -> "InputFacts":
        return InputFacts(**dict(self))


class InputFacts(Document):
    """An input as users see it."""

    column: str
    lag: int
    label: str | None = optional()
    calendar: CalendarUnit | Literal["holiday"] | None = optional()
    summary: Summary | None = optional()
    role: Role | None = optional()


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


def labels_of(column: Column) -> list[str] | list[None]:
    """One for each input that it makes."""
    if column.type != "category":
        return [None]
    return column.labels[1:] if len(column.labels) == 2 else column.labels


def list_inputs(series: Series, lags: Lags, calendar: Sequence[CalendarUnit] = ()) -> list[Input]:
    inputs = []
    for name in lags:
        inputs += [
            Input(column=name, lag=lag, label=one) for lag in lags[name] for one in labels_of(series.columns[name])
        ]
    for unit in calendar:
        parts = WEEKDAYS if unit == "weekday" else ("sin", "cos")
        inputs += [Input(column=series.clock.columns[0], lag=0, label=part, calendar=unit) for part in parts]
    return inputs


def lags_of(inputs: Sequence[Input]) -> Lags:
    return join_lags(*({item.column: [item.lag]} for item in inputs if item.is_lag))


def reach_of(inputs: Sequence[Input], horizon: int) -> int:
    """The most steps before a path's first that any of them reads."""
    return max((item.summary.reach + horizon if item.summary else item.lag for item in inputs), default=0)


def as_indicator(values: Floats, column: Column, label: str | None) -> Floats:
    return values if label is None else np.where(np.isnan(values), np.nan, values == column.labels.index(label))


def input_values(series: Series, inputs: Sequence[Input], holidays: Sequence[int] = ()) -> Floats:
    """[rows, inputs] in the user's units. NaN where one is lacking, and for summaries, which need the table."""
    matrix = np.empty((len(series), len(inputs)), order="F")
    for place, item in enumerate(inputs):
        if item.calendar:
            matrix[:, place] = calendar_values(series, item.calendar, str(item.label), holidays)
        elif item.is_lag:
            matrix[:, place] = as_indicator(
                series.values[item.column][item.lag], series.columns[item.column], item.label
            )
        else:
            matrix[:, place] = series.steps**-0.5 if item.role == "step" else np.nan
    return matrix
