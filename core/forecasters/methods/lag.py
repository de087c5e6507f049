"""Define the naive forecast, which repeats the target's value of some steps earlier."""

from typing import Annotated, NamedTuple

from pydantic import Field

from ergocert.core.arrays import Floats
from ergocert.core.errors import InputError
from ergocert.core.forecasters.forecaster import Method, Task
from ergocert.core.metrics.predictions import logits_of_places
from ergocert.core.origins.points import Lags, Points
from ergocert.core.tables.table import Table


class Repeating(NamedTuple):
    """This forecaster repeats the target's value of `lag` steps earlier."""

    lag: int
    task: Task
    reach: int = 0
    cost: float = 0.0

    @property
    def lags(self) -> Lags:
        """Name the target, at the lag that is repeated."""
        return {self.task.target: [self.lag]}

    def predict(self, table: Table, points: Points) -> Floats:
        """Give the target's earlier value at each point, or NaN in a gap. A class comes as a sure label's logits."""
        target = table.columns[self.task.target]
        values = points.lagged(table, target.name, self.lag)
        return logits_of_places(values, len(target.labels)) if self.task.is_of_classes else values


def _fit(lag: int, task: Task) -> Repeating:
    """Make the forecaster that repeats this lag, or raise an InputError if the lag is under the horizon."""
    if lag < task.horizon:
        raise InputError(
            f"The target at lag {lag} is not known {task.horizon} steps ahead. Use a longer lag.", fields=[task.field]
        )
    return Repeating(lag, task)


LAG = Method(
    "lag",
    Annotated[int, Field(ge=1, le=10_000_000, strict=True)],
    "Repeat the target's value of so many steps earlier.",
    describe=lambda lag, dates: f"repeating the value {dates.span(lag)} earlier",
    fit=_fit,
)
