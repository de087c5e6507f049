"""Measure how much each outcome surprises someone who knows its series' past, and nothing else.

A model that follows a level, a trend or a season closely is only good. One that also follows the surprises has seen
them. So a leak is measured against the surprises, series by series, and never against the outcomes' whole spread.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy  # its parts load on first use

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.origins.points import Points

_LONGEST_PIECE = 5000
_MOST_PIECES, _MOST_ROWS = 200, 50_000
_ORDERS = (4, 32)  # of the regressions. The first still works where there are many gaps
_ROWS_PER_LAG = 4
_ROUNDING = 1e-11  # of an outcome's size
_NORMAL_QUARTILE = 0.32  # of the size of a normal error, in deviations
_GUESSED_SEASON = 12  # where there is no calendar


def usual_size(misses: Floats) -> Floats:
    """Return the deviation of the misses along the last axis, skipping NaN. It is infinite where all are NaN.

    It goes by their lower quartile, so that jumps which a model may know of, such as promotions, do not raise it.
    """
    counts = (~np.isnan(misses)).sum(axis=-1)
    quartile = np.take_along_axis(np.sort(misses, axis=-1), counts[..., None] // 4, axis=-1)[..., 0]
    spread = np.sqrt(np.nansum(misses**2, axis=-1) / np.maximum(counts, 1))
    return np.asarray(np.where(counts > 0, np.minimum(quartile / _NORMAL_QUARTILE, spread), np.inf))


def _pieces(rows: Points) -> list[Integers]:
    """Cut each series into pieces, with each time once. Of a large table, keep an even sample of the pieces."""
    order = np.lexsort((rows.steps, rows.ticks, rows.series_ids))
    order = order[np.r_[True, (np.diff(rows.series_ids[order]) != 0) | (np.diff(rows.ticks[order]) != 0)]]
    each = np.split(order, np.flatnonzero(np.diff(rows.series_ids[order])) + 1)
    pieces = [piece for whole in each for piece in np.array_split(whole, -(-len(whole) // _LONGEST_PIECE))]
    count = min(len(pieces), _MOST_PIECES, len(pieces) * _MOST_ROWS // len(order))
    return [pieces[place] for place in np.linspace(len(pieces) - 1, 0, count).round().astype(int)]


def _commonest(values: Floats) -> float:
    """Return the most frequent value, or the least of them in a tie."""
    distinct, counts = np.unique(values, return_counts=True)
    return float(distinct[counts.argmax()])


def _seasons(values: Floats, places: Integers, cycles: Sequence[float]) -> list[int]:
    """Return the calendar's cycles that fit twice into these rows, and the lags at which their changes best repeat."""
    longest = (int(places[-1]) + 1) // 2
    if longest < 2:
        return []
    changes = np.diff(values) - np.median(np.diff(values))
    # The directions alone show a season that large jumps would drown.
    spread = [np.bincount(places[1:], one) for one in (changes, np.sign(changes))]
    size = scipy.fft.next_fast_len(2 * len(spread[0]))
    repeats = scipy.fft.irfft(np.abs(scipy.fft.rfft(spread, size)) ** 2, size)
    best = (2 + repeats[:, 2 : longest + 1].argmax(axis=1)).tolist()
    return list(dict.fromkeys([*best, *(round(cycle) for cycle in cycles if round(cycle) <= longest)]))


def _at_lag(values: Floats, places: Integers, lag: int) -> Floats:
    """Return the value `lag` steps earlier, or where there is none, that many later. With neither, it is NaN."""
    spread = np.full(places[-1] + 1 + 2 * lag, np.nan)
    spread[places + lag] = values
    earlier = spread[places]
    return np.asarray(np.where(np.isnan(earlier), spread[places + 2 * lag], earlier))


