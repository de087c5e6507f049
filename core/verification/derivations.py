"""These checks compute a one-sided bound again, from the numbers that the certificate records beside it."""

import math
from collections.abc import Iterator

import numpy as np

from ergocert.core.bound import variance
from ergocert.core.bound.tilts import likely_tilt, tilt_costs
from ergocert.core.bound.two_state import TILTS, levels
from ergocert.core.certificate.bounds.needed_sides import Question
from ergocert.core.certificate.bounds.one_sided import blocks_and_delta
from ergocert.core.certificate.bounds.two_sided import value_of
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.certificate.records.entry import Derivation, Entry
from ergocert.core.dependence.declared import declared_spacings
from ergocert.core.dependence.result import Spacing
from ergocert.core.verification.mismatch import TOLERANCE, Mismatch, differs, unequal


def _is_possible(one: Derivation) -> bool:
    """Say whether a derivation's numbers are all in range, and whether it has what its method needs."""
    numbers = one.tilt in TILTS and one.blocks > 0 and one.lag > 0 and 0 <= one.rho < 1 and 0 <= one.mean <= 1
    if not numbers or not 0 < one.delta < 1 or (one.tilt_centre is not None and one.tilt_centre <= 0):
        return False
    if one.weight is not None and not 0 < one.weight < 1:
        return False
    if one.histogram is None:
        return one.method == "two_state"
    nodes, weights = np.array(one.histogram.nodes), np.array(one.histogram.weights)
    is_law = len(nodes) == len(weights) and (weights >= 0).all() and abs(weights.sum() - 1) < TOLERANCE
    return bool(one.method == "variance" and is_law and ((nodes >= 0) & (nodes <= 1)).all())


def _check_value(one: Derivation, question: Question, is_binary: bool) -> Iterator[Mismatch]:
    """Compute a derivation's bound again, and check its value, and that its growth fits its mean."""
    if one.histogram:
        histogram = variance.Histogram(np.array(one.histogram.nodes), np.array(one.histogram.weights))
        costs = tilt_costs(one.tilt_centre, one.is_tilt_picked)
        redone = variance.bound(histogram, one.complexity.total - costs[one.tilt == TILTS] + costs, one.blocks, one.rho)
        level = redone.value
        yield from differs("mean", one.mean, histogram.mean)
        yield from differs("growth", one.growth, redone.growth)
    else:
        log_v = np.array([one.growth - one.complexity.total / one.blocks])
        level = float(np.clip(levels(log_v, one.rho, np.array([one.tilt]))[0], 0, 1))
        # By Jensen's inequality G lies between its value for a 0/1 metric and that for a constant one.
        most = -one.tilt * one.mean if is_binary else math.log(1 - one.mean + math.exp(-one.tilt) * one.mean)
        if not -one.tilt * one.mean - TOLERANCE <= one.growth <= most + TOLERANCE:
            yield Mismatch("growth", f"the growth {one.growth} cannot come from a mean of {one.mean}.")
    units = question.parts[one.of]
    yield from differs(
        "bound" if one.side == "upper" else "lower",
        one.value,
        value_of(units, one.side, level, one.weight),
        units.width,
    )


def _has_its_curve(certificate: Certificate, entry: Entry) -> bool:
    """Say whether the certificate holds the estimated curve from which an entry about the state picked its lag."""
    report = certificate.dependence
    is_of_other_rows = entry.folds or (entry.evidence == "holdout" and report.network_lag is not None)
    return report.basis == "estimated" and not is_of_other_rows


