"""This module reads times that count a year's periods: weeks, days, fiscal years, and years with a fraction."""

import numpy as np
import pandas as pd

from ergocert.core.arrays import Floats, Integers
from ergocert.core.errors import InputError, quote
from ergocert.core.tables.text import Cells, first_of, words

ISO_WEEKS, SUNDAY_WEEKS, ORDINAL_DAYS, FISCAL_YEARS = (
    "ISO weeks",
    "epidemiological weeks",
    "days of the year",
    "fiscal years",
)
DECIMAL_MONTHS, DECIMAL_DAYS, YEAR_POINT_MONTH = "decimal years, by month", "decimal years, by day", "year.month"

_YEAR = r"(1[6-9]\d\d|2[01]\d\d)"
_WEEK = rf"(?i)^{_YEAR}(?:[-/ _]?w(?:eek|k)? ?|[-/ _]|(?=\d\d$))(\d\d?)$"
_PATTERNS = {
    ISO_WEEKS: _WEEK,
    SUNDAY_WEEKS: _WEEK,
    ORDINAL_DAYS: rf"^{_YEAR}[-/ ]?([0-3]\d\d)$",
    FISCAL_YEARS: rf"(?i)^(?:fy ?)?{_YEAR}[-/–](?:\d\d)?(\d\d)$",
    **dict.fromkeys((DECIMAL_MONTHS, DECIMAL_DAYS, YEAR_POINT_MONTH), rf"^{_YEAR}(?:[.,](\d*))?$"),
}
PERIOD_FORMS = frozenset(_PATTERNS)
NOTES = {
    SUNDAY_WEEKS: "epidemiological weeks, which start on Sunday",
    FISCAL_YEARS: "fiscal years, each dated by the first of January of the year in which it starts",
    YEAR_POINT_MONTH: "a year, a point and a month",
}

_SAMPLE = 5000
_KINDS = {
    "years": ("P1Y", r"\d{4}"),
    "quarters": ("P3M", r"(?i)\d{4}[-/ ]?q[1-4]|q[1-4][-/ ]?\d{4}"),
    "months": ("P1M", r"(?i)\d{4}[-/ m](\d\d|[a-z]{3,9})|[a-z]{3,9}[-/ ]\d{4}"),
}


def _parts(cells: Cells, form: str) -> tuple[Floats, Floats]:
    """Split each cell into its year and the number after it, which for a decimal year is its fraction.

    Both are NaN where a cell is not in this form.
    """
    parts = cells.astype(object).str.extract(_PATTERNS[form])
    rest = "0." + parts[1].fillna("0") if form in (DECIMAL_MONTHS, DECIMAL_DAYS, YEAR_POINT_MONTH) else parts[1]
    return np.asarray(parts[0], float), np.asarray(rest, float)


def _first_days(years: Floats, months: Floats | float = 0) -> Integers:
    """Return the first day of the month that is `months` after each year's January, in days since 1970."""
    counted = np.nan_to_num(12 * (years - 1970) + months).astype(np.int64)
    return counted.astype("datetime64[M]").astype("datetime64[D]").view(np.int64)


def _first_weeks(years: Floats, form: str) -> Integers:
    """Return the day on which each year's week 1 starts, in days since 1970. That week has the fourth of January."""
    fourth = _first_days(years) + 3
    return fourth - (fourth + (3 if form == ISO_WEEKS else 4)) % 7


def _days(years: Floats, rest: Floats, form: str) -> Floats:
    """Return each period's first day, in days since 1970, and NaN where the year has no such period."""
    start, end = _first_days(years), _first_days(years + 1)
    days: Floats | Integers
    if form in (ISO_WEEKS, SUNDAY_WEEKS):
        start, end = _first_weeks(years, form), _first_weeks(years + 1, form)
        days = start + 7 * (rest - 1)
    elif form == ORDINAL_DAYS:
        days = start + rest - 1
    elif form == FISCAL_YEARS:
        days = np.where(rest == (years + 1) % 100, start, np.nan)
    elif form == YEAR_POINT_MONTH:
        days = _first_days(years, np.rint(100 * rest) - 1).astype(float)
    else:
        # A fraction may mark the start of its period or the middle, and is rounded.
        by_month = _first_days(years, np.floor(12 * rest + 0.15))
        days, end = by_month if form == DECIMAL_MONTHS else start + np.floor(rest * (end - start) + 0.25), end + 1
    return np.where((days >= start) & (days < end) & ~np.isnan(years), days, np.nan)


