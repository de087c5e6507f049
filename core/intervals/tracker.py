"""Carry a model's intervals, means, quantiles and totals on from a stored state, and adapt them to new outcomes."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.intervals.multiplier import WIDEST, IntervalEnds, Multipliers
from ergocert.core.intervals.quantiles import Forecasts, QuantileTracker
from ergocert.core.intervals.record import SCALE_FORMAT, Record, scales_of
from ergocert.core.intervals.scales import OUTCOME
from ergocert.core.intervals.starts import features_of
from ergocert.core.intervals.state import IntervalState, packed
from ergocert.core.intervals.totals import groups_of, totals_of
from ergocert.core.origins.paths import FAR, Origins
from ergocert.core.origins.points import Points
from ergocert.core.tables.table import Table

POINTS_AT_ONCE = 200_000


class Bands(NamedTuple):
    """This holds what surrounds some predictions. A part that the spec does not ask for is None."""

    ends: IntervalEnds | None = None
    parts: Forecasts | None = None  # centred on their means, as a total adds them up
    quantiles: Floats | None = None  # [points, levels]


class Tracker:
    """A tracker issues intervals and quantiles, and adapts them. It takes points in the ticks of its record's table."""

    def __init__(self, state: IntervalState, record: Record) -> None:
        self._state, self.record = state, record
        zero, asked = record.table.tick_of(state.through), state.quantiles
        self._negative_since = record.first_negative() if state.negative_since is None else state.negative_since
        self._negative_series = record.first_negatives() if state.scale_format == SCALE_FORMAT else None
        if self._negative_series is not None:
            self._negative_series |= state.negative_series or {}
        self._multipliers, self._judged, self._missed = Multipliers(state, zero), state.judged, state.missed
        self.is_whole = bool(asked and asked.is_whole and record.is_whole)
        self._longest_total = max([1, *(one.total.steps or 1 for one in (asked.totals if asked else ()))])
        # By the name of their total, or None for the forecasts themselves.
        self.ladders: dict[str | None, QuantileTracker] = {}
        if asked and asked.levels:
            distances = state.horizon + np.arange(asked.steps)
            self.ladders[None] = QuantileTracker(asked.ladder, asked.levels, distances, state.every, zero)
            for one in asked.totals:
                own = distances[one.total.steps - 1 : one.total.steps] if one.total.steps else distances
                self.ladders[one.total.name] = QuantileTracker(one.ladder, asked.levels, own, state.every, zero)

    @classmethod
    def resume(cls, state: IntervalState, table: Table, target: str) -> "Tracker":
        """Make a tracker that carries on from a stored state, over a table that holds the target's later outcomes."""
        return cls(state, Record(table, target, state))

    def origins(self, table: Table) -> Origins:
        """Give the origins whose forecasts are judged, in the ticks of this table."""
        state = self._state
        return Origins(state.steps, state.every, table.tick_of(state.path_end) - state.horizon - state.steps + 1)

    @cached_property
    def _negative_from(self) -> Integers:
        """Give the tick from which each series may be negative. One item's returns do not let another's sales be so."""
        table, by_name = self.record.table, self._negative_series
        if by_name and table.panel:
            times = [by_name.get(table.panel.label(one)) for one in range(table.series_count)]
        else:
            times = [self._negative_since] * table.series_count
        ticks = {time: FAR if time is None else table.tick_of(time) for time in set(times)}
        return np.array([ticks[time] for time in times], np.int64)

    def _limits(self, rows: Points) -> Floats:
        """Give the limits [points, 2] on each outcome: the declared range, and 0 until its series has been negative."""
        low, high = self._state.ends or (-WIDEST, WIDEST)
        is_positive = (rows.origins < self._negative_from[rows.series_ids]) & (high > 0)
        return np.column_stack([np.where(is_positive, max(low, 0.0), low), np.full(len(rows), high)])

    def forecasts(self, rows: Points, predictions: Floats, scales: Floats, outcomes: Floats) -> Forecasts:
        """Gather all that these points' quantiles depend on. Here and below, `scales` are those of `scales_of`."""
        moved, features = self.record.moved(rows), features_of(scales, rows.steps, predictions)
        places = moved.origins, moved.ticks, rows.steps, rows.series_ids
        return Forecasts(*places, predictions, scales[:, 1], features, self._limits(moved), outcomes)

    def at_means(self, forecasts: Forecasts) -> Forecasts:
        """Move each forecast's centre from the prediction to the mean."""
        assert self._state.quantiles is not None
        means = forecasts.centres + forecasts.scales * (forecasts.features @ np.array(self._state.quantiles.mean))
        return forecasts._replace(centres=np.clip(means, *forecasts.limits.T))

    def ends(self, rows: Points, predictions: Floats, scales: Floats, outcomes: Floats | None) -> IntervalEnds | None:
        """Give the points' intervals, if there are any, after adapting them to any outcomes."""
        if self._state.scale is None:
            return None
        moved = self.record.moved(rows)
        given = moved, predictions, scales[:, 0], self._limits(moved)
        if outcomes is None:
            return self._multipliers.ends(*given)
        self._multipliers.observe(*given, outcomes)
        ends = self._multipliers.ends(*given)
        self._judged, self._missed = self._judged + len(rows), self._missed + int(ends.miss(outcomes).sum())
        return ends

    def bands(self, rows: Points, predictions: Floats) -> Bands:
        """Give what surrounds each prediction, with NaN where there is no prediction. Nothing is adapted."""
        scales = scales_of(self._state, self.record.sizes(rows, predictions))
        ends = self.ends(rows, predictions, scales, None)
        if self._state.quantiles is None:
            return Bands(ends)
        forecasts = self.forecasts(rows, predictions, scales, np.full(len(rows), np.nan))
        quantiles = self.ladders[None].issue(forecasts, self.is_whole) if self.ladders else None
        return Bands(ends, self.at_means(forecasts), quantiles)

    def judge(self, table: Table, forecasts: Forecasts, is_new: Flags) -> dict[str | None, Forecasts]:
        """Adapt the quantiles to the new ones among these forecasts, and to each total that those complete.

        It returns what was judged, under the keys of `ladders`.
        """
        assert self._state.quantiles is not None
        judged: dict[str | None, Forecasts] = {None: forecasts.take(is_new)}
        for one in self._state.quantiles.totals:
            totals = totals_of(self.at_means(forecasts), one, groups_of(one, table))
            judged[one.total.name] = totals.take(totals.ticks >= judged[None].ticks.min())
        for name, ladder in self.ladders.items():
            ladder.observe(judged[name])
        return judged

    def is_read(self, rows: Points, first: int) -> Flags:
        """Flag the points with outcomes from the tick `first` on, and the earlier ones that their totals need."""
        return (rows.ticks >= first) | (rows.ticks - rows.steps + self._longest_total >= first)

    def adapt(
        self, table: Table, rows: Points, predictions: Floats, scales: Floats, outcomes: Floats, is_due: Flags
    ) -> tuple[Points, Flags]:
        """Adapt the intervals and quantiles to the outcomes that are due. The other points complete their totals.

        It returns the points whose intervals were judged, and flags for those that missed.
        """
        if self.ladders:
            self.judge(table, self.forecasts(rows, predictions, scales, outcomes), is_due)
        if ends := self.ends(due := rows.take(is_due), predictions[is_due], scales[is_due], outcomes[is_due]):
            return due, ends.miss(outcomes[is_due])
        return rows.take(slice(0)), np.zeros(0, bool)

    def _stretches(self, table: Table, is_new: Flags, known: Points) -> Iterator[tuple[Points, Flags]]:
        """Yield the forecast points of the new outcomes, a stretch of time at once, and flag them.

        They come with the earlier points that a total over steps needs, which are not flagged.
        """
        state, ticks = self._state, table.ticks[is_new]
        firsts = np.unique(ticks[:: max(POINTS_AT_ONCE // -(-state.steps // state.every), 1)]).tolist()
        for first, stop in zip(firsts, [*firsts[1:], int(ticks.max(initial=0)) + 1], strict=False):
            stretch = known.take(slice(*np.searchsorted(known.ticks, [first - self._longest_total + 1, stop])))
            rows = self.origins(table).paths(stretch)
            rows = rows.take(self.is_read(rows, first))
            yield rows, rows.ticks >= first

    def feed(
        self, table: Table, target: str, is_new: Flags, predict: Callable[[Points], Floats], known: Points
    ) -> None:
        """Adapt everything to the outcomes in the table's rows that `is_new` flags, in bounded memory.

        `known` has a point for each of the table's rows, with the target at lag 0, and `predict` forecasts any points.
        """
        for rows, is_due in self._stretches(table, is_new, known.take(known.complete())):
            predictions = predict(rows) if len(rows) else np.zeros(0)
            if not (is_due := is_due[is_made := ~np.isnan(predictions)]).any():
                continue
            rows, predictions = rows.take(is_made), predictions[is_made]
            outcomes = rows.values[target][0]
            self.record.add_errors(rows.take(is_due), np.abs(outcomes - predictions)[is_due])
            if self._state.adapts:
                scales = scales_of(self._state, self.record.sizes(rows, predictions))
                self.adapt(table, rows, predictions, scales, outcomes, is_due)

    def state(self, record: str | None = None) -> IntervalState:
        """Pack up all that a later tracker needs to carry on from here, with its own record or with the one given."""
        table, furthest, asked = self.record.table, self._state.furthest, self._state.quantiles
        through = int(table.times[~np.isnan(table.values[OUTCOME])].max(initial=self._state.through))
        zero = table.tick_of(through)
        if asked and self.ladders:
            ladders = {name: {"ladder": one.ladder(zero)} for name, one in self.ladders.items()}
            totals = [one.model_copy(update=ladders[one.total.name]) for one in asked.totals]
            asked = asked.model_copy(update=ladders[None] | {"totals": totals, "is_whole": self.is_whole})
        facts = {"moments": self._multipliers.moments(zero, furthest), "quantiles": asked, "through": through}
        signs = {"negative_since": self._negative_since, "negative_series": self._negative_series or None}
        counts = {"judged": self._judged, "missed": self._missed}
        kept = packed(self.record.latest(furthest)) if record is None else record
        return self._state.model_copy(update=facts | signs | counts | {"record": kept})
