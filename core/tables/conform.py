"""This module reads new rows as the fitted file was read, into the columns and onto the clock of a fitted model."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TypeVar, overload

import numpy as np
import pandas as pd

from ergocert.core.arrays import Floats, Integers
from ergocert.core.errors import InputError, quote, suggest
from ergocert.core.limits import LARGEST_NUMBER, Limits
from ergocert.core.tables.amounts import with_zeros
from ergocert.core.tables.columns import Column, label_places, new_label_error, read_as
from ergocert.core.tables.events import event_times
from ergocert.core.tables.frames import cells_of, instants_of
from ergocert.core.tables.many import row_numbers
from ergocert.core.tables.numbers import codes_of
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.panel import find_panel
from ergocert.core.tables.repeats import in_time_order
from ergocert.core.tables.series import holds, split_pick
from ergocert.core.tables.table import Table
from ergocert.core.tables.text import Cells, distinct_cells, first_of, fold, match_name, missing_spellings, name_matcher
from ergocert.core.tables.time.clock import Clock
from ergocert.core.tables.time.dates import ISO
from ergocert.core.tables.time.instants import parse_times
from ergocert.core.tables.time.rounding import step_starts
from ergocert.core.tables.time.strays import are_few, far_off, off_the_clock
from ergocert.core.tables.time_columns import join_time

Record = dict[str, str | bool | int | float | None]
# Rows come as the records of a request, or as a DataFrame, whose columns keep their types.
SentRows = Sequence[Record] | pd.DataFrame
SameForm = TypeVar("SameForm", Sequence[Record], pd.DataFrame)
_Values = Sequence[str | float | bool | None] | pd.Series

STRAY = -1
_ISO_TIME = r"\d{4}-\d\d-\d\d([T ]\d.*)?"


def _find(name: str, present: Collection[str], where: str) -> str:
    """Return the name in `present` that matches a column that the model reads, or refuse its absence from `where`."""
    if (found := match_name(name, present)) not in present:
        hint = f" {suggest(name, present)}" if present else ""
        raise InputError(f"The model reads the column {quote(name)}, which is not in {where}.{hint}")
    return found


def cell_text(value: str | float | bool | None) -> str:
    """Write a JSON value as a cell's trimmed text. Null is empty, and a whole number has no ".0"."""
    return "" if value is None else str(value).strip().removesuffix(".0" if isinstance(value, float) else "")


def _cells(values: _Values) -> Cells:
    if isinstance(values, pd.Series):
        return cells_of(values).str.removesuffix(".0") if values.dtype.kind == "f" else cells_of(values)
    return pd.Series(map(cell_text, values), pd.RangeIndex(1, len(values) + 1), dtype=str)


def _names(values: _Values) -> Cells:
    """Write the names of series as they were sent, so that 1.0 stays apart from 1."""
    return cells_of(values if isinstance(values, pd.Series) else pd.Series(values, dtype=object))


def _keys(records: SentRows) -> dict[str, None]:
    if isinstance(records, pd.DataFrame):
        return dict.fromkeys(records.columns)
    return {key: None for record in records for key in record}


def _column(records: SentRows, name: str) -> _Values:
    return records[name] if isinstance(records, pd.DataFrame) else [record.get(name) for record in records]


@overload
def with_names(records: pd.DataFrame, names: Collection[str]) -> pd.DataFrame: ...
@overload
def with_names(records: Sequence[Record], names: Collection[str]) -> Sequence[Record]: ...
def with_names(records: SentRows, names: Collection[str]) -> SentRows:
    """Give the rows with these names in place of those that differ only in case or padding."""
    match = name_matcher(names)
    meant = {key: name for key in _keys(records) if (name := match(key)) != key}
    if not meant:
        return records
    # A key that is spelled exactly comes first.
    if isinstance(records, pd.DataFrame):
        renamed = {name: records[key] for key, name in meant.items() if name not in records.columns}
        return records.assign(**renamed)
    return [{meant[key]: value for key, value in record.items() if key in meant} | dict(record) for record in records]


def _check_series(records: SentRows, picks: Sequence[str]) -> None:
    for pick in picks:
        name, value = split_pick(pick, _keys(records))
        if name not in _keys(records):
            continue
        cells = _cells(_column(with_names(records, [name]), name))
        if len(others := cells[(cells != "") & ~holds(cells, value)]):
            raise InputError(
                f"The model is of the series {quote(pick)}, but {quote(name)} is {first_of(others)}. "
                "Send only the rows of that series."
            )


