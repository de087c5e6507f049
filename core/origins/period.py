"""Read a spec's `period`, which says how far the `next_period` claim looks."""

import re
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import PlainValidator, WithJsonSchema

from ergocert.core.arrays import Integers
from ergocert.core.errors import InputError, quote
from ergocert.core.tables.time.clock import Clock

_IN_A_YEAR = {"years": 1, "months": 12, "weeks": 52, "days": 365, "hours": 8760, "minutes": 525_600, "seconds": 3.15e7}
_DURATION = re.compile("P{0}Y)?{0}M)?{0}W)?{0}D)?(?:T{0}H)?{0}M)?{0}S)?)?".format(r"(?:(\d{1,6})"), re.ASCII)
_MOST_STEPS = 10**9
_MOST_YEARS = 100


def _counts(text: str) -> dict[str, int]:
    """Give the count of each unit in an ISO 8601 duration. Other text gives none."""
    found = _DURATION.fullmatch(text)
    return {unit: int(count) for unit, count in zip(_IN_A_YEAR, found.groups(), strict=True) if count} if found else {}


def is_duration(text: str) -> bool:
    """Say whether this text is an ISO 8601 duration."""
    return bool(_counts(text))


def after(duration: str, clock: Clock, times: Integers) -> Integers:
    """Return the time that is an ISO 8601 duration after each of these, by the clock's own calendar."""
    local = clock.local(times)
    try:
        later = local + pd.DateOffset(**_counts(duration))  # type: ignore[arg-type]
    except (OverflowError, ValueError):
        raise InputError(f"{quote(duration)} reaches beyond the calendar.") from None
    return np.asarray(times + (later - local).to_numpy("timedelta64[us]").view(np.int64))


def _checked(value: object) -> int | str:
    """Raise a ValueError unless this is a count of steps or an ISO 8601 duration, and more than nothing."""
    if type(value) is int and 1 <= value <= _MOST_STEPS:
        return value
    if isinstance(value, str) and any((counts := _counts(value)).values()):
        if sum(count / _IN_A_YEAR[unit] for unit, count in counts.items()) > _MOST_YEARS:
            raise ValueError(f"The limit is {_MOST_YEARS} years, not {quote(value)}.")
        return value
    raise ValueError(f"Give a count of steps, or an ISO 8601 duration such as P3M or P28D, not {quote(value)}.")


Period = Annotated[
    int | str,
    PlainValidator(_checked),
    WithJsonSchema({"anyOf": [{"type": "integer", "minimum": 1}, {"type": "string", "examples": ["P3M"]}]}),
]


def steps_in(period: int | str, clock: Clock, start: int) -> int:
    """Count the steps in a period that begins at the time `start`.

    Raises:
        InputError: It is a duration, and the data have no dates, or it is shorter than one step.
    """
    if isinstance(period, int):
        return period
    if not clock.has_calendar:
        raise InputError("`period` must be a count of steps, since this data set has no dates.", fields=["period"])
    end = clock.from_wall(clock.local(np.array([start]))[0] + pd.DateOffset(**_counts(period)))  # type: ignore[arg-type]
    if clock.advance(start, 1) > end + clock.jitter * (clock.advance(start, 1) - start):
        raise InputError(f"`period` is {period}, which is less than one step of {clock.step_words}.", fields=["period"])
    # Closed time has no steps, so they are counted on the clock itself.
    inside, outside = 0, 1
    while clock.advance(start, outside) < end:
        inside, outside = outside, 2 * outside
    while outside - inside > 1:
        middle = (inside + outside) // 2
        inside, outside = (middle, outside) if clock.advance(start, middle) < end else (inside, middle)
    return outside
