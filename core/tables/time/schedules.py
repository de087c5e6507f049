"""This module holds the timetables whose steps differ in length: a working week, and two days of each month.

Each numbers its slots from a fixed origin, so that series on one timetable can be laid side by side. All times here are
on the wall clock, in microseconds.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Flags, Integers
from ergocert.core.tables.time.instants import DAY

WEEK = 7 * DAY
MONDAY = 4 * DAY  # 1970 began on a Thursday
MONTH_END = 31

Session = tuple[int, int]  # its first slot, from Monday's midnight, and its number of slots, a step apart

_NEAR = 0.4  # of a step


@lru_cache(maxsize=32)
def _slots(sessions: tuple[Session, ...], step: int) -> Integers:
    """List the time of every slot in the sessions, from Monday's midnight."""
    return np.concatenate([start + step * np.arange(count) for start, count in sessions])


def sessions_of(slots: Integers, step: int) -> list[Session]:
    """Group rising slots into sessions, each a run of slots that are one step apart."""
    runs = np.split(slots, np.flatnonzero(np.diff(slots) != step) + 1)
    return [(int(run[0]), len(run)) for run in runs]


class WorkingWeek(NamedTuple):
    """A working week is a timetable of the slots at which rows come, the same in every week.

    With a step of a day, a row may be at any hour of its day.
    """

    sessions: Sequence[Session]
    step: int

    @property
    def slots(self) -> Integers:
        """Return the time of every slot in the week, from Monday's midnight."""
        return _slots(tuple(self.sessions), self.step)

    def place(self, wall: Integers) -> tuple[Integers, Flags]:
        """Return the number of each time's nearest slot, and whether the time is near enough to be on it."""
        weeks, within = np.divmod((wall - wall % DAY if self.step == DAY else wall) - MONDAY, WEEK)
        around = np.concatenate([self.slots[-1:] - WEEK, self.slots, self.slots[:1] + WEEK])
        nearest = np.searchsorted((around[1:] + around[:-1]) // 2, within)
        return weeks * len(self.slots) + nearest - 1, np.abs(within - around[nearest]) <= _NEAR * self.step

    def advance(self, wall: int, steps: int) -> int:
        """Return the wall-clock time that is `steps` slots after `wall`."""
        weeks, slot = divmod(int(self.place(np.array([wall]))[0][0]) + steps, len(self.slots))
        return MONDAY + weeks * WEEK + int(self.slots[slot]) + (wall % DAY if self.step == DAY else 0)

    def by_weekday(self) -> Integers:
        """Count the slots on each day of the week, from Monday."""
        return np.bincount(self.slots // DAY, minlength=7)


class HalfMonths(NamedTuple):
    """This timetable has rows on two days of each month. A weekend may move a row by a few days."""

    days: Sequence[int]  # of the month. MONTH_END stands for the last

    def _dates(self, slots: Integers) -> Integers:
        """Return the date of each numbered slot, in days since 1970."""
        months, half = np.divmod(slots, 2)
        first, following = (
            (months + ahead).astype("datetime64[M]").astype("datetime64[D]").view(np.int64) for ahead in (0, 1)
        )
        return np.asarray(np.minimum(first + np.array(self.days)[half], following) - 1)

    def place(self, wall: Integers) -> tuple[Integers, Flags]:
        """Return the number of each time's nearest slot, and whether the time is within three days of it."""
        around = 2 * wall.astype("datetime64[us]").astype("datetime64[M]").view(np.int64) + np.arange(-1, 3)[:, None]
        distances = np.abs(self._dates(around) - wall // DAY)
        return around[distances.argmin(axis=0), np.arange(len(wall))], distances.min(axis=0) <= 3

    def advance(self, wall: int, steps: int) -> int:
        """Return the wall-clock time that is `steps` half months after `wall`."""
        return int(self._dates(self.place(np.array([wall]))[0] + steps)[0]) * DAY + wall % DAY
