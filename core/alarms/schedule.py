"""This says how a monitor cuts later rows into blocks and stretches, and which errors it ranks them among.

All of it is fixed when the certificate is issued.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field

from ergocert.core.arrays import Floats
from ergocert.core.dependence.errors import inflation_of
from ergocert.core.documents import Document
from ergocert.core.tables.time.clock import Clock

_MOST_INTERLEAVED = 4  # rows in flight. With more, the means of blocks tell more
_PERIOD_WITHOUT_DATES = 10_000  # rows
_WEEKS, _MOST_SPACING = 53, 24
_LEAST_BLOCKS, _KEPT_ERRORS = 20, 200
_LEAST_MARGIN, _MOST_MARGIN, _STANDARD_ERRORS = 0.05, 0.3, 2.0


class Schedule(NamedTuple):
    """This says how a sequential test groups rows into units, and how often it starts a new stretch.

    A *unit* is one row, or the mean of a block of rows.
    """

    block: int  # rows in a unit
    horizon: int  # in units
    spacing: int  # units between the starts of stretches: a whole number of the shortest season, and of the horizon
    starts: int  # in a period, which is a year where there are dates

    @classmethod
    def of(cls, clock: Clock, furthest: int, every: int) -> Self:
        """Make the schedule for forecasts that reach `furthest` ticks ahead, from origins `every` ticks apart."""
        in_flight = -(-furthest // every)
        block, horizon = (1, in_flight) if in_flight <= _MOST_INTERLEAVED else (in_flight, 2)
        year = clock.named_cycles().get("year", 1) if clock.has_calendar else _PERIOD_WITHOUT_DATES * every
        period, season = math.ceil(year / every / block), math.lcm(clock.season(), every * block) // (every * block)
        beat = math.lcm(season if season <= period else 1, horizon)
        spacing = beat * math.ceil(min(period / _WEEKS, _MOST_SPACING) / beat)
        return cls(block, horizon, spacing, -(-period // spacing))


class UsualErrors(Document):
    """This is a fixed sample of the held-out errors, among which the monitor ranks later ones to warn early."""

    values: list[float] = Field(
        description="Rising, as fractions of the metric's range. Of blocks, where rows overlap."
    )
    level: float = Field(
        description="The mean rank past which the monitor warns. It allows for this sample's own noise."
    )

    @classmethod
    def of(cls, fractions: Floats, block: int) -> Self | None:
        """Sample the means of blocks of `block` held-out errors, or return None if there are too few blocks."""
        if (count := len(fractions) // block) < _LEAST_BLOCKS:
            return None
        means = fractions[: count * block].reshape(count, block).mean(axis=1)
        kept = min(count, _KEPT_ERRORS)
        usual = cls(values=np.sort(means)[((np.arange(kept) + 0.5) * count / kept).astype(int)].tolist(), level=0.5)
        ranks = usual.ranks(means)
        inflation = inflation_of(ranks, np.arange(count), []).value if np.ptp(ranks) else 1.0
        margin = _STANDARD_ERRORS * math.sqrt(inflation * ranks.var() / count)
        return usual.model_copy(update={"level": 0.5 + min(max(margin, _LEAST_MARGIN), _MOST_MARGIN)})

    def ranks(self, values: Floats) -> Floats:
        """Rank each value among the usual errors, from 0 to 1. A tie counts as half."""
        below, through = np.searchsorted(self.values, values, "left"), np.searchsorted(self.values, values, "right")
        return np.asarray((below + through) / (2 * len(self.values)))
