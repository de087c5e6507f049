"""This module adds rows to a table as they really come: in a file, late, out of order, twice, or corrected."""

import csv
import hashlib
import json
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ergocert.core.arrays import Flags, Integers, with_nulls
from ergocert.core.errors import InputError, quote
from ergocert.core.limits import Limits
from ergocert.core.spreadsheet import as_csv
from ergocert.core.tables.across import TIME, find_across
from ergocert.core.tables.columns import Column, label_places
from ergocert.core.tables.conform import STRAY, Record, SameForm, cell_text, from_records, with_blanks, with_names
from ergocert.core.tables.formats.files import read_grid
from ergocert.core.tables.formats.layout import kind_of
from ergocert.core.tables.many import WIDE_SERIES, WIDE_VALUE
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.repeats import in_time_order
from ergocert.core.tables.shards import Shards, joined
from ergocert.core.tables.table import Table
from ergocert.core.tables.text import MISSING, fold, match_name, missing_spellings
from ergocert.core.tables.time.clock import Clock
from ergocert.core.tables.time.instants import DAY, WHOLE_NUMBERS, parse_times
from ergocert.core.tables.time.zones import local_time

_ODD_GAP, _FAR_GAP = 60, 10_000  # in steps
_FAR_TIME = 2 * 366 * DAY
_OWN_TIME = r"\d{4}-\d\d-\d\dT[\d:.]+(Z|[-+][\d:]+)"
_FRACTION = r"-?\d+(\.\d+(e[-+]?\d+)?|e[-+]\d+)"
_HASHED_WHOLE = 5_000_000  # rows. Certificates name these hashes, so it must never change
_ROW_NUMBER = "\0row"  # no user's column can have this name


class Sent(NamedTuple):
    """This holds the rows that a user sent, as a table, with the known columns that they left out."""

    table: Table
    absent: list[str]  # the columns that no row named


def _time_heading(clock: Clock) -> str:
    """Name the one column in which Ergocert writes a table's times."""
    return clock.columns[0] if len(clock.columns) == 1 else "time" if clock.columns else "row"


def _is_our_own_csv(data: bytes, known: Table) -> bool:
    """Recognise a download of observations by its line ends, its first names, and the form of its first time."""
    leading = [*(known.panel.by if known.panel else ()), _time_heading(known.clock)]
    if not data.startswith(as_csv([dict.fromkeys(leading)]).partition("\r\n")[0].encode() + b","):
        return False
    lines = data[: 2**16].decode(errors="replace").split("\r\n")
    first_row = next(csv.reader(lines[1:2]), [])[len(leading) - 1 :] if "\n" not in "".join(lines[:2]) else []
    return bool(first_row and re.fullmatch(_OWN_TIME if known.clock.has_calendar else r"-?\d+", first_row[0]))


def records_in(data: bytes, known: Table, options: ReadOptions, limits: Limits, warnings: list[str]) -> list[Record]:
    """Read a file of rows that are to be added to `known`.

    It is read as the first file was, but for where its table lies. A file that Ergocert wrote is read as it was
    written, whatever separator, encoding and decimal mark the first one had.
    """
    options = options.model_copy(update={"sheet": None, "header_row": 0 if options.header_row == 0 else None})
    is_ours = _is_our_own_csv(data, known)
    grid = read_grid(data, ReadOptions(separator=",", header_row=1) if is_ours else options, limits, warnings)
    grid = grid.keep(grid.filled())
    limits.check_sent_rows(len(grid))
    if not len(grid):
        raise InputError("The file has no rows of data.")
    frame = pd.DataFrame({name: grid.text(name).astype(object) for name in grid.columns})
    texts = {*(known.panel.by if known.panel else ()), *(name for name, one in known.columns.items() if one.labels)}
    for name in grid.columns if grid.separator is None or is_ours else ():
        # These are stored as numbers, whatever decimal mark the first file had.
        is_fraction = frame[name].str.fullmatch(_FRACTION).astype(bool)
        if name not in texts and (not is_ours or (is_fraction | (frame[name] == "")).all()):
            frame.loc[is_fraction, name] = frame.loc[is_fraction, name].map(float)
    if is_ours and not known.clock.columns and "row" not in known.columns:
        frame = frame.rename(columns={"row": _ROW_NUMBER})
    return [dict(zip(frame.columns, row, strict=True)) for row in frame.to_numpy().tolist()]


