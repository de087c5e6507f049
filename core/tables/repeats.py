"""This module puts rows in time order, and merges or refuses those that share a time.

A lag among such rows would see the present.
"""

from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd

from ergocert.core.arrays import Floats, Integers
from ergocert.core.errors import InputError, quote
from ergocert.core.tables.amounts import amount_names, summed
from ergocert.core.tables.options import Duplicates
from ergocert.core.tables.repeat_causes import are_transactions, frame_of, likely_cause
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.instants import SECOND
from ergocert.core.wording import counted

_BATCH = 2**20
_Array = TypeVar("_Array", Integers, Floats)


def join_near_times(times: Integers) -> Integers:
    """Give a row that was logged again within two seconds the first one's time, if the usual step is far longer."""
    is_rising = (times[1:] > times[:-1]).all()
    distinct = times if is_rising else np.sort(pd.unique(times))
    if len(distinct) < 3 or (differences := np.diff(distinct)).min() > 2 * SECOND:
        return times
    again = np.concatenate([[False], differences <= min(2 * SECOND, np.median(differences) / 20)])
    return np.asarray(np.maximum.accumulate(np.where(again, distinct[0], distinct))[np.searchsorted(distinct, times)])


def _order(table: Table) -> Integers | None:
    """Give the order that sorts a table's rows by time and then by series, or None if they are in it already."""
    times, series_ids = table.times, table.series_ids
    if not ((times[1:] < times[:-1]) | ((times[1:] == times[:-1]) & (series_ids[1:] < series_ids[:-1]))).any():
        return None
    if table.panel is None:
        return np.argsort(times, kind="stable")
    # NumPy sorts numbers of 16 bits in linear time.
    distinct = pd.Index(np.sort(pd.unique(times)))
    batches = np.array_split(times, len(times) // _BATCH + 1)
    ranks = np.concatenate(
        [distinct.get_indexer(pd.Index(one)).astype(np.min_scalar_type(len(distinct))) for one in batches]
    )
    return np.lexsort((series_ids.astype(np.min_scalar_type(table.series_count)), ranks))


def sort_in_place(table: Table) -> Table:
    """Sort the rows of a table that shares its arrays with no other, one array at a time, and return it."""
    if (order := _order(table)) is None:
        return table

    def ordered(array: _Array) -> _Array:
        if not array.flags.writeable:
            return array[order]
        array[:] = array[order]
        return array

    values = {name: ordered(array) for name, array in table.values.items()}
    series_ids = ordered(table.series_ids) if table.panel else None
    return replace(table, times=ordered(table.times), values=values, series_places=series_ids)


def _without_copies(table: Table, policy: Duplicates, warnings: list[str]) -> Table:
    """Leave one of each set of rows that are alike in every column, and warn of the others."""
    involved, copies = (repeats := table.repeats) | np.roll(repeats, -1), np.zeros(len(table), bool)
    copies[involved] = frame_of(table, involved).duplicated(keep="last" if policy == "last" else "first")
    if count := int(copies.sum()):
        warnings.append(
            f"{count:,} rows were exact copies of others, and were merged."
            if count > 1
            else "1 row was an exact copy of another, and was merged."
        )
    return table.take(~copies)


def _refusal(table: Table, cause: str, fields: list[str]) -> InputError:
    """Make the error for a table whose times repeat. It shows the first few, the likely cause and the remedies."""
    count = int((repeats := table.repeats).sum())
    examples = ", ".join(map(table.clock.stamp, np.unique(table.times[repeats])[:3]))
    if table.panel:
        examples += f" (the first in the series {quote(table.panel.label(table.series_ids[repeats][0]))})"
    # Merging a back-test's forecasts would give a model that nobody has.
    merging = "To merge such rows, set `duplicates` to first, last, mean or sum." * ("origin" not in fields)
    return InputError(
        f"{counted(count, 'row')} {'have' if count > 1 else 'has'} a repeated time, such as {examples}. "
        f"{cause}{merging}".strip(),
        fields=[*fields, *["duplicates"] * bool(merging)],
    )


def in_time_order(table: Table, policy: Duplicates, warnings: list[str]) -> Table:
    """Sort a table's rows by time, and leave one row for each series and time.

    Repeats are merged by `policy`, and each merge adds to `warnings`. Exact copies count once, except in a sum.

    Raises:
        InputError: `policy` is "refuse", and rows that share a time differ, or look like single sales.
    """
    table = table if (order := _order(table)) is None else table.take(order)
    if not (repeats := table.repeats).any():
        return table
    if policy == "sum":
        groups, kept = np.cumsum(~repeats, dtype=np.int64), table.take(~repeats)
        kept.values.update({name: summed(one, table.values[name], groups) for name, one in table.columns.items()})
        others = " Other numbers are averaged, and labels keep the first." * (
            not all(column.is_amount for column in table.columns.values())
        )
        warnings.append(
            f"{len(table):,} rows were merged into {len(kept):,}, by summing {amount_names(table)}.{others}"
        )
        return kept
    whole, table = table, _without_copies(table, policy, warnings)
    # Among single sales, copies are sales too. Without them, the amount would seem to tell the rows apart.
    telling = whole if len(table) < 0.9 * len(whole) and are_transactions(whole) else table
    if not (telling if policy == "refuse" else table).repeats.any():
        return table
    cause, fields = likely_cause(telling)
    if policy == "refuse":
        raise _refusal(telling, cause, fields)
    count = int((repeats := table.repeats).sum())
    warnings.append(
        f"{counted(count, 'row')} had a repeated time, and {'were' if count > 1 else 'was'} merged by taking the "
        f"{policy}. {cause}".strip()
    )
    kept = table.take(~np.roll(repeats, -1) if policy == "last" else ~repeats)
    for name, column in table.columns.items() if policy == "mean" else ():
        grouped = pd.Series(table.values[name]).groupby(np.cumsum(~repeats))
        kept.values[name] = np.asarray(grouped.mean() if column.type == "number" else grouped.first(), float)
    return kept
