"""What dependence is measured on."""

from dataclasses import dataclass, field

import numpy as np

from ergocert.core.arrays import Floats, Integers
from ergocert.core.errors import quote
from ergocert.core.rows.inputs import input_values, list_inputs
from ergocert.core.tables.table import Table


@dataclass(frozen=True)
class Series:
    """The rows at `ticks`, each holding the table's columns at `lags`, and whatever a model made of them."""

    table: Table
    lags: dict[str, list[int]]
    ticks: Integers
    seasons: list[float]
    predictions: list[Floats] = field(default_factory=list)
    metrics: dict[str, Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.ticks)

    @property
    def longest_lag(self) -> int:
        """p."""
        return max(max(own) for own in self.lags.values())

    def _columns(self, lags: dict[str, list[int]]) -> list[tuple[str, Floats]]:
        inputs = list_inputs(self.table, lags, [])
        values = input_values(self.table, inputs, self.ticks, self.ticks)
        return [(quote(item.column), values[:, place]) for place, item in enumerate(inputs)]

    def everything(self) -> list[Floats]:
        return [*(values for _, values in self._columns(self.lags)), *self.predictions, *self.metrics.values()]

    def suspects(self) -> list[tuple[str, Floats]]:
        """Each column once, and the metrics, with names that a user knows."""
        columns = self._columns({name: [min(own)] for name, own in self.lags.items()})
        return [(name, values) for name, values in [*columns, *self.metrics.items()] if np.ptp(values)]

    def watched(self) -> list[Floats]:
        """Where slow regimes would matter: the metrics, or with no model, the columns at lag 0."""
        current = {name: [0] for name, own in self.lags.items() if 0 in own}
        return list(self.metrics.values()) or [values for _, values in self._columns(current)]
