"""Store all that prediction intervals and quantiles remember from one outcome to the next."""

import base64
import math
import zlib
from functools import lru_cache
from typing import Self

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.documents import Document, optional
from ergocert.core.intervals.scales import ScaleModel
from ergocert.core.spec import Total
from ergocert.core.tables.shards import Shards
from ergocert.core.tables.table import Table

LEARNING_RATE = 0.05
Moment = tuple[int, float]  # a tick, and log q from then on


class Ladder(Document):
    """A ladder holds what places the quantiles of one quantity: each level's start, and the offsets that adapt it."""

    starts: list[list[float]]  # [levels, features], in scales
    marks: list[int] = []  # the ticks from which each set of offsets holds, counted as in `IntervalState.moments`
    offsets: str = ""  # [marks, steps, levels], as `packed_array` writes it. Before any outcome they are all 0


class TotalState(Document):
    """This is all that is needed to forecast one total."""

    total: Total
    labels: dict[str, dict[str, str]]  # for each column of `by` that is no part of a series' name, each series' label
    correlation: float = 0.1  # between the errors of its parts
    factor: float = 1.0  # which makes its scale the expected size of its error
    ladder: Ladder


class QuantileState(Document):
    """This is all that is needed to give a model's next means, quantiles and totals."""

    levels: list[float]  # rising. With none, only the mean is given
    steps: int
    scale: ScaleModel
    mean: list[float]  # [features], in scales
    is_whole: bool  # no outcome so far has had a fraction
    ladder: Ladder
    totals: list[TotalState] = []


class IntervalState(Document):
    """This is all that is needed to issue a model's next prediction intervals, quantiles, or both.

    An interval runs from ŷ − q·below·s to ŷ + q·above·s, where s is the expected size of the error. There is one
    multiplier q for each step.
    """

    predictor: str  # what they go around
    horizon: int
    every: int
    path_end: int  # a time at which a path ended. Later origins lie on the same grid as that path's
    through: int  # the time of the last outcome
    ends: tuple[float, float] | None  # the target's declared range
    negative_since: int | None  # the time of the first outcome below 0
    negative_series: dict[str, int] | None = optional()  # that time for each series of a panel that has had one
    record: str  # the latest outcomes and errors, as Parquet in base64. It is empty where they are kept apart
    scale_format: int = 1  # 1 reads the features of `released_scales.py`, and 2 those of `scales.py`
    quantiles: QuantileState | None = optional()

    level: float = 0.0  # this and the rest are of the interval
    scale: ScaleModel | None = None  # None where there is no interval
    below: float = 1.0
    above: float = 1.0
    floors: list[float] = []  # of log q
    moments: list[
        list[Moment]
    ] = []  # for each step, back to the oldest origin awaiting an outcome. `through` is tick 0
    judged: int = 0  # since the certificate
    missed: int = 0

    @property
    def steps(self) -> int:
        """Count the steps in a path."""
        return self.quantiles.steps if self.quantiles else len(self.floors)

    @property
    def furthest(self) -> int:
        """Count the steps from an origin to the last outcome of its path."""
        return self.horizon + self.steps - 1

    @property
    def has_interval(self) -> bool:
        """Say whether it gives prediction intervals."""
        return self.scale is not None

    @property
    def adapts(self) -> bool:
        """Say whether it has an interval or a quantile, which every outcome moves. A mean reads only the latest."""
        return self.has_interval or bool(self.quantiles and self.quantiles.levels)

    @property
    def table(self) -> Table:
        """Unpack the stored record of the latest outcomes and errors as a table, which must not be changed."""
        return _unpacked(self.record)

    def with_record(self, parquet: bytes) -> Self:
        """Copy this state with another record, such as that of one shard of its series, or none."""
        return self.model_copy(update={"record": base64.b64encode(parquet).decode()})

    @property
    def record_parquet(self) -> bytes:
        return base64.b64decode(self.record)


def learning_rate(distance: int, every: int) -> float:
    """Give the rate η at which log q adapts, for forecasts `distance` steps ahead from origins `every` steps apart.

    It is lower where many forecasts await their outcomes together, as they tend to miss together and make q swing.
    """
    return LEARNING_RATE / math.sqrt(-(-distance // every))


def packed(record: Table | Shards) -> str:
    """Write a table as Parquet in base64, as `IntervalState.record` holds it."""
    return base64.b64encode(record.to_parquet()).decode()


@lru_cache(maxsize=1)
def _unpacked(record: str) -> Table:
    """Read what `packed` wrote. The last is kept, since a client asks for one series of a panel after another."""
    return Table.from_parquet(base64.b64decode(record))


def packed_array(values: Floats) -> str:
    """Write numbers as compressed base64, since a long path has very many."""
    return base64.b64encode(zlib.compress(values.astype("<f8").tobytes(), 1)).decode()


def unpacked_array(text: str) -> Floats:
    """Read what `packed_array` wrote, as a flat array."""
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), "<f8")
