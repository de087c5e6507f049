"""Define the features of an outcome's date: the hour, the weekday, the part of the year, and public holidays."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.features.automatic import Choices
from ergocert.core.features.calendar import (
    HOLIDAY_COUNTS,
    HOLIDAY_SHIFTS,
    calendar_values,
    days_since_sunday,
    is_holiday,
)
from ergocert.core.features.feature import Feature
from ergocert.core.features.history import Summary
from ergocert.core.features.past import Past
from ergocert.core.tables.time.spoken import Dates
from ergocert.core.tables.time.stated import WEEKDAYS

_SUNDAYS = 4


class Calendar(Feature):
    """This is one part of the calendar. Its `label` is sin or cos of a cycle, a weekday, or a day near a holiday."""

    order = 20
    units = "none"

    @classmethod
    def chosen(cls, choices: Choices) -> Iterator[Feature]:
        """Yield the features of the calendar units that the spec names or `auto` adds, and those of any holidays."""
        spec, clock = choices.spec, choices.table.clock
        automatic = choices.candidates.calendar(clock) if spec.is_automatic else []
        for unit in dict.fromkeys([*spec.calendar, *automatic]):
            labels = WEEKDAYS if unit == "weekday" else ("sin", "cos")
            yield from (cls(column=clock.columns[0], lag=0, label=label, calendar=unit) for label in labels)
        if spec.holidays:
            days = HOLIDAY_SHIFTS if "week" in clock.named_cycles() else HOLIDAY_COUNTS
            yield from (cls(column=clock.columns[0], lag=0, label=day, calendar="holiday") for day in days)

    def values(self, past: Past) -> Floats:
        """Work out this part of the calendar at the time of each point's outcome."""
        return calendar_values(past.points, str(self.calendar), str(self.label), past.holidays.dates)

    def words(self, dates: Dates) -> tuple[str, str]:
        """Give the calendar unit as its name for a diagram, and its label as the note."""
        return str(self.calendar).replace("_", " "), str(self.label)


class HolidayAsSunday(Feature):
    """On a holiday, this feature is the target's mean at that hour on recent Sundays. On other days it is its level."""

    order = 60

    role: str | None = "holiday"

    @classmethod
    def chosen(cls, choices: Choices) -> Iterator[Feature]:
        """Yield one for each target with a level, if the spec names holidays and whole steps make up a day."""
        spec, clock = choices.spec, choices.table.clock
        if spec.holidays and clock.kind == "duration" and (week := clock.named_cycles().get("week", 1)) % 7 == 0:
            sundays = Summary(statistic="mean", period=int(week), count=_SUNDAYS)
            yield from (cls(column=name, lag=spec.horizon, summary=sundays) for name in choices.levels)

    def values(self, past: Past) -> Floats:
        """Give the recent Sundays' mean at each point that is on a holiday, and the target's level at the others."""
        assert self.summary is not None
        points = past.points
        # The summary is taken from the same origin, for the coming Sunday at the same time of day.
        ahead = -days_since_sunday(points) % 7 * (self.summary.period // 7)
        moved = replace(points, ticks=points.ticks + ahead, steps=points.steps + ahead)
        sundays = past.histories.of(self.column).summarise([self.summary], moved)[:, 0]
        on_holidays = np.where(is_holiday(points, past.holidays.dates), sundays, np.nan)
        return past.summaries(self.column, None).completed(on_holidays)

    def words(self, dates: Dates) -> tuple[str, str]:
        """Give its name for a diagram, and a note on what it is."""
        return self.name, "a Sunday's, on holidays"
