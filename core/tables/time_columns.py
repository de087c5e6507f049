"""This module finds which columns hold the time, and joins several of them into one."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import permutations

import numpy as np

from ergocert.core.errors import InputError, quote
from ergocert.core.tables.grid import Grid
from ergocert.core.tables.numbers import plain_numbers
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.text import NUMBER, Cells, find_names, fold, match_name, matches, words
from ergocert.core.tables.time.dates import DATE_LIKE
from ergocert.core.tables.time.instants import WHOLE_NUMBERS, epoch_unit, find_format, find_number_format, parse_times

HOUR_NAMES = frozenset({"hour", "hours", "hr", "hh", "time", "hora", "heure", "stunde"})

_SAMPLE = 500
_TIME_WORDS = frozenset(
    {"t", "ts", "ds", "dt", "time", "timestamp", "date", "datetime", "datum", "epoch", "unix", "unixtime"}
)
_STEP_NAMES = frozenset({"t", "time", "timestamp", "date", "step", "timestep", "time_step", "tick"})
_COUNT_NAMES = frozenset({"index", "period", "year", "month", "week", "day"})
_PARTS = ("year", "month", "day", "hour", "minute", "second")
_YEAR_NAMES = ("year", "yr", "iso_year", "isoyear", "mmwr_year", "epiyear")
# What may follow a year in place of its month, by the mark that joins them.
_PERIOD_NAMES = {
    "Q": ("quarter", "qtr", "q"),
    "W": ("week", "wk", "iso_week", "isoweek", "week_of_year", "weekofyear", "week_number", "mmwr_week", "epiweek"),
    "D": ("doy", "day_of_year", "dayofyear", "yday", "jday", "julian_day"),
}
_PERIOD_WORDS = frozenset({"year", "week", "yearweek", "yyyyww", "decimal"})
_INTERVAL = r"^(.*\d.*?)(?: [-–—] | to |/(?=\d{4}-\d\d-\d\d))(?=.*\d\d[:./-]\d).*$|^(\d\d?:\d\d)[-–]\d\d?:\d\d$"
_TIME_OF_DAY = r"(?i)\d\d?(:\d\d(:\d\d(\.\d+)?)?|\.\d\d\.\d\d)( ?[ap]m)?"


def _sample(grid: Grid, name: str) -> Cells:
    """Return the filled cells among a column's first rows."""
    cells = grid.text(name, _SAMPLE)
    return cells[cells != ""]


def _mostly(cells: Cells, pattern: str) -> bool:
    """Say whether more than half of the cells start with a match of the pattern."""
    return bool(2 * matches(cells, pattern).sum() > len(cells))


def _snake(name: str) -> str:
    """Write a name in lower case, with underscores between its words."""
    return "_".join(words(name))


def _interval_starts(cells: Cells) -> Cells:
    """Replace each interval of time by its start, if the column mostly holds intervals."""
    if cells.head(20).astype(object).str.match(_INTERVAL).mean() <= 0.5:
        return cells
    return cells.astype(object).str.replace(_INTERVAL, r"\1\2", regex=True).astype(str)


def _spells_dates(grid: Grid, name: str) -> bool:
    """Say whether a column's numbers spell dates that are in order or evenly spaced.

    Those such as 20240131 count under any name. Those such as 202405 or 2024.25 need a name that suggests time.
    """
    cells = _sample(grid, name)
    is_named = name == "column_1" or not (_PERIOD_WORDS | _TIME_WORDS).isdisjoint(words(name))
    if cells.nunique() < 5 or not _mostly(
        cells, r"(?i)(fy ?)?[12]\d{3}([.,]\d+|[-/ _–w]*\d+)?$" if is_named else r"[12]\d{7}$"
    ):
        return False
    try:
        if (form := find_format(name, cells, None)) == WHOLE_NUMBERS:
            return False
        moves = np.diff(parse_times(name, cells, form, None).instants)
    except InputError:
        return False
    is_sorted = (moves >= 0).all() or (moves <= 0).all()
    return bool((is_sorted and (is_named or moves.all())) or np.mean(moves == np.median(moves)) > 0.8)