def _regression_misses(values: Floats, places: Integers, seasons: Sequence[int], order: int) -> Floats:
    """Return what is left by a regression on the latest values and those a season ago, which follows trends too."""
    seasonal = [lag for season in seasons if 3 * season <= len(values) for lag in (season, season + 1)]
    twice = [2 * season for season in seasons if 5 * season <= len(values) and order > _ORDERS[0]]
    wanted = dict.fromkeys([1, 2, *seasonal[:2], 3, *seasonal[2:], *twice, *range(4, order + 1)])
    lags, misses = np.array(list(wanted)[: len(values) // _ROWS_PER_LAG], int), np.full(len(values), np.nan)
    centred, longest = values - values.mean(), int(lags.max(initial=0))
    spread = np.full(places[-1] + 1 + longest, np.nan)
    spread[places + longest] = centred
    design = np.column_stack([np.full(len(values), centred.std()), spread[places[:, None] + longest - lags]])
    if (is_whole := ~np.isnan(design).any(axis=1)).sum() >= 2 * design.shape[1]:
        design, centred = design[is_whole], centred[is_whole]
        misses[is_whole] = np.abs(centred - design @ np.linalg.lstsq(design, centred)[0])
    return misses


def _sizes(values: Floats, ticks: Integers, usual: float, cycles: Sequence[float], are_classes: bool) -> Floats:
    """Return the size of each surprise in one piece of a series, or NaN where a simple rule gives the outcome."""
    places = ticks - ticks[0] if ticks[-1] - ticks[0] < 4 * len(ticks) else np.arange(len(ticks))
    seasons, rounding = _seasons(values, places, cycles), _ROUNDING * np.abs(values).max()
    rules = [np.full(len(values), usual), *(_at_lag(values, places, lag) for lag in (1, *seasons))]
    misses = np.abs(values - np.array(rules))
    is_surprise = misses[(misses <= rounding).sum(axis=1).argmax()] > rounding
    if are_classes:
        return np.where(is_surprise, 1.0, np.nan)
    is_surprise[2:] &= np.abs(np.diff(values, 2)) > rounding  # as where a gap was filled with a line
    for order in _ORDERS:
        left = _regression_misses(values, places, seasons, order)
        if (left <= rounding).sum() > 0.9 * (~np.isnan(left)).sum():
            is_surprise &= left > rounding
        misses = np.vstack([misses, left])
    misses[(misses <= rounding) | ~is_surprise] = np.nan
    sizes = usual_size(misses)
    best = misses[sizes.argmin()]
    return np.asarray(np.where(is_surprise & np.isnan(best), sizes.min(), best))


@dataclass(frozen=True)
class Surprises:
    """This holds how surprising each outcome is, for a sample of the rows.

    The rows come in *pieces*, each of which belongs to one series and is in time order. Each array has an entry for
    every row of the sample.
    """

    places: Integers  # of these rows, among all
    pieces: Integers  # counted from 0
    outcomes: Floats
    sizes: Floats  # NaN where the outcome is no surprise
    usual_sizes: Floats  # in the row's piece
    resolutions: Floats  # the least gap between two outcomes of the piece
    is_rare: Flags  # the outcome is a surprise, and a value that its series seldom takes
    is_short: Flags  # the piece is too short to show its seasons, so they pass for surprises

    @classmethod
    def of(cls, rows: Points, outcomes: Floats, are_classes: bool) -> Self:
        """Measure how surprising the `outcomes` are. There is one outcome for each of the `rows`."""
        pieces, cycles, parts = _pieces(rows), rows.clock.cycles(), []
        commonest = _commonest(outcomes[np.concatenate(pieces)])
        for number, places in enumerate(pieces):
            values, count = outcomes[places], len(places)
            usual = _commonest(values) if count > 2 else commonest
            sizes = _sizes(values, rows.ticks[places], usual, cycles, are_classes)
            distinct, kinds, counts = np.unique(values, return_inverse=True, return_counts=True)
            is_rare = ~np.isnan(sizes) & (counts[kinds] <= max(1, count // 50))
            is_short = count < 2 * min(cycles, default=_GUESSED_SEASON)
            scales = usual_size(sizes), np.diff(distinct).min(initial=np.inf)
            parts.append(np.broadcast_arrays(places, number, values, sizes, *scales, is_rare, is_short))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def is_surprise(self) -> Flags:
        """Flag the outcomes that a simple rule, such as repeating an earlier value, does not give exactly."""
        return ~np.isnan(self.sizes)

    @property
    def yardsticks(self) -> Floats:
        """Give each row's unit for measuring a column's distance from the outcome, which is its usual surprise.

        Short pieces get a quarter of that, so that they have the benefit of the doubt.
        """
        return np.where(self.is_short, 0.25, 1.0) * self.usual_sizes
