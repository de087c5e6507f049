"""Columns at their lags. They are taken from the table here, and all later work is on these arrays."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.tables.columns import Column
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.clock import Clock

Lags = dict[str, list[int]]  # by column


def join_lags(*each: Mapping[str, Iterable[int]]) -> Lags:
    names = dict.fromkeys(name for lags in each for name in lags)
    return {name: sorted({lag for lags in each for lag in lags.get(name, [])}) for name in names}


@dataclass(frozen=True)
class Series:
    """Some rows in time order. A value that is lacking is NaN."""

    clock: Clock
    ticks: Integers
    times: Integers
    columns: dict[str, Column]
    values: dict[str, dict[int, Floats]]  # by column, then by lag

    @classmethod
    def of(cls, table: Table, lags: Lags, ticks: Integers | None = None, times: Integers | None = None) -> Self:
        """At the table's own rows, unless others are given."""
        ticks, times = table.ticks if ticks is None else ticks, table.times if times is None else times
        values = {name: {lag: table.at_ticks(name, ticks - lag) for lag in lags[name]} for name in lags}
        return cls(table.clock, ticks, times, {name: table.columns[name] for name in lags}, values)

    def __len__(self) -> int:
        return len(self.ticks)

    @property
    def lags(self) -> Lags:
        return {name: list(by_lag) for name, by_lag in self.values.items()}

    @property
    def longest_lag(self) -> int:
        """p."""
        return max(max(by_lag) for by_lag in self.values.values())

    def complete(self) -> Flags:
        """The rows that lack nothing."""
        lacking = [np.isnan(values) for by_lag in self.values.values() for values in by_lag.values()]
        return ~np.asarray(np.any(lacking, axis=0))

    def take(self, rows: slice | Flags | Integers) -> Self:
        values = {name: {lag: by_lag[lag][rows] for lag in by_lag} for name, by_lag in self.values.items()}
        return replace(self, ticks=self.ticks[rows], times=self.times[rows], values=values)

    def beside(self, other: Self) -> Self:
        """With the columns of another series on the same rows."""
        columns = self.columns | other.columns
        values = {
            name: dict(sorted((self.values.get(name, {}) | other.values.get(name, {})).items())) for name in columns
        }
        return replace(self, columns=columns, values=values)
