"""From rows to paths: each outcome once for every origin that forecasts it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Flags, Integers
from ergocert.core.origins.points import Points

FAR = 2**61


class Origins(NamedTuple):
    """Those from `first` to `last` that are a multiple of `every` from `anchor`. Each may differ from row to row."""

    steps: int
    every: int
    anchor: Integers | int
    first: Integers | int = -FAR
    last: Integers | int = FAR

    def _steps(self, rows: Points) -> tuple[Integers, Integers]:
        """For each row, the least step at which it is forecast, and from how many origins."""
        latest = np.minimum(rows.ticks - rows.horizon, self.last)
        latest = latest - (latest - self.anchor) % self.every
        earliest = np.maximum(rows.ticks - rows.horizon - self.steps + 1, self.first)
        return rows.ticks - rows.horizon - latest + 1, np.maximum((latest - earliest) // self.every + 1, 0)

    def covers(self, rows: Points) -> Flags:
        return self._steps(rows)[1] > 0

    def count(self, rows: Points) -> int:
        return int(self._steps(rows)[1].sum())

    def paths(self, rows: Points) -> Points:
        """`rows` may hold columns at lag 0 alone, since other lags depend on the step."""
        least, counts = self._steps(rows)
        places = np.repeat(np.arange(len(rows)), counts)
        further = np.arange(len(places)) - np.repeat(np.cumsum(counts) - counts, counts)
        return at_steps(rows, places, least[places] + self.every * further)


def at_steps(rows: Points, places: Integers, steps: Integers) -> Points:
    order = np.lexsort((steps, rows.series_ids[places], rows.ticks[places] - steps))
    return replace(rows.take(places[order]), steps=steps[order])
