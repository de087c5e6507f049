"""Adapt intervals so that they hold their level: as each outcome arrives, q ← max(q_floor, q·exp(η·(miss − α))).

Summing that rule's logarithm gives, for any outcomes whatever, misses ≤ αT + log(q_after/q_before)/η over any T
neighbouring origins. Each miss is judged against the interval as it was issued. With many series, an origin's miss is
the share of them that missed.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Floats, Integers
from ergocert.core.intervals.scales import ERROR, OUTCOME, Sizes, sizes_of, window_of
from ergocert.core.intervals.state import IntervalState, learning_rate, packed
from ergocert.core.origins.paths import FAR, Origins
from ergocert.core.origins.points import Points
from ergocert.core.tables.columns import Column
from ergocert.core.tables.table import Table

_COLUMNS = {name: Column(name=name, type="number") for name in (OUTCOME, ERROR)}
_WIDEST = 1e200  # so that JSON can hold it


class IntervalEnds(NamedTuple):
    """These are the lower and upper ends of some points' intervals."""

    lower: Floats
    upper: Floats


class Record:
    """A record holds each time's outcome, and the mean absolute error of the forecasts of it.

    It joins `table` with any `stored` record. The points that its methods take are in the ticks of `table`.
    """

    def __init__(self, table: Table, target: str, stored: Table | None = None) -> None:
        outcomes = table.values.get(target, np.full(len(table), np.nan))
        whole = replace(table, columns=_COLUMNS, values={OUTCOME: outcomes, ERROR: np.full(len(table), np.nan)})
        self.table = whole if stored is None else whole.followed_by(stored)
        self._offset = self.table.tick_of(int(table.times[0]))

    def moved(self, rows: Points) -> Points:
        """Shift points from the ticks of the table that was given to the record's own ticks."""
        return replace(rows, ticks=rows.ticks + self._offset)

    def add_errors(self, rows: Points, misses: Floats) -> None:
        """Store the mean of these points' absolute errors at the time of each one's outcome."""
        places = self.table.places(rows.ticks + self._offset, rows.series_ids)
        counts = np.bincount(places, minlength=len(self.table))
        means = np.bincount(places, misses, len(self.table)) / np.maximum(counts, 1)
        self.table.values[ERROR][counts > 0] = means[counts > 0]

    def sizes(self, rows: Points, predictions: Floats) -> Sizes:
        """Work out the features that predict the size of each point's error.

        A forecast from beyond its series' last outcome is sized as if it were made from that outcome.
        """
        last = self.table.ticks[self.table.last_outcomes([OUTCOME])][rows.series_ids]
        moved = self.moved(rows)
        return sizes_of(
            self.table, replace(moved, steps=moved.steps + np.maximum(moved.origins - last, 0)), predictions
        )

    def first_negative(self) -> int | None:
        """Give the time of the first outcome below 0, or None if there is none."""
        return next(map(int, self.table.times[self.table.values[OUTCOME] < 0]), None)

    def latest(self, furthest: int) -> Table:
        """Keep each series' last rows that later intervals can read, for forecasts up to `furthest` steps ahead."""
        known = self.table.take(~np.isnan(self.table.values[OUTCOME]))
        return known.latest(window_of(known) + 5 * max(known.clock.season(), 16) + furthest, [OUTCOME])


def follow(
    marks: list[int],
    levels: list[float],
    origins: Integers,
    needed: Floats,
    distance: int,
    rule: tuple[float, float, float],
) -> None:
    """Extend one step's history of log q, in place, by one update for each origin of these forecasts.

    `levels` are the values of log q, and `marks` are the ticks from which each holds. A forecast misses if its `needed`
    is above log q as it was issued, and that is known `distance` steps later. `rule` is α, η and the floor.
    """
    (alpha, rate, floor), place = rule, 0
    starts = np.flatnonzero(np.diff(origins, prepend=origins[0] - 1))
    parts = needed.tolist() if len(starts) == len(origins) else np.split(needed, starts[1:])
    for origin, part in zip(origins[starts].tolist(), parts, strict=True):
        while place + 1 < len(marks) and marks[place + 1] <= origin:
            place += 1
        missed = part > levels[place] if isinstance(part, float) else float(np.mean(part > levels[place]))
        marks.append(max(origin + distance, marks[-1]))
        levels.append(max(floor, levels[-1] + rate * (missed - alpha)))


