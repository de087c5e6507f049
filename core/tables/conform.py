"""New rows, put into the columns and on the clock that a model was fitted with."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ergocert.core.arrays import Integers
from ergocert.core.errors import InputError, quote, suggest
from ergocert.core.tables.clock import Clock
from ergocert.core.tables.columns import Column, read_as
from ergocert.core.tables.read import time_cells
from ergocert.core.tables.table import Table
from ergocert.core.tables.times import ISO, parse_times

Record = Mapping[str, str | float | bool | None]


def _require(names: Sequence[str], present: Sequence[str], where: str) -> None:
    for name in names:
        if name not in present:
            hint = f" {suggest(name, present)}" if present else ""
            raise InputError(f"The model reads the column {quote(name)}, which is not in {where}.{hint}")


def cell_text(value: str | float | bool | None) -> str:
    return "" if value is None else str(value).strip().removesuffix(".0" if isinstance(value, float) else "")


def from_records(
    records: Sequence[Record], clock: Clock, columns: Sequence[Column], missing: Sequence[str]
) -> tuple[Table, Integers]:
    """The table, and the place in it of each record. Times may be in ISO 8601 or as in the fitted file."""
    names = [*clock.columns, *(column.name for column in columns)]
    _require(names, list({name: None for record in records for name in record}), "any of these rows")
    texts = {name: [cell_text(record.get(name)) for record in records] for name in names}
    cells = pd.DataFrame(texts, pd.RangeIndex(1, len(records) + 1), dtype=str)

    times = cells.index.to_numpy()
    if clock.columns:
        text = time_cells(cells, clock.columns)
        is_iso = clock.has_calendar and text.str.fullmatch(r"\d{4}-\d\d-\d\d([T ]\d\d:.*)?").all()
        times = parse_times(",".join(clock.columns), text, ISO if is_iso else clock.format, clock.timezone)
    order = np.argsort(times, kind="stable")
    if len(repeats := np.flatnonzero(np.diff(times[order]) == 0)):
        first, second = order[repeats[0] : repeats[0] + 2]
        raise InputError(f"Rows {first + 1} and {second + 1} have a repeated time, {clock.show_one(times[first])}.")
    values = {column.name: read_as(column, cells[column.name], missing)[order] for column in columns}
    return Table(clock, times[order], {column.name: column for column in columns}, values), np.argsort(order)


def from_table(table: Table, clock: Clock, columns: Sequence[Column]) -> tuple[Table, Integers]:
    """The table, and the place in it of each row."""
    _require([column.name for column in columns], list(table.columns), "this data set")
    if (clock.kind == "rows", clock.has_calendar) != (table.clock.kind == "rows", table.clock.has_calendar):
        raise InputError(
            f"The model was fitted with `time` set to {quote(','.join(clock.columns) or 'none')}. "
            "Upload this data set with the same kind of time."
        )
    values = {}
    for column in columns:
        own, numbers = table.columns[column.name], table.values[column.name]
        if own.type == column.type == "number":
            values[column.name] = numbers
            continue
        texts = [None if np.isnan(number) else own.labels[int(number)] if own.labels else number for number in numbers]
        cells = pd.Series(map(cell_text, texts), pd.RangeIndex(1, len(table) + 1), dtype=str)
        values[column.name] = read_as(column, cells, [])
    return Table(clock, table.times, {column.name: column for column in columns}, values), np.arange(len(table))
