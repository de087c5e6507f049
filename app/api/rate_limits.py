"""How often a team may ask. Each API process counts for itself."""

import math
from time import monotonic

from ergocert.core.errors import QuotaError


class Rate:
    """A bucket for each team, which holds a minute's requests and refills evenly."""

    def __init__(self, per_minute: int, what: str) -> None:
        self._per_minute, self._what = per_minute, what
        self._buckets: dict[str, tuple[float, float]] = {}

    def spend(self, team: str) -> None:
        now, per_second = monotonic(), self._per_minute / 60
        left, then = self._buckets.get(team, (self._per_minute, now))
        if (left := min(self._per_minute, left + (now - then) * per_second)) < 1:
            raise QuotaError(
                f"Your team has passed its limit of {self._per_minute:,} {self._what} a minute "
                f"(ERGOCERT_MAX_{self._what.upper()}_PER_MINUTE). Wait for `Retry-After` seconds.",
                math.ceil((1 - left) / per_second),
            )
        self._buckets[team] = (left - 1, now)