def _read_values(column: Column, values: _Values, missing: Sequence[str]) -> Floats:
    """Text is read with the file's decimal mark, and a JSON number is what it is."""
    if isinstance(values, pd.Series):
        if column.type == "number" and (values.dtype.kind in "iu" or values.dtype == np.float64):
            numbers = values.to_numpy(float, na_value=np.nan)
            if not (np.abs(numbers) > LARGEST_NUMBER).any():
                return column.filled_in(np.where(np.isin(numbers, codes_of(missing)), np.nan, numbers))
        has_points = values.dtype.kind == "f"
        return read_as(column.model_copy(update={"decimal": "."}) if has_points else column, _cells(values), missing)
    cells = _cells(values)
    if column.decimal != ",":
        return read_as(column, cells, missing)
    is_text = np.array([isinstance(value, str) for value in values])
    plain = read_as(column.model_copy(update={"decimal": "."}), cells.mask(is_text, ""), missing)
    return np.where(is_text, read_as(column, cells.where(is_text, ""), missing), plain)


def _on_the_clock(
    table: Table, times: Integers, series_ids: Integers, keeps_far: bool = False
) -> tuple[Table, Integers]:
    """Drop a table's stray rows, as an upload would. Also return the row of each given time and series, or STRAY.

    With `keeps_far`, the rows are additions to a table: a time that lies far from all the others is no stray, and
    steps with no row are not filled with zeros.
    """
    distinct = np.unique(table.times)
    if table.clock.kind == "events":
        return table, np.searchsorted(table.times, times)
    strays = off_the_clock(table.clock, distinct)
    if (strays & table.clock.is_open(distinct)).any() and not are_few(strays):
        strays = ~table.clock.is_open(distinct)
    if (strays := strays | (far_off(distinct) & (not keeps_far))).all():
        raise InputError(f"The time {table.clock.stamp(table.times[0])} is outside the series' working time.")
    kept = table.take(~np.isin(table.times, distinct[strays])) if strays.any() else table
    kept = kept if keeps_far else with_zeros(kept, Limits())
    ticks = kept.ticks[np.minimum(np.searchsorted(kept.times, times), len(kept) - 1)]
    return kept, np.where(np.isin(times, distinct[strays]), STRAY, kept.places(ticks, series_ids))


def _time_columns(records: SentRows, keys: Collection[str], clock: Clock) -> list[str]:
    """Name the columns that hold the times. One `time` in ISO 8601, as Ergocert writes it, may stand for them."""
    is_lacking = clock.has_calendar and "time" in keys and any(name not in keys for name in clock.columns)
    is_iso = is_lacking and re.fullmatch(_ISO_TIME, _cells(_column(records[:1], "time")).iloc[0])
    return ["time"] if is_iso else clock.columns


def _read_times(sent: dict[str, _Values], clock: Clock, series_ids: Integers | None) -> Integers:
    first, *others = sent.values()
    is_one_column = clock.has_calendar and isinstance(first, pd.Series) and not others
    if is_one_column and (instants := instants_of(pd.Series(first), clock.timezone)) is not None:
        return instants
    text = join_time({name: _cells(values) for name, values in sent.items()})
    is_iso = clock.has_calendar and text.str.fullmatch(_ISO_TIME).all()
    return parse_times(
        ",".join(clock.columns), text, ISO if is_iso else clock.format, clock.timezone, series_ids
    ).instants


