"""Which of a certificate's bounds leads."""

from collections.abc import Sequence

from ergocert.core.certificate.entry import Entry


def tightest(entries: Sequence[Entry]) -> Entry:
    return min(entries, key=lambda entry: float("inf") if entry.bound is None else entry.bound)


def pick_headline(bounds: Sequence[Entry]) -> Entry:
    """The tightest long-run bound that stands, or else the tightest observed one, on held-out rows if there are any."""
    if standing := [entry for entry in bounds if entry.claim == "long_run" and entry.stands]:
        return tightest(standing)
    given = [entry for entry in bounds if entry.claim == "observed" and entry.bound is not None]
    return tightest([entry for entry in given if entry.evidence == "holdout"] or given or bounds)


def measured_entry(bounds: Sequence[Entry], predictor: str) -> Entry:
    """The entry that measures a predictor on all its held-out rows, or failing that, on its training rows."""
    entries = [entry for entry in bounds if (entry.predictor, entry.claim) == (predictor, "observed")]
    return max(entries, key=lambda entry: entry.evidence == "holdout")
