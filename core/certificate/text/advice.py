"""What would tighten a bound. These are rough projections, never guarantees."""

import math

from scipy.optimize import brentq

from ergocert.core.bound.two_state import bound_from_growths
from ergocert.core.certificate.claims import Derivation
from ergocert.core.certificate.entry import Advice, Entry
from ergocert.core.metrics.metric import Units
from ergocert.core.wording import about

_LOOSE = 0.2  # of the measured loss
_MOST_GROWTH = 1e9

_REMEDIES = {
    "sampler": (
        "paying for the network's fit to its training rows. Try fewer inputs, a smaller network or more `effort`"
    ),
    "choices": "paying for the scaling and cap that the data chose. Declare `ranges` and a `cap` to get them free",
    "grid": "the fixed cost of any bound, which only more rows can lower",
    "confidence": "the confidence asked for. A larger `delta`, or fewer groups, would lower it",
    "dependence": "dependence between rows. Shorter lags, and leaving out slowly moving inputs, would lower it",
}


def _rows_to_reach(derivation: Derivation, rows: int, level: float) -> int | None:
    """If further rows had the same metrics and dependence, and K stayed as it is."""

    def excess(log_factor: float) -> float:
        blocks = derivation.blocks * math.exp(log_factor)
        return (
            bound_from_growths(derivation.growths, derivation.complexity.total, blocks, derivation.spacing.rho).value
            - level
        )

    if not excess(0) > 0 > excess(math.log(_MOST_GROWTH)):
        return None
    needed = rows * math.exp(brentq(excess, 0, math.log(_MOST_GROWTH), xtol=1e-4))
    unit = 10 ** max(0, int(math.log10(needed)) - 1)
    return int(math.ceil(needed / unit) * unit)


def _dominant(entry: Entry, derivation: Derivation, measured: float) -> str:
    as_if_independent = bound_from_growths(derivation.growths, derivation.complexity.total, entry.rows).value
    if entry.claim == "long_run" and derivation.bound.value - as_if_independent > as_if_independent - measured:
        return "dependence"
    terms = derivation.complexity.to_dict()
    return max(terms, key=terms.__getitem__)


def _aim(entry: Entry, bound: float, measured: float, limit: float | None) -> float | None:
    """The level to aim for, or None if the bound is tight enough."""
    if entry.baseline is not None:
        return None if entry.better else 0.0
    if limit is not None and bound > limit:
        return limit
    return (bound + measured) / 2 if entry.status == "vacuous" or bound > (1 + _LOOSE) * measured else None


def advise(entry: Entry, derivation: Derivation, units: Units, limit: float | None) -> Advice | None:
    assert entry.bound is not None
    assert entry.empirical is not None
    if (level := _aim(entry, entry.bound, entry.empirical, limit)) is None:
        return None
    dominant = _dominant(entry, derivation, units.to_fraction(entry.empirical))
    rows = _rows_to_reach(derivation, entry.rows, units.to_fraction(level))
    text = f"The largest part of the margin comes from {_REMEDIES[dominant]}. "
    if rows:
        text += f"About {rows:,} such rows, in place of {entry.rows:,}, would bring the bound to {about(level)}."
    else:
        text += (
            f"More rows would not bring the bound to {about(level)}: the measured value is {about(entry.empirical)}."
        )
    return Advice.parse({"dominant": dominant, "level": level, "rows": rows, "text": text})
