"""This checks the arithmetic of format 1, which has one upper bound in each entry and divides δ evenly."""

import math
from collections.abc import Iterator

import numpy as np

from ergocert.core.bound.two_state import TILTS, VACUOUS_ABOVE, levels
from ergocert.core.certificate.bounds.one_sided import blocks_and_delta
from ergocert.core.certificate.conclusions.headline import pick_headline
from ergocert.core.certificate.records.certificate import Certificate, Headline
from ergocert.core.certificate.records.entry import Entry
from ergocert.core.dependence.declared import declared_spacings
from ergocert.core.dependence.result import Spacing
from ergocert.core.metrics.metric import Units
from ergocert.core.verification.mismatch import STATUSES, TOLERANCE, Mismatch, differs, name_of, within


def _check_bound(certificate: Certificate, entry: Entry) -> Iterator[Mismatch]:
    """Compute an entry's bound again, and check that its value, growth, status and `better` agree."""
    units = Units(0.0, certificate.metric.range).less(entry.baseline is not None)
    if entry.complexity is None:
        if entry.stands or entry.bound != (None if entry.status == "withheld" else units.high):
            yield Mismatch("complexity", "it has a bound, and no arithmetic behind it.")
        return
    tilt, growth, blocks, rho, mean = entry.tilt, entry.growth, entry.blocks, entry.rho, entry.empirical
    if tilt is None or growth is None or rho is None or mean is None or not (tilt in TILTS and blocks and 0 <= rho < 1):
        yield Mismatch("bound", "its tilt, growth, blocks, rho or measured loss is missing or impossible.")
        return
    level = min(1.0, levels(np.array([growth - entry.complexity.total / blocks]), rho, np.array([tilt]))[0])
    yield from differs("bound", entry.bound, units.from_fraction(level), units.high)
    yield from differs("rows", entry.rows, blocks * (entry.lag or 0))
    # By Jensen's inequality G lies between its value for a 0/1 metric and that for a constant one.
    fraction = min(1.0, max(0.0, units.to_fraction(mean)))
    is_binary = certificate.metric.definition.is_binary and not entry.baseline
    most = -tilt * fraction if is_binary else math.log(1 - fraction + math.exp(-tilt) * fraction)
    if not -tilt * fraction - TOLERANCE <= growth <= most + TOLERANCE:
        yield Mismatch("growth", f"the growth {growth} cannot come from a measured loss of {mean}.")
    statuses = ("certified",) if entry.claim == "observed" else STATUSES[certificate.resolved_spec.dependence.basis]
    if entry.status not in (("vacuous",) if level > VACUOUS_ABOVE else statuses):
        yield Mismatch("status", f"its status cannot be {entry.status}.")
    if entry.baseline is not None and entry.better != (units.from_fraction(level) < 0):
        yield Mismatch("better", "`better` does not follow from its bound.")


def _check_declaration(certificate: Certificate, entry: Entry) -> Iterator[Mismatch]:
    """Check that a long-run entry's ρ is the one that a declared dependence gives at its lag."""
    spec = certificate.resolved_spec
    if spec.dependence.basis != "declared" or entry.claim != "long_run" or entry.lag is None:
        return
    baseline_lag = (spec.baseline.lag or 0) if entry.baseline and spec.baseline else 0
    step = entry.lag - max(certificate.dependence.longest_lag, baseline_lag)
    declared = dict(declared_spacings(spec.dependence, certificate.rows["total"]))
    yield from differs("rho", entry.rho, declared.get(step, 1.0))


def _check_complexity(certificate: Certificate, entry: Entry) -> Iterator[Mismatch]:
    """Check an entry's lag, blocks and estimated ρ, and that it pays at least the nats that it owes."""
    if (complexity := entry.complexity) is None or entry.lag is None or entry.rho is None:
        return
    dependence, horizon = certificate.dependence, certificate.resolved_spec.horizon
    delta, grid = certificate.delta / certificate.shares, math.log(len(TILTS))
    if entry.claim == "observed":
        grid += math.log(horizon)
        yield from differs("lag", entry.lag, horizon)
    elif entry.baseline is None:
        is_trained = entry.evidence == "pac_bayes"
        count = certificate.rows["training"] if is_trained else certificate.rows["holdout"]
        follows_training = not is_trained and not entry.is_of_own_model
        blocks, delta = blocks_and_delta(count, follows_training, Spacing(entry.lag, entry.rho), delta)
        yield from differs("blocks", entry.blocks, blocks)
        if dependence.basis == "estimated":
            grid += math.log(max(1, len(dependence.curve)))
            yield from differs("rho", entry.rho, {point.lag: point.rho for point in dependence.curve}.get(entry.lag, 1))
    for term, owed in (("grid", grid), ("confidence", -math.log(delta)), ("choices", 0.0)):
        if (paid := getattr(complexity, term)) < owed - TOLERANCE:
            yield Mismatch(f"complexity.{term}", f"its {term} term is {paid}, but it owes {owed}.")


def _check_target(certificate: Certificate) -> Iterator[Mismatch]:
    """Check one target's range, each of its entries, and its headline."""
    for span in {certificate.metric.range, *(entry.range for entry in certificate.entries)}:
        yield from differs("range", span, certificate.metric.to_metric().range)
    for entry in certificate.entries:
        for check in (_check_bound, _check_complexity, _check_declaration):
            yield from within(entry, check(certificate, entry))
    top = pick_headline(certificate.bounds)
    if any(getattr(certificate.headline, name) != value for name, value in Headline.of(top)):
        yield Mismatch("headline", f"The headline is not that of {name_of(top)}, the tightest bound that stands.")


def check_arithmetic(certificate: Certificate) -> Iterator[Mismatch]:
    """Yield every way in which a certificate of format 1 disagrees with its own figures or its spec."""
    views, count = certificate.by_target(), len(certificate.entries)
    yield from differs("delta", certificate.delta, certificate.resolved_spec.delta)
    owed = count + len(views) * (certificate.dependence.basis == "finite_state")
    if certificate.shares < owed or not all(view.bounds for view in views):
        yield Mismatch("shares", f"δ is divided into {certificate.shares} parts, for {count} bounds.")
        return
    if certificate.headline != views[0].headline:
        yield Mismatch("targets", "The headline is not that of the first target.")
    if count != sum(len(view.entries) for view in views):
        yield Mismatch("targets", "Some bounds are of none of the targets.")
    for view in views:
        yield from _check_target(view)
