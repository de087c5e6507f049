"""Keep each time's outcome and the error of the forecasts of it, which is all that a scale reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.intervals.released_scales import released_sizes_of
from ergocert.core.intervals.scales import ERROR, OUTCOME, Sizes, reach_of, sizes_of
from ergocert.core.intervals.state import IntervalState, packed
from ergocert.core.origins.paths import FAR
from ergocert.core.origins.points import Points
from ergocert.core.tables.columns import Column
from ergocert.core.tables.shards import Shards, places_by_shard
from ergocert.core.tables.table import Table

SCALE_FORMAT = 2
_SERIES_AT_ONCE = 2048
_COLUMNS = {name: Column(name=name, type="number") for name in (OUTCOME, ERROR)}
_ERROR_STEPS = 2**10  # errors keep three digits, so that a large panel's record packs small


class Record:
    """A record holds each time's outcome, and the mean absolute error of the forecasts of it.

    It joins `table` with what `state` has stored: for every series, or else for those that have a row in `table`.
    What is stored after the time `until` is dropped. The points that its methods take are in the ticks of `table`.
    """

    def __init__(
        self, table: Table, target: str, state: IntervalState | None = None, is_of_all: bool = True, until: int = FAR
    ) -> None:
        outcomes = table.values.get(target, np.full(len(table), np.nan))
        whole = replace(table, columns=_COLUMNS, values={OUTCOME: outcomes, ERROR: np.full(len(table), np.nan)})
        stored = state.table if state and state.record else None
        self._is_released = bool(state and state.scale_format < SCALE_FORMAT)
        if stored and stored.panel and table.panel and not is_of_all:
            found = stored.panel.ids_of(table.panel)
            stored = stored.of_series(found[found >= 0])
        stored = stored and stored.take(slice(np.searchsorted(stored.times, until, "right")))
        self.table = whole.followed_by(stored) if stored else whole.with_ticks(table.ticks)
        # This turns a tick of `table` into one of its own.
        self.offset = self.table.tick_of(int(table.times[0])) - int(table.ticks[0])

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

    def latest(self, steps: int) -> Table:
        """Keep each series' last rows, which scales read at the origins up to so many steps before its last outcome."""
        known = self.table.take(~np.isnan(self.table.values[OUTCOME]))
        return known.latest(reach_of(known) + steps, [OUTCOME]) if len(known) else known


@dataclass(frozen=True)
class Records:
    """This makes the record of a certificate's predictions one shard at a time, and reads sizes from it.

    Where points of several `groups` forecast one outcome, the errors of the last group are kept.
    """

    shards: Shards
    target: str
    points: Points
    predictions: Floats
    groups: Flags | None = None

    @cached_property
    def _places(self) -> list[Integers]:
        """List the places of each shard's points."""
        return places_by_shard(self.shards.edges, self.points.series_ids)

    def _record(self, place: int, series_ids: Integers | None = None) -> Record | None:
        """Make the record of the shard at this place, or of only some of its series. With no row, give None."""
        table, theirs = self.shards.load(place), self._places[place]
        if series_ids is not None and table.panel:
            is_kept = np.bincount(series_ids, minlength=table.series_count) > 0
            table, theirs = table.only_series(is_kept), theirs[is_kept[self.points.series_ids[theirs]]]
        if not len(table):
            return None
        record = Record(table, self.target)
        for part in [theirs] if self.groups is None else (theirs[~self.groups[theirs]], theirs[self.groups[theirs]]):
            points = self.points.take(part)
            record.add_errors(points, np.abs(points.values[self.target][0] - self.predictions[part]))
        return record

    def _measured(self, places: Integers, measure: Callable[[Sizes], Sequence[Floats]]) -> list[Floats]:
        """Work out the sizes of the points at these places, and gather the arrays that `measure` makes of them."""
        found = list[Floats]()
        for shard, theirs in enumerate(places_by_shard(self.shards.edges, self.points.series_ids[places])):
            if len(theirs) or len(self.shards) == 1:
                points = self.points.take(places[theirs])
                record = self._record(shard, points.series_ids if len(self.shards) > 1 else None)
                assert record is not None
                parts = measure(record.sizes(points, self.predictions[places[theirs]]))
                found = found or [np.empty((len(places), *part.shape[1:])) for part in parts]
                for whole, part in zip(found, parts, strict=True):
                    whole[theirs] = part
        return found

    def sizes(self, places: Integers) -> Sizes:
        """Work out the features that predict the size of the error at each of these places."""
        return Sizes(*self._measured(places, tuple))

    def scales(self, state: IntervalState, places: Integers) -> Floats:
        """Work out what `scales_of` gives for the points at these places, which takes far less memory."""
        return self._measured(places, lambda sizes: [scales_of(state, sizes)])[0]

    def packed(self, steps: int) -> str:
        """Pack each series' last rows, as `Record.latest` keeps them, for `IntervalState.record`."""
        empty = Record(self.shards.outline.take(slice(1)), self.target).table.take(slice(0))

        def load(place: int) -> Table:
            return record.latest(steps) if (record := self._record(place)) else empty

        return packed(replace(self.shards, outline=empty, load=load))


def scales_of(state: IntervalState, sizes: Sizes) -> Floats:
    """Reduce sizes to the four numbers that a point's interval and quantiles read, as [points, 4].

    They are the interval's scale, the quantiles' scale, how intermittent the series is, and its recent mean.
    """
    scales = np.zeros((len(sizes.base), 4))
    if state.scale:
        scales[:, 0] = state.scale.scales(sizes)
    if state.quantiles:
        scales[:, 1], scales[:, 2:] = state.quantiles.scale.scales(sizes), sizes.sparse[:, ::2]
    return scales
