"""Find which of the calendar's cycles some rows cover. A long-run bound says nothing of the part that they miss."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from ergocert.core.arrays import Integers
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.clock import Clock, Cycle

_NEARLY = 0.98  # 365 days are a year, and so are 52 weeks
# A season seen only once or twice cannot be told from a trend, so removing it would hide one.
LEAST_CYCLES = 3
# The errors' dependence is measured on long sums, which means that are fitted to fewer cycles would absorb.
LEAST_CYCLES_OF_ERRORS = 12
_QUARTER_HOUR = 900_000_000  # microseconds. In every zone, the times within one share their hour and their date


def covered_seasons(seasons: Iterable[float], rows: int, least_cycles: int = LEAST_CYCLES) -> list[float]:
    """Keep the seasons whose length, in steps, fits at least `least_cycles` times into this many rows."""
    return [length for length in seasons if least_cycles * length <= rows]


class Coverage(NamedTuple):
    """A coverage records how long some rows span, and which hours, weekdays and months they include."""

    steps: int  # from the first row to the last
    phases: dict[Cycle, frozenset[int]]  # the hours, weekdays and months that have rows

    @classmethod
    def of(cls, clock: Clock, ticks: Integers, times: Integers) -> Self:
        """Measure the coverage of the rows at these ticks and times. It is empty if the clock has no named cycles."""
        if not (cycles := clock.named_cycles()):
            return cls(0, {})
        local = clock.local(times[~pd.Index(times // _QUARTER_HOUR).duplicated()])
        phases = {"day": local.hour, "week": local.day_of_week, "year": local.month}
        return cls(int(np.ptp(ticks)) + 1, {name: frozenset(phases[name].unique().tolist()) for name in cycles})

    @classmethod
    def of_table(cls, table: Table) -> Self:
        """Measure the coverage of all the rows of a table."""
        return cls.of(table.clock, table.ticks, table.times)


class Silence(NamedTuple):
    """A silence names a calendar cycle that a bound cannot speak for, because its rows miss a part of it."""

    cycle: Cycle | None  # the longest that the rows do not cover
    is_avoidable: bool  # the data set covers a cycle that the rows do not


def silence_of(clock: Clock, rows: Coverage, whole: Coverage) -> Silence:
    """Find the longest calendar cycle that `rows` do not cover, and whether more of the data set could cover one.

    `whole` is the coverage of the whole data set. Hours or months in which it has no row at all count as closed, so
    `rows` need not include them.
    """
    longest, is_avoidable = None, False
    for name, length in clock.named_cycles().items():
        if rows.steps < _NEARLY * length or rows.phases[name] < whole.phases[name]:
            longest, is_avoidable = name, is_avoidable or whole.steps >= _NEARLY * length
    return Silence(longest, is_avoidable)
