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

    def count(self, rows: Points) -> int:
        """Count the forecast points that these origins make of the rows, without listing them."""
        return int(self._steps(rows)[1].sum())

    def paths(self, rows: Points) -> Points:
        """List each of the rows once for every one of these origins that forecasts it.

        `rows` may hold columns at lag 0 alone, since other lags depend on the step.
        """
        least, counts = self._steps(rows)
        places = np.repeat(np.arange(len(rows)), counts)
        further = np.arange(len(places)) - np.repeat(np.cumsum(counts) - counts, counts)
        return at_steps(rows, places, least[places] + self.every * further)


def at_steps(rows: Points, places: Integers, steps: Integers) -> Points:
    """Make a forecast point of each row in `places`, at its entry in `steps`. Sort them by origin, series and step."""
    order = np.lexsort((steps, rows.series_ids[places], rows.ticks[places] - steps))
    return replace(rows.take(places[order]), steps=steps[order])
