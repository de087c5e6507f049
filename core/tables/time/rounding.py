"""This module moves times back to the start of their step, so that the rows within a step can be summed."""

import numpy as np
import pandas as pd

from ergocert.core.arrays import Flags, Integers
from ergocert.core.tables.time.clock import Clock
from ergocert.core.tables.time.instants import DAY
from ergocert.core.tables.time.schedules import MONDAY

_SLACK = 0.05  # of a step
_LEAST_STEPS = 5


def _wall_starts(clock: Clock, wall: Integers, ahead: int = 0) -> Integers:
    """Return the start of the step that is `ahead` steps after each wall-clock time's own. Weeks start on Monday."""
    if clock.kind == "months":
        months = wall.astype("datetime64[us]").astype("datetime64[M]").view(np.int64)
        months = months - months % clock.step + ahead * clock.step
        return months.astype("datetime64[M]").astype("datetime64[us]").view(np.int64)
    step = DAY if clock.kind == "business_days" else clock.step
    return wall - (wall - MONDAY * clock.has_calendar) % step + ahead * step


def step_starts(clock: Clock, times: Integers) -> Integers:
    """Return the start of the step that holds each time, on the clock's own calendar."""
    wall = clock.wall(times)
    starts = _wall_starts(clock, wall)
    if not clock.timezone or (clock.kind in ("duration", "working") and clock.step % DAY):
        return times - (wall - starts)
    local = pd.DatetimeIndex(starts.astype("datetime64[us]"))
    zoned = local.tz_localize(clock.timezone, ambiguous=np.ones(len(local), bool), nonexistent="shift_forward")
    return zoned.tz_convert(None).as_unit("us").to_numpy().view(np.int64)


def in_part_steps(clock: Clock, times: Integers) -> Flags:
    """Mark the times of a first or last step that the file covers only in part, whose sum would be too low.

    The sign is that its rows start later, or stop earlier, than those of every other step.
    """
    wall = clock.wall(times)
    starts = _wall_starts(clock, wall)
    spans = pd.Series(wall).groupby(starts).agg(["min", "max"])
    is_part = np.zeros(len(times), bool)
    if len(spans) >= _LEAST_STEPS:
        firsts = spans.index.to_numpy()
        lengths = _wall_starts(clock, firsts, 1) - firsts
        for end, unused in ((0, spans["min"] - firsts), (-1, firsts + lengths - spans["max"])):
            if unused.iloc[end] > unused.iloc[1:-1].max() + _SLACK * lengths[end]:
                is_part |= starts == firsts[end]
    return is_part
