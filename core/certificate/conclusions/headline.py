"""Which of a certificate's bounds leads."""

import math
from collections.abc import Iterable, Sequence

from ergocert.core.certificate.records.entry import Entry
from ergocert.core.metrics.definition import Direction


def badness(better: Direction, *values: float) -> float:
    """Of the worst of these."""
    return max({"lower": value, "higher": -value, "zero": abs(value)}[better] for value in values)


def beats(better: Direction, one: float, other: float) -> bool:
    """By more than rounding, since a model may be the naive forecast itself."""
    return badness(better, one) < badness(better, other) and not math.isclose(one, other)


def tightest(entries: Sequence[Entry], better: Direction = "lower") -> Entry:
    def worst_case(entry: Entry) -> float:
        ends = [end for end in (entry.lower, entry.bound) if end is not None]
        return badness(better, *ends) if ends else math.inf

    return min(entries, key=worst_case)


def pick_headline(bounds: Sequence[Entry], better: Direction = "lower", predictor: str | None = None) -> Entry:
    """The tightest long-run bound that stands, or else the tightest observed one, on held-out rows if there are any.

    A verdict is about one `predictor`, and the headline then keeps to it.
    """
    bounds = [entry for entry in bounds if predictor in (None, entry.predictor)] or bounds
    if standing := [entry for entry in bounds if entry.claim == "long_run" and entry.stands and not entry.is_partial]:
        return tightest(standing, better)
    past = [entry for entry in bounds if entry.claim == "observed"]
    given = [entry for entry in past if entry.bound is not None]
    return tightest([entry for entry in given if entry.evidence == "holdout"] or given or past or bounds, better)


def worst_first(groups: Iterable[Entry], better: Direction) -> list[Entry]:
    """Sort groups by what they measured with no cap. The highest bound is as often that of the smallest group."""
    return sorted(groups, key=lambda one: math.inf if one.measured is None else -badness(better, one.measured))


def measured_entry(bounds: Sequence[Entry], predictor: str) -> Entry:
    """The entry that measures a predictor on all its held-out rows, or failing that, on its training rows."""
    entries = [entry for entry in bounds if (entry.predictor, entry.claim) == (predictor, "observed")]
    return max(entries, key=lambda entry: entry.evidence == "holdout")
