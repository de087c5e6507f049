"""What dependence is measured on."""

from dataclasses import dataclass, field

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.errors import quote
from ergocert.core.rows.inputs import input_values, list_inputs
from ergocert.core.rows.series import Lags, Series
from ergocert.core.rows.states import StatePath


@dataclass(frozen=True)
class Trajectory:
    """Some rows, and whatever a model made of them."""

    series: Series
    seasons: list[float]
    states: StatePath | None = None  # for the finite_state basis
    predictions: list[Floats] = field(default_factory=list)
    metrics: dict[str, Floats] = field(default_factory=dict)  # by a name that a user knows
    target: str | None = None
    every: int = 1  # the steps between rows. Ticks, seasons and lags count rows
    span: int | None = None  # p in steps, where it is not that of `series`

    def __len__(self) -> int:
        return len(self.series)

    @property
    def steps_spanned(self) -> int:
        return self.series.longest_lag if self.span is None else self.span

    @property
    def longest_lag(self) -> int:
        return -(-self.steps_spanned // self.every)

    def _columns(self, lags: Lags) -> list[tuple[str, Floats]]:
        inputs = list_inputs(self.series, lags)
        values = input_values(self.series, inputs)
        return [(quote(item.column), values[:, place]) for place, item in enumerate(inputs)]

    def everything(self) -> list[Floats]:
        return [*(values for _, values in self._columns(self.series.lags)), *self.predictions, *self.metrics.values()]

    def suspects(self) -> dict[str, Floats]:
        """Each column once."""
        columns = self._columns({name: [min(lags)] for name, lags in self.series.lags.items()})
        return {name: values for name, values in columns if np.ptp(values)}

    def watched(self) -> list[Floats]:
        """Where slow regimes would matter: the metrics, or with no model, the columns at lag 0."""
        current = {name: [0] for name, lags in self.series.lags.items() if 0 in lags}
        return list(self.metrics.values()) or [values for _, values in self._columns(current)]
