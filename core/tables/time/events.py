"""This module numbers events, which come at irregular times and several at once, and keeps each number in its time.

An event's time is its second, and the microseconds hold its number, modulo a million. So times always rise, and any
stretch of events, however it was cut or stored, shows how many steps lie between its rows.
"""

import numpy as np

from ergocert.core.arrays import Integers
from ergocert.core.tables.time.instants import DAY, SECOND

EVENTS = "events"


def numbered(times: Integers, first: int = 0) -> Integers:
    """Give events at these times, which never fall, the numbers from `first` on."""
    laps, numbers = np.divmod(first + np.arange(len(times)), SECOND)
    # Where the numbers start again within one second, the later events move to the next.
    return np.asarray((np.maximum.accumulate(times // SECOND - laps) + laps) * SECOND + numbers)


def usual_gap(times: Integers) -> int:
    """Return the mean time from one event to the next, in the later half of them if that spans any time."""
    seconds = times // SECOND
    later = seconds[len(seconds) // 2 :]
    counted = later if later[-1] > later[0] else seconds
    # The events of the last time have no gap after them.
    return max(1, int(np.ptp(counted) * SECOND / max(1, (counted < counted[-1]).sum()) or DAY / len(times)))


def events_between(start: int, end: int, gap: int) -> int:
    """Count the events from one numbered time to another, which may be earlier. The usual `gap` tells the millions."""
    numbers = (end - start) % SECOND
    return numbers + round(((end - start) / gap - numbers) / SECOND) * SECOND


def event_after(time: int, events: int, gap: int) -> int:
    """Return the numbered time at which the event that many after this one is expected, at the usual `gap`."""
    laps, number = divmod(time % SECOND + events, SECOND)
    seconds = round(events * gap / SECOND)
    return (time // SECOND + (max if events >= 0 else min)(seconds, laps)) * SECOND + number


def most_in_flight(times: Integers, known_at: Integers) -> int:
    """Count the most events from one up to the last that comes before its outcome is known, with both included.

    That is the horizon in rows: each prediction knows every outcome that is at least so many rows earlier. Events that
    share a time know nothing of each other.
    """
    seconds = times // SECOND
    ends = np.searchsorted(seconds, np.maximum(seconds, known_at // SECOND), "right")
    return int((ends - np.arange(len(times))).max())
