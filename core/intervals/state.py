"""Store all that prediction intervals remember from one outcome to the next."""

import base64
import math

from ergocert.core.documents import Document
from ergocert.core.intervals.scales import ScaleModel
from ergocert.core.tables.table import Table

LEARNING_RATE = 0.05
Moment = tuple[int, float]  # a tick, and log q from then on


class IntervalState(Document):
    """This is all that is needed to issue a model's next prediction intervals.

    An interval runs from ŷ − q·below·s to ŷ + q·above·s, where s is the expected size of the error. There is one
    multiplier q for each step.
    """

    level: float
    predictor: str  # what they go around
    horizon: int
    every: int
    path_end: int  # a time at which a path ended. Later origins lie on the same grid as that path's
    scale: ScaleModel
    below: float
    above: float
    floors: list[float]  # of log q
    moments: list[list[Moment]]  # for each step, back to the oldest origin that awaits an outcome. `through` is tick 0
    through: int  # the time of the last outcome
    ends: tuple[float, float] | None  # the target's declared range
    negative_since: int | None  # the time of the first outcome below 0
    record: str  # the latest outcomes and errors, as Parquet in base64
    judged: int = 0  # since the certificate
    missed: int = 0

    @property
    def steps(self) -> int:
        """Count the steps in a path."""
        return len(self.floors)

    @property
    def table(self) -> Table:
        """Unpack the stored record of the latest outcomes and errors as a table."""
        return Table.from_parquet(base64.b64decode(self.record))


def learning_rate(distance: int, every: int) -> float:
    """Give the rate η at which log q adapts, for forecasts `distance` steps ahead from origins `every` steps apart.

    It is lower where many forecasts await their outcomes together, as they tend to miss together and make q swing.
    """
    return LEARNING_RATE / math.sqrt(-(-distance // every))


def packed(record: Table) -> str:
    """Write a table as Parquet in base64, as `IntervalState.record` holds it."""
    return base64.b64encode(record.to_parquet()).decode()
