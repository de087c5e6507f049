"""This says which one-sided bounds an entry's two ends need, how they share its δ, and how they are combined.

`verify` uses the same rules, so they are part of the certificate's format.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

from ergocert.core.bound.two_state import VACUOUS_ABOVE
from ergocert.core.certificate.bounds.losses import parts_of
from ergocert.core.certificate.records.entry import Side
from ergocert.core.metrics.metric import Metric, PartName, Units
from ergocert.core.spec import Requirement

Need = tuple[PartName, Side]

OTHER: dict[Side, Side] = {"upper": "lower", "lower": "upper"}
_LEADING: dict[str, tuple[Side, ...]] = {"lower": ("upper",), "higher": ("lower",), "zero": ("upper", "lower")}
# Of an entry's δ, for the end that is only shown, and for the end that could fail a requirement or show a model worse.
_SHOWN, _DECIDING, _SKILL = 0.1, 0.2, 0.1
# A cap on an origin's mean is near enough to look like a finding, so a bound past this share of it is none.
_REPEATS_CAP = 0.99


class Ends(NamedTuple):
    """These are the two ends of a confidence interval, in the user's units."""

    lower: float
    upper: float


@dataclass(frozen=True)
class Question:
    """This says what an entry asks of a metric: which ends of the interval matter, and how δ is shared between them."""

    metric: Metric
    leading: tuple[Side, ...]  # the entry is withheld without these ends
    other_share: float
    weight: float | None = None  # of the baseline's loss
    wants_skill: bool = False

    @classmethod
    def of(cls, metric: Metric, is_comparison: bool = False) -> Self:
        """Make the question for an ordinary bound on a metric, or for a comparison with a baseline."""
        if is_comparison:
            return cls(metric, ("upper",), _DECIDING, 1.0, wants_skill=metric.units.low >= 0)
        return cls(metric, _LEADING[metric.definition.better], _SHOWN)

    @classmethod
    def of_requirement(cls, metric: Metric, asked: Requirement) -> Self:
        """Make the question that decides a requirement. The ends that could pass it get most of δ."""
        if asked.better_than_baseline_by is not None:
            return cls(metric, ("upper",), _DECIDING, 1 - asked.better_than_baseline_by)
        limits: dict[Side, float | None] = {"upper": asked.at_most, "lower": asked.at_least}
        return cls(metric, tuple(side for side, limit in limits.items() if limit is not None), _DECIDING)

    @property
    def parts(self) -> dict[PartName, Units]:
        """Give the range of each quantity that may be bounded to answer the question."""
        return parts_of(self.metric, self.weight)

    @property
    def units(self) -> Units:
        """Give the range of the answer: that of the metric, or of its difference from the baseline's."""
        return self.metric.units if self.weight is None else self.parts["difference"]

    def needs(self, end: Side) -> list[Need]:
        """List the one-sided bounds, as (part, side), that one end of the interval is made from."""
        if self.metric.definition.ratio:
            return [("numerator", end), ("denominator", OTHER[end])]
        return [("metric" if self.weight is None else "difference", end)]

    @property
    def shares(self) -> dict[Need, float]:
        """Give each one-sided bound's share of the entry's δ, with those of the leading ends first."""
        ends = dict.fromkeys(self.leading, 0.5)
        if len(ends) == 1:
            ends = {self.leading[0]: 1 - self.other_share - _SKILL * self.wants_skill}
            ends[OTHER[self.leading[0]]] = self.other_share
        shares = {need: share / len(self.needs(end)) for end, share in ends.items() for need in self.needs(end)}
        return shares | ({("metric", "upper"): _SKILL} if self.wants_skill else {})

    def combine(self, values: list[float]) -> float:
        """Turn the values of the parts that `needs` lists into the metric's value, or a comparison's difference."""
        return values[0] if self.weight is not None else self.metric.combine(values)

    def conclude(self, values: Mapping[Need, float]) -> Ends:
        """Join the one-sided bounds into an interval. Where one is lacking, the end of its range stands in."""

        def value(need: Need) -> float:
            return values.get(need, self.parts[need[0]][need[1] == "upper"])

        return Ends(*(self.combine(list(map(value, self.needs(end)))) for end in OTHER.values()))

    def is_vacuous(self, ends: Ends) -> bool:
        """Say whether an interval is useless, because every leading end is at or near the limit of the range."""
        reach = {"upper": self.units.to_fraction(ends.upper), "lower": 1 - self.units.to_fraction(ends.lower)}
        most = _REPEATS_CAP if self.metric.caps_means else VACUOUS_ABOVE
        return all(reach[end] > most for end in self.leading)
