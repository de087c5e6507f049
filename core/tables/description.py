"""What was understood of a file, for its user to check."""

from typing import Literal

import numpy as np
from pydantic import Field

from ergocert.core.documents import Document, optional
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.stated import show_hours, show_weekdays

_LABELS_SHOWN = 50


class TimeDescription(Document):
    column: str
    step: str
    business_days: bool
    weekdays: str | None = Field(default=None, description="Null where every day has rows.")
    hours: str | None = Field(default=None, description="Null where the whole day has.")
    timezone: str | None = Field(default=None, description="That of hours, weekdays, `from` and `to`. Null is UTC.")
    start: str | int
    end: str | int
    gaps: int


class ColumnDescription(Document):
    name: str
    type: Literal["time", "number", "boolean", "category"]
    missing: int
    min: float | None = optional()
    max: float | None = optional()
    mean: float | None = optional()
    labels: list[str] | None = optional(description=f"The first {_LABELS_SHOWN}.")
    distinct: int | None = optional()


class TableDescription(Document):
    rows: int
    time: TimeDescription | None
    columns: list[ColumnDescription]


def _time(table: Table) -> TimeDescription:
    start, end = table.clock.show(table.times[[0, -1]])
    return TimeDescription(
        column=",".join(table.clock.columns),
        step=table.clock.step_text,
        business_days=table.clock.kind == "business_days",
        weekdays=show_weekdays(table.clock),
        hours=show_hours(table.clock),
        timezone=table.clock.timezone,
        start=start,
        end=end,
        gaps=int((np.diff(table.ticks) > 1).sum()),
    )


def _column(table: Table, name: str) -> ColumnDescription:
    column, values = table.columns[name], table.values[name]
    present = values[~np.isnan(values)]
    has_numbers = column.type != "category" and len(present)
    return ColumnDescription(
        name=name,
        type=column.type,
        missing=len(values) - len(present),
        min=present.min() if has_numbers else None,
        max=present.max() if has_numbers else None,
        mean=present.mean() if has_numbers else None,
        labels=column.labels[:_LABELS_SHOWN] or None,
        distinct=len(column.labels) or None,
    )


def describe_table(table: Table) -> TableDescription:
    columns = [ColumnDescription(name=name, type="time", missing=0) for name in table.clock.columns]
    columns += [_column(table, name) for name in table.columns]
    return TableDescription(rows=len(table), time=_time(table) if table.clock.columns else None, columns=columns)
