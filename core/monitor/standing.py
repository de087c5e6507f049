"""This decides the state that a monitor leads with. It is true of now, and no uncapped measurement contradicts it."""

from typing import Literal, NamedTuple

from ergocert.core.metrics.metric import Units

Standing = Literal["within", "exceeded", "undecided"]
# The gravest come first.
Reason = Literal[
    "alarm",
    "shown_past",
    "counting",
    "recovering",
    "recent_rows_past",
    "all_rows_past",
    "no_rows",
    "idle_limit",
    "too_few_rows",
    "shown_within",
]

_STANDINGS: dict[Reason, Standing] = {"alarm": "exceeded", "shown_past": "exceeded", "shown_within": "within"}


class Readings(NamedTuple):
    """This holds what a monitor knows of one target. Its measurements have no cap, and are None if missing."""

    limits: Units
    is_limit_idle: bool  # no value of the metric can pass it
    interval: Units | None  # of all the rows together, capped
    measured: float | None  # on all the rows
    recent: float | None
    is_raised: bool
    is_still_past: bool  # the latest rows of the watch that raised it are past its limit
    has_recovered: bool  # an alarm on the limit has been cleared
    is_counting: bool = False  # some rows that were posted or deleted are not in these readings yet

    def is_past(self, value: float | None) -> bool:
        """Say whether a measurement is outside the limits. A missing one is not."""
        return value is not None and not self.limits.low <= value <= self.limits.high

    @property
    def overall(self) -> Standing:
        """Say whether all the rows since the certificate together are within the limit, past it or undecided."""
        if self.interval is None or self.is_limit_idle:
            return "undecided"
        if self.is_past(self.measured):
            is_shown = self.interval.low > self.limits.high or self.interval.high < self.limits.low
            return "exceeded" if is_shown else "undecided"
        return "undecided" if any(map(self.is_past, self.interval)) else "within"

    @property
    def reason(self) -> Reason:
        """Give the reason for the monitor's present state, which is the gravest of those that hold."""
        # An old break keeps the average high for years, so that counts only until its alarm is cleared.
        is_shown_past = self.overall == "exceeded" and self.is_past(self.recent) and not self.has_recovered
        gravest_first: dict[Reason, bool] = {
            "alarm": self.is_raised and self.is_still_past,
            "shown_past": is_shown_past,
            "counting": self.is_counting,
            "recovering": self.is_raised,
            "recent_rows_past": self.is_past(self.recent),
            "all_rows_past": self.is_past(self.measured),
            "no_rows": self.interval is None,
            "idle_limit": self.is_limit_idle,
            "shown_within": self.overall == "within" and self.recent is not None,
        }
        return next((reason for reason, holds in gravest_first.items() if holds), "too_few_rows")

    @property
    def standing(self) -> Standing:
        """Say whether the model is now within its limit, past it or undecided."""
        return _STANDINGS.get(self.reason, "undecided")
