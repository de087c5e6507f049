"""This module describes what was understood of a file, for its user to check."""

from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from ergocert.core.arrays import Integers
from ergocert.core.documents import Document, optional
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.stated import show_hours, show_weekdays

_LABELS_SHOWN = 50
_BATCH = 2**20  # rows


class TimeDescription(Document):
    """This says how the times were read: their column, step, working time, first and last, and number of gaps."""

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
    """This gives one column's type and number of missing values, with its range or its labels."""

    name: str
    type: Literal["time", "number", "boolean", "category"]
    missing: int
    min: float | None = optional()
    max: float | None = optional()
    mean: float | None = optional()
    labels: list[str] | None = optional(description=f"The first {_LABELS_SHOWN}.")
    distinct: int | None = optional()


class PanelDescription(Document):
    """This gives the columns that tell a data set's series apart, and the number of series."""

    by: list[str]
    count: int


class SeriesDescription(Document):
    """This gives one series' number of rows, its first and last times, and its number of gaps."""

    series: dict[str, str]
    rows: int
    start: str | int
    end: str | int
    gaps: int


class TableDescription(Document):
    """This says what was understood of a file: its rows, series, times and columns."""

    rows: int
    series: PanelDescription | None = optional(description="Where it holds many.")
    cutoffs: int | None = optional(description="The origins of a cross-validation's output.")
    time: TimeDescription | None
    columns: list[ColumnDescription]


def _gaps(table: Table) -> Integers:
    """Count the gaps in each series. A gap is a run of one or more steps that have no row."""
    if table.panel is None:
        return np.array([(np.diff(table.ticks) > 1).sum()])
    starts = np.flatnonzero(np.append(True, table.times[1:] != table.times[:-1]))
    ticks, counts = table.clock.ticks(table.times[starts]), np.diff(starts, append=len(table))
    runs = np.zeros(len(table.panel), np.int64)
    # A run of rows begins wherever a series had none at the step before. Each batch of times overlaps the last by one.
    for first in range(0, len(starts), size := max(1, _BATCH * len(starts) // len(table))):
        batch = slice(max(0, first - 1), first + size)
        series_ids = table.series_ids[starts[batch.start] :][: counts[batch].sum()]
        slots = np.repeat(ticks[batch], counts[batch]) * len(runs) + series_ids
        is_start = slots[np.searchsorted(slots, slots - len(runs))] != slots - len(runs)
        is_start[: counts[first - 1] if first else 0] = False
        runs += np.bincount(series_ids[is_start], minlength=len(runs))
    return np.maximum(runs - 1, 0)


def describe_series(table: Table) -> list[SeriesDescription]:
    """Describe each series that has rows: how many, its first and last times, and its gaps."""
    spans = pd.Series(table.times).groupby(np.asarray(table.series_ids)).agg(["size", "min", "max"])
    starts, ends = (table.clock.show(spans[end].to_numpy()) for end in ("min", "max"))
    gaps = _gaps(table).tolist()
    return [
        SeriesDescription(
            series=table.panel.named(series_id) if table.panel else {},
            rows=rows,
            start=start,
            end=end,
            gaps=gaps[series_id],
        )
        for series_id, rows, start, end in zip(spans.index, spans["size"], starts, ends, strict=True)
    ]


def _origins(table: Table) -> int | None:
    """Count the distinct origins of a cross-validation's output, or return None for any other table."""
    if (every := table.cutoffs) is None:
        return None
    return len(np.unique(table.ticks[np.searchsorted(table.times, every.times)] - every.distances))


def describe_time(table: Table) -> TimeDescription:
    """Describe the clock and the span of a table that has a time column."""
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
        gaps=int(_gaps(table).sum()),
    )


def _column(table: Table, name: str) -> ColumnDescription:
    """Describe one column by its type, its missing values, and its range or labels."""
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
    """Describe a table's rows, series, times and columns, for its user to check."""
    columns = [ColumnDescription(name=name, type="time", missing=0) for name in table.clock.columns]
    columns += [_column(table, name) for name in table.columns]
    return TableDescription(
        rows=len(table),
        series=PanelDescription(by=table.panel.by, count=len(table.panel)) if table.panel else None,
        cutoffs=_origins(table),
        time=describe_time(table) if table.clock.columns else None,
        columns=columns,
    )
