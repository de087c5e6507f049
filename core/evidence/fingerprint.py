"""Make fingerprints, which show that two tables share rows of a target, whatever their files or the column's name.

Each stretch of the column is hashed, and the least hashes are kept. Two tables share some of those, all but surely,
once the rows that they share are a few hundredths of the larger.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ergocert.core.tables.shards import Shards
from ergocert.core.tables.table import Table

Fingerprints = dict[str, list[int]]  # by target

_KEPT, _ROWS_AT_ONCE = 256, 5_000_000
# A stretch is so many runs of equal values, so that unrelated series of rare events do not match by chance.
_RUNS_WITH_DATES, _RUNS_WITHOUT = 8, 32
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def fingerprint(table: Table, name: str) -> list[int]:
    """Hash each stretch of a column's values, with its time if there are dates, and return the least hashes."""
    known = ~np.isnan(table.values[name])
    values, labels = table.values[name][known], table.columns[name].labels
    # A further label would move the others' places.
    is_named = table.columns[name].type == "category"
    cells = (
        pd.util.hash_array(np.array(labels, object))[values.astype(int)]
        if is_named
        else pd.util.hash_array(values + 0.0)
    )
    starts = np.flatnonzero(np.diff(values, prepend=np.nan) != 0)
    runs = pd.util.hash_array(cells[starts[:-1]] + np.diff(starts).astype(np.uint64))
    width = min(_RUNS_WITH_DATES if table.clock.has_calendar else _RUNS_WITHOUT, len(runs))
    count = len(runs) - width + 1 if width else 0
    hashes = table.times[known][starts[:count]].astype(np.uint64) * table.clock.has_calendar
    for offset in range(width):
        hashes = hashes * _MIXER + runs[offset : offset + count]
    # Asked for counts, NumPy sorts, which is many times faster here than its hash table.
    distinct, _ = np.unique(pd.util.hash_array(hashes).view(np.int64), return_counts=True)
    return list(distinct[:_KEPT].tolist())


def fingerprints(data: Table | Shards, targets: Iterable[str]) -> Fingerprints:
    """Give the fingerprint of each of these targets, by name. A very large panel is hashed some series at a time."""
    found: Fingerprints = {name: [] for name in targets}
    for table in Shards.of(data).in_batches(_ROWS_AT_ONCE):
        found = {name: sorted({*kept, *fingerprint(table, name)})[:_KEPT] for name, kept in found.items()}
    return found
