"""Expand a table's rows into forecast points, listing each outcome once for every origin that forecasts it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Flags, Integers
from ergocert.core.origins.points import Points

FAR = 2**61


class Origins(NamedTuple):
    """This is a regular grid of origins, from each of which a path of `steps` outcomes is forecast.

    It holds the ticks from `first` to `last` that are a multiple of `every` from `anchor`. Those three ticks may be
    arrays, which differ from row to row.
    """

    steps: int
    every: int
    anchor: Integers | int
    first: Integers | int = -FAR
    last: Integers | int = FAR

    def _steps(self, rows: Points) -> tuple[Integers, Integers]:
        """For each row, return the least step at which it is forecast, and the number of origins that forecast it."""
        latest = np.minimum(rows.ticks - rows.horizon, self.last)
        latest = latest - (latest - self.anchor) % self.every
        earliest = np.maximum(rows.ticks - rows.horizon - self.steps + 1, self.first)
        return rows.ticks - rows.horizon - latest + 1, np.maximum((latest - earliest) // self.every + 1, 0)

    def covers(self, rows: Points) -> Flags:
        """Flag the rows that at least one of these origins forecasts."""
        return self._steps(rows)[1] > 0

    def count(self, rows: Points, repeats: Integers | int = 1) -> int:
        """Count the forecast points that these origins make of the rows, each of which stands for `repeats`."""
        return int((self._steps(rows)[1] * repeats).sum())

    def ticks(self, rows: Points) -> Integers:
        """List, in order, those of these origins that forecast at least one of the rows."""
        least, counts = self._steps(rows)
        latest = (rows.ticks - rows.horizon - least + 1)[counts > 0]
        if not len(latest):
            return latest
        # Rows of one time share their origins, apart from those of series that end early.
        pairs = np.unique(latest * (self.steps + 1) + counts[counts > 0])
        latest, counts = np.divmod(pairs, self.steps + 1)
        return np.unique(np.repeat(latest, counts) - self.every * _counting_up(counts))

    def paths(self, rows: Points) -> Points:
        """List each of the rows once for every one of these origins that forecasts it.

        `rows` may hold columns at lag 0 alone, since other lags depend on the step.
        """
        least, counts = self._steps(rows)
        places = np.repeat(np.arange(len(rows)), counts)
        return at_steps(rows, places, least[places] + self.every * _counting_up(counts))


def _counting_up(counts: Integers) -> Integers:
    """Count from 0 up to each of these counts in turn, so that [2, 3] gives [0, 1, 0, 1, 2]."""
    return np.asarray(np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts))


def at_steps(rows: Points, places: Integers, steps: Integers) -> Points:
    """Make a forecast point of each row in `places`, at its entry in `steps`. Sort them by origin, series and step."""
    order = np.lexsort((steps, rows.series_ids[places], rows.ticks[places] - steps))
    return replace(rows.take(places[order]), steps=steps[order])
