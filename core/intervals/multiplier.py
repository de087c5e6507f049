"""Adapt intervals so that they hold their level: as each outcome arrives, q ← max(q_floor, q·exp(η·(miss − α))).

Summing that rule's logarithm gives, for any outcomes whatever, misses ≤ αT + log(q_after/q_before)/η over any T
neighbouring origins. Each miss is judged against the interval as it was issued. With many series, an origin's miss is
the share of them that missed.
"""

import math
from array import array
from bisect import bisect_right
from collections.abc import MutableSequence
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.intervals.state import IntervalState, Moment, learning_rate
from ergocert.core.origins.paths import FAR
from ergocert.core.origins.points import Points

WIDEST = 1e200  # so that JSON can hold it


class IntervalEnds(NamedTuple):
    """These are the lower and upper ends of some points' intervals."""

    lower: Floats
    upper: Floats

    def miss(self, outcomes: Floats) -> Flags:
        """Flag the outcomes that fall outside their intervals."""
        return (outcomes < self.lower) | (outcomes > self.upper)


def follow(
    marks: MutableSequence[int],
    levels: MutableSequence[float],
    origins: Integers,
    needed: Floats,
    distance: int,
    rule: tuple[float, float, float],
) -> None:
    """Extend one step's history of log q, in place, by one update for each origin of these forecasts.

    `levels` are the values of log q, and `marks` are the ticks from which each holds. A forecast misses if its `needed`
    is above log q as it was issued, and that is known `distance` steps later. `rule` is α, η and the floor.
    """
    (alpha, rate, floor), place = rule, max(bisect_right(marks, origins[0]) - 1, 0)
    starts = np.flatnonzero(np.diff(origins, prepend=origins[0] - 1))
    parts = needed.tolist() if len(starts) == len(origins) else np.split(needed, starts[1:])
    for origin, part in zip(origins[starts].tolist(), parts, strict=True):
        while place + 1 < len(marks) and marks[place + 1] <= origin:
            place += 1
        missed = part > levels[place] if isinstance(part, float) else float(np.mean(part > levels[place]))
        marks.append(max(origin + distance, marks[-1]))
        levels.append(max(floor, levels[-1] + rate * (missed - alpha)))


class Multipliers:
    """This holds the history of an interval's multiplier q for each step. `zero` is the tick of `state.through`.

    Its methods take points with their predictions, their scales, and `limits` [points, 2] on their outcomes.
    """

    def __init__(self, state: IntervalState, zero: int) -> None:
        self._state = state
        self._marks = [array("q", [-FAR, *(zero + tick for tick, _ in moments[1:])]) for moments in state.moments]
        self._levels = [array("d", [level for _, level in moments]) for moments in state.moments]

    def ends(self, rows: Points, predictions: Floats, scales: Floats, limits: Floats) -> IntervalEnds:
        """Work out each point's interval from the q that held at its origin."""
        origins, logs = rows.origins, np.empty(len(rows))
        for step, places in _by_step(rows):
            issued = np.searchsorted(self._marks[step], origins[places], side="right") - 1
            logs[places] = np.array(self._levels[step])[issued]
        with np.errstate(over="ignore"):
            widths = np.minimum(np.minimum(np.exp(logs), WIDEST) * scales, WIDEST)
        ends = predictions - self._state.below * widths, predictions + self._state.above * widths
        return IntervalEnds(*(np.clip(end, *limits.T) for end in ends))

    def observe(self, rows: Points, predictions: Floats, scales: Floats, limits: Floats, outcomes: Floats) -> None:
        """Adapt q to all the forecasts of some new outcomes."""
        state, (low, high), origins = self._state, limits.T, rows.origins
        # An end that is moved into the range holds an outcome on the range's edge.
        errors = np.where(np.clip(predictions, low, high) == outcomes, 0.0, outcomes - predictions)
        with np.errstate(divide="ignore", invalid="ignore"):
            needed = np.log(np.maximum(errors / state.above, -errors / state.below) / scales)
        needed[(outcomes < low) | (outcomes > high)] = math.inf
        for step, places in _by_step(rows):
            distance = state.horizon + step
            rule = 1 - state.level, learning_rate(distance, state.every), state.floors[step]
            follow(self._marks[step], self._levels[step], origins[places], needed[places], distance, rule)

    def moments(self, zero: int, furthest: int) -> list[list[Moment]]:
        """List each step's log q back to `furthest` steps before the tick `zero`, from which their ticks count."""
        moments = []
        for marks, levels in zip(self._marks, self._levels, strict=True):
            first = bisect_right(marks, zero - furthest) - 1
            kept = zip(marks[first:], levels[first:], strict=True)
            moments.append([(max(mark - zero, -furthest), level) for mark, level in kept])
        return moments


def _by_step(rows: Points) -> list[tuple[int, Integers]]:
    """List each step of the path, counted from 0, with the places of its points in order."""
    order = np.argsort(rows.steps, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(rows.steps[order])) + 1)
    return [(int(rows.steps[part[0]]) - 1, part) for part in parts if len(part)]
