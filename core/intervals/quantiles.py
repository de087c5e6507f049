"""Place quantiles around forecasts, and adapt them by the multi-level tracker of Ding, Gibbs and Tibshirani (2025).

In units of the scale, with one offset for each step and each level τ:

    issued = the isotonic projection of (start + offsets),    offset ← offset + η·(τ − [outcome ≤ issued])

The offsets are never projected themselves, and each outcome is judged against the value as issued, before it is rounded
or clipped. While the scaled errors stay bounded, in the limit the share of outcomes below a quantile is at most τ, and
the share at or below it at least τ. With many series, an origin's indicator is the mean of theirs.
"""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.intervals.state import LEARNING_RATE, Ladder, packed_array, unpacked_array
from ergocert.core.origins.paths import FAR


class Forecasts(NamedTuple):
    """These are forecasts of one quantity, in the order of their origins, with all that their quantiles depend on."""

    origins: Integers
    ticks: Integers  # at which their outcomes are known
    steps: Integers  # from 1
    series_ids: Integers
    centres: Floats
    scales: Floats
    features: Floats  # [forecasts, features], in which the starts are linear. The first is 1
    limits: Floats  # [forecasts, 2]: the least and the most that an outcome can be
    outcomes: Floats  # NaN until they are known

    def take(self, kept: Flags | Integers) -> "Forecasts":
        """Keep only these forecasts."""
        return Forecasts._make(part[kept] for part in self)

    @staticmethod
    def joined(parts: Iterable["Forecasts"]) -> "Forecasts":
        """Join some forecasts end to end."""
        return Forecasts._make(map(np.concatenate, zip(*parts, strict=True)))

    @property
    def errors(self) -> Floats:
        """Give each outcome less its centre, in scales. At a scale of 0 that is infinite, or NaN for no error."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return (self.outcomes - self.centres) / self.scales


def isotonic(values: Floats) -> Floats:
    """Replace each row of `values` [rows, levels] by the rising row that is nearest to it in squared distance."""
    if not (is_crossed := values[:, 1:] < values[:, :-1]).any():
        return values
    rows, values = np.flatnonzero(is_crossed.any(axis=1)), values.copy()
    crossed, count = values[rows], values.shape[1]
    nearest = np.full(crossed.shape, -np.inf)
    # Each entry is the most, over the stretches' starts up to it, of the least mean of a stretch that covers it.
    for first in range(count):
        means = np.cumsum(crossed[:, first:], axis=1) / np.arange(1, count - first + 1)
        nearest[:, first:] = np.maximum(nearest[:, first:], np.minimum.accumulate(means[:, ::-1], axis=1)[:, ::-1])
    values[rows] = nearest
    return values


class QuantileTracker:
    """This issues the quantiles of one quantity, and adapts them to its outcomes.

    `distances` has, for each of its steps, the steps from an origin to the outcome, and origins are `every` steps
    apart. `zero` is the tick from which the ladder's marks count.
    """

    def __init__(self, ladder: Ladder, levels: list[float], distances: Integers, every: int, zero: int) -> None:
        self._ladder, self._levels, self._furthest = ladder, np.array(levels), int(distances.max())
        self._starts, self._rates = np.array(ladder.starts).T, LEARNING_RATE / -(-distances // every)
        self._marks = np.array([-FAR, *(zero + mark for mark in ladder.marks[1:])])
        shape = len(self._marks), len(distances), len(levels)
        self._offsets = unpacked_array(ladder.offsets).reshape(shape) if ladder.marks else np.zeros(shape)

    def _columns(self, forecasts: Forecasts) -> Integers:
        """Give each forecast's place among the steps. A total over steps has only one."""
        return np.minimum(forecasts.steps, len(self._rates)) - 1

    def issue(self, forecasts: Forecasts, is_whole: bool) -> Floats:
        """Give the quantiles [forecasts, levels] as they stood at each origin. Those of a count are rounded."""
        moments = np.searchsorted(self._marks, forecasts.origins, side="right") - 1
        scaled = isotonic(forecasts.features @ self._starts + self._offsets[moments, self._columns(forecasts)])
        values = forecasts.centres[:, None] + forecasts.scales[:, None] * scaled
        # Adding 0 turns −0 into 0.
        return np.clip(np.round(values) if is_whole else values, forecasts.limits[:, :1], forecasts.limits[:, 1:]) + 0.0

    def observe(self, forecasts: Forecasts) -> None:
        """Adapt the offsets to these forecasts' outcomes, in the order in which they became known."""
        if not len(forecasts.ticks):
            return
        forecasts = forecasts.take(np.lexsort((forecasts.steps, forecasts.ticks)))
        columns, errors, known = self._columns(forecasts), forecasts.errors[:, None], len(self._marks)
        ticks, by_tick = np.unique(forecasts.ticks, return_inverse=True)
        self._marks = np.append(self._marks, np.maximum(ticks, self._marks[-1]))
        self._offsets = offsets = np.concatenate([self._offsets, np.empty((len(ticks), *self._offsets.shape[1:]))])
        moments, starts = (
            np.searchsorted(self._marks, forecasts.origins, side="right") - 1,
            forecasts.features @ self._starts,
        )
        cells = by_tick * len(self._rates) + columns
        # A series that stays exactly as it was forecast to is both at and not below every quantile, so it moves none.
        rates = (self._rates[columns] / np.bincount(cells)[cells])[:, None] * ~np.isnan(errors)
        edges = np.searchsorted(by_tick, np.arange(len(ticks) + 1)).tolist()
        for moment, part in enumerate((slice(*pair) for pair in pairwise(edges)), known):
            issued = isotonic(starts[part] + offsets[moments[part], columns[part]])
            offsets[moment] = offsets[moment - 1]
            np.add.at(offsets[moment], columns[part], rates[part] * (self._levels - (errors[part] <= issued)))

    def ladder(self, zero: int) -> Ladder:
        """Pack up the offsets back to the oldest origin that awaits an outcome, with marks counted from `zero`."""
        first = int(np.searchsorted(self._marks, zero - self._furthest, side="right")) - 1
        marks = np.maximum(self._marks[first:] - zero, -self._furthest).tolist()
        return self._ladder.model_copy(update={"marks": marks, "offsets": packed_array(self._offsets[first:])})
