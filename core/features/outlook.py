"""Say how a model reads its targets' own past."""

from collections.abc import Sequence

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.documents import Document, optional
from ergocert.core.features.calendar import HOLIDAY_COUNTS, count_holidays
from ergocert.core.features.history import as_indicator
from ergocert.core.features.shocks import screening_reach
from ergocert.core.features.special_days import ordinary_reach
from ergocert.core.origins.points import Points
from ergocert.core.tables.table import Table


class Driver(Document):
    """A driver is a known-ahead column, or one of its labels, whose effect on each series is measured from its past."""

    column: str
    label: str | None = optional()


class Outlook(Document):
    """An outlook holds the settings by which a target's past is cleaned and then carried forward."""

    seasons: list[int]  # rising
    memory: int  # the most steps that a summary reads, and for which a shift or a closure is remembered
    drivers: list[Driver] = []
    counts_holidays: bool = False  # a step is a week or more, so the holidays in it are drivers too
    week: int | None = optional()  # in steps, where a special day is measured against the same weekday
    special_days: int | None = optional()  # the steps in which earlier such days are sought
    by_date: bool = False  # a date may be special though it is no holiday
    only_closures: bool = False  # a special day is closed or else ordinary. The training rows choose this one setting

    @property
    def has_drivers(self) -> bool:
        """Say whether anything that is known ahead is taken to move the target."""
        return bool(self.drivers) or self.counts_holidays

    @property
    def reach(self) -> int:
        """Count the most steps before an origin that can change a summary, through every stage of the cleaning."""
        special = self.special_days + ordinary_reach(self.week) if self.special_days and self.week else 0
        return self.memory + screening_reach(self.seasons) + max(special, self.memory * bool(self.drivers))

    def driver_values(self, table: Table, points: Points, holidays: Sequence[int]) -> Floats:
        """Give each driver's value at each point's outcome, as [drivers, points]."""
        found = [
            as_indicator(points.lagged(table, one.column, 0), table.columns[one.column], one.label)
            for one in self.drivers
        ]
        found += [count_holidays(points, holidays, label) for label in HOLIDAY_COUNTS if self.counts_holidays]
        return np.reshape(found, (len(found), len(points)))
