"""Work out the inputs that are known for any time: the hour, the weekday, the part of the year, and public holidays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.errors import InputError, quote, suggest
from ergocert.core.origins.points import Points
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.instants import DAY
from ergocert.core.tables.time.stated import WEEKDAYS

# Each input is 1 where there is a holiday so many days from the outcome. A week after one, last week is a poor guide.
HOLIDAY_SHIFTS = {"today": 0, "tomorrow": 1, "yesterday": -1, "last week": -7}
# A week or a month may be dated by its first day or by its last, so its holidays are counted both ways.
HOLIDAY_COUNTS = ("from this day", "up to this day")
_YEARS_BEFORE, _YEARS_AFTER = 1, 30
_LONGEST_STEP = 31  # in days


class Holidays(NamedTuple):
    """These are the public holidays of a place."""

    dates: Sequence[int]  # rising, in days since 1970
    names: Sequence[int]  # a number for each date, which is the same for one holiday in every year

    def nearest(self, days: Integers) -> tuple[Integers, Integers]:
        """Give the number of the holiday that is nearest each day, and how many days after it that day is."""
        dates = np.asarray(self.dates)
        places = np.searchsorted((dates[1:] + dates[:-1]) / 2, days, side="right")
        return np.asarray(self.names)[places], days - dates[places]


NO_HOLIDAYS = Holidays((), ())


def holidays_of(place: str, table: Table) -> Holidays:
    """List the public holidays of a place such as US or AU-VIC.

    They run from a year before the table to 30 years after it. A model keeps them, so that a newer list never changes
    its predictions. An unknown place, or a table with no dates, raises an InputError.
    """
    import holidays  # slow to load, and seldom needed

    country, _, region = place.strip().upper().partition("-")
    known = holidays.list_supported_countries()
    if country not in known:
        raise InputError(
            f"`holidays` is {quote(place)}. Give a country's ISO code, such as US, DE or AU-VIC.", fields=["holidays"]
        )
    regions = {name.upper(): name for name in known[country]}
    if region and region not in regions:
        raise InputError(f"`holidays` names no region of {country}. {suggest(region, regions)}", fields=["holidays"])
    if not table.clock.has_calendar:
        raise InputError("`holidays` needs a time column with dates, and this data set has none.", fields=["holidays"])
    first, last = table.clock.local(table.times[[0, -1]]).year
    years = range(first - _YEARS_BEFORE, last + _YEARS_AFTER + 1)
    dates = holidays.country_holidays(country, subdiv=regions.get(region), years=years)
    days, numbers = sorted(dates), dict[str, int]()
    names = [numbers.setdefault(dates[day], len(numbers)) for day in days]
    return Holidays(np.array(days, "datetime64[D]").astype(np.int64).tolist(), names)


def days_in_step(rows: Points) -> int:
    """Count the days that one row covers when holidays are looked up: 1, or more for a row of a week or a month."""
    per_year = rows.clock.named_cycles().get("year", 1)
    return 1 if "week" in rows.clock.named_cycles() else min(round(365.25 / per_year), _LONGEST_STEP)


def _days(rows: Points) -> Integers:
    """Give each outcome's local date, in days since 1970."""
    return rows.clock.wall(rows.times) // DAY


def is_holiday(rows: Points, dates: Sequence[int], shift: int = 0) -> Flags:
    """Flag the points whose time step, moved by `shift` days, holds one of the sorted `dates` (days since 1970)."""
    days = _days(rows) + shift
    return np.searchsorted(dates, days + days_in_step(rows)) > np.searchsorted(dates, days)


def count_holidays(rows: Points, dates: Sequence[int], label: str) -> Floats:
    """Count the holidays in the week, month or quarter that starts or ends on each point's date, as `label` says.

    Months are whole calendar months, whichever of their days the date is.
    """
    days, is_forward = _days(rows), label == HOLIDAY_COUNTS[0]
    if rows.clock.kind == "months":
        months = days.astype("datetime64[D]").astype("datetime64[M]")
        first = months if is_forward else months + 1 - rows.clock.step
        start, stop = (one.astype("datetime64[D]").astype(np.int64) for one in (first, first + rows.clock.step))
    else:
        start = days if is_forward else days + 1 - days_in_step(rows)
        stop = start + days_in_step(rows)
    return np.asarray(np.searchsorted(dates, stop) - np.searchsorted(dates, start), float)


def days_since_sunday(rows: Points) -> Integers:
    """Give each outcome's local weekday, from 0 for Sunday to 6 for Saturday."""
    return (_days(rows) + 4) % 7  # 1970 began on a Thursday


def calendar_values(rows: Points, unit: str, label: str, holidays: Sequence[int]) -> Floats:
    """Work out one calendar input for each point.

    For a holiday or a weekday it is 1 on the day that `label` names, and otherwise 0, but holidays are counted in a
    step of a week or more. For any other unit it is the sine or the cosine, as `label` says, of the outcome's place in
    the day or the year.
    """
    if unit == "holiday" and label in HOLIDAY_COUNTS:
        return count_holidays(rows, holidays, label)
    if unit == "holiday":
        return np.asarray(is_holiday(rows, holidays, HOLIDAY_SHIFTS[label]), float)
    if unit == "weekday":
        return np.asarray((days_since_sunday(rows) - 1) % 7 == WEEKDAYS.index(label), float)
    local = rows.clock.local(rows.times)
    if unit == "hour":
        turns = (local.hour + local.minute / 60) / 24
    else:
        turns = (local.month - 1) / 12 if unit == "month" else (local.day_of_year - 1) / 365.25
    return np.asarray((np.sin if label == "sin" else np.cos)(2 * np.pi * np.asarray(turns)))
