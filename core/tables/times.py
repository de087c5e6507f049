"""From text to instants: microseconds since 1970, in UTC. One format serves a whole column."""

import re
from itertools import product

import numpy as np
import pandas as pd

from ergocert.core.arrays import Integers
from ergocert.core.errors import InputError, quote

ISO = "ISO8601"
WHOLE_NUMBERS = "integer"

_DATE_LIKE = (
    r"(?i)(\d{4}[-/]\d\d?$|\d{1,4}[-/]\d\d?[-/]\d{1,4}|\d\d?\.\d\d?\.\d{2,4}\b|\d{4}\.\d\d?\.\d\d?\b"
    r"|(\d\d?[- ])?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[- ](\d\d?,? )?\d\d)"
)
_INDEX_NAMES = frozenset({"t", "time", "timestamp", "date", "step", "period", "year"})
_OFFSET = r"\d:\d\d(?::\d\d(?:\.\d+)?)? ?(?:Z|[-+]\d\d(?::?\d\d)?)$"

_DAY_FIRST = [f"%d{mark}%m{mark}{year}" for mark in "/-." for year in ("%Y", "%y")]
_MONTH_FIRST = [f"%m{mark}%d{mark}{year}" for mark in "/-" for year in ("%Y", "%y")]
_UNAMBIGUOUS = ["%Y/%m/%d", "%Y-%m-%d", "%Y.%m.%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y"]
_UNAMBIGUOUS += ["%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y", "%b %Y", "%B %Y", "%b-%Y"]
_TIMES_OF_DAY = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %H.%M.%S", " %I:%M %p", " %I:%M:%S %p"]


def _whole_numbers(cells: "pd.Series[str]") -> "pd.Series[bool]":
    return cells.str.fullmatch(r"-?[0-9]{1,17}")


def is_plainly_time(name: str, cells: "pd.Series[str]") -> bool:
    """Mostly dates, or whole numbers that only rise or only fall, under a name such as `t`."""
    sample = cells[cells != ""].head(200)
    if len(sample) and sample.str.match(_DATE_LIKE).mean() > 0.5:
        return True
    if name.lower() not in _INDEX_NAMES or len(sample) < 2 or not _whole_numbers(cells[cells != ""]).all():
        return False
    numbers = cells[cells != ""].astype(int)
    return numbers.nunique() > len(numbers) / 2 and (numbers.is_monotonic_increasing or numbers.is_monotonic_decreasing)


def join_date_and_hour(dates: "pd.Series[str]", hours: "pd.Series[str]") -> "pd.Series[str]":
    return dates + " " + hours.mask(hours.str.fullmatch(r"\d\d?"), hours.str.zfill(2) + ":00")


def _try_format(cells: "pd.Series[str]", time_format: str) -> "pd.Series[pd.Timestamp]":
    # pandas reads the words "now" and "today" in any format, so a cell must have a digit.
    parsed = pd.to_datetime(cells.where(cells.str.contains(r"\d")), format=time_format, errors="coerce", utc=True)
    return parsed.where(parsed.dt.year.between(1000, 9000))


def find_format(name: str, cells: "pd.Series[str]", day_first: bool | None) -> str:
    """The format that reads the most cells."""
    if _whole_numbers(cells).mean() > 0.5:
        if cells.str.fullmatch(r"(1[6-9]|2[01])\d\d(0[1-9]|1[0-2])([0-2]\d|3[01])").all():
            return "%Y%m%d"
        return WHOLE_NUMBERS
    sample = cells.iloc[np.unique(np.linspace(0, len(cells) - 1, 20).astype(int))]
    if sample.str.match(r"\d{4}[-/]").any() and _try_format(sample, ISO).notna().mean() > 0.5:
        return ISO

    dates = _UNAMBIGUOUS + _DAY_FIRST * (day_first is not False) + _MONTH_FIRST * (day_first is not True)
    formats = ["".join(parts) for parts in product(dates, _TIMES_OF_DAY)]
    readings = {form: _try_format(cells, form) for form in formats if _try_format(sample, form).notna().any()}
    if not readings:
        raise InputError(
            f"Column {quote(name)} has {quote(cells.iloc[0])} in row {cells.index[0]}, which is in no known "
            "format of time. Write times as 2024-01-31 or 2024-01-31T18:00, or set `time` to none."
        )
    best = max(readings, key=lambda form: readings[form].count())
    for other in readings.values():
        differs = other != readings[best]
        if other.notna().all() and differs.any():
            raise InputError(
                f"In column {quote(name)}, {quote(cells[differs].iloc[0])} could have the day or the month "
                "first. Set `day_first` to true or false."
            )
    return best


def parse_times(name: str, cells: "pd.Series[str]", time_format: str, timezone: str | None) -> Integers:
    is_index = time_format == WHOLE_NUMBERS
    parsed = cells.where(_whole_numbers(cells)) if is_index else _try_format(cells, time_format)
    if len(bad := cells[parsed.isna()]):
        example = "whole numbers" if is_index else "times" if time_format == ISO else f"times as {time_format}"
        raise InputError(
            f"Column {quote(name)} holds {example}, but row {bad.index[0]} has {quote(bad.iloc[0])}. "
            "Every row needs its time, in the same format."
        )
    if is_index:
        return np.asarray(cells.astype(int), np.int64)

    instants = pd.DatetimeIndex(parsed)
    has_offset = cells.str.contains(_OFFSET, flags=re.IGNORECASE)
    if has_offset.any() and not has_offset.all():
        raise InputError(
            f"Column {quote(name)} gives some times an offset from UTC, but not {quote(cells[~has_offset].iloc[0])} "
            f"in row {cells.index[~has_offset][0]}. Give one to all of them, or to none."
        )
    if timezone and not has_offset.any():
        instants = _localise(name, instants.tz_localize(None), timezone)
    return instants.as_unit("us").tz_convert(None).to_numpy().view(np.int64)


def _localise(name: str, wall_times: pd.DatetimeIndex, timezone: str) -> pd.DatetimeIndex:
    # Of an hour that comes twice in autumn, the earlier row is the one in summer time.
    summer = ~wall_times.duplicated("first" if wall_times[0] <= wall_times[-1] else "last")
    dates_only = bool((wall_times == wall_times.normalize()).all())
    instants = wall_times.tz_localize(timezone, ambiguous=summer, nonexistent="shift_forward" if dates_only else "NaT")
    if instants.hasnans:
        raise InputError(
            f"Column {quote(name)} has {wall_times[instants.isna()][0]}, which clocks in {timezone} skipped. "
            "Check `timezone`."
        )
    return instants
