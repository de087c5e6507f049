"""One metric's numbers as people read them. Rates are percentages, and bounds are only ever rounded outwards."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import ROUND_HALF_EVEN, Decimal, localcontext
from typing import Self

from ergocert.core import wording
from ergocert.core.certificate.records.entry import Entry
from ergocert.core.metrics.metric import Metric

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def typeset(number: str) -> str:
    """With a minus sign that cannot be taken for a dash or be parted from its digits, and no exponent's e."""
    digits, _, exponent = number.partition("e")
    digits = "0" if digits == "-0" else digits.replace("-", "−")
    return f"{digits} × 10{str(int(exponent)).translate(_SUPERSCRIPTS)}" if exponent else digits


def about(value: float, digits: int = 3) -> str:
    return typeset(wording.about(value, digits))


def to_decimals(value: float, decimals: int, rounding: str = ROUND_HALF_EVEN) -> str:
    """For a column of numbers, whose points line up."""
    with localcontext(rounding=rounding):
        return typeset(f"{Decimal(repr(float(value))):z,.{decimals}f}")


def in_percent(share: float) -> float:
    """In decimals, or 0.07 would be rounded up to 7.01%."""
    return float(Decimal(repr(float(share))) * 100)


def percentage(share: float) -> str:
    """Only all is 100%."""
    shown = about(in_percent(share))
    return f"{wording.lower(in_percent(share)) if shown == '100' and share < 1 else shown}%"


@dataclass(frozen=True)
class Figures:
    metric: Metric
    target: str
    is_difference: bool = False

    @property
    def of_differences(self) -> Self:
        return replace(self, is_difference=True)

    @property
    def title(self) -> str:
        return self.metric.definition.title

    @property
    def is_percent(self) -> bool:
        return self.metric.definition.is_binary or self.metric.definition.units == "percent"

    @property
    def units(self) -> str | None:
        if self.is_percent:
            return "percentage points" if self.is_difference else "percent"
        units = self.metric.definition.units
        return units and units.format(target=self.target)

    @property
    def axis_title(self) -> str:
        return f"{self.title}, in {self.units}" if self.units else self.title

    def scaled(self, value: float) -> float:
        return in_percent(value) if self.metric.definition.is_binary else value

    def _shown(self, rounded: Callable[[float], str], value: float) -> str:
        number = typeset(rounded(self.scaled(value)))
        if self.is_percent and self.is_difference:
            return f"{number} point{'s' * (number.lstrip('−') != '1')}"
        return number + "%" * self.is_percent

    def about(self, value: float) -> str:
        return self._shown(wording.about, value)

    def upper(self, value: float) -> str:
        return self._shown(wording.upper, value)

    def lower(self, value: float) -> str:
        return self._shown(wording.lower, value)

    def exact(self, value: float) -> str:
        """For a number that the user gave."""
        return self._shown(wording.exact, value)

    def between(self, least: float, most: float) -> str:
        return f"{self.lower(least)} to {self.upper(most)}"

    def extent(self, entry: Entry) -> str:
        """The end, or the ends, that matter."""
        least, most = self.lower(entry.lower or 0.0), self.upper(entry.bound or 0.0)
        ends = {"lower": f"at most {most}", "higher": f"at least {least}", "zero": f"between {least} and {most}"}
        return ends[self.metric.definition.better]

    def short_extent(self, entry: Entry) -> str:
        least, most = self.lower(entry.lower or 0.0), self.upper(entry.bound or 0.0)
        return {"lower": f"≤ {most}", "higher": f"≥ {least}", "zero": f"{least} to {most}"}[
            self.metric.definition.better
        ]