def _from_across(records: SameForm, clock: Clock, options: ReadOptions) -> SameForm | None:
    """Turn a row for each series into a row for each series and time, or return None for any other layout."""
    frame = records if isinstance(records, pd.DataFrame) else pd.DataFrame(list(records), dtype=object)
    names = list(frame.columns)
    if WIDE_VALUE in names or any(match_name(name, names) in names for name in clock.columns):
        return None
    if (across := find_across(names, lambda name: kind_of(cell_text(frame[name].iloc[0]), MISSING) == "text")) is None:
        return None
    long = frame.melt(across.leading, across.steps, TIME, WIDE_VALUE)
    long = long[long[WIDE_VALUE].notna() & (long[WIDE_VALUE] != "")]
    long[TIME] = long[TIME].map(dict(zip(across.steps, across.times or across.steps, strict=True)))
    if len(across.leading) == 1 and not options.series_by:
        long = long.rename(columns={across.leading[0]: WIDE_SERIES})
    if isinstance(records, pd.DataFrame):
        return long
    return [dict(zip(long.columns, row, strict=True)) for row in long.to_numpy().tolist()]


def as_long(records: SameForm, clock: Clock, options: ReadOptions) -> SameForm:
    """Turn a row for each time into a row for each series and time, if the first file was wide and these are too."""
    times = clock.columns
    if options.wide and len(records) and (long := _from_across(records, clock, options)) is not None:
        return long
    if isinstance(records, pd.DataFrame):
        if not options.wide or WIDE_VALUE in records.columns:
            return records
        named = with_blanks(records, times)
        series = [name for name in records.columns if match_name(name, times) not in times]
        return named.melt(times, series, WIDE_SERIES, WIDE_VALUE).dropna(subset=WIDE_VALUE)
    if not options.wide or any(WIDE_VALUE in record for record in records):
        return records
    return [
        {**{name: record.get(name) for name in times}, WIDE_SERIES: series, WIDE_VALUE: value}
        for record in with_names(records, times)
        for series, value in record.items()
        if series not in times and cell_text(value)
    ]


def with_new_labels(column: Column, records: Sequence[Record], missing: Sequence[str]) -> Column:
    """Return a category's column with the records' new labels added after its own, which keep their positions."""
    if column.type != "category":
        return column
    known = {*label_places(column), *map(fold, missing_spellings(missing))}
    spellings = {
        fold(text := cell_text(record.get(column.name))): text for record in with_names(records, [column.name])
    }
    return column.model_copy(
        update={"labels": [*column.labels, *(text for key, text in spellings.items() if key not in known)]}
    )


def read_later(known: Table, records: Sequence[Record], options: ReadOptions, first_row: int) -> Sent:
    """Read sent records as a table with the clock and the columns of `known`. A column that none names is blank.

    With no time column, the rows are numbered from `first_row`.

    Raises:
        InputError: The rows are empty, a time is off the clock or repeated, or a cell does not suit its column.
    """
    clock, by = known.clock, known.panel.by if known.panel else ()
    records = as_long(records, clock, options)
    if not records:
        raise InputError("These rows hold no value.")
    records = with_names(records, known.columns)
    absent = [name for name in known.columns if not any(name in record for record in records)]
    if clock.columns and options.duplicates != "sum" and not options.is_of_events:
        records = list({frozenset(record.items()): record for record in records}.values())
    table, places = from_records(
        with_blanks(records, absent), clock, list(known.columns.values()), options, by, keeps_far=True
    )
    if len(strays := np.flatnonzero(places == STRAY)):
        raise InputError(f"Row {strays[0] + 1} has a time that is off the series' clock. Leave it out.")
    if _ROW_NUMBER in records[0]:
        texts = pd.Series([record[_ROW_NUMBER] for record in records], range(1, len(records) + 1), dtype=str)
        numbers = np.zeros_like(table.times)
        numbers[places] = parse_times("row", texts, WHOLE_NUMBERS, None).instants
        return Sent(in_time_order(replace(table, times=numbers), "refuse", []), absent)
    return Sent(table if clock.columns else replace(table, times=table.times - 1 + first_row), absent)


def question_gaps(clock_of: Table, last: int, times: Integers, allow_gap: bool, warnings: list[str]) -> None:
    """Warn of a long gap among the new times after `last`, and refuse a very long one unless `allow_gap` is set.

    A time far past all the others is more often mistyped than true. The table `clock_of` gives the clock.
    """
    clock, times = clock_of.clock, np.unique(np.append(times[times > last], last))
    if len(times) < 2 or (gaps := clock.steps_between(times)).max() <= _ODD_GAP:
        return
    before, after = times[(place := int(gaps.argmax())) : place + 2].tolist()
    told = (
        f"The time {clock.stamp(after)} is {clock.dates.span(round(gaps.max()))} after the one before it, "
        f"{clock.stamp(before)}."
    )
    if not allow_gap and (after - before > _FAR_TIME if clock.has_calendar else gaps.max() > _FAR_GAP):
        raise InputError(
            f"{told} If it is mistyped, correct it. If it is right, set `allow_gap`.", fields=["allow_gap"]
        )
    warnings.append(f"{told} The rows between may still be sent.")


