"""This module handles amounts, such as units sold: it sums them within each step, and fills steps with no row with 0.

A price or a label is no amount. It is averaged or kept where rows are summed, and carried on where a row is added.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from ergocert.core.arrays import Floats, Integers
from ergocert.core.errors import InputError, listing, quote
from ergocert.core.limits import Limits
from ergocert.core.tables.columns import Column
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.table import Table
from ergocert.core.tables.text import find_names, words
from ergocert.core.wording import counted

# The first of these that has a word of a column's name says whether it is an amount.
_NAMES = (
    (True, "total sum"),
    (False, "price cost rate ratio percent pct discount temp temperature avg average mean id code stock inventory"),
    (True, "y sales sold qty quantity units demand orders count amount revenue volume value target"),
    (False, "year month week weekday dow day hour no number invoice"),
)
_LEAST_GAPS = 5
_FEW_ABSENT, _SOME_ABSENT, _MANY_ABSENT = 0.02, 0.1, 0.3
_FEW_COLUMNS = 2
_SAMPLE = 200_000


def _is_named_amount(name: str) -> bool | None:
    """Say whether a column's name is that of an amount, or return None if the name does not tell."""
    if words(name)[:2] in (["number", "of"], ["no", "of"]):
        return True
    return next((is_amount for is_amount, names in _NAMES if set(names.split()) & set(words(name))), None)


def _is_amount(table: Table, column: Column) -> bool:
    """Guess whether a column adds up over time. One of only 0 and 1, or 1 and 2, was read as classes, but may."""
    if not all(label in ("0", "1", "2") for label in column.labels):
        return False
    if len(table.columns) == 1:
        return True
    if (is_named := _is_named_amount(column.name)) is not None:
        return is_named
    return not column.labels and table.varies(column.name)


def with_amounts(table: Table, options: ReadOptions) -> Table:
    """Mark the columns that are amounts: those named in `numbers`, and those that seem so by their names and values.

    Raises:
        InputError: The table has no amount.
    """
    numbers, labels = (
        {name for text in texts for name in find_names(text, table.columns, "numbers")}
        for texts in ((options.numbers, options.categories) if not options.wide else ([], []))
    )
    columns, values = dict(table.columns), dict(table.values)
    for name, column in table.columns.items():
        is_series = options.wide and table.panel is None
        if is_series or name in numbers or (name not in labels and _is_amount(table, column)):
            columns[name] = column.model_copy(update={"type": "number", "labels": [], "is_amount": True})
            if column.labels:
                values[name] = np.array([*map(float, column.labels), np.nan])[_places(values[name])]
    if not any(column.is_amount for column in columns.values()):
        field = "duplicates" if options.duplicates == "sum" else "absent"
        raise InputError(
            f"This value of `{field}` is for amounts, such as units sold, and no column seems to hold one. "
            "Name it in `numbers`.",
            fields=[field, "numbers"],
        )
    return replace(table, columns=columns, values=values)


def _places(values: Floats) -> Integers:
    """Turn a column of labels into their positions, with −1 for a missing one."""
    return np.nan_to_num(values, nan=-1).astype(np.int64)


def summed(column: Column, values: Floats, groups: Integers) -> Floats:
    """Merge each group's values: sum amounts, average other numbers, and keep any flag and the first label."""
    grouped = pd.Series(values).groupby(groups)
    if column.is_amount:
        return np.asarray(grouped.sum(min_count=1), float)
    return np.asarray(grouped.agg({"number": "mean", "boolean": "max", "category": "first"}[column.type]), float)


def amount_names(table: Table) -> str:
    """List a table's amounts for a message."""
    return listing((name for name, column in table.columns.items() if column.is_amount), 5)


def _every_time(table: Table) -> Integers:
    """List the time of every step from a table's first row to its last, whether or not it has a row."""
    ticks, firsts = np.unique(table.ticks, return_index=True)
    every = np.arange(ticks[-1] + 1)
    before = np.searchsorted(ticks, every, "right") - 1
    times, ahead, clock = table.times[firsts][before], every - ticks[before], table.clock
    if not clock.has_calendar or (clock.kind == "duration" and not clock.timezone):
        return np.asarray(times + ahead * clock.step)
    for place in np.flatnonzero(ahead).tolist():
        times[place] = clock.advance(int(times[place]), int(ahead[place]))
    return times