def _check_spacing(certificate: Certificate, entry: Entry, one: Derivation) -> Iterator[Mismatch]:
    """Check a derivation's lag and ρ against the spec and the certificate's reports of dependence.

    The certificate holds only the estimates for the model's own bounds. The rest can be checked only with the data.
    """
    spec, is_main = certificate.resolved_spec, entry in certificate.bounds
    is_trained = entry.evidence == "pac_bayes"
    if entry.claim == "observed":
        yield from differs("rho", one.rho, 0.0)
        if one.lag > spec.furthest:
            yield Mismatch("lag", f"its lag is {one.lag}, past the horizon.")
    elif entry.folds == "last":
        return  # the certificate reports the served model's state, whose inputs may differ from the last fold's
    elif certificate.last_path_end is not None and entry.dependence_of == "state":
        return  # its lag counts origins, whose spacing in the training rows only the data show
    elif not is_main and is_trained and entry.metric and "scaled_error" in (entry.metric.name, certificate.metric.name):
        return  # its rows span the window of a divisor where those of the certificate's report do not, or the reverse
    elif spec.dependence.basis == "declared" and certificate.baseline_fit is None:
        baseline_lag = (spec.baseline.lag or 0) if entry.baseline and spec.baseline else 0
        declared = dict(declared_spacings(spec.dependence, certificate.rows["total"]))
        yield from differs(
            "rho", one.rho, declared.get(one.lag - max(certificate.dependence.lag_paid(is_trained), baseline_lag), 1)
        )
    elif is_main and entry.dependence_of == "errors":
        long_run = [other for other in certificate.bounds if other.claim == "long_run"]
        if one is entry.derivations[0] and entry is long_run[-1] and (report := certificate.error_dependence):
            yield from differs("rho", one.rho, report.rho or 0.0)
    elif is_main and _has_its_curve(certificate, entry):
        yield from differs(
            "rho", one.rho, {point.lag: point.rho for point in certificate.dependence.curve}.get(one.lag, 1)
        )


def _check_complexity(certificate: Certificate, entry: Entry, one: Derivation, is_binary: bool) -> Iterator[Mismatch]:
    """Check that a derivation pays at least the nats that it owes, and that its blocks and tilts are as allowed."""
    follows_training = entry.evidence == "holdout" and not entry.is_of_own_model
    if not (one.is_tilt_picked and follows_training) and one.tilt_centre is not None:
        yield from differs("tilt_centre", one.tilt_centre, likely_tilt(one.blocks, is_binary))
    delta, grid = one.delta, float(tilt_costs(one.tilt_centre, one.is_tilt_picked)[one.tilt == TILTS][0])
    if entry.claim == "observed":
        grid += math.log(one.lag)
    elif entry in certificate.bounds:
        count = certificate.rows["training" if entry.evidence == "pac_bayes" else "holdout"]
        # A scaled error's warm-up is among the certificate's rows, and is not counted.
        count = min(count, entry.overall.rows) if entry.overall else count
        skips = follows_training and entry.dependence_of == "state"
        blocks, delta = blocks_and_delta(count, skips, Spacing(one.lag, one.rho), delta)
        yield from unequal("blocks", one.blocks, blocks)
        if entry.dependence_of == "state" and _has_its_curve(certificate, entry):
            grid += math.log(max(1, len(certificate.dependence.curve)))
    for term, owed in (("grid", grid), ("confidence", -math.log(delta)), ("choices", 0.0)):
        if (paid := getattr(one.complexity, term)) < owed - TOLERANCE:
            yield Mismatch(f"complexity.{term}", f"its {term} term is {paid}, but it owes {owed}.")


def check_derivation(certificate: Certificate, entry: Entry, question: Question, one: Derivation) -> Iterator[Mismatch]:
    """Check one one-sided bound's part of δ, value, lag, ρ and nats, and yield any mismatch."""
    if (share := question.shares.get((one.of, one.side))) is None or not _is_possible(one):
        yield Mismatch("derivations", f"that of the {one.side} bound on its {one.of} is impossible.")
        return
    is_binary = question.metric.definition.is_binary and one.of != "difference" and entry.predictions is None
    yield from differs("delta", one.delta, share * (entry.delta or 0), scale=0)
    yield from _check_value(one, question, is_binary)
    yield from _check_spacing(certificate, entry, one)
    yield from _check_complexity(certificate, entry, one, is_binary)
