"""This estimates a long-run bound under another γ_ps, from a certificate alone. The result is never certified."""

import math

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.bound.tilts import likely_tilt, tilt_costs
from ergocert.core.bound.two_state import TILTS
from ergocert.core.bound.variance import Histogram
from ergocert.core.certificate.bounds.one_sided import blocks_and_delta, evaluate, method_for
from ergocert.core.certificate.records.certificate import Findings
from ergocert.core.certificate.records.entry import Entry
from ergocert.core.dependence.declared import declared_spacings
from ergocert.core.dependence.result import Spacing
from ergocert.core.spec import DependenceSpec

_LAGS_TRIED = 4


def least_growths(mean: float, tilt: float, growth: float) -> Floats:
    """Bound the growth G from below at every tilt, given only the mean loss and G at one tilt.

    G is concave in 1 − u and 0 at 0, which covers smaller tilts. A row's term grows no faster than the tilt, which
    covers larger ones. And metrics of 0 or 1 alone are the worst that have this mean.
    """
    return np.maximum(growth * np.maximum(np.expm1(-TILTS) / math.expm1(-tilt), TILTS / tilt), -TILTS * mean)


def _statistics(entry: Entry, open_lags: int) -> Floats | Histogram:
    """Recover a bound's statistics from an entry: its stored histogram, or else its growths or a floor under them."""
    assert entry.empirical is not None
    assert entry.tilt is not None
    assert entry.growth is not None
    if not (entry.derivations and (stored := entry.derivations[0].histogram)):
        mean = entry.derivations[0].mean if entry.derivations else entry.empirical / entry.range
        return least_growths(mean, entry.tilt, entry.growth)
    histogram = Histogram(np.array(stored.nodes), np.array(stored.weights))
    if method_for(False, 1.0, open_lags) == "variance":
        return histogram
    return np.asarray(np.log1p(np.outer(np.expm1(-TILTS), histogram.nodes)) @ histogram.weights)


def bound_if_declared(findings: Findings, entry: Entry, gamma_ps: float) -> float:
    """Estimate an entry's long-run bound, in the user's units, had this `gamma_ps` been declared.

    It assumes a loss that starts at 0, and that the rows which each lag keeps are like those that `entry` counted.
    Under the variance bound only a few of the lags are tried.
    """
    assert entry.complexity is not None
    rows = findings.rows["holdout"] if entry.evidence == "holdout" else findings.rows["training"]
    follows_training = entry.evidence == "holdout" and not entry.is_of_own_model
    spacings = declared_spacings(DependenceSpec(basis="declared", gamma_ps=gamma_ps), rows)
    statistics, first = _statistics(entry, len(spacings)), entry.derivations[0] if entry.derivations else None
    if isinstance(statistics, Histogram):
        spacings = [spacings[place] for place in np.unique(np.linspace(0, len(spacings) - 1, _LAGS_TRIED).astype(int))]
    worst, report = 0.0, findings.dependence
    for step, rho in spacings:
        spacing = Spacing(report.lag_paid(entry.evidence == "pac_bayes") + step, rho)
        share = first.delta if first else findings.delta / findings.shares
        blocks, delta = blocks_and_delta(rows, follows_training, spacing, share)
        if not blocks:
            return entry.range
        costs = tilt_costs(likely_tilt(blocks, findings.metric.definition.is_binary) if first else None)
        nats = entry.complexity.sampler + entry.complexity.choices - math.log(delta) + costs
        worst = max(worst, evaluate(statistics, nats, blocks, rho).value)
    return entry.range * min(1.0, worst / ((first and first.weight) or 1))
