"""This module defines the rows and sequences on which dependence is measured."""

from dataclasses import dataclass, field

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.errors import quote
from ergocert.core.evidence.states import StatePath
from ergocert.core.features.feature import labels_of
from ergocert.core.features.history import as_indicator
from ergocert.core.origins.points import Lags, Points


@dataclass(frozen=True)
class Trajectory:
    """Holds rows in order of time, with any predictions and metrics of a model, to measure their dependence."""

    points: Points
    seasons: list[float]
    states: StatePath | None = None  # for the finite_state basis
    predictions: list[Floats] = field(default_factory=list)
    metrics: dict[str, Floats] = field(default_factory=dict)  # by a name that a user knows
    target: str | None = None
    every: int = 1  # the steps between rows. Ticks, seasons and lags count rows
    span: int | None = None  # the longest lag in steps, where it differs from that of `points`

    def __len__(self) -> int:
        return len(self.points)

    @property
    def steps_spanned(self) -> int:
        """Return how many time steps back one row's inputs reach."""
        return self.points.longest_lag if self.span is None else self.span

    @property
    def longest_lag(self) -> int:
        """Return how many rows back one row's inputs reach, rounded up."""
        return -(-self.steps_spanned // self.every)

    def apart(self, rows: int) -> str:
        """Write the time between two rows that lie so many rows apart, such as "7 days"."""
        return self.points.clock.dates.span(rows * self.every)

    def _columns(self, lags: Lags) -> list[tuple[str, Floats]]:
        """Return the quoted name and values of each column at each of its lags. Categories become indicators."""
        columns, values = self.points.columns, self.points.values
        return [
            (quote(name), as_indicator(values[name][lag], columns[name], label))
            for name in lags
            for lag in lags[name]
            for label in labels_of(columns[name])
        ]

    def everything(self) -> list[Floats]:
        """List every sequence whose dependence counts: each column at each lag, the predictions and the metrics."""
        return [*(values for _, values in self._columns(self.points.lags)), *self.predictions, *self.metrics.values()]

    def suspects(self) -> dict[str, Floats]:
        """Return the varying columns in which to look for a cause, by quoted name, each once at its shortest lag."""
        columns = self._columns({name: [min(lags)] for name, lags in self.points.lags.items()})
        return {name: values for name, values in columns if np.ptp(values)}

    def watched(self) -> list[Floats]:
        """List the sequences where a slow regime would matter: the metrics, or with no model, the columns at lag 0."""
        current = {name: [0] for name, lags in self.points.lags.items() if 0 in lags}
        return list(self.metrics.values()) or [values for _, values in self._columns(current)]
