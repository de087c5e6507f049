"""This says when a period's errors are on course to pass what was promised for it. It is a warning, and no proof.

The period is cut into *units* of a day or more. A warning needs two things at once: the latest units are worse than
stretches of their length were in the past, and if the rest of the period were like them, it would pass the promise.
It is also given once the period would pass the promise even if the rest were as usual.
"""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import Field
from scipy.special import stdtrit

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.documents import Document
from ergocert.core.metrics.metric import Metric, Units
from ergocert.core.tables.time.clock import Clock
from ergocert.core.tables.time.instants import DAY

Side = Literal["upper", "lower"]

SIDES: dict[str, tuple[Side, ...]] = {"lower": ("upper",), "higher": ("lower",), "zero": ("upper", "lower")}
_MOST_UNITS = 400  # in a period, since a monitor keeps the sums of each
_SHORTEST = 3  # days, and outcomes. Fewer say too little, unless a day holds many origins
_FALSE_WARNINGS = 0.15  # of δ. The rest is room for real errors, whose tails are longer than the normal law's
_FIRST_SHARE = 0.7  # of those, for the period's first stretch, since a model often fails as it goes into use
_MOST_PERFECT = 0.1  # of the past stretches. With more that have no error at all, their spread misleads
_LEAST_FILLED = 0.5  # of the outcomes that a stretch should hold
_LEAST_STRETCHES = 4
_OVERLAP_GAIN = 1.5  # overlapping stretches tell of their spread as much as so many times the disjoint ones


class Level(Document):
    """This says how bad a stretch of one length must measure to count as worse than those of the past."""

    units: int
    side: Side
    first: float = Field(description="For the period's first stretch.")
    later: float


def unit_sums(units: Integers, parts: list[Floats], count: int) -> Floats:
    """Count the outcomes in each of `count` units, and sum each part of a metric. The shape is [units, 1 + parts]."""
    return np.column_stack([np.bincount(units, weights, count) for weights in (None, *parts)]).astype(float)


def value_of(metric: Metric, sums: Floats) -> Floats:
    """Work out a metric with no cap from [..., 1 + parts] sums. It is NaN where it is undefined."""
    counts, *parts = np.moveaxis(sums, -1, 0)
    means = [part / np.where(counts > 0, counts, np.nan) for part in parts]
    if (ratio := metric.definition.ratio) is None:
        return np.asarray(means[0])
    return np.where(means[1] + means[0] * metric.definition.is_binary > 0, ratio.combine(*means), np.nan)


def _stretches(sums: Floats, length: int, outcomes: float) -> Floats:
    """Sum every run of `length` units, with NaN for a run that holds too few of the `outcomes` that a unit should."""
    runs = np.lib.stride_tricks.sliding_window_view(sums, length, axis=0).sum(axis=-1)
    return np.where(runs[:, :1] >= _LEAST_FILLED * length * outcomes, runs, np.nan)


