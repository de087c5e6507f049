"""This module finds the layout with a row for each series and the times across the columns, as in M4 and M5."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ergocert.core.tables.text import fold
from ergocert.core.tables.time.dates import DATE_LIKE

TIME = "time"  # the name that the columns' times get

_NUMBERED = re.compile(r"(\D*?)[ _.-]?(\d{1,8})")
_TIME_PREFIXES = frozenset({"", "d", "day", "w", "wk", "week", "m", "month", "t", "time", "p", "period", "year", "fy"})
# These are names that R, pandas and Ergocert give to columns that had none.
_POSITION_PREFIXES = frozenset({"v", "x", "column"})
_DATED = "\0dated"


class Across(NamedTuple):
    """This says which columns name a series, and which hold its values at each time."""

    leading: list[str]
    steps: list[str]
    times: list[str] | None  # as written, or None where the columns only give the values' order
    are_dates: bool = False


def _families(names: Sequence[str]) -> dict[str, dict[str, str]]:
    """Group the names that are dates, or that number one prefix. Each name maps to its date or its number."""
    families: dict[str, dict[str, str]] = defaultdict(dict)
    for name in names:
        if re.match(DATE_LIKE, name):
            families[_DATED][name] = name
        elif numbered := _NUMBERED.fullmatch(name):
            families[fold(numbered[1])][name] = numbered[2]
    return families


def find_across(names: Sequence[str], is_text: Callable[[str], bool], least: int = 1) -> Across | None:
    """Find at least `least` columns that are times, after some that name each row's series, or else return None.

    Args:
        is_text: Says whether a column holds names, and not numbers or dates.
    """
    if not (families := _families(names)):
        return None
    prefix, family = max(families.items(), key=lambda item: len(item[1]))
    steps = list(family)
    # In M4, the series' names are under V1.
    steps = steps[1:] if is_text(steps[0]) else steps
    leading = list(names[: names.index(steps[0])]) if steps else []
    if not leading or len(steps) < max(least, len(names) - len(leading) - len(steps)):
        return None
    times = [family[name] for name in steps]
    if prefix == _DATED:
        return Across(leading, steps, times, are_dates=True)
    numbers = np.array(times, np.int64)
    is_position = prefix in _POSITION_PREFIXES or (not prefix and numbers[0] <= 2)
    if prefix not in _TIME_PREFIXES | _POSITION_PREFIXES or (np.diff(numbers) <= 0).any():
        return None
    if is_position and (np.diff(numbers) > 1).any():
        return None
    if prefix in _POSITION_PREFIXES | {"m", "p", "t", "w"} and not any(map(is_text, leading)):
        return None
    return Across(leading, steps, None if is_position else times)
