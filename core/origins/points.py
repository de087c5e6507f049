"""Hold forecast points, with columns read at their lags. Later work is on these arrays, and not on the table."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.tables.columns import Column
from ergocert.core.tables.panel import Panel
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.clock import Clock

Lags = dict[str, list[int]]  # by column
_PLACES = ("ticks", "times", "series_ids", "steps")


def join_lags(*each: Mapping[str, Iterable[int]]) -> Lags:
    """Merge several mappings from columns to lags, giving each column its distinct lags in rising order."""
    names = dict.fromkeys(name for lags in each for name in lags)
    return {name: sorted({lag for lags in each for lag in lags.get(name, [])}) for name in names}


@dataclass(frozen=True)
class Points:
    """A forecast point is one outcome of one series, forecast from one origin. This holds many of them as arrays.

    They are in the order of their origins, then their series, then their steps. A value that is lacking is NaN.
    """

    clock: Clock
    ticks: Integers  # of the outcomes
    times: Integers
    series_ids: Integers
    steps: Integers  # from 1
    horizon: int = 1
    known_ahead: Collection[str] = ()
    panel: Panel | None = None
    columns: dict[str, Column] = field(default_factory=dict)
    values: dict[str, dict[int, Floats]] = field(default_factory=dict)  # by column, then by lag
    reach: int = 0  # how far before the first step any summary of the past reads

    @classmethod
    def of(cls, table: Table, lags: Lags, horizon: int = 1, known_ahead: Collection[str] = ()) -> Self:
        """Make a forecast point of each of the table's rows, as the first step of a path, and read these lags."""
        ones = np.broadcast_to(np.int64(1), len(table))
        rows = cls(table.clock, table.ticks, table.times, table.series_ids, ones, horizon, known_ahead, table.panel)
        return rows.reading(table, lags)

    @property
    def distances(self) -> Integers:
        """Count the steps from each point's origin to its outcome."""
        return self.steps + (self.horizon - 1)

    @property
    def origins(self) -> Integers:
        """Give the tick of each point's origin, which is the last time that its forecast knows."""
        return self.ticks - self.distances

    def lags_for(self, name: str, lag: int) -> Integers:
        """Give the lag at which each point really reads the column `name`, when it is asked for at `lag`.

        Where a later step cannot know the value at that lag yet, it takes the nearest multiple that it can. A column
        that is known ahead, or a lag under the horizon, stays as it is.
        """
        is_fixed = lag < self.horizon or name in self.known_ahead
        return np.broadcast_to(lag, len(self)) if is_fixed else -(-self.distances // lag) * lag

    def filed_places(self, table: Table) -> Integers:
        """Find each point's row in `table.as_filed`, which has what was known at that point's own origin."""
        if table.cutoffs:
            return table.cutoffs.places(self.times, self.series_ids, self.distances)
        return table.places(self.ticks, self.series_ids)

    def lagged(self, table: Table, name: str, lag: int) -> Floats:
        """Read a column for each point at this lag, or at the multiple of it that `lags_for` gives. A gap is NaN."""
        if table.cutoffs and lag == 0:
            return table.cutoffs.at(name, self.times, self.series_ids, self.distances)
        return table.at_ticks(name, self.ticks - self.lags_for(name, lag), self.series_ids)

    def reading(self, table: Table, lags: Lags) -> Self:
        """Return a copy that also holds these columns of the table, at these lags."""
        wanted = join_lags(self.lags, lags)
        values = {
            name: {
                lag: self.values[name][lag] if lag in self.values.get(name, {}) else self.lagged(table, name, lag)
                for lag in wanted[name]
            }
            for name in wanted
        }
        return replace(self, columns=self.columns | {name: table.columns[name] for name in lags}, values=values)

    def __len__(self) -> int:
        return len(self.ticks)

    @property
    def lags(self) -> Lags:
        """List the lags at which each column is held."""
        return {name: list(by_lag) for name, by_lag in self.values.items()}

    @property
    def longest_lag(self) -> int:
        """Count the steps from the oldest input of a bound's row to its last outcome. The formulas call it p."""
        longest, last = max([self.reach, *map(max, self.values.values())]), int(self.steps.max(initial=1))
        return longest if last == 1 else longest + self.horizon + last - 2

    def complete(self) -> Flags:
        """Flag the points that have a value for every column and lag that is held."""
        lacking = [np.isnan(values) for by_lag in self.values.values() for values in by_lag.values()]
        return ~np.asarray(np.any(lacking, axis=0)) if lacking else np.ones(len(self), bool)

    def take(self, rows: slice | Flags | Integers) -> Self:
        """Return only the points that a slice, a mask or an array of places selects."""
        values = {name: {lag: by_lag[lag][rows] for lag in by_lag} for name, by_lag in self.values.items()}
        places: dict[str, Any] = {name: getattr(self, name)[rows] for name in _PLACES}
        return replace(self, values=values, **places)

    @staticmethod
    def joined(parts: Sequence["Points"]) -> "Points":
        """Join some points end to end. They must all hold the same columns and lags."""
        values = {
            name: {lag: np.concatenate([part.values[name][lag] for part in parts]) for lag in by_lag}
            for name, by_lag in parts[0].values.items()
        }
        places: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _PLACES}
        return replace(parts[0], values=values, **places)

    def followed_by(self, later: "Points") -> "Points":
        """Join these points and the `later` ones."""
        return self.joined([self, later])

    def row_starts(self, is_by_series: bool = False, among: Integers | slice = slice(None)) -> Integers:
        """Give the place of the first point in each of a bound's rows, counting only the points at the places `among`.

        A row is one origin, or with `is_by_series`, one series' part of an origin.
        """
        origins = self.ticks[among] - self.steps[among]
        is_first = np.ones(len(origins), bool)
        is_first[1:] = origins[1:] != origins[:-1]
        if is_by_series:
            is_first[1:] |= np.diff(self.series_ids[among]) != 0
        return np.flatnonzero(is_first)


def row_means(values: Floats, starts: Integers) -> Floats:
    """Average the points' values within each of a bound's rows. `starts` is the place where each row begins."""
    if len(starts) == len(values):
        return values
    return np.asarray(np.add.reduceat(values.astype(float), starts) / np.diff(starts, append=len(values)))
