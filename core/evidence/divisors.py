"""Measure a scaled error's divisor: the seasonal naive forecast's mean error, on rows before those that are counted.

It is never rounded, because that would change the quantity that is certified.
"""

from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.features.history import History, Summary
from ergocert.core.origins.points import Points
from ergocert.core.origins.split import Rows
from ergocert.core.tables.shards import Shards
from ergocert.core.tables.table import Table

# A series of a user's own model with fewer earlier errors than this starts with a warm-up.
_LEAST_FOR_ONE_SERIES, _LEAST_FOR_EACH_OF_MANY = 20, 8
_WARM_UP_SHARE = 1 / 3
_LEAST_WINDOW, _SEASONS_IN_WINDOW = 100, 4


class Divisors(NamedTuple):
    """These are the divisors of a scaled error, given for each series and again for each forecast point."""

    by_series: Floats  # 0 for a series that never changed, and NaN for one with too few rows
    by_outcome: Floats  # NaN for the outcomes of those series, and for those of a warm-up


class _NaiveErrors(NamedTuple):
    """These are the absolute errors of repeating the value at one lag, for each of the table's rows."""

    table: Table
    errors: Floats

    @classmethod
    def at_lag(cls, table: Table, target: str, lag: int) -> "_NaiveErrors":
        """Measure how far the target is in each row from its value `lag` steps earlier."""
        return cls(table, np.abs(table.values[target] - table.at_ticks(target, table.ticks - lag, table.series_ids)))

    def means(self, rows: Flags, least: int = 1) -> Floats:
        """Average each series' errors over the flagged rows, giving NaN where it has fewer than `least`."""
        known, size = rows & ~np.isnan(self.errors), self.table.series_count
        counts, sums = (
            np.bincount(self.table.series_ids[known], weights, size) for weights in (None, self.errors[known])
        )
        return np.asarray(np.divide(sums, counts, out=np.full(size, np.nan), where=counts >= least))


def _measured(table: Table, target: str, season: int, ends: Integers, least: int) -> tuple[Floats, Integers]:
    """Measure the naive error of each series of one shard, up to its tick in `ends` or else to the end of a warm-up.

    Also give those ticks. `least` is the count of errors that needs no warm-up.
    """
    series_ids, seasonal = table.series_ids, _NaiveErrors.at_lag(table, target, season)
    is_short = np.isnan(seasonal.means(table.ticks <= ends[series_ids], least))

    firsts, lasts = np.full(table.series_count, table.ticks[-1]), np.zeros(table.series_count, np.int64)
    has_outcome = ~np.isnan(table.values[target])
    np.minimum.at(firsts, series_ids[has_outcome], table.ticks[has_outcome])
    np.maximum.at(lasts, series_ids[has_outcome], table.ticks[has_outcome])
    thirds = firsts + np.ceil(_WARM_UP_SHARE * (lasts - firsts + 1)).astype(np.int64) - 1
    ends = np.where(is_short, np.maximum(ends, thirds), ends)

    earlier = table.ticks <= ends[series_ids]
    if np.isnan((by_season := seasonal.means(earlier))[series_ids]).any():
        by_season = np.where(np.isnan(by_season), _NaiveErrors.at_lag(table, target, 1).means(earlier), by_season)
    return by_season, ends


def naive_divisors(shards: Shards, rows: Rows, target: str, season: int) -> Divisors:
    """Measure each series' naive error up to its first held-out origin.

    Where that leaves too few rows, the series' first third is a warm-up, which gives the divisor and is not counted.
    A series that is still too short for one season goes by single steps.
    """
    points, outline = rows.points, shards.outline
    ends, by_series = np.full(outline.series_count, outline.ticks[-1]), np.full(outline.series_count, np.nan)
    np.minimum.at(ends, points.series_ids[rows.held_out], points.origins[rows.held_out])
    least = _LEAST_FOR_EACH_OF_MANY if outline.panel else _LEAST_FOR_ONE_SERIES
    # A back-test starts early, and some series have hardly begun by then.
    least = 1 if rows.training_count and not (outline.panel and rows.layout.last_fold is not None) else least
    for table in shards:
        theirs = slice(table.series_ids.min(), table.series_ids.max() + 1)
        by_series[theirs], ends[theirs] = (one[theirs] for one in _measured(table, target, season, ends, least))
    is_warm_up = (points.origins < ends[points.series_ids]) & (np.arange(len(rows)) >= rows.training_count)
    by_outcome = by_series[points.series_ids]
    return Divisors(by_series, np.where(is_warm_up | (by_outcome == 0), np.nan, by_outcome))


def divisor_window(season: int) -> int:
    """Count the steps before a training origin that give its divisor. The count never depends on the data."""
    return max(_LEAST_WINDOW, _SEASONS_IN_WINDOW * season)


def window_divisors(table: Table, points: Points, target: str, season: int) -> Floats:
    """Measure the naive error in the window before each point's origin, or give NaN where it is 0 or too new.

    Such a divisor is known at the origin, so a bound may count the training rows and owe nothing for it.
    """
    history = History(table, _NaiveErrors.at_lag(table, target, season).errors)
    means = history.summarise([Summary(statistic="mean", count=divisor_window(season))], points)[:, 0]
    least = _LEAST_FOR_EACH_OF_MANY if table.panel else _LEAST_FOR_ONE_SERIES
    return np.where((history.length(points) >= least) & (means > 0), means, np.nan)
