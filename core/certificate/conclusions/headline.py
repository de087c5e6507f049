"""This picks the bound that leads a certificate, and orders entries from best to worst."""

import math
from collections.abc import Iterable, Sequence

from ergocert.core.certificate.bounds.delta_budget import leading_predictor
from ergocert.core.certificate.records.entry import Entry
from ergocert.core.metrics.definition import Direction
from ergocert.core.spec import AnySpec


def badness(better: Direction, *values: float) -> float:
    """Score the worst of some values of a metric, so that higher is worse whichever way the metric is better."""
    return max({"lower": value, "higher": -value, "zero": abs(value)}[better] for value in values)


def beats(better: Direction, one: float, other: float) -> bool:
    """Say whether `one` is better than `other` by more than rounding, since a model may be the naive forecast."""
    return badness(better, one) < badness(better, other) and not math.isclose(one, other)


def tightest(entries: Sequence[Entry], better: Direction = "lower") -> Entry:
    """Pick the entry whose interval has the best worst case. Entries with no bound come last."""

    def worst_case(entry: Entry) -> float:
        ends = [end for end in (entry.lower, entry.bound) if end is not None]
        return badness(better, *ends) if ends else math.inf

    return min(entries, key=worst_case)


def headline_of(spec: AnySpec, bounds: Sequence[Entry], better: Direction) -> Entry:
    """Find the entry that leads a certificate. If the default claim is `next_period`, that one always does."""
    if spec.default_claim == "next_period":
        return next(one for one in bounds if (one.claim, one.predictor) == ("next_period", spec.judged_predictor))
    return pick_headline(bounds, better, leading_predictor(spec))


def pick_headline(bounds: Sequence[Entry], better: Direction = "lower", predictor: str | None = None) -> Entry:
    """Pick the entry that leads: the tightest long-run bound that stands, or else the tightest observed one.

    A partial long-run bound never leads, and an observed one is on held-out rows if there are any. Where `predictor` is
    given, as it is for a verdict, the headline keeps to that predictor.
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
    """Find a predictor's observed entry on the held-out rows, or failing that, on the training rows."""
    entries = [entry for entry in bounds if (entry.predictor, entry.claim) == (predictor, "observed")]
    return max(entries, key=lambda entry: entry.evidence == "holdout")
