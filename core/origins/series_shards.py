"""Part a large panel by series, so that no more than a bounded number of rows has its features worked out at once.

Each series' features follow from its own past alone. The parts rest on counts of rows, and never on a value.
"""

import numpy as np

from ergocert.core.arrays import Integers
from ergocert.core.tables.table import Table

_MOST_ROWS = 600_000


def _parts_in_order(table: Table, order: Integers) -> Integers:
    """Number the parts that taking the series in this order fills one after another, and give each series' part."""
    counts, parts = np.bincount(table.series_ids, minlength=table.series_count)[order], np.empty_like(order)
    # A series with no rows joins the part before it.
    starts = np.maximum.accumulate((np.cumsum(counts) - counts) * (counts > 0))
    parts[order] = np.unique(starts // _MOST_ROWS, return_inverse=True)[1]
    return parts


def series_shards(table: Table) -> Integers:
    """Give each series the number of its shard, from 0. A table that is small enough has only that one."""
    return _parts_in_order(table, np.arange(table.series_count))


def training_sample(table: Table) -> Table:
    """Keep a fixed random sample of a large panel's series. A network is fitted to far fewer rows than it holds."""
    return table.only_series(_parts_in_order(table, np.random.default_rng(0).permutation(table.series_count)) == 0)
