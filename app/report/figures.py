"""This module writes a metric's numbers for people. Rates are percentages, and bounds are only rounded outwards."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import ROUND_HALF_EVEN, Decimal, localcontext
from functools import partial
from typing import Self

from ergocert.core import wording
from ergocert.core.certificate.records.entry import Entry
from ergocert.core.metrics.metric import Metric
from ergocert.core.monitor.promise_status import PromiseStatus

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def typeset(number: str) -> str:
    """Rewrite a number's text with a true minus sign, and with "× 10ⁿ" in place of an exponent's e.

    That sign cannot be taken for a dash, or be parted from its digits at a line's end.
    """
    digits, _, exponent = number.partition("e")
    digits = "0" if digits == "-0" else digits.replace("-", "−")
    return f"{digits} × 10{str(int(exponent)).translate(_SUPERSCRIPTS)}" if exponent else digits


def about(value: float, digits: int = 3) -> str:
    """Round a number to about `digits` significant digits, and typeset it."""
    return typeset(wording.about(value, digits))


def at_most(value: float) -> str:
    """Round an upper bound up, and typeset it."""
    return typeset(wording.upper(value))


def to_decimals(value: float, decimals: int, rounding: str = ROUND_HALF_EVEN) -> str:
    """Write a number with a fixed count of decimals, so that the points of a column of numbers line up."""
    with localcontext(rounding=rounding):
        return typeset(f"{Decimal(repr(float(value))):z,.{decimals}f}")


def in_percent(share: float) -> float:
    """Multiply a share by 100 in decimal arithmetic, since with floats 0.07 would be rounded up to 7.01%."""
    return float(Decimal(repr(float(share))) * 100)


def percentage(share: float) -> str:
    """Write a share as a rounded percentage, but never round one that is below 1 up to 100%."""
    shown = about(in_percent(share))
    return f"{wording.lower(in_percent(share)) if shown == '100' and share < 1 else shown}%"


@dataclass(frozen=True)
class Figures:
    """Writes the values of one metric for one target, with the right units and rounding."""

    metric: Metric
    target: str
    is_difference: bool = False
    is_share: bool = False

    @property
    def of_differences(self) -> Self:
        """Return a copy that writes differences of the metric, so that percentages become percentage points."""
        return replace(self, is_difference=True)

    @property
    def of_shares(self) -> Self:
        """Return a copy that writes differences as shares of the baseline's error, as a promise states them."""
        return replace(self, is_difference=True, is_share=True)

    @property
    def title(self) -> str:
        """Return the metric's name as people read it."""
        return self.metric.definition.title

    @property
    def is_percent(self) -> bool:
        """Say whether the metric is shown as a percentage."""
        return self.is_share or self.metric.definition.is_binary or self.metric.definition.units == "percent"

    @property
    def units(self) -> str | None:
        """Name the units in which the values are shown, or return None if the metric has none."""
        if self.is_share:
            return "percent of the baseline's"
        if self.is_percent:
            return "percentage points" if self.is_difference else "percent"
        units = self.metric.definition.units
        return units and units.format(target=self.target)

    @property
    def axis_title(self) -> str:
        """Title an axis with the metric's name and its units."""
        return f"{self.title}, in {self.units}" if self.units else self.title

    def scaled(self, value: float) -> float:
        """Convert a value to the units that are shown: a rate becomes a percentage, and others stay as they are."""
        return in_percent(value) if self.is_share or self.metric.definition.is_binary else value

    def _shown(self, rounded: Callable[[float], str], value: float) -> str:
        """Scale a value, write it with `rounded`, and add "%" or "points" where the metric needs it."""
        number = typeset(rounded(self.scaled(value)))
        if self.is_percent and self.is_difference and not self.is_share:
            return f"{number} point{'s' * (number.lstrip('−') != '1')}"
        return number + "%" * self.is_percent

    def about(self, value: float) -> str:
        """Write a measured value, rounded to the nearest."""
        return self._shown(wording.about, value)

    def beside(self, value: float, least: float, most: float) -> str:
        """Write a measured value, with more digits if it would read as one of the ends that it is held to."""
        is_close = self.about(value) in (self.lower(least), self.upper(most))
        return self._shown(partial(wording.about, digits=6), value) if is_close else self.about(value)

    def upper(self, value: float) -> str:
        """Write an upper bound, rounded up."""
        return self._shown(wording.upper, value)

    def lower(self, value: float) -> str:
        """Write a lower bound, rounded down."""
        return self._shown(wording.lower, value)

    def exact(self, value: float) -> str:
        """Write a number that the user gave, without rounding it."""
        return self._shown(wording.exact, value)

    def between(self, least: float | None, most: float | None) -> str:
        """Write a range as "A to B", or as the one end that it has, rounded outwards."""
        if least is None:
            return "no useful bound" if most is None else f"at most {self.upper(most)}"
        return f"at least {self.lower(least)}" if most is None else f"{self.lower(least)} to {self.upper(most)}"

    def within_cap(self, least: float | None, most: float | None) -> tuple[float | None, float | None]:
        """Replace by None each end of a capped range that, as it is rounded, only repeats the cap."""
        if self.metric.cap is None:
            return least, most
        low, high = self.metric.units
        if self.is_difference:
            low, high = low - high, high - low
        if most is not None and (most >= high or self.upper(most) == self.upper(high)):
            most = None
        if least is not None and (low < 0 or most is None) and (least <= low or self.lower(least) == self.lower(low)):
            least = None
        return least, most

    def extent(self, entry: Entry | PromiseStatus) -> str:
        """Write the end of an entry's bound that matters for this metric, such as "at most 3", or both if both do."""
        least, most = self.lower(entry.lower or 0.0), self.upper(entry.bound or 0.0)
        ends = {"lower": f"at most {most}", "higher": f"at least {least}", "zero": f"between {least} and {most}"}
        return ends[self.metric.definition.better]

    def short_extent(self, entry: Entry) -> str:
        """Write the end of an entry's bound that matters in symbols, such as "≤ 3", or both ends if both do."""
        least, most = self.lower(entry.lower or 0.0), self.upper(entry.bound or 0.0)
        return {"lower": f"≤ {most}", "higher": f"≥ {least}", "zero": f"{least} to {most}"}[
            self.metric.definition.better
        ]
