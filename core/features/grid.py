"""Lay the known rows of every series on one line of ticks, so that a window of the past is read without a search."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.origins.points import Points
from ergocert.core.tables.table import Table

_MARGIN = 2**32  # between two series' keys
_CELLS_AT_ONCE = 2**17  # so that a window's arrays stay in the cache


class Anchors(NamedTuple):
    """These are some origins as places on a grid, each with the first and the last place that it may read."""

    places: Integers
    firsts: Integers
    lasts: Integers

    def take(self, chosen: slice | Flags | Integers) -> "Anchors":
        """Keep the origins that a slice, a mask or an array of places selects."""
        return Anchors(self.places[chosen], self.firsts[chosen], self.lasts[chosen])

    def read(self, line: Floats, backs: Integers) -> Floats:
        """Read a line of the grid so many steps before each origin, with NaN where it may not or has no value.

        `backs` is [values, origins] or [values, 1], and the result is [values, origins].
        """
        places = self.places - backs
        return line[places * ((places >= self.firsts) & (places <= self.lasts))]

    def window(self, line: Floats, width: int) -> Floats:
        """Read the `width` steps up to each origin as [width, origins], oldest first."""
        return self.read(line, np.arange(width)[::-1, None])


class Grid:
    """A grid gives each known row a place: series follows series, and one step is one place.

    A gap longer than `reach` is shortened to that, since nothing reads across it. Place 0 is always empty.
    """

    def __init__(self, table: Table, is_known: Flags, reach: int) -> None:
        self._stride = int(table.ticks[-1]) + _MARGIN
        rows = np.flatnonzero(is_known)
        self.rows = rows[np.argsort(table.series_ids[rows], kind="stable")]  # of the table, in the grid's order
        keys = table.series_ids[self.rows] * self._stride + table.ticks[self.rows]
        is_first = np.diff(keys // self._stride, prepend=-1) != 0
        places = np.cumsum(np.where(is_first, 1, np.minimum(np.diff(keys, prepend=0), reach + 1)))
        self.anchors = Anchors(places, np.maximum.accumulate(places * is_first), places)  # of the rows themselves
        # The first entry is far before any series, so that every search finds something.
        self._keys, self._places = np.append(-_MARGIN, keys), np.append(0, places)
        self._firsts = np.append(1, self.anchors.firsts)

    def line(self, values: Floats) -> Floats:
        """Spread a value for each of the table's rows along the grid, with NaN in the gaps."""
        line = np.full(self._places[-1] + 1, np.nan)
        line[self.anchors.places] = values[self.rows]
        return line

    def origins(self, points: Points) -> tuple[Anchors, Integers]:
        """Anchor the distinct origins of some points. Also return which of those each point has."""
        keys, which = np.unique(points.series_ids * self._stride + points.origins, return_inverse=True)
        latest = np.searchsorted(self._keys, keys, side="right") - 1
        gaps = keys - self._keys[latest]
        latest *= gaps < _MARGIN // 2
        return Anchors(self._places[latest] + gaps, self._firsts[latest], self._places[latest]), which


def batches(count: int, width: int) -> Iterator[slice]:
    """Cut `count` windows of this width into slices that are small enough to work on at once."""
    size = max(256, _CELLS_AT_ONCE // width)
    return (slice(start, start + size) for start in range(0, count, size))


def ratio(above: Floats, below: Floats | Integers, otherwise: float = 0.0) -> Floats:
    """Divide two arrays, and give `otherwise` wherever the divisor is not positive or either is NaN."""
    out = np.full(np.broadcast(above, below).shape, otherwise)
    np.divide(above, below, out=out, where=(below > 0) & ~np.isnan(above))
    return out


def known_mean(values: Floats, weights: Floats | None = None, otherwise: float = 0.0) -> Floats:
    """Average the values that are not NaN along the first axis, and give `otherwise` where there are none."""
    is_known = ~np.isnan(values)
    values = np.where(is_known, values, 0)
    if weights is None:
        return ratio(values.sum(axis=0), np.count_nonzero(is_known, axis=0), otherwise)
    values *= weights
    return ratio(values.sum(axis=0), (is_known * weights).sum(axis=0), otherwise)


def known_quantiles(values: Floats, *levels: float) -> list[Floats]:
    """Give the nearest value to each quantile of those that are not NaN along the first axis, or NaN with none."""
    ordered, last = np.sort(values.T, axis=1), (~np.isnan(values)).sum(axis=0) - 1
    return [ordered[np.arange(len(ordered)), np.rint(level * last).astype(int)] for level in levels]
