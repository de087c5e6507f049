"""Warnings for what would make a true certificate one about the wrong thing.

They read every row, held-out ones too, so they may only ever be words: nothing here changes the
rows, the scaling or the model.
"""

import numpy as np

from ergocert.core.arrays import Integers
from ergocert.core.errors import quote
from ergocert.core.rows.series import Lags, Series
from ergocert.core.rows.split import Rows
from ergocert.core.tables.codes import code_warnings
from ergocert.core.tables.table import Table

_MANY_LOST = 0.1


def _lost_rows(table: Table, lags: Lags, ticks: Integers) -> list[str]:
    every = set().union(*lags.values())
    longest = max(every, default=0)
    lost = np.setdiff1d(table.ticks[table.ticks >= table.ticks[0] + longest], ticks, assume_unique=True)
    if len(lost) <= _MANY_LOST * len(table) and len(ticks) >= (1 - 2 * _MANY_LOST) * len(table):
        return []
    in_gaps = np.zeros(len(lost), bool)
    for lag in every:
        in_gaps |= table.ticks[np.searchsorted(table.ticks, lost - lag)] != lost - lag
    causes = {
        "a lag falls in a gap in time": int(in_gaps.sum()),
        "a value is missing": int((~in_gaps).sum()),
        "a lag falls before the first row": len(table) - len(ticks) - len(lost),
    }
    told = "; ".join(f"for {count:,}, {cause}" for cause, count in causes.items() if count)
    return [
        f"Only {len(ticks):,} of the table's {len(table):,} rows can be used, and the certificate speaks only of "
        f"such rows. The others are lost to gaps: {told}."
    ]


def _absent_classes(series: Series, target: str, which: str) -> list[str]:
    labels = series.columns[target].labels
    seen = set(np.unique(series.values[target][0]).tolist()) if labels else set()
    return [
        f"The class {quote(label)} of {quote(target)} is missing from the {which}, so they show nothing about it."
        for place, label in enumerate(labels)
        if seen and place not in seen
    ]


def row_warnings(table: Table, rows: Rows, target: str, lags: Lags) -> list[str]:
    which = "held-out rows" if rows.training_count else "rows that are certified"
    return [
        *code_warnings(table, [name for name in table.columns if name == target or name in lags]),
        *_lost_rows(table, lags, rows.series.ticks),
        *_absent_classes(rows.series.take(rows.held_out), target, which),
    ]
