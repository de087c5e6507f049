"""This module finds the time zone behind a file's offsets from UTC, so that later rows and forecasts can keep to it."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache
from typing import TypeVar
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from ergocert.core.arrays import Floats, Integers

# Of zones that agree on all the rows, these come first.
_USUAL = (
    *("Europe/Berlin", "Europe/London", "Europe/Athens", "Australia/Sydney", "Australia/Adelaide", "Pacific/Auckland"),
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles", "America/Halifax"),
)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MOST_CHANGES = 500

Time = TypeVar("Time")

known_zones = cache(available_timezones)  # it walks a folder


def fixed_zone(minutes: int) -> str:
    """Write an offset of this many minutes ahead of UTC as a zone's name, such as +05:30."""
    return f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"


@cache
def zone_named(name: str) -> tzinfo:
    """Return the zone of a clock, which is a name such as Asia/Kolkata or a fixed offset such as +05:30."""
    offset = datetime.strptime(name, "%z").tzinfo if name[0] in "+-" else None
    return offset or ZoneInfo(name)


def local_time(time: Time, zone: str | None) -> Time | str:
    """Write an ISO 8601 time on a zone's clock, with its offset. A row's number, or a time in UTC, stays as it is."""
    if zone in (None, "UTC") or not isinstance(time, str):
        return time
    return datetime.fromisoformat(time).astimezone(zone_named(str(zone))).isoformat()


def day(time: Time | None, zone: str | None = None) -> str:
    """Write a time in ISO 8601 on a zone's clock, leaving only the date if it is midnight there."""
    local = str(time and local_time(time, zone))
    return local.partition("T")[0] if re.search("T00:00:00[Z+-]", local) else local


def find_zone(instants: Integers, offsets: Floats) -> str | None:
    """Name a zone that has these offsets from UTC, in minutes, at these instants, or return None if there is none.

    An offset that never changes gives a fixed zone. Otherwise both sides of each change are checked.
    """
    if not np.ptp(offsets):
        return fixed_zone(int(offsets[0])) if offsets[0] else "UTC"
    order = np.argsort(instants, kind="stable")
    changes = np.flatnonzero(np.diff(offsets[order]))[:_MOST_CHANGES]
    tested = order[np.concatenate([changes, changes + 1, np.linspace(0, len(order) - 1, 50).astype(int)])]
    cases = [(_EPOCH + timedelta(microseconds=int(instants[row])), timedelta(minutes=offsets[row])) for row in tested]
    for name in (*_USUAL, *sorted(known_zones() - {"localtime"})):
        zone = ZoneInfo(name)
        if all(instant.astimezone(zone).utcoffset() == offset for instant, offset in cases):
            return name
    return None
