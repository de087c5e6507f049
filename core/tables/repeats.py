"""This module puts rows in time order, and merges or refuses those that share a time.

A lag among such rows would see the present.
"""

from itertools import combinations

import numpy as np
import pandas as pd

from ergocert.core.arrays import Flags, Integers
from ergocert.core.errors import InputError, quote
from ergocert.core.tables.options import Duplicates
from ergocert.core.tables.table import Table
from ergocert.core.tables.text import fold
from ergocert.core.tables.time.instants import DAY, SECOND
from ergocert.core.tables.time_columns import HOUR_NAMES
from ergocert.core.wording import counted

_SAMPLE = 50_000


def _is_repeat(table: Table) -> Flags:
    """Mark the rows that have the same time and series as the row before."""
    return np.concatenate([[False], (np.diff(table.times) == 0) & (np.diff(table.series_ids) == 0)])


def _frame(table: Table, rows: Flags | slice) -> pd.DataFrame:
    """Return these rows' values as a DataFrame with numbered columns. Column 0 stands for the time and the series."""
    slots = np.cumsum(~_is_repeat(table))
    return pd.DataFrame(dict(enumerate(values[rows] for values in (slots, *table.values.values()))))


def _telling_apart(table: Table) -> list[str]:
    """Name the one or two columns whose few values tell apart the rows of each time, if many times are repeated."""
    frame, names = _frame(table, slice(_SAMPLE)), dict(enumerate(table.columns, 1))
    repeats = int(frame[0].duplicated().sum())
    if repeats < 0.1 * len(frame):
        return []
    sizes = {
        place: frame[place].nunique()
        for place, name in names.items()
        if table.columns[name].labels or (frame[place] % 1 == 0).all()
    }
    most = frame[0].value_counts().max()
    few = sorted((place for place, size in sizes.items() if 1 < size <= 2 * most), key=sizes.__getitem__)[:8]
    for places in [*combinations(few, 1), *combinations(few, 2)]:
        if frame.duplicated([0, *places]).sum() <= 0.02 * repeats:
            return [names[place] for place in places]
    # Series that start at different times are more than any one time shows.
    labelled = sorted((place for place in sizes if table.columns[names[place]].labels), key=sizes.__getitem__)[:8]
    for places in [*combinations(labelled, 1), *combinations(labelled, 2)]:
        if not frame.duplicated([0, *places]).any() and len(frame.drop_duplicates(list(places))) < len(frame) / 3:
            return [names[place] for place in places]
    return []


def _likely_cause(table: Table, repeated: Integers) -> tuple[str, list[str]]:
    """Guess why times repeat. Return a sentence of advice, which may be empty, and the parameters that it names."""
    clock, names = table.clock, _telling_apart(table)
    if names and clock.has_calendar and fold(names[0]) in HOUR_NAMES:
        joined = ",".join([*clock.columns, *names])
        return f"The hour seems to be in {quote(names[0])}: set `time` to {quote(joined)}. ", ["time"]
    if names:
        found = {name: table.as_labels(name, len(table)) or ([], None) for name in names}
        joined = ",".join([*(table.panel.by if table.panel else []), *names])
        picks = " and ".join(quote(f"{name}={labels[0]}") for name, (labels, _) in found.items())
        return (
            f"The table seems to hold several series, told apart by {' and '.join(map(quote, names))}. "
            f"To read them all, set `series_by` to {quote(joined)}. "
            f"Or pick one with `series`, such as {picks}. "
        ), ["series_by", "series"]
    if clock.has_calendar and not clock.timezone and (table.times % DAY).any():
        local = clock.local(repeated)
        if ((local.day_of_week == 6) & (local.hour < 4) & local.month.isin([3, 4, 9, 10, 11])).all():
            return "This looks like the hour that comes twice when clocks go back: set `timezone`. ", ["timezone"]
    return "", []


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


def in_time_order(table: Table, policy: Duplicates, warnings: list[str]) -> Table:
    """Sort a table's rows by time, and leave one row for each series and time.

    Exact copies are merged. Other repeats are merged by `policy`, and each merge adds to `warnings`.

    Raises:
        InputError: Rows that differ share a time, and `policy` is "refuse".
    """
    if table.panel:
        table = table.take(np.lexsort((table.series_ids, table.times)))
    elif (np.diff(table.times) < 0).any():
        table = table.take(np.argsort(table.times, kind="stable"))
    if not (repeats := _is_repeat(table)).any():
        return table
    involved, copies = repeats | np.roll(repeats, -1), np.zeros(len(table), bool)
    copies[involved] = _frame(table, involved).duplicated(keep="last" if policy == "last" else "first")
    if copies.any():
        count = int(copies.sum())
        warnings.append(
            f"{count:,} rows were exact copies of others, and were merged."
            if count > 1
            else "1 row was an exact copy of another, and was merged."
        )
        table = table.take(~copies)
    if not (repeats := _is_repeat(table)).any():
        return table
    repeated, count = np.unique(table.times[repeats]), int(repeats.sum())
    cause, fields = _likely_cause(table, repeated)
    if policy == "refuse":
        examples = ", ".join(map(table.clock.stamp, repeated[:3]))
        examples += (
            f" (the first in the series {quote(table.panel.label(table.series_ids[repeats][0]))})"
            if table.panel
            else ""
        )
        raise InputError(
            f"{counted(count, 'row')} {'have' if count > 1 else 'has'} a repeated time, such as {examples}. "
            f"{cause}To merge such rows, set `duplicates` to first, last or mean.",
            fields=[*fields, "duplicates"],
        )
    warnings.append(
        f"{counted(count, 'row')} had a repeated time, and {'were' if count > 1 else 'was'} merged by taking the "
        f"{policy}. {cause}".strip()
    )
    kept = table.take(~np.roll(repeats, -1) if policy == "last" else ~repeats)
    for name, column in table.columns.items() if policy == "mean" else ():
        groups = pd.Series(table.values[name]).groupby(np.cumsum(~repeats))
        kept.values[name] = np.asarray(groups.mean() if column.type == "number" else groups.first(), float)
    return kept