class Tracker:
    """A tracker carries intervals on from a stored state: it issues them, and adapts them to new outcomes."""

    def __init__(self, state: IntervalState, record: Record) -> None:
        self._state, self._record = state, record
        zero = record.table.tick_of(state.through)
        self._marks = [[-FAR, *(zero + tick for tick, _ in moments[1:])] for moments in state.moments]
        self._levels = [[level for _, level in moments] for moments in state.moments]
        self._negative_since = record.first_negative() if state.negative_since is None else state.negative_since
        self._judged, self._missed = state.judged, state.missed

    @classmethod
    def resume(cls, state: IntervalState, table: Table, target: str) -> "Tracker":
        """Make a tracker that carries on from a stored state, over a table that holds the target's later outcomes."""
        return cls(state, Record(table, target, state.table))

    def origins(self, table: Table) -> Origins:
        """Give the origins whose intervals are judged, in the ticks of this table."""
        state = self._state
        return Origins(state.steps, state.every, table.tick_of(state.path_end) - state.horizon - state.steps + 1)

    def _range(self, rows: Points) -> IntervalEnds:
        """Give the limits of each point's interval: the declared range, and 0 until an outcome has been negative."""
        low, high = self._state.ends or (-_WIDEST, _WIDEST)
        since = FAR if self._negative_since is None else self._record.table.tick_of(self._negative_since)
        is_positive = (self._record.moved(rows).origins < since) & (high > 0)
        return IntervalEnds(np.where(is_positive, max(low, 0.0), low), np.full(len(rows), high))

    def _ends(self, rows: Points, predictions: Floats, scales: Floats) -> IntervalEnds:
        """Work out each point's interval from its prediction, its scale, and the q that held at its origin."""
        origins, logs = self._record.moved(rows).origins, np.empty(len(rows))
        for step, places in _by_step(rows):
            levels = np.array(self._levels[step])
            issued = np.searchsorted(self._marks[step], origins[places], side="right") - 1
            logs[places] = levels[issued]
        with np.errstate(over="ignore"):
            widths, limits = np.minimum(np.exp(logs) * scales, _WIDEST), self._range(rows)
        ends = predictions - self._state.below * widths, predictions + self._state.above * widths
        return IntervalEnds(*(np.clip(end, *limits) for end in ends))

    def around(self, rows: Points, predictions: Floats) -> IntervalEnds:
        """Give the interval around each prediction, or NaN where there is no prediction. Nothing is adapted."""
        return self._ends(rows, predictions, self._state.scale.scales(self._record.sizes(rows, predictions)))

    def observe(self, rows: Points, predictions: Floats, outcomes: Floats) -> IntervalEnds:
        """Adapt the intervals to all the forecasts of some new outcomes, and return their intervals as issued."""
        state, (low, high) = self._state, self._range(rows)
        self._record.add_errors(rows, np.abs(outcomes - predictions))
        scales = state.scale.scales(self._record.sizes(rows, predictions))
        # An end that is moved into the range holds an outcome on the range's edge.
        errors = np.where(np.clip(predictions, low, high) == outcomes, 0.0, outcomes - predictions)
        with np.errstate(divide="ignore"):
            needed = np.log(np.maximum(errors / state.above, -errors / state.below) / scales)
        needed[(outcomes < low) | (outcomes > high)] = math.inf
        origins = self._record.moved(rows).origins
        for step, places in _by_step(rows):
            distance = state.horizon + step
            rule = 1 - state.level, learning_rate(distance, state.every), state.floors[step]
            follow(self._marks[step], self._levels[step], origins[places], needed[places], distance, rule)
        ends = self._ends(rows, predictions, scales)
        self._judged += len(rows)
        self._missed += int(((outcomes < ends.lower) | (outcomes > ends.upper)).sum())
        return ends

    def state(self) -> IntervalState:
        """Pack up all that a later tracker needs to carry on from here."""
        furthest = self._state.horizon + self._state.steps - 1
        latest = self._record.latest(furthest)
        zero, moments = self._record.table.tick_of(int(latest.times[-1])), []
        for marks, levels in zip(self._marks, self._levels, strict=True):
            first = int(np.searchsorted(marks, zero - furthest, side="right")) - 1
            moments.append(
                [
                    (max(mark - zero, -furthest), level)
                    for mark, level in zip(marks[first:], levels[first:], strict=True)
                ]
            )
        facts = {"moments": moments, "through": int(latest.times[-1]), "negative_since": self._negative_since}
        counts = {"judged": self._judged, "missed": self._missed}
        return self._state.model_copy(update=facts | counts | {"record": packed(latest)})


def _by_step(rows: Points) -> list[tuple[int, Integers]]:
    """List each step of the path, counted from 0, with the places of its points in order."""
    order = np.argsort(rows.steps, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(rows.steps[order])) + 1)
    return [(int(rows.steps[part[0]]) - 1, part) for part in parts if len(part)]
