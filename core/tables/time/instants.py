"""This module reads text as instants, which are microseconds since 1970 in UTC.

A cell is split into its date and its time of day. Each is read once for every distinct spelling, of
which even a long column has few.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ergocert.core.arrays import Floats, Integers
from ergocert.core.errors import InputError, quote
from ergocert.core.limits import LARGEST_WHOLE_NUMBER
from ergocert.core.tables.text import NUMBER, Cells, distinct_cells, first_of, words
from ergocert.core.tables.time.dates import ISO, find_date_format, read_dates
from ergocert.core.tables.time.periods import PERIOD_FORMS, find_period_form, read_periods

SECOND = 1_000_000
DAY = 86_400 * SECOND

WHOLE_NUMBERS = "integer"
SERIAL_DAYS = "spreadsheet days"
EPOCH_UNITS = {"epoch seconds": 1, "epoch milliseconds": 10**3, "epoch microseconds": 10**6, "epoch nanoseconds": 10**9}

_SERIAL_1970 = 25_569
_RECENT_SERIAL_DAYS = (36_525, 54_789)  # the years 2000 to 2049
YEARS_1000_TO_9000 = (-30_610_224_000 * SECOND, 221_845_392_000 * SECOND)
_WHOLE = r"-?[0-9]{1,17}(\.0*)?"
_COMPACT_MONTH = r"(1[6-9]|2[01])\d\d(0[1-9]|1[0-2])"
_COMPACT_DATE = _COMPACT_MONTH + r"(0[1-9]|[12]\d|3[01])(([01]\d|2[0-4])([0-5]\d){0,2})?"
_AFTER_DIGITS = r"(?i)^(?P<date>\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d{8})(?:[t_, ]*(?P<time>\d.*))?$"
_AFTER_WORDS = r"(?is)^(?P<date>.*?)(?:[:, ]+(?:at )?(?P<time>\d\d?(?::\d\d| ?[ap]m).*))?$"
_PERIOD_LIKE = r"(?i)(fy ?)?[12]\d{3}([-/ _–]?(w(eek|k)? ?)?\d{1,4}( |$)|\.\d+$|$)"
_YEAR_LAST = r"^(.*) (\d\d:\d\d:\d\d(?: UTC| [-+]\d{4})?) (\d{4})$"  # as C's ctime writes it
_TIME_OF_DAY = (
    r"(?i)^(?:(?P<hour>\d\d?)(?:[:.h]?(?P<minute>[0-5]\d)(?:[:.]?(?P<second>[0-5]\d(?:[.,]\d+)?))?)?"
    r"[ \x{202f}]?(?:(?P<half>[ap])\.?m\.?)? ?(?P<utc>z|utc|gmt)?"
    r"(?:(?P<sign>[-+])(?P<hours>0?\d|1[0-4])(?::?(?P<minutes>[0-5]\d))?)?)?$"
)


class Times(NamedTuple):
    """This holds a column's times as instants, with the offsets from UTC that its cells gave, if any."""

    instants: Integers
    offsets: Floats | None = None  # in minutes ahead of UTC


def epoch_unit(numbers: Floats) -> str | None:
    """Name the unit of epoch times from their size, or return None if they do not look like epoch times.

    From 1973 to 2286, no unit can be taken for another.
    """
    size = np.median(np.abs(numbers))
    return next((form for form, parts in EPOCH_UNITS.items() if 1e8 <= size / parts < 1e10), None)