def _year_and_period(grid: Grid) -> list[str]:
    """Name a column of years and its column of days, weeks or quarters, or none. Days may have an hour too."""
    names = {_snake(name): name for name in grid.columns}
    year = next((names[name] for name in _YEAR_NAMES if name in names), None)
    if year is None or not _mostly(_sample(grid, year), r"[12]\d{3}(\.0)?$"):
        return []
    for mark in "DWQ":
        if period := next((names[name] for name in _PERIOD_NAMES[mark] if name in names), None):
            hours = [name for key, name in names.items() if key in HOUR_NAMES and mark == "D"]
            return [year, period, *hours[:1]]
    return []


def _counts_time(grid: Grid, name: str) -> bool:
    """Say whether a column's numbers are dates or a count of steps, under a name that suggests time."""
    is_named = not _TIME_WORDS.isdisjoint(words(name)) or name == "column_1"
    if not is_named and fold(name) not in _STEP_NAMES | _COUNT_NAMES:
        return False
    cells = grid.text(name).str.replace(",", ".")
    if (numbers := plain_numbers(cells)) is None or len(numbers := numbers[np.abs(numbers) < 1e19]) < 2:
        return False
    moves, distinct = np.diff(numbers), np.unique(numbers)
    is_sorted, is_distinct = (moves >= 0).all() or (moves <= 0).all(), 2 * len(distinct) > len(numbers)
    is_regular = len(distinct) > 1 and np.ptp(distinct) <= 2 * len(distinct) * np.median(np.diff(distinct))
    if name == "column_1":
        is_recent = epoch_unit(numbers) is not None and f"{numbers[0]:.0f}".startswith("1")
        return bool(is_recent and is_sorted and is_distinct and is_regular)
    if find_number_format(name, cells[cells.str.fullmatch(NUMBER)]) != WHOLE_NUMBERS:
        return bool(len(distinct) > 1 and (is_sorted or is_regular or fold(name) in _STEP_NAMES))
    if fold(name) not in _STEP_NAMES | _COUNT_NAMES or (numbers != np.floor(numbers)).any():
        return False
    # Several series in one table count the same steps again.
    counts_on = fold(name) in _STEP_NAMES and len(distinct) > 4 and np.isin(moves, [0, 1]).mean() > 0.8
    is_shuffled = len(distinct) == len(numbers) and np.ptp(distinct) < 1.25 * len(distinct)
    return bool((is_sorted and is_distinct) or counts_on or is_shuffled)


def _seldom_repeats(grid: Grid, name: str) -> bool:
    """Say whether over nine in ten of a column's cells are distinct, which tells a timestamp from a date beside it.

    The date repeats all day. The timestamp may repeat too, but only once a year or by a slip.
    """
    cells = grid.text(name)
    return bool(cells[cells != ""].nunique() > 0.9 * len(cells))


def _several_times(grid: Grid, names: list[str]) -> InputError:
    """Make the error for several columns that look like time. Of two, one that is always earlier may be an origin."""
    told = f"{' and '.join(map(quote, names[:5]))} all look like time."
    with suppress(InputError):
        cells = {name: grid.text(name, _SAMPLE) for name in names}
        times = {name: parse_times(name, one, find_format(name, one, None), None)[0] for name, one in cells.items()}
        for origin, time in permutations(names) if len(names) == 2 else ():
            if (times[origin] < times[time]).all():
                return InputError(
                    f"{told} If this is a back-test, set `time` to {quote(time)} and `origin` to {quote(origin)}. "
                    "Otherwise set `time` to one, or to none.",
                    fields=["time", "origin"],
                )
    return InputError(f"{told} Set `time` to one, or to none.", fields=["time"])


