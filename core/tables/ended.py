"""This module finds the series that have ended while the others go on, whose forecasts would be for times long past."""

import numpy as np

from ergocert.core.arrays import Flags, Integers
from ergocert.core.tables.table import Table

_LATE_STEPS = 3  # a series may be this far behind the others and only be late
_LEAST_CURRENT = 0.1  # of the series. With fewer, they share no present, as in a forecasting contest


def have_ended(table: Table, last: Integers, furthest: int) -> Flags:
    """Mark each series whose whole forecast would be for times that the other series have already passed.

    Args:
        last: The row of each series' last outcome, or −1 if it has none.
        furthest: The steps from an origin to the end of its forecast.
    """
    if table.panel is None or not table.clock.has_calendar or last.max() < 0:
        return np.zeros(len(last), bool)
    behind = table.ticks[last.max()] - table.ticks[last]
    is_present_shared = (behind[last >= 0] <= _LATE_STEPS).mean() >= _LEAST_CURRENT
    return np.asarray((last >= 0) & (behind >= furthest) & (behind > _LATE_STEPS) & is_present_shared)