def with_zeros(table: Table, limits: Limits) -> Table:
    """Give each series a row at every step from its first row to the table's last, if its amounts take absent as 0.

    In an added row, an amount is 0, a flag is off, and any other column keeps its value of the row before. Past the
    last value that any series has of an amount, it stays missing, since that is the future.
    """
    if not len(table) or not any(column.absent for column in table.columns.values()):
        return table
    count, ticks = table.series_count, table.ticks
    firsts = np.full(count, ticks[-1] + 1)
    np.minimum.at(firsts, table.series_ids, ticks)
    lengths = ticks[-1] + 1 - firsts
    if lengths.sum() == len(table):
        return table
    limits.check_table(int(lengths.sum()), len(table.columns), what="With a row at every step, the table")
    # Each new row reads the latest of its series' old rows.
    series_ids, offsets = np.repeat(np.arange(count), lengths), np.cumsum(lengths) - lengths - firsts
    every, slots = np.arange(len(series_ids)) - offsets[series_ids], offsets[table.series_ids] + ticks
    is_old = np.zeros(len(every), bool)
    is_old[slots] = True
    order = np.argsort(every, kind="stable")
    latest, is_old, every = np.argsort(slots)[np.cumsum(is_old) - 1][order], is_old[order], every[order]
    values, is_kept = {}, is_old.copy()
    for name, column in table.columns.items():
        values[name] = table.values[name][latest]
        if column.absent:
            is_past = every <= ticks[~np.isnan(table.values[name])].max(initial=-1)
            values[name][~is_old], is_kept = np.where(is_past[~is_old], 0, np.nan), is_kept | is_past
        elif column.type == "boolean" and table.varies(name):
            values[name][~is_old] = 0
    places = series_ids[order] if table.panel else None
    return replace(table, times=_every_time(table)[every], values=values, series_places=places).take(is_kept)


def zeros_after(known: Table, sent: Table, limits: Limits) -> Table:
    """Add to the `sent` rows the zeros of every series, from its last row in `known` up to the last that was sent."""
    if not len(sent) or not any(column.absent for column in sent.columns.values()):
        return sent
    lasts = known.last_outcomes(name for name, column in known.columns.items() if column.absent)
    last_rows = known.take(np.sort(lasts[lasts >= 0]))
    later = sent.take(last_rows.are_later(sent, sent.columns))
    filled = with_zeros(last_rows.followed_by(later), limits) if len(later) else later
    return sent.followed_by(filled.take(last_rows.are_later(filled, sent.columns)))


def _absent_steps(table: Table) -> tuple[int, float]:
    """Count the gaps within the series, and give the share of their steps that have no row."""
    moves = table.moves()
    return int((moves > 1).sum()), float((moves - 1).sum() / max(1, moves.sum()))


def _least_telling_share(table: Table, column: Column) -> float | None:
    """Give the share of absent steps from which this column is likely to have lost its zeros, or None if it has not.

    Such a column is never 0, though it is a count or comes near to 0.
    """
    values = table.values[column.name][:: len(table) // _SAMPLE + 1]
    values = values[~np.isnan(values)] + (column.labels == ["1", "2"])
    if column.type == "boolean" or not len(values) or not values.all() or (values < 0).mean() > _FEW_ABSENT * 2:
        return None
    is_whole, is_near = (values % 1 == 0).all(), np.abs(values).min() <= 2 * values.std()
    if is_whole and np.quantile(values, 0.05) <= 2:
        return _FEW_ABSENT
    return _SOME_ABSENT if is_whole and is_near else _MANY_ABSENT if is_whole or is_near else None


def _doubted(table: Table) -> tuple[str, float, bool] | None:
    """Find an amount that may have lost its zeros. Give its name, the share of absent steps, and if it is likely."""
    gaps, share = _absent_steps(table)
    if gaps < _LEAST_GAPS or share < _FEW_ABSENT:
        return None
    amounts = [column for column in table.columns.values() if _is_amount(table, column)]
    named = [column for column in amounts if _is_named_amount(column.name)]
    candidates = named or (amounts if len(amounts) <= _FEW_COLUMNS else [])
    shares = {one.name: least for one in candidates if (least := _least_telling_share(table, one))}
    if not shares:
        return None
    name = min(shares, key=shares.__getitem__)
    return name, share, share >= shares[name]


def settle_absent(table: Table, options: ReadOptions, limits: Limits, warnings: list[str], may_ask: bool) -> Table:
    """Fill the steps that have no row with zeros, or leave them as gaps, as `absent` says. A sum of no rows is 0.

    Raises:
        InputError: With `may_ask`, `absent` is not given, and the file looks as if its zeros were left out.
    """
    if options.absent == "zero" or (options.absent is None and options.duplicates == "sum"):
        columns = {
            name: column.model_copy(update={"absent": "zero"}) if column.is_amount else column
            for name, column in table.columns.items()
        }
        filled = with_zeros(replace(table, columns=columns), limits)
        if added := len(filled) - len(table):
            others = " Flags are off, and other columns keep their last value." * (
                not all(column.is_amount for column in columns.values())
            )
            remedy = "" if options.absent else " If they are unknown instead, set `absent` to gap."
            warnings.append(
                f"{counted(added, 'step')} had no row, and got 0 for {amount_names(table)}.{others}{remedy}"
            )
        return filled if added or options.absent else table
    if options.absent is None and (doubt := _doubted(table)):
        name, share, is_likely = doubt
        told = f"{share:.0%} of the steps have no row, and {quote(name)} is never 0."
        remedy = "If no row means 0, as on a day with no sale, set `absent` to zero."
        if is_likely and may_ask:
            raise InputError(f"{told} {remedy} If it means unknown, set it to gap.", fields=["absent"])
        warnings.append(f"{told} They are taken as unknown. {remedy}")
    return table
