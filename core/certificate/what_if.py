"""What a long-run bound would be under another γ_ps, from a certificate alone. It is never certified."""

import math

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.bound.two_state import TILTS, bound_from_growths
from ergocert.core.certificate.claims import blocks_and_delta
from ergocert.core.certificate.document import Findings
from ergocert.core.certificate.entry import Entry
from ergocert.core.dependence.declared import declared_spacings
from ergocert.core.dependence.result import Spacing
from ergocert.core.spec import DependenceSpec


def least_growths(mean: float, tilt: float, growth: float) -> Floats:
    """A lower bound on G at every tilt, from the mean metric and G at one tilt.

    G is concave in 1 − u and 0 at 0, which covers smaller tilts. A row's term grows no faster than the tilt, which
    covers larger ones. And metrics of 0 or 1 alone are the worst that have this mean.
    """
    return np.maximum(growth * np.maximum(np.expm1(-TILTS) / math.expm1(-tilt), TILTS / tilt), -TILTS * mean)


def bound_if_declared(findings: Findings, entry: Entry, gamma_ps: float) -> float:
    """In the user's units, were the rows that each lag keeps like those that `entry` counted."""
    assert entry.complexity is not None
    assert entry.empirical is not None
    assert entry.tilt is not None
    assert entry.growth is not None
    growths = least_growths(entry.empirical / entry.range, entry.tilt, entry.growth)
    paid = entry.complexity.sampler + entry.complexity.choices + math.log(len(TILTS))
    rows = findings.rows["holdout"] if entry.evidence == "holdout" else findings.rows["training"]
    follows_training = entry.evidence == "holdout" and entry.predictor != "external"
    worst = 0.0
    for step, rho in declared_spacings(DependenceSpec(basis="declared", gamma_ps=gamma_ps), rows):
        spacing = Spacing(findings.dependence.longest_lag + step, rho)
        blocks, delta = blocks_and_delta(rows, follows_training, spacing, findings.delta / findings.shares)
        if not blocks:
            return entry.range
        worst = max(worst, bound_from_growths(growths, paid - math.log(delta), blocks, rho).value)
    return entry.range * worst
