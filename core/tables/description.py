"""This module describes what was understood of a file, for its user to check."""

from typing import Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import Field

from ergocert.core.arrays import Floats, Integers
from ergocert.core.documents import Document, optional
from ergocert.core.tables.columns import Column
from ergocert.core.tables.shards import Shards
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.clock import Clock
from ergocert.core.tables.time.stated import show_hours, show_weekdays

_LABELS_SHOWN = 50


class ClockDescription(Document):
    """This says how the times were read: their column, step and working time."""

    column: str
    step: str
    business_days: bool
    weekdays: str | None = Field(default=None, description="Null where every day has rows.")
    hours: str | None = Field(default=None, description="Null where the whole day has.")
    timezone: str | None = Field(default=None, description="That of hours, weekdays, `from` and `to`. Null is UTC.")


class TimeDescription(ClockDescription):
    """This says how the times were read, with the first and the last of them, and the number of gaps."""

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
    order = np.argsort(table.series_ids, kind="stable")
    series_ids = table.series_ids[order]
    is_gap = (np.diff(table.ticks[order]) > 1) & (np.diff(series_ids) == 0)
    return np.bincount(series_ids[1:][is_gap], minlength=table.series_count)


def describe_series(data: Table | Shards) -> list[SeriesDescription]:
    """Describe each series that has rows: how many, its first and last times, and its gaps."""
    found = []
    for table in Shards.of(data):
        spans = pd.Series(table.times).groupby(np.asarray(table.series_ids)).agg(["size", "min", "max"])
        starts, ends = (table.clock.show(spans[end].to_numpy()) for end in ("min", "max"))
        names = [table.panel.named(series_id) if table.panel else {} for series_id in spans.index]
        each = zip(names, spans["size"], starts, ends, _gaps(table)[spans.index].tolist(), strict=True)
        found += [SeriesDescription(**dict(zip(SeriesDescription.model_fields, one, strict=True))) for one in each]
    return found


def _origins(table: Table) -> int | None:
    """Count the distinct origins of a cross-validation's output, or return None for any other table."""
    if (every := table.cutoffs) is None:
        return None
    return len(np.unique(table.ticks[np.searchsorted(table.times, every.times)] - every.distances))


def describe_clock(clock: Clock) -> ClockDescription:
    """Describe a clock that has a time column."""
    return ClockDescription(
        column=",".join(clock.columns),
        step=clock.step_text,
        business_days=clock.kind == "business_days",
        weekdays=show_weekdays(clock),
        hours=show_hours(clock),
        timezone=clock.timezone,
    )


class _Totals(NamedTuple):
    """This sums up one shard's rows, with an entry for each column in the arrays."""

    rows: int
    gaps: int
    first: int
    last: int
    present: Integers
    sums: Floats
    least: Floats
    most: Floats

    @classmethod
    def of(cls, table: Table) -> Self:
        columns = [
            (np.count_nonzero(~np.isnan(one)), np.nansum(one), np.fmin.reduce(one), np.fmax.reduce(one))
            for one in table.values.values()
        ]
        return cls(len(table), int(_gaps(table).sum()), *table.times[[0, -1]], *np.reshape(columns, (-1, 4)).T)


def _column(column: Column, place: int, each: list[_Totals]) -> ColumnDescription:
    """Describe the column at this place by its type, its missing values, and its range or labels."""
    present = int(sum(one.present[place] for one in each))
    has_numbers = column.type != "category" and present
    return ColumnDescription(
        name=column.name,
        type=column.type,
        missing=sum(one.rows for one in each) - present,
        min=np.nanmin([one.least[place] for one in each]) if has_numbers else None,
        max=np.nanmax([one.most[place] for one in each]) if has_numbers else None,
        mean=sum(one.sums[place] for one in each) / present if has_numbers else None,
        labels=column.labels[:_LABELS_SHOWN] or None,
        distinct=len(column.labels) or None,
    )


def describe_table(data: Table | Shards) -> TableDescription:
    """Describe a table's rows, series, times and columns, for its user to check."""
    table, each = (shards := Shards.of(data)).outline, list(map(_Totals.of, shards))
    columns = [ColumnDescription(name=name, type="time", missing=0) for name in table.clock.columns]
    columns += [_column(column, place, each) for place, column in enumerate(table.columns.values())]
    start, end = table.clock.show(np.array([min(one.first for one in each), max(one.last for one in each)]))
    span = {"start": start, "end": end, "gaps": sum(one.gaps for one in each)}
    return TableDescription(
        rows=sum(one.rows for one in each),
        series=PanelDescription(by=table.panel.by, count=len(table.panel)) if table.panel else None,
        cutoffs=_origins(table),
        time=TimeDescription.parse(describe_clock(table.clock).to_dict() | span) if table.clock.columns else None,
        columns=columns,
    )
