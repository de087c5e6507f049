"""Keep each time's outcome and the error of the forecasts of it, which is all that a scale reads."""

from dataclasses import replace

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.intervals.released_scales import released_sizes_of
from ergocert.core.intervals.scales import ERROR, OUTCOME, Sizes, reach_of, sizes_of
from ergocert.core.intervals.state import IntervalState
from ergocert.core.origins.points import Points
from ergocert.core.tables.columns import Column
from ergocert.core.tables.table import Table

SCALE_FORMAT = 2
_SERIES_AT_ONCE = 2048
_COLUMNS = {name: Column(name=name, type="number") for name in (OUTCOME, ERROR)}
_ERROR_STEPS = 2**10  # errors keep three digits, so that a large panel's record packs small


class Record:
    """A record holds each time's outcome, and the mean absolute error of the forecasts of it.

    It joins `table` with what `state` has stored: for every series, or else for those that have a row in `table`.
    The points that its methods take are in the ticks of `table`.
    """

    def __init__(self, table: Table, target: str, state: IntervalState | None = None, is_of_all: bool = True) -> None:
        outcomes = table.values.get(target, np.full(len(table), np.nan))
        whole = replace(table, columns=_COLUMNS, values={OUTCOME: outcomes, ERROR: np.full(len(table), np.nan)})
        stored, self._is_released = state and state.table, bool(state and state.scale_format < SCALE_FORMAT)
        if stored and stored.panel and table.panel and not is_of_all:
            found = stored.panel.places(table.panel.keys)
            stored = stored.of_series(found[found >= 0])
        self.table = whole.followed_by(stored) if stored else whole
        self.offset = self.table.tick_of(int(table.times[0]))  # from the ticks of `table` to its own

    def moved(self, rows: Points) -> Points:
        """Shift points from the ticks of the table that was given to the record's own ticks."""
        return replace(rows, ticks=rows.ticks + self.offset)

    def add_errors(self, rows: Points, misses: Floats) -> None:
        """Store the mean of these points' absolute errors at the time of each one's outcome."""
        places = self.table.places(rows.ticks + self.offset, rows.series_ids)
        counts = np.bincount(places, minlength=len(self.table))
        means = np.bincount(places, misses, len(self.table)) / np.maximum(counts, 1)
        fractions, exponents = np.frexp(means := means[counts > 0])
        rounded = np.ldexp(np.round(fractions * _ERROR_STEPS) / _ERROR_STEPS, exponents)
        self.table.values[ERROR][counts > 0] = means if self._is_released else rounded

    def sizes(self, rows: Points, predictions: Floats) -> Sizes:
        """Work out the features that predict the size of each point's error.

        A forecast from beyond its series' last outcome is sized as if it were made from that outcome.
        """
        last = self.table.ticks[self.table.last_outcomes([OUTCOME])][rows.series_ids]
        moved = self.moved(rows)
        moved = replace(moved, steps=moved.steps + np.maximum(moved.origins - last, 0), values={})
        if self._is_released:
            return released_sizes_of(self.table, moved, predictions)
        batches = rows.series_ids // _SERIES_AT_ONCE
        if not batches.any():
            return sizes_of(self.table, moved, predictions)
        order = np.argsort(batches, kind="stable")
        parts = np.split(order, np.flatnonzero(np.diff(batches[order])) + 1)
        each = (sizes_of(self.table, moved.take(part), predictions[part]) for part in parts)
        return Sizes(*map(np.concatenate, zip(*each, strict=True))).take(np.argsort(order))

    def first_negative(self) -> int | None:
        """Give the time of the first outcome below 0, or None if there is none."""
        return next(map(int, self.table.times[self.table.values[OUTCOME] < 0]), None)

    def first_negatives(self) -> dict[str, int] | None:
        """Give that time for each series of a panel that has one, by its name. With no panel, give None."""
        if not (panel := self.table.panel):
            return None
        rows = np.flatnonzero(self.table.values[OUTCOME] < 0)
        series_ids, firsts = np.unique(self.table.series_ids[rows], return_index=True)
        return dict(zip(map(panel.label, series_ids.tolist()), self.table.times[rows[firsts]].tolist(), strict=True))

    @property
    def is_whole(self) -> bool:
        """Say whether every outcome is a whole number."""
        return not (self.table.values[OUTCOME] % 1 > 0).any()

    def latest(self, furthest: int) -> Table:
        """Keep each series' last rows that later intervals can read, for forecasts up to `furthest` steps ahead."""
        known = self.table.take(~np.isnan(self.table.values[OUTCOME]))
        return known.latest(reach_of(known) + furthest, [OUTCOME])
