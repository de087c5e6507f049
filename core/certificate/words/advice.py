"""This advises on what would tighten a bound. The advice is a rough projection, never a guarantee.

No advice may lead a user to choose anything by looking at these rows, since that would void the next bound.
"""

from ergocert.core.certificate.bounds import one_sided
from ergocert.core.certificate.bounds.two_sided import TwoSidedBound
from ergocert.core.certificate.records.entry import Advice, Entry
from ergocert.core.wording import about

_LOOSE = 0.2  # of the measured loss

CAUSES = {
    "sampler": "paying for the network's fit to its training rows, which fewer inputs or more `effort` can lower",
    "choices": "paying for what the data chose, such as the cap. Only what was fixed before seeing any of them is free",
    "grid": "the fixed cost of any bound, which only more rows can lower",
    "confidence": "the confidence asked for, which all the bounds of a certificate share",
    "dependence": "dependence between rows, which makes them worth fewer",
}


def _dominant(entry: Entry, first: one_sided.OneSidedBound) -> str:
    """Name the largest cause of a bound's margin: dependence between rows, or else its largest cost in nats."""
    if entry.claim == "long_run":
        as_if_independent = one_sided.evaluate(first.statistics, first.complexity.total, entry.rows, 0.0).value
        if first.bound.value - as_if_independent > as_if_independent - first.mean:
            return "dependence"
    terms = first.complexity.to_dict()
    return max(terms, key=terms.__getitem__)


def _aim(entry: Entry, bound: float, measured: float, limit: float | None, sign: int) -> float | None:
    """Choose a level for the bound to aim for, or None if it is tight enough. `sign` is −1 where higher is better."""
    if entry.baseline is not None:
        return None if entry.better or entry.worse else 0.0
    if limit is not None and sign * bound > sign * limit:
        return limit
    return (
        (bound + measured) / 2 if entry.status == "vacuous" or abs(bound - measured) > _LOOSE * abs(measured) else None
    )


def advise(entry: Entry, interval: TwoSidedBound) -> Advice | None:
    """Say what most loosens an entry's bound and how many rows would tighten it, or give None if it is tight enough."""
    assert entry.empirical is not None
    assert interval.first is not None
    end = interval.question.leading[0]
    bound, sign = (interval.ends.upper, 1) if end == "upper" else (interval.ends.lower, -1)
    if (level := _aim(entry, bound, entry.empirical, interval.subject.rows.spec.limit, sign)) is None:
        return None
    dominant, rows = _dominant(entry, interval.first), interval.rows_to_reach(end, level)
    text = f"The largest part of the margin comes from {CAUSES[dominant]}. "
    if rows:
        text += f"About {rows:,} such rows, in place of {entry.rows:,}, would bring the bound to {about(level)}."
    else:
        text += (
            f"More rows would not bring the bound to {about(level)}: the measured value is {about(entry.empirical)}."
        )
    return Advice.parse({"dominant": dominant, "level": level, "rows": rows, "text": text})
