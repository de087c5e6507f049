"""Define what a certificate needs of anything that predicts.

To add a way to forecast, put a `Method` in a new module of `methods/`. Its name becomes a field of a spec's
`prediction` and `baseline`, and it is then certified, compared, monitored and verified like the others.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from ergocert.core.arrays import Floats
from ergocert.core.origins.points import Lags, Points
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.spoken import Dates


class Forecaster(Protocol):
    """A forecaster is anything that is ready to predict one target."""

    @property
    def lags(self) -> Lags:
        """List the columns that it reads as they stand, each with its lags."""

    @property
    def reach(self) -> int:
        """Count the most steps before a path's first outcome that it reads other than through `lags`."""

    @property
    def cost(self) -> float:
        """Give the nats that a bound must pay for whatever the counted rows chose of this forecaster."""

    def predict(self, table: Table, points: Points) -> Floats:
        """Predict each point from what is known at its origin, with NaN where it cannot.

        Numbers are [points]. Classes are logits: [points] for the second of two, or else [points, classes].
        """


class Task(NamedTuple):
    """A task says what a forecaster is asked to predict."""

    target: str
    is_of_classes: bool
    horizon: int
    field: str  # of the spec, which a refusal names


class Method(NamedTuple):
    """A method is a way to forecast that a spec names by one field, such as `{"lag": 7}`."""

    name: str
    kind: Any  # the type of that field, with pydantic's constraints
    meaning: str
    describe: Callable[[Any, Dates], str]  # a phrase for a sentence, from the field's value and the data's clock
    fit: Callable[[Any, Task], Forecaster]
