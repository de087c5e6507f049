"""This module reads dates, in one format for a whole column. No cell is read by a guess of its own."""

import numpy as np
import pandas as pd

from ergocert.core.errors import InputError, quote
from ergocert.core.tables.text import Cells, first_of

ISO = "ISO8601"

_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_MONTH_NAME = f"(?:{_MONTH})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +"
DATE_LIKE = (
    r"(?i:\d{4}[-/m]\d\d?$|\d\d?[-/]\d{4}$|\d{1,4}[-/]\d\d?[-/]\d{1,4}"
    r"|(?:0?[1-9]|[1-3]\d)\.(?:0?[1-9]|1[0-2])\.\d\d\b|\d\d?\.\d\d?\.\d{4}\b"
    r"|\d{4}\.\d\d?\.\d\d?\b|\d{4}年\d|\d{8}[t _]\d\d|\d{4}[-/ ]?(?:q[1-4]$|w\d\d?\b)|q[1-4][-/ ]?\d{4}$"
    rf"|(?:{_WEEKDAY})?(?:\d\d?(?:st|nd|rd|th|\.)?[-/ ]?)?{_MONTH_NAME}\.?[-/ ]*\d|\d{{4}}[-/ ]{_MONTH_NAME}\b)"
)

_QUARTER = "%Y q%m"
_SHORT_MONTH = "%b %y"
_PLAIN = ["%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y", "%b %Y", "%Y %b", _SHORT_MONTH]
_PLAIN += ["%m/%Y", "%m-%Y", "%Y%m", _QUARTER, "%G w%V %u"]
_DAY_FIRST = [f"%d{mark}%m{mark}{year}" for mark in "/-." for year in ("%Y", "%y")]
_MONTH_FIRST = [f"%m{mark}%d{mark}{year}" for mark in "/-." for year in ("%Y", "%y")]
_REWRITES = (
    (f"^{_WEEKDAY}", ""),
    (r"^(\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d$", r"\1"),  # a week, as pandas writes it
    (r"^(\d{4})[-/ ]?q([1-4])$", r"\1 q\2"),
    (r"^q([1-4])[-/ ]?(\d{4})$", r"\2 q\1"),
    (r"^(\d{4})[-/ ]?w(\d\d?)$", r"\1 w\2 1"),
    (r"^(\d{4})-w(\d\d)-(\d)$", r"\1 w\2 \3"),
    (r"^(\d{4})[m年](\d\d?)月?$", r"\1-\2"),
    (r"^(\d{4})年(\d\d?)月(\d\d?)日$", r"\1-\2-\3"),
    (r"(\d)(?:st|nd|rd|th)\b", r"\1"),
    (rf"[-/. ]*({_MONTH})[a-z]*[-/., ]*", r" \1 "),
    (r"([a-z] \d\d?)[-/.](\d{4})$", r"\1 \2"),
    (r"[, ]+", " "),
)


def _tidy(dates: Cells) -> Cells:
    """Rewrite dates in a few plain lower-case forms, with no weekdays and with months' names cut to three letters."""
    text = dates.str.lower()
    if text.str.contains(r"[^-0-9./]|/.*-").any():
        for pattern, plain in _REWRITES:
            text = text.str.replace(pattern, plain, regex=True)
    return text.str.strip()


def _read(text: Cells, form: str) -> "pd.Series[pd.Timestamp]":
    """Parse tidied dates in one format, giving NaT where a cell does not fit or its year is not from 1000 to 9000."""
    # pandas reads "now" and "today" in any format, and a time of day as part of an ISO date.
    wanted = r"[0-9]{4}([-/.][0-9]{1,2}){0,2}|[0-9]{8}" if form == ISO else r".{0,20}[0-9].{0,20}"
    text = text.where(text.str.fullmatch(wanted))
    days = pd.to_datetime(text, format=form, errors="coerce").dt.as_unit("us")
    if form == _QUARTER:
        months = days.to_numpy().astype("datetime64[M]")
        later = (months + 2 * (months.view(np.int64) % 12)).astype("datetime64[us]")
        days = pd.Series(later, days.index)
    return days.where(days.dt.year.between(1000, 9000))


