"""This module finds strays: the few rows that are in closed time, off the clock's beat, or far from all the others."""

import numpy as np

from ergocert.core.arrays import Flags, Integers
from ergocert.core.tables.time.clock import Clock
from ergocert.core.tables.time.instants import DAY

_FEW = 0.02  # of the rows
_LEAST_ROWS = 8
_LEAST_FOR_FAR, _MOST_FAR = 20, 3
_LONE_STEPS = 30


def are_few(strays: Flags) -> bool:
    """Say whether the flagged rows are few enough to be left out as slips."""
    return bool(strays.sum() <= max(_FEW * len(strays), min(3, len(strays) // _LEAST_ROWS)))


def far_off(times: Integers) -> Flags:
    """Mark up to three rising times at either end that lie far from the rest, as with a mistyped year.

    Far means more than twice the span of the rest.
    """
    first, last = 0, len(times) - 1
    if len(times) >= _LEAST_FOR_FAR:
        span, gaps = times[-1 - _MOST_FAR] - times[_MOST_FAR], np.diff(times)
        first = max((place + 1 for place in range(_MOST_FAR) if gaps[place] > 2 * span), default=0)
        last -= max((count for count in range(1, _MOST_FAR + 1) if gaps[-count] > 2 * span), default=0)
    return (np.arange(len(times)) < first) | (np.arange(len(times)) > last)


def lone_ends(clock: Clock, times: Integers) -> Integers:
    """Return the first time, the last, both or neither: those that are many steps from their neighbour."""
    if len(times) < _LEAST_FOR_FAR:
        return times[:0]
    return times[[0, -1]][[clock.steps_between(pair)[0] > _LONE_STEPS for pair in (times[:2], times[-2:])]]


def _commonest(values: Integers) -> int:
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()])


def _off_the_beat(clock: Clock, times: Integers) -> Flags:
    """Mark the times that fall between the clock's steps, or that share a step with a more usual time."""
    if clock.kind == "months":
        local = clock.local(times)
        months, days = (
            np.asarray(local.year * 12 + local.month),
            np.asarray(np.where(local.is_month_end, 31, local.day)),
        )
        is_crowded = np.bincount(months - months[0])[months - months[0]] > 1
        return np.asarray(
            (months % clock.step != _commonest(months % clock.step)) | (is_crowded & (days != _commonest(days)))
        )
    if clock.kind == "business_days" or clock.schedule:
        # Of two rows in one slot, the stray is the one whose hour is less usual.
        hours, shared = clock.wall(times) % DAY, np.flatnonzero(clock.steps_between(times) < 1)
        _, places, counts = np.unique(hours, return_inverse=True, return_counts=True)
        return np.isin(np.arange(len(times)), shared + (counts[places[shared + 1]] <= counts[places[shared]]))
    beats = clock.wall(times) if clock.by_wall else times
    offsets = (beats - _commonest(beats % clock.step)) % clock.step / clock.step
    if are_few(strays := np.minimum(offsets, 1 - offsets) > clock.jitter):
        return np.asarray(strays)
    # The beat itself moves, so only a row's neighbours can tell.
    steps = clock.steps_between(times)
    is_odd = (np.abs(steps - np.rint(steps)) > clock.jitter) | (steps < 0.5)
    return np.concatenate([[False], is_odd[1:] & is_odd[:-1], [False]])


def off_the_clock(clock: Clock, times: Integers) -> Flags:
    """Mark the rising times that are in closed time or off the beat. The others may still not fit the clock."""
    strays = ~clock.is_open(times)
    if len(kept := times[~strays]) > 2 and not clock.fits(kept):
        strays[~strays] = _off_the_beat(clock, kept)
    return strays