def _sample(cells: Cells) -> Cells:
    """Take up to a thousand cells, evenly spread, with a point for a decimal mark."""
    return _as_points(cells.iloc[:: len(cells) // 1000 + 1])


def find_number_format(name: str, cells: Cells) -> str:
    """Say what kind of time a column of numbers holds: compact dates, epoch numbers, serial days or a plain count."""
    sample = _sample(cells)
    for pattern, form in ((_COMPACT_DATE, ISO), (_COMPACT_MONTH, "%Y%m")):
        if sample.str.fullmatch(pattern).all():
            return form
    numbers = np.asarray(sample.astype(float), float)
    if unit := epoch_unit(numbers):
        return unit
    is_whole = bool((numbers == np.floor(numbers)).all())
    named = {"date", "datetime", "datum", *([] if is_whole else ["time", "timestamp"])}.intersection(words(name))
    # Nixtla's `ds` may as well count steps, so its days must be recent.
    low, high = (10_000, 80_000) if named else _RECENT_SERIAL_DAYS if words(name) == ["ds"] else (0, 0)
    return SERIAL_DAYS if ((numbers > low) & (numbers < high)).all() else WHOLE_NUMBERS


def _split(cells: Cells) -> tuple[Cells, Cells]:
    """Split each cell into the text of its date and the text of its time of day."""
    text = pa.array(cells)
    parts = pc.extract_regex(text, _AFTER_DIGITS)
    if parts.null_count:
        text = pc.replace_substring_regex(text, _YEAR_LAST, r"\1 \3 \2")
        parts = pc.coalesce(parts, pc.extract_regex(text, _AFTER_WORDS))
    dates, times = (pd.Series(pc.struct_field(parts, part), cells.index, dtype=str) for part in ("date", "time"))
    return dates, times


def _as_points(cells: Cells) -> Cells:
    """Replace decimal commas with points."""
    return cells.str.replace(",", ".")


def find_format(name: str, cells: Cells, day_first: bool | None) -> str:
    """Find the format in which the time column `name` is written, for `parse_times` to read it by.

    Raises:
        InputError: No known format fits, or the dates could be read in two ways.
    """
    sample = _sample(cells)
    is_periods = sample.str.match(_PERIOD_LIKE).mean() > 0.5
    if is_periods and (form := find_period_form(name, distinct_cells(_split(cells)[0])[0])):
        return form
    if (numeric := sample.str.fullmatch(NUMBER)).mean() > 0.5:
        return find_number_format(name, sample[numeric])
    if sample.str.match(r"\d{4}-\d\d-\d\d").mean() > 0.5:
        return ISO
    return find_date_format(name, distinct_cells(_split(cells)[0])[0], day_first)


def _refuse(name: str, bad: Cells, holds: str) -> None:
    """Raise `InputError` about the first of the `bad` cells, if there are any. `holds` says what was expected."""
    if len(bad):
        raise InputError(
            f"Column {quote(name)} holds {holds}, but row {bad.index[0]} has {quote(bad.iloc[0])}. "
            "Every row needs its time, in the same format. To go by the order of the rows, set `time` to none.",
            fields=["time"],
        )


def _read_numbers(name: str, cells: Cells, form: str) -> Integers:
    """Read numeric times: a plain count as it is, and epoch numbers or spreadsheet days as microseconds."""
    if form == WHOLE_NUMBERS:
        _refuse(name, cells[~cells.str.fullmatch(_WHOLE)], "whole numbers")
        whole = np.asarray(pa.array(cells.str.replace(r"\.0*$", "", regex=True)).cast(pa.int64()))
        _refuse(name, cells[np.abs(whole) > LARGEST_WHOLE_NUMBER], "whole numbers below 2⁵³")
        return whole
    text = _as_points(cells)
    numbers = np.asarray(pa.array(text.where(text.str.fullmatch(NUMBER))).cast(pa.float64())).clip(-1e30, 1e30)
    if form == SERIAL_DAYS:
        instants = np.rint((numbers - _SERIAL_1970) * 86_400) * SECOND
    else:
        instants = np.rint(numbers * (SECOND / EPOCH_UNITS[form]))
    _refuse(name, cells[~((instants > YEARS_1000_TO_9000[0]) & (instants < YEARS_1000_TO_9000[1]))], form)
    return np.asarray(instants, np.int64)


def _read_times_of_day(text: Cells) -> tuple[Floats, Floats]:
    """Read times of day as microseconds since midnight, and as minutes ahead of UTC.

    The first is NaN for a bad cell, and the second is NaN where no offset is given.
    """
    parts = pc.extract_regex(pa.array(text), _TIME_OF_DAY)
    part = {field.name: pd.Series(pc.struct_field(parts, field.name), dtype=str) for field in parts.type}

    def number(name: str) -> Floats:
        return np.asarray(pa.array(_as_points(part[name].mask(part[name] == "", "0"))).cast(pa.float64()))

    hour, half = number("hour"), part["half"].str.lower()
    hour = np.where(half == "", hour, np.where(hour > 12, np.nan, hour % 12 + 12 * (half == "p")))
    since = np.rint((3600 * hour + 60 * number("minute") + number("second")) * SECOND)
    ahead = (60 * number("hours") + number("minutes")) * np.where(part["sign"] == "-", -1, 1)
    return np.where(since <= DAY, since, np.nan), np.where((part["utc"] + part["sign"]) == "", np.nan, ahead)


def _read_text(name: str, cells: Cells, form: str) -> tuple[Integers, Floats | None]:
    """Read written times as local times in microseconds, with their offsets from UTC in minutes if they have any."""
    if form == ISO:
        with suppress(pa.ArrowInvalid):
            wall = np.asarray(pa.array(cells).cast(pa.timestamp("us")).cast(pa.int64()))
            if wall.min() > YEARS_1000_TO_9000[0] and wall.max() < YEARS_1000_TO_9000[1]:
                return wall, None
    (dates, date_codes), (times, time_codes) = map(distinct_cells, _split(cells))
    distinct = read_periods(name, dates, form) if form in PERIOD_FORMS else read_dates(dates, form)
    days, (since, offsets) = distinct.to_numpy()[date_codes], _read_times_of_day(times)
    _refuse(name, cells[np.isnat(days)], "dates such as 2024-01-31" if form == ISO else f"dates as {form}")
    _refuse(name, cells[np.isnan(since)[time_codes]], "times of day such as 18:00, 6:00 PM or 18:00:00+01:00")
    wall, bare = days.view(np.int64) + since.astype(np.int64)[time_codes], np.isnan(offsets)[time_codes]
    if bare.any() and not bare.all():
        raise InputError(
            f"Column {quote(name)} gives some times an offset from UTC, but not {first_of(cells[bare])}. "
            "Give one to all of them, or to none."
        )
    return wall, None if bare.all() else offsets[time_codes]


def _localise(name: str, wall: Integers, timezone: str, series_ids: Integers | None) -> Integers:
    """Convert local times in `timezone` to UTC, and refuse a time of day that its clocks skipped."""
    wall_times = pd.DatetimeIndex(wall.astype("datetime64[us]"))
    # Of an hour that comes twice in autumn, the earlier row is the one in summer time.
    slots = wall_times if series_ids is None else pd.MultiIndex.from_arrays([wall, series_ids])
    summer = ~slots.duplicated("first" if wall[0] <= wall[-1] else "last")
    dates_only = not (wall % DAY).any()
    instants = wall_times.tz_localize(timezone, ambiguous=summer, nonexistent="shift_forward" if dates_only else "NaT")
    if instants.hasnans:
        raise InputError(
            f"Column {quote(name)} has {wall_times[instants.isna()][0]}, which clocks in {timezone} skipped. "
            "Check `timezone`.",
            fields=["timezone"],
        )
    return instants.as_unit("us").tz_convert(None).to_numpy().view(np.int64)


def parse_times(name: str, cells: Cells, form: str, timezone: str | None, series_ids: Integers | None = None) -> Times:
    """Read the cells of the time column `name` as instants, or as a plain count if that is their format.

    Args:
        form: The format, as `find_format` gives it.
        timezone: The zone of times that have no offset of their own. None is UTC.
        series_ids: Each row's series, so that an hour that comes twice in autumn is told apart within each series.

    Raises:
        InputError: A cell is empty or not in this format, or its local time does not exist.
    """
    if form == WHOLE_NUMBERS or form in EPOCH_UNITS:
        return Times(_read_numbers(name, cells, form))
    wall, offsets = (_read_numbers(name, cells, form), None) if form == SERIAL_DAYS else _read_text(name, cells, form)
    if offsets is not None:
        return Times(wall - offsets.astype(np.int64) * 60 * SECOND, offsets)
    return Times(_localise(name, wall, timezone, series_ids) if timezone else wall)
