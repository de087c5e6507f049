"""This decides from an entry's figures whether a requirement passed, and whether a model beats its baseline.

A bound is about a capped error, and users mean the plain one. So before anything is concluded, the interval is widened
by whatever the cap hid. It then holds the plain measurement, which no conclusion can contradict.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

from ergocert.core.certificate.records.entry import Entry, Obstacle, RequirementResult, State
from ergocert.core.metrics.metric import Units
from ergocert.core.spec import Requirement

_ROUNDING = 1e-12  # of the metric's range


class Ranking(NamedTuple):
    """This says how a model compares with its baseline. `skill` is the share of the baseline's error surely saved."""

    better: bool = False
    worse: bool = False
    skill: float | None = None


class Ruling(NamedTuple):
    """This holds a requirement's state, and what keeps it undecided if that is not a lack of rows."""

    state: State
    obstacle: Obstacle | None = None


def allowed(asked: Requirement | RequirementResult) -> Units:
    """Give the range of values that a requirement accepts."""
    if asked.better_than_baseline_by is not None:
        return Units(-math.inf, 0.0)
    return Units(
        -math.inf if asked.at_least is None else asked.at_least, math.inf if asked.at_most is None else asked.at_most
    )


def widened(entry: Entry) -> Units | None:
    """Widen an entry's interval by what its cap hid, and by the luck in that. With no bound, give None."""
    if entry.claim == "next_period" and entry.lower is not None:
        return Units(entry.lower, math.inf if entry.bound is None else entry.bound)  # it has no cap
    if entry.lower is None or entry.bound is None or entry.empirical is None or entry.measured is None:
        return None
    hidden = entry.measured - entry.empirical
    if abs(hidden) <= _ROUNDING * abs(entry.range):
        hidden = 0.0
    below, above = entry.overall.luck if entry.overall else (0.0, 0.0)
    # An error that cannot be negative is not made so.
    least = 0.0 if entry.lower == 0 and entry.measured >= 0 else entry.lower + min(hidden - below, 0.0)
    return Units(least, entry.bound + max(hidden + above, 0.0))


def state_within(limits: Units, ends: Units) -> State:
    """Decide a requirement from one interval alone."""
    if ends.low > limits.high or ends.high < limits.low:
        return "failed"
    return "passed" if limits.low <= ends.low and ends.high <= limits.high else "undecided"


def decide(asked: Requirement | RequirementResult, entry: Entry, past: State | None = None) -> Ruling:
    """Decide a requirement. Where its bound alone would say more, also give what stands in the way.

    `past` is its state on the past rows. One that has failed there has failed.
    """
    if past == "failed":
        return Ruling(past)
    if entry.lower is None or (ends := widened(entry)) is None or not entry.is_derived:
        return Ruling("undecided")
    if entry.doubt == "missing_code":
        return Ruling("undecided", entry.doubt)
    limits = allowed(asked)
    if (state := state_within(limits, ends)) == "failed":
        return Ruling("failed")
    if not entry.stands:
        return Ruling("undecided")
    if entry.bound is not None and state != state_within(limits, Units(entry.lower, entry.bound)):
        return Ruling("undecided", "cap")
    if entry.doubt or entry.is_partial:
        return Ruling("undecided", entry.doubt or "partial")
    return Ruling(state)


def overtaken(comparisons: Iterable[Entry]) -> Entry | None:
    """Find a comparison whose latest rows are the worst so far for the model, and worse than the baseline's."""

    def is_behind(entry: Entry) -> bool:
        return any((one.value or 0) > (one.baseline or 0) for one in (entry.period.breaks if entry.period else ()))

    return next(filter(is_behind, comparisons), None)


def rank(entry: Entry) -> Ranking:
    """Rank a model against its baseline, from the entry that bounds their difference.

    A model that loses at most U, and at least D less than the baseline, saves a share of D/(U + D) or more.
    """
    if (ends := widened(entry)) is None or not entry.is_derived or entry.doubt == "missing_code":
        return Ranking()
    if ends.high >= 0 or entry.doubt:
        return Ranking(worse=ends.low > 0)
    if entry.claim == "next_period":
        return Ranking(better=True, skill=-ends.high)
    most = next((one.value for one in entry.derivations if one.of == "metric"), None)
    if most is None or entry.overall is None or entry.overall.model is None or entry.model_empirical is None:
        return Ranking(better=True)
    most += max(entry.overall.model - entry.model_empirical, 0.0)
    return Ranking(better=True, skill=-ends.high / (most - ends.high))
