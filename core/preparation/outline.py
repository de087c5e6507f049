"""Reduce a large panel to an outline: a sample of its series to train on, and the few other rows that checks need.

A spec is checked against the outline, and its defaults follow from it, just as if it were the whole table.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.preparation.defaults import period_of
from ergocert.core.spec import Spec
from ergocert.core.tables.shards import Shards, joined
from ergocert.core.tables.table import Table

SAMPLE_ROWS = 600_000  # a network is fitted to far fewer rows than this

_DISTINCT = 500  # values of a column that are kept at each end of its range, in each shard
_REPEATS = 3  # rows that are kept of a shard's least and greatest value, which show a code such as −999


class Outline(NamedTuple):
    """An outline stands for a table while a spec is checked against it."""

    table: Table
    is_sampled: Flags  # the series that have all their rows in it
    counts: Integers  # of each series' rows in the whole table, in the spec's period and up to its last outcome

    @property
    def rows_at_once(self) -> int:
        """Count the most rows that a fit holds at once, which are those of the sample or of the longest series."""
        return int(max(self.counts[self.is_sampled].sum(), self.counts.max()))


def in_period(table: Table, spec: Spec) -> Table:
    """Keep the rows from the spec's `from` to its `to`, of which a shard may have none."""
    if spec.start is None and spec.end is None:
        return table
    start, end = period_of(table.clock, spec.start, spec.end)
    return table.take(slice(np.searchsorted(table.times, start), np.searchsorted(table.times, end, "right")))


def _sampled(counts: Integers) -> Flags:
    """Flag a fixed random sample of the series, whose counts of rows come to about `SAMPLE_ROWS`."""
    order, is_sampled = np.random.default_rng(0).permutation(len(counts)), counts == 0
    is_sampled[order] |= np.cumsum(counts[order]) - counts[order] < SAMPLE_ROWS
    return np.asarray(is_sampled)


def _first_in_series(series_ids: Integers, flags: Flags) -> Integers:
    """Find each series' first row among those that are flagged."""
    return (rows := np.flatnonzero(flags))[~pd.Index(series_ids[rows]).duplicated()]


def _telling_values(series_ids: Integers, values: Floats) -> Integers:
    """Find the rows that show what a column holds.

    They are each series' least and greatest value, its first that is negative, a fraction or missing, and one row for
    each label or extreme number.
    """
    least, most = np.full((2, series_ids.max() + 1), np.nan)
    np.fmin.at(least, series_ids, values)
    np.fmax.at(most, series_ids, values)
    kinds = values == least[series_ids], values == most[series_ids], values < 0, values != np.floor(values)
    found = [_first_in_series(series_ids, flags & ~np.isnan(values)) for flags in kinds]
    found += [np.flatnonzero(values == end)[:_REPEATS] for end in (np.fmin.reduce(least), np.fmax.reduce(most))]
    distinct = np.flatnonzero(~pd.Index(values).duplicated())
    distinct = distinct[np.argsort(values[distinct])]
    found += [distinct[:_DISTINCT], distinct[-_DISTINCT:], _first_in_series(series_ids, np.isnan(values))]
    return np.concatenate(found)


def _telling(table: Table, targets: list[str], furthest: int, known_times: set[int]) -> Flags:
    """Flag the rows of a shard that checks need. `known_times` are the past times that the outline has, and grows."""
    ahead = table.steps_ahead(targets)
    is_kept, past = (ahead >= 0) & (ahead <= furthest), np.flatnonzero(ahead <= 0)
    for values in table.values.values():
        for rows in (one for one in (past, np.flatnonzero(ahead > 0)) if len(one)):
            is_kept[rows[_telling_values(table.series_ids[rows], values[rows])]] = True
    times, firsts = np.unique(table.times[past], return_index=True)
    is_kept[past[firsts[[time not in known_times for time in times.tolist()]]]] = True
    known_times.update(times.tolist())
    return is_kept


def outline_of(shards: Shards, spec: Spec) -> Outline:
    """Make the outline of a large panel. Which series are sampled rests on counts of rows, and never on a value."""
    targets = [shards.outline.column(name, "target").name for name in spec.targets]
    counts = np.zeros(shards.outline.series_count, np.int64)
    for period in (in_period(shard, spec) for shard in shards):
        counts += np.bincount(period.series_ids[period.steps_ahead(targets) <= 0], minlength=len(counts))
    is_sampled, parts, known_times, period_times = _sampled(counts), [], set[int](), set[int]()
    for shard in shards:
        is_kept, period = _telling(shard, targets, spec.furthest, known_times), in_period(shard, spec)
        if len(period):
            theirs = is_kept[np.searchsorted(shard.times, period.times[0]) :][: len(period)]
            theirs |= (is_sampled & (counts > 0))[period.series_ids]
            if period is not shard:
                theirs |= _telling(period, targets, spec.furthest, period_times)
        parts.append(shard.take(is_kept))
    return Outline(joined(parts), is_sampled, counts)
