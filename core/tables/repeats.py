"""This module puts rows in time order, and merges or refuses those that share a time.

A lag among such rows would see the present.
"""

import numpy as np
import pandas as pd

from ergocert.core.arrays import Integers
from ergocert.core.errors import InputError, quote
from ergocert.core.tables.amounts import amount_names, summed
from ergocert.core.tables.options import Duplicates
from ergocert.core.tables.repeat_causes import are_transactions, frame_of, likely_cause
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.instants import SECOND
from ergocert.core.wording import counted


def join_near_times(times: Integers) -> Integers:
    """Give a row that was logged again within two seconds the first one's time, if the usual step is far longer."""
    if len(times) < 3 or np.diff(times).min() > 2 * SECOND:
        return times
    distinct, places = np.unique(times, return_inverse=True)
    if len(distinct) < 3:
        return times
    differences = np.diff(distinct)
    again = np.concatenate([[False], differences <= min(2 * SECOND, np.median(differences) / 20)])
    return np.asarray(np.maximum.accumulate(np.where(again, distinct[0], distinct))[places])


def _sorted(table: Table) -> Table:
    """Sort a table's rows by time, and then by series."""
    times, series_ids = table.times, table.series_ids
    if not ((times[1:] < times[:-1]) | ((times[1:] == times[:-1]) & (series_ids[1:] < series_ids[:-1]))).any():
        return table
    return table.take(np.lexsort((series_ids, times)) if table.panel else np.argsort(times, kind="stable"))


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
    if not (repeats := (table := _sorted(table)).repeats).any():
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