def rows_near(shards: Iterable[Table], times: Integers, targets: Collection[str]) -> list[Table]:
    """Keep the rows of each shard that are at these times, or are their series' last outcome or later.

    Those are all that rows which are sent for these times are compared with.
    """
    times = np.unique(times)
    return [one.take(np.isin(one.times, times) | one.are_from_last_outcome(targets)) for one in shards]


def known_rows(shards: Shards, times: Integers) -> Table:
    """Give the rows of a data set that rows for these times are compared with, or that give them their zeros."""
    if len(shards) == 1:
        return shards.outline
    columns = shards.outline.columns
    return joined(rows_near(shards, times, [name for name, one in columns.items() if one.absent] or columns))


def places_in(known: Table, other: Table) -> Integers:
    """Find the row of `known` that has the time and series of each row of `other`, or −1 where there is none."""
    slots = pd.MultiIndex.from_arrays([known.times, known.series_ids])
    return np.asarray(slots.get_indexer(pd.MultiIndex.from_arrays([other.times, known.ids_of(other)])), np.int64)


def changes(known: Table, sent: Sent, replaces: bool, remedy: str = "") -> tuple[Table, Flags]:
    """Return the sent rows that are new or differ from `known`, filled in from it, and a flag for each that is new.

    A blank is filled in freely. A value is changed, or made blank, only with `replaces`.

    Raises:
        InputError: Without `replaces`, a row has another value than before. The message ends with `remedy`.
    """
    table, places = sent.table, places_in(known, sent.table)
    is_changed, values = places < 0, {}
    for name, ours in table.values.items():
        theirs = np.append(known.values[name], np.nan)[places]
        values[name] = ours if replaces and name not in sent.absent else np.where(np.isnan(ours), theirs, ours)
        differs = ~np.isclose(values[name], theirs, rtol=1e-12, atol=0, equal_nan=True)
        if not replaces and len(clashes := np.flatnonzero(differs & ~np.isnan(theirs))):
            time = table.clock.show_one(table.times[clashes[0]])
            raise InputError(
                f"The row at {time} came before with another value of {quote(name)}. {remedy}", fields=["replace"]
            )
        is_changed |= differs
    return replace(table, values=values).take(is_changed), (places < 0)[is_changed]


def require_columns(sent: Sent, is_new: Flags, needed: Collection[str]) -> None:
    """Refuse new rows if a column that is `needed` is in none of the rows that were sent."""
    if is_new.any() and (lacking := [name for name in sent.absent if name in needed]):
        raise InputError(
            f"New rows need the column {quote(lacking[0])}, which is not in any of these rows. Send it, as null where "
            "it is not known yet."
        )


def as_records(table: Table, in_local_time: bool = False) -> list[Record]:
    """Return the rows as they could be sent again. Times are in UTC, or on the table's own clock with its offset."""
    clock = table.clock
    columns: dict[str, Sequence[str | float | None]] = {
        name: [table.panel.keys[series_id][place] for series_id in table.series_ids.tolist()]
        for place, name in enumerate(table.panel.by if table.panel else ())
        if table.panel
    }
    zone = clock.timezone if in_local_time else None
    columns[_time_heading(clock)] = [local_time(time, zone) for time in clock.show(table.times)]
    for name, column in table.columns.items():
        labels, values = column.label_values(), with_nulls(table.values[name])
        columns[name] = [value if value is None or not labels else labels[int(value)] for value in values]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _with_rows(digests: Sequence[Any], table: Table) -> None:
    """Add a table's times, series ids and each column's values to these hashes, in that order."""
    values = (np.where(np.isnan(values), np.nan, values) for values in table.values.values())
    for digest, array in zip(digests, chain([table.times, table.series_ids], values), strict=True):
        digest.update(np.ascontiguousarray(array).data)


def contents_sha256(data: Table | Shards) -> str:
    """Hash a table's clock, columns, series and values, in a way that does not depend on how a library writes files.

    A very large one is hashed series by series, which needs only one shard at a time, wherever those are cut.
    """
    outline = (shards := Shards.of(data)).outline
    columns = [column.to_dict() for column in outline.columns.values()]
    digest = hashlib.sha256(
        json.dumps([outline.clock.to_dict(), columns, outline.panel and outline.panel.keys]).encode()
    )
    if shards.rows <= _HASHED_WHOLE or sum(map(len, shards)) <= _HASHED_WHOLE:
        _with_rows([digest] * (2 + len(columns)), shards.whole())
        return digest.hexdigest()
    each = [hashlib.sha256() for _ in range(2 + len(columns))]
    for shard in shards:
        _with_rows(each, shard.take(np.argsort(shard.series_ids, kind="stable")))
    digest.update(b"".join(one.digest() for one in each))
    return digest.hexdigest()