def read_periods(name: str, dates: Cells, form: str) -> "pd.Series[pd.Timestamp]":
    """Read each period as its first day, giving NaT where a cell is not in this form. A false week 53 is refused."""
    years, rest = _parts(dates, form)
    days = _days(years, rest, form)
    if form in (ISO_WEEKS, SUNDAY_WEEKS) and len(bad := dates[np.isnan(days) & (rest == 53)]):
        raise InputError(
            f"Column {quote(name)} has {first_of(bad)}, but that year has 52 {form}. Write each week's first day, or "
            "set `time` to none to go by the order of the rows.",
            fields=["time"],
        )
    return pd.Series(pd.to_datetime(days, unit="D"), dates.index).dt.as_unit("us")


def _week_form(years: Floats, weeks: Floats) -> str:
    """Choose between ISO and epidemiological weeks, which differ in which years have a week 53."""

    def flaws(form: str) -> tuple[int, int]:
        """Count the weeks that do not exist in this form, and the gaps that it would leave."""
        days = _days(years, weeks, form)
        return int(np.isnan(days).sum()), int((np.diff(np.unique(days)) > 7).sum())

    return min((ISO_WEEKS, SUNDAY_WEEKS), key=flaws)


def _decimal_form(years: Floats, fractions: Floats) -> str | None:
    """Say whether numbers such as 2024.05 are a year and a month, or decimal years by month or by day, or neither."""
    if len(distinct := np.unique(years + fractions)) < 3 or not fractions.any():
        return None
    hundredths = 100 * fractions
    if np.allclose(hundredths, np.rint(hundredths)) and hundredths.min() > 0.5 and hundredths.max() < 12.5:
        return YEAR_POINT_MONTH
    return DECIMAL_MONTHS if np.median(np.diff(distinct)) > 0.07 else DECIMAL_DAYS


def find_period_form(name: str, dates: Cells) -> str | None:
    """Name the kind of period that these distinct cells count, such as ISO weeks, or return None.

    Such cells would otherwise pass for months or for plain numbers.
    """
    dates = dates.head(_SAMPLE)
    for form in (FISCAL_YEARS, ISO_WEEKS, ORDINAL_DAYS, DECIMAL_DAYS):
        if np.isnan(_parts(dates.head(20), form)[0]).mean() > 0.1:
            continue
        years, rest = _parts(dates, form)
        years, rest = years[~np.isnan(years)], rest[~np.isnan(years)]
        if form == FISCAL_YEARS and len(years) > 1 and (rest == (years + 1) % 100).all():
            return form
        is_named = not {"week", "wk", "yearweek", "yyyyww"}.isdisjoint(words(name)) or "w" in dates.iloc[0].lower()
        if form == ISO_WEEKS and rest.min() >= 1 and rest.max() <= 53 and (is_named or np.mean(rest > 12) > 0.1):
            return _week_form(years, rest)
        if form == ORDINAL_DAYS and rest.min() >= 1 and rest.max() <= 366:
            return form
        if form == DECIMAL_DAYS:
            return _decimal_form(years, rest)
    return None


def one_frequency(name: str, cells: Cells, step: str | None) -> Cells:
    """Keep the cells of the frequency that `step` names, where a column mixes years, quarters and months.

    Statistics offices list series in that way. If `step` names none of them, such a column is refused.
    """
    if len(cells) > 10 * _SAMPLE:
        return cells
    found = {kind: rows for kind, (_, pattern) in _KINDS.items() if (rows := cells.str.fullmatch(pattern)).sum() > 1}
    if len(found) < 2:
        return cells
    if kept := [rows for kind, rows in found.items() if _KINDS[kind][0] == step]:
        return cells[kept[0]]
    *others, last = found
    raise InputError(
        f"Column {quote(name)} mixes {', '.join(others)} and {last}. Set `step` to "
        f"{' or '.join(_KINDS[kind][0] for kind in found)} to keep the rows of one of them.",
        fields=["step"],
    )