def unit_steps(clock: Clock, every: int, period: int) -> int:
    """Give the steps in a unit: a day's origins, but at least one, and neither too few nor too many for the period."""
    origins = -(-period // every)
    daily = round(clock.named_cycles().get("day", 1) / every)
    return every * max(min(daily, origins // (2 * _SHORTEST)), -(-origins // _MOST_UNITS), 1)


def _lengths(clock: Clock, steps: int, every: int, outcomes: float, count: int) -> list[int]:
    """List the lengths of the stretches that are tested, in units. They double, up to the period's `count` units."""
    days = (clock.advance(0, steps) - clock.advance(0, 0)) / DAY if clock.has_calendar else 1.0
    shortest = min(max(math.ceil(_SHORTEST / days - 0.1), math.ceil(_SHORTEST / outcomes)), _SHORTEST)
    doubling = [length for power in range(_MOST_UNITS.bit_length()) if (length := shortest * 2**power) < count]
    return sorted({*doubling, *[1] * (steps >= _SHORTEST * every or not doubling)})


def _levels(metric: Metric, values: Floats, length: int, first: float, later: float) -> Iterator[Level]:
    """Set one length's levels, which stretches like the past `values` pass with the chances `first` and `later`."""
    values, better, is_signed = values[~np.isnan(values)], metric.definition.better, metric.units.low < 0
    disjoint = (len(values) + length - 1) / length
    perfect = metric.units.high if better == "higher" else 0.0
    if disjoint < _LEAST_STRETCHES or np.mean(values == perfect) > _MOST_PERFECT or not np.ptp(values):
        return
    z = values if is_signed else np.cbrt(values)
    spread = z.std() * math.sqrt((disjoint + 1) / (disjoint - 1))
    margins = -spread * stdtrit(_OVERLAP_GAIN * disjoint - 1, np.array([first, later]) / len(SIDES[better]))
    for side in SIDES[better]:
        ends = (z.mean() + margins * (1 if side == "upper" else -1)) ** (1 if is_signed else 3)
        yield Level(units=length, side=side, first=float(ends[0]), later=float(ends[1]))


class WarningLevels(Document):
    """These tell the monitor when to warn that a promise is at risk. They are fixed before the period begins."""

    steps: int = Field(description="The length of a unit.")
    units: int = Field(description="How many the period has.")
    outcomes: float = Field(description="How many the period is expected to hold.")
    usual: list[float] = Field(description="The past mean of each part of the metric.")
    levels: list[Level]

    @classmethod
    def of(
        cls, metric: Metric, past: Floats, clock: Clock, every: int, period: int, outcomes: float, delta: float
    ) -> Self:
        """Set the levels from the past's errors.

        Args:
            metric: What is promised.
            past: What `unit_sums` gives for the past, in units of `unit_steps`.
            clock: The data's clock.
            every: The steps between origins.
            period: The period's length in steps.
            outcomes: How many the period is expected to hold.
            delta: The share of periods like the past that may get a warning.
        """
        steps = unit_steps(clock, every, period)
        count, levels = -(-period // steps), list[Level]()
        lengths = [one for one in _lengths(clock, steps, every, outcomes / count, count) if one <= len(past)]
        early = [one for one in lengths if one <= _SHORTEST]
        for length in lengths:
            later = _FALSE_WARNINGS * delta * (1 - _FIRST_SHARE) / len(lengths) * length / count
            first = later + (_FALSE_WARNINGS * delta * _FIRST_SHARE / len(early) if length in early else 0)
            values = value_of(metric, _stretches(past, length, outcomes / count))
            levels += _levels(metric, values, length, first, later)
        usual = past[:, 1:].sum(axis=0) / past[:, 0].sum()
        return cls(steps=steps, units=count, outcomes=outcomes, usual=usual.tolist(), levels=levels)


class Course(NamedTuple):
    """This judges a period from the sums of its finished units. `allowed` holds the values that keep the promise."""

    metric: Metric
    warning: WarningLevels
    allowed: Units
    sums: Floats  # [units, 1 + parts]

    def _is_past(self, values: Floats) -> Flags:
        """Flag the values that would break the promise. An undefined one does not."""
        return np.asarray((values > self.allowed.high) | (values < self.allowed.low))

    @property
    def so_far(self) -> Floats:
        """Give what the period had measured after each unit."""
        return value_of(self.metric, self.sums.cumsum(axis=0))

    def _would_pass(self, rest: Floats) -> Flags:
        """Flag the units after which the period would break the promise, if each later outcome had the sums `rest`."""
        left = self.warning.outcomes * (1 - np.arange(1, len(self.sums) + 1) / self.warning.units)
        # The rest stands in for whatever is absent too, so that a few outcomes never speak for the whole period.
        left = np.maximum(left, _LEAST_FILLED * self.warning.outcomes - self.sums[:, 0].cumsum())
        return self._is_past(value_of(self.metric, self.sums.cumsum(axis=0) + left[:, None] * rest))

    @property
    def at_risk(self) -> Flags:
        """Flag the units after which a warning stands. Once given, it stands while the period so far is past."""
        given, each = self._would_pass(np.array([1, *self.warning.usual])), self.warning.outcomes / self.warning.units
        for level in (one for one in self.warning.levels if one.units <= len(self.sums)):
            runs = np.full_like(self.sums, np.nan)
            runs[level.units - 1 :] = _stretches(self.sums, level.units, each)
            limits = np.where(np.arange(len(runs)) < level.units, level.first, level.later)
            excess = (value_of(self.metric, runs) - limits) * (1 if level.side == "upper" else -1)
            given |= (excess > 0) & self._would_pass(runs / runs[:, :1])
        places, is_within = np.arange(len(given)), ~self._is_past(self.so_far)
        last_given, last_within = (np.maximum.accumulate(np.where(flags, places, -1)) for flags in (given, is_within))
        return np.asarray((last_given >= 0) & (last_given >= last_within))