def _plain_time(grid: Grid) -> list[str]:
    """Guess which columns hold the time, from their names and cells. Several that could each be it are refused."""
    texts = [name for name in grid.columns if not grid.starts_with_numbers(name, _SAMPLE)]
    samples = {name: _interval_starts(_sample(grid, name)) for name in texts}
    dated = [name for name, cells in samples.items() if _mostly(cells, DATE_LIKE)]
    parts = [match_name(part, grid.columns) for part in _PARTS]
    parts = parts[: next((place for place, part in enumerate(parts) if part not in grid.columns), len(parts))]
    periods = [] if dated else _year_and_period(grid)
    # A week or a day of the year is finer than a month alone.
    is_finer = len(parts) < 3 and periods and _snake(periods[1]) not in _PERIOD_NAMES["Q"]
    if (
        not dated
        and not is_finer
        and len(parts) > 1
        and _mostly(_interval_starts(_sample(grid, parts[0])), r"[12]\d{3}(\.0)?$")
    ):
        return parts
    if periods:
        return periods
    found = dated or [name for name in grid.columns if _counts_time(grid, name)]
    found = found or [name for name in grid.columns if _spells_dates(grid, name)]
    if len(found) > 1 and len(distinct := [name for name in found if _seldom_repeats(grid, name)]) == 1:
        return distinct
    if len(found) > 1:
        raise _several_times(grid, found)
    hours = [name for name, cells in samples.items() if _mostly(cells, f"{_TIME_OF_DAY}$") and name not in found]
    if found and len(hours) == 1:
        dates = _interval_starts(_sample(grid, found[0]))
        if not dates.is_unique and not dates.str.contains(r"[1-9]\d?:\d\d|:[1-9]").any():
            return [*found, *hours]
    return found


def find_time_columns(grid: Grid, options: ReadOptions) -> list[str]:
    """Name the columns that hold the time: those in the `time` option, or else a guess. There may be none.

    Raises:
        InputError: `time` names an unknown column or too many, or it is absent and several columns look like time.
    """
    if (option := options.time) is None:
        return _plain_time(grid)
    if fold(option) == "none":
        return []
    names = find_names(option, grid.columns, "time")
    if len(names) > len(_PARTS):
        raise InputError(
            f"`time` takes a date and its hour and minute, or the {', '.join(_PARTS)}, in that order.", fields=["time"]
        )
    return names


def _with_time_of_day(dates: Cells, parts: Sequence[Cells]) -> Cells:
    """Append a time of day to each date, from columns of the hour and perhaps the minute and the second."""
    if not parts:
        return dates
    text = parts[0].mask(parts[0].str.fullmatch(r"\d\d?") & (len(parts) == 1), parts[0] + ":00")
    text = text.mask(text.str.fullmatch(r"\d{3,4}"), text.str[:-2] + ":" + text.str[-2:])
    for part in parts[1:]:
        text = text + ":" + part.str.pad(2, fillchar="0").mask(part == "", "?")
    # A spreadsheet stores a date as its midnight, and an empty hour must not pass for one.
    return dates.str.replace(r"[T ]00:00(:00(\.0+)?)?$", "", regex=True) + " " + text.mask(text == "", "?")


def join_time(columns: dict[str, Cells]) -> Cells:
    """Join the time columns into one text for each row: a date with its hour, or a year with the parts that follow."""
    if len(columns) == 1:
        return _interval_starts(next(iter(columns.values())))
    parts = [_interval_starts(cells).str.replace(r"^(\d+)\.0$", r"\1", regex=True) for cells in columns.values()]
    if not _mostly(parts[0].head(_SAMPLE), r"\d{4}$"):
        return _with_time_of_day(parts[0], parts[1:])
    year, second, *rest = parts
    unit = next((mark for mark, names in _PERIOD_NAMES.items() if _snake(list(columns)[1]) in names), "")
    if unit == "D":
        return _with_time_of_day(year + "-" + second.str.pad(3, fillchar="0"), rest)
    dates = year + "-" + second.mask(second.str.fullmatch(r"\d\d?"), unit + second)
    return _with_time_of_day(dates + "-" + rest[0], rest[1:]) if rest else dates