def read_dates(dates: Cells, form: str) -> "pd.Series[pd.Timestamp]":
    """Parse dates in one format, giving NaT where a cell is not in that format."""
    return _read(_tidy(dates), form)


def _check_short_years(name: str, dates: Cells, form: str, day_first: bool | None) -> None:
    """Refuse dates whose two-digit years leave in doubt the century, or which part is the year."""
    days = read_dates(dates, form).dropna()
    doubt, fields = None, []
    if (days.dt.year >= 2050).any():
        doubt = "its century"
    elif form == _SHORT_MONTH and (days.dt.month.nunique() == 1 or (days.diff().abs().dt.days == 365).any()):
        doubt = "whether it has a day or a year"
    elif form in _DAY_FIRST + _MONTH_FIRST and day_first is None:
        year_first = read_dates(dates, f"%y{form[2]}%m{form[2]}%d")
        if year_first.notna().all() and np.ptp(year_first.to_numpy()) < np.ptp(days.to_numpy()):
            doubt, fields = "whether the year comes first. If it comes last, set `day_first`", ["day_first"]
    if doubt:
        raise InputError(
            f"Column {quote(name)} has {first_of(dates)}, which leaves in doubt {doubt}. Write years with four digits.",
            fields=fields,
        )


def _may_be_month_first(text: Cells) -> bool:
    """Say whether dates that are written with points may have the month first.

    They may if the day cannot be first, or if that would put every row in the same month of several years.
    """
    fields = text.str.extract(r"^(\d\d?)\.(\d\d?)\.(\d+)$").dropna().astype(int)
    is_one_month = fields[1].nunique() == 1 < min(fields[0].nunique(), fields[2].nunique())
    return bool(len(fields) and fields[0].max() <= 12 and (is_one_month or (fields[1] > 12).mean() > 0.1))


def find_date_format(name: str, dates: Cells, day_first: bool | None) -> str:
    """Find the format that reads the most of these distinct dates, from the column `name`.

    Raises:
        InputError: No known format fits, or the dates could be read in two ways.
    """
    text = _tidy(dates)
    sample = text.iloc[np.unique(np.linspace(0, len(text) - 1, 20).astype(int))]
    if _read(sample, ISO).notna().mean() > 0.5:
        return ISO
    if sample.str.contains("[a-z]").any() or not sample.str.match(r"\d\d?[-/.]\d\d?[-/.]").any():
        forms = _PLAIN
    else:
        # With points, the day comes first unless the user or the dates say otherwise.
        is_open = day_first is False or _may_be_month_first(text)
        month_first = [form for form in _MONTH_FIRST if "." not in form or is_open]
        forms = _DAY_FIRST * (day_first is not False) + month_first * (day_first is not True)
    readings = {form: _read(text, form) for form in forms if _read(sample, form).notna().any()}
    if not readings:
        order = "" if day_first is None else f" with the {'day' if day_first else 'month'} first, as `day_first` says"
        raise InputError(
            f"Column {quote(name)} has {first_of(dates)}, which is in no known format of time{order}. "
            "Write times as 2024-01-31 or 2024-01-31T18:00, or set `time` to none.",
            fields=["time", "day_first"] if order else ["time"],
        )
    best = max(readings, key=lambda form: readings[form].count())
    for other in readings.values():
        differs = other != readings[best]
        if other.notna().all() and differs.any():
            raise InputError(
                f"In column {quote(name)}, {quote(dates[differs].iloc[0])} could have the day or the month "
                "first. Set `day_first` to true or false.",
                fields=["day_first"],
            )
    if "%y" in best:
        _check_short_years(name, dates, best, day_first)
    return best