def from_records(
    records: SentRows,
    clock: Clock,
    columns: Sequence[Column],
    options: ReadOptions,
    series_by: Sequence[str] = (),
    keeps_far: bool = False,
) -> tuple[Table, Integers]:
    """Read sent rows as a table with a model's clock and columns, and drop those that are off that clock.

    Times may be in ISO 8601 or as in the fitted file. With `keeps_far`, a time far from all the others is kept.

    Returns:
        The table, and the position in it of each sent row, or STRAY for one that was dropped.

    Raises:
        InputError: A column is absent, a cell does not suit its column, or a row is of another series or is a repeat
            that `options` refuses.
    """
    names = [*series_by, *(column.name for column in columns)]
    records = with_names(records, [*clock.columns, *names])
    keys = _keys(records)
    time_columns = _time_columns(records, keys, clock)
    sent = {name: _column(records, _find(name, keys, "any of these rows")) for name in [*time_columns, *names]}
    _check_series(records, options.series)

    panel, series_ids = find_panel({name: _names(sent[name]) for name in series_by}) if series_by else (None, None)
    if clock.columns:
        times = _read_times({name: sent[name] for name in time_columns}, clock, series_ids)
        times = step_starts(clock, times) if clock.rounds_down else times
        times = event_times(times) if clock.kind == "events" else times
    else:
        times = np.arange(1, len(records) + 1) if series_ids is None else row_numbers(series_ids)
    values = {column.name: _read_values(column, sent[column.name], options.missing) for column in columns}
    table = Table(clock, times, {column.name: column for column in columns}, values, panel, series_ids)
    return _on_the_clock(in_time_order(table, options.duplicates, []), times, table.series_ids, keeps_far)


def from_table(
    table: Table, clock: Clock, columns: Sequence[Column], series_by: Sequence[str] = ()
) -> tuple[Table, Integers]:
    """Convert a stored data set to a model's clock and columns, and drop its rows that are off that clock.

    Returns:
        The new table, and the position in it of each original row, or STRAY for one that was dropped.

    Raises:
        InputError: The data set lacks one of the model's columns, or has another kind of time or of series.
    """
    if series_by and (table.panel is None or len(table.panel.by) != len(series_by)):
        raise InputError(
            f"The model is of many series. Upload this data set with `series_by` set to {quote(','.join(series_by))}.",
            fields=["series_by"],
        )
    names = [_find(column.name, table.columns, "this data set") for column in columns]
    if (clock.kind == "events") != (table.clock.kind == "events"):
        raise InputError("The model and this data set must both have a `step` of events, or neither.", fields=["step"])
    if (clock.kind == "rows", clock.has_calendar) != (table.clock.kind == "rows", table.clock.has_calendar):
        raise InputError(
            f"The model was fitted with `time` set to {quote(','.join(clock.columns) or 'none')}. "
            "Upload this data set with the same kind of time.",
            fields=["time"],
        )
    values = {one.name: recoded(table, name, one) for one, name in zip(columns, names, strict=True)}
    known = replace(table, clock=clock, columns={column.name: column for column in columns}, values=values)
    return _on_the_clock(known, table.times, table.series_ids)


def recoded(table: Table, name: str, column: Column) -> Floats:
    """Read a table's column `name` as values of another column, such as one whose labels are in another order."""
    sent, numbers = table.columns[name], table.values[name]
    if sent.type == column.type == "number":
        return column.filled_in(numbers)
    if sent == column and column.blank is None:
        return numbers
    distinct, firsts, places = np.unique(numbers, return_index=True, return_inverse=True)
    texts = [None if np.isnan(one) else sent.labels[int(one)] if sent.labels else one for one in distinct.tolist()]
    # Each is numbered by the first row that has it, which a refusal names.
    cells = pd.Series(map(cell_text, texts), firsts + 1, dtype=str)
    return read_as(column.model_copy(update={"decimal": "."}) if not sent.labels else column, cells, [])[places]


def refuse_new_labels(records: SentRows, columns: Sequence[Column], missing: Sequence[str]) -> None:
    """Refuse future rows that give one of these columns a label which the fit never saw."""
    records = with_names(records, [column.name for column in columns])
    for column in (one for one in columns if one.type == "category" and one.name in _keys(records)):
        known, cells = {*label_places(column), *missing_spellings(missing)}, _cells(_column(records, column.name))
        for row, text in distinct_cells(cells)[0].items():
            if fold(text) not in known:
                raise new_label_error(column.name, text, f"in row {row}", column.labels)


def with_blanks(records: SameForm, names: Collection[str]) -> SameForm:
    """Add empty columns to rows of the future, which need not name the columns that nobody knows yet."""
    if isinstance(records, pd.DataFrame):
        named = with_names(records, names)
        return named.assign(**{name: np.nan for name in names if name not in named.columns})
    return [dict.fromkeys(names) | dict(record) for record in with_names(records, names)]
