"""Checks of an issued certificate. Each yields a sentence for every mismatch."""

import hashlib
import math
from collections.abc import Iterator

import numpy as np

from ergocert.core.bound.two_state import TILTS, VACUOUS_ABOVE, growths, levels
from ergocert.core.certificate import subjects
from ergocert.core.certificate.certify import certify
from ergocert.core.certificate.claims import blocks_and_delta, observed_grid
from ergocert.core.certificate.document import Certificate, Entry, Findings
from ergocert.core.certificate.fitted import evidence_of
from ergocert.core.certificate.own_model import external_case
from ergocert.core.certificate.text.phrases import confidence, lower, upper
from ergocert.core.certificate.text.summary import pick_headline
from ergocert.core.dependence.declared import own_spacings
from ergocert.core.dependence.result import Spacing
from ergocert.core.limits import Limits
from ergocert.core.metrics.metric import Units
from ergocert.core.model import Model
from ergocert.core.rows.prepare import prepare
from ergocert.core.rows.target import Case, cases_of
from ergocert.core.spec import DependenceSpec, ExternalSpec, Spec
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.read import read_table

_TOLERANCE = 1e-9
# Of the metric's range. Another machine's rounding can reorder tied ranks, and so move an estimate of ρ a little.
_LONG_RUN_TOLERANCE = 1e-3
_FOOTINGS = {"estimated": ("conditional",), "declared": ("declared",), "finite_state": ("certified", "conditional")}


def _differs(what: str, stated: float | None, found: float, scale: float = 1.0) -> Iterator[str]:
    if stated is None or not math.isclose(stated, found, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE * scale):
        yield f"{what} is stated as {stated}, but comes to {found}."


def _name(entry: Entry) -> str:
    extra = " against the baseline" if entry.baseline else "" if entry.group is None else f" for {entry.group!r}"
    return f"{entry.target!r}/{entry.predictor}/{entry.evidence}/{entry.claim}{extra}"


def _entries(certificate: Findings) -> list[Entry]:
    return [*certificate.bounds, *certificate.comparisons, *certificate.groups]


def _check_bound(certificate: Certificate, entry: Entry) -> Iterator[str]:
    units = Units.of(certificate.metric.range, entry.baseline is not None)
    if entry.complexity is None:
        if entry.stands or entry.bound != (None if entry.status == "withheld" else units.high):
            yield "it has a bound, and no arithmetic behind it."
        return
    tilt, growth, blocks, rho, mean = entry.tilt, entry.growth, entry.blocks, entry.rho, entry.empirical
    if (
        tilt not in TILTS
        or tilt is None
        or growth is None
        or rho is None
        or mean is None
        or not blocks
        or not 0 <= rho < 1
    ):
        yield "its tilt, growth, blocks, rho or measured loss is missing or impossible."
        return
    level = min(1.0, levels(np.array([growth - entry.complexity.total / blocks]), rho, np.array([tilt]))[0])
    yield from _differs("the bound", entry.bound, units.from_share(level), units.high)
    yield from _differs("the number of rows", entry.rows, blocks * (entry.lag or 0))
    # By Jensen's inequality G lies between its value for a 0/1 metric and that for a constant one.
    share = min(1.0, max(0.0, units.to_share(mean)))
    is_binary = certificate.metric.name in ("error_rate", "miss_rate") and not entry.baseline
    most = -tilt * share if is_binary else math.log(1 - share + math.exp(-tilt) * share)
    if not -tilt * share - _TOLERANCE <= growth <= most + _TOLERANCE:
        yield f"the growth {growth} cannot come from a measured loss of {mean}."
    footings = ("certified",) if entry.claim == "observed" else _FOOTINGS[certificate.spec["dependence"]["basis"]]
    if entry.status not in (("vacuous",) if level > VACUOUS_ABOVE else footings):
        yield f"its status cannot be {entry.status}."
    if entry.baseline is not None and entry.better != (units.from_share(level) < 0):
        yield "`better` does not follow from its bound."
    if entry.stands and entry.bound is not None:
        shown = lower(-entry.bound) if entry.better else upper(entry.bound)
        if f" {shown} " not in entry.statement or not entry.statement.startswith(f"{confidence(certificate.delta)},"):
            yield "its statement does not give its bound and its confidence."


def _check_declaration(certificate: Certificate, entry: Entry) -> Iterator[str]:
    declared = DependenceSpec.parse(certificate.spec["dependence"])
    if declared.basis != "declared" or entry.claim != "long_run" or entry.lag is None:
        return
    baseline_lag = (certificate.spec["baseline"]["lag"] or 0) if entry.baseline else 0
    step = entry.lag - max(certificate.dependence.longest_lag, baseline_lag)
    yield from _differs("rho", entry.rho, dict(own_spacings(declared, certificate.rows["total"])).get(step, 1.0))


def _check_payments(certificate: Certificate, entry: Entry) -> Iterator[str]:
    if (paid := entry.complexity) is None or entry.lag is None or entry.rho is None:
        return
    dependence, horizon = certificate.dependence, certificate.spec["horizon"]
    delta, grid = certificate.delta / certificate.shares, math.log(len(TILTS))
    if entry.claim == "observed":
        grid = observed_grid(horizon)
        yield from _differs("the spacing of its rows", entry.lag, horizon)
    elif entry.baseline is None:
        is_trained = entry.evidence == "pac_bayes"
        count = certificate.rows["training" if is_trained else "holdout"]
        follows_training = not is_trained and entry.predictor != "external"
        blocks, delta = blocks_and_delta(count, follows_training, Spacing(entry.lag, entry.rho), delta)
        yield from _differs("the number of blocks", entry.blocks, blocks)
        if dependence.basis == "estimated":
            grid += math.log(max(1, len(dependence.curve)))
            yield from _differs(
                "rho", entry.rho, {point.lag: point.rho for point in dependence.curve}.get(entry.lag, 1.0)
            )
    for term, owed in (("grid", grid), ("confidence", -math.log(delta)), ("choices", 0.0)):
        if getattr(paid, term) < owed - _TOLERANCE:
            yield f"its {term} term is {getattr(paid, term)}, but it owes {owed}."


def check_arithmetic(certificate: Certificate) -> Iterator[str]:
    views, entries = certificate.by_target(), _entries(certificate)
    yield from _differs("δ", certificate.delta, certificate.spec["delta"])
    owed = len(entries) + len(views) * (certificate.dependence.basis == "finite_state")
    if certificate.shares < owed or not all(view.bounds for view in views):
        yield f"δ is split into {certificate.shares} shares, for {len(entries)} bounds."
        return
    if certificate.headline != views[0].headline or not all(view.summary in certificate.summary for view in views):
        yield "The headline or the summary is not that of the targets."
    yield from _differs("The number of bounds", len(entries), sum(len(_entries(view)) for view in views))
    for view in views:
        yield from _check_target(view)


def _check_target(certificate: Certificate) -> Iterator[str]:
    entries = _entries(certificate)
    for span in {certificate.metric.range, *(entry.range for entry in entries)}:
        yield from _differs("The metric's range", span, certificate.metric.to_metric().range)
    for entry in entries:
        problems = [
            *_check_bound(certificate, entry),
            *_check_payments(certificate, entry),
            *_check_declaration(certificate, entry),
        ]
        yield from (f"{_name(entry)}: {problem}" for problem in problems)
    top, headline = pick_headline(certificate.bounds), certificate.headline
    stated = (headline.predictor, headline.claim, headline.status, headline.bound, headline.forward_looking)
    if stated != (top.predictor, top.claim, top.status, top.bound, top.claim == "long_run"):
        yield f"The headline is not that of {_name(top)}, the tightest bound that stands."
    if not certificate.summary.startswith(top.statement):
        yield "The summary does not open with the headline's statement."


def check_hash(what: str, stated: str | None, data: bytes) -> Iterator[str]:
    if (found := hashlib.sha256(data).hexdigest()) != stated:
        yield f"The {what} file has the SHA-256 {found}, but the certificate names {stated}."


def _check_losses(certificate: Certificate, entry: Entry, subject: subjects.Subject) -> Iterator[str]:
    metrics, units = subject.sample.metrics, Units.of(certificate.metric.range, entry.baseline is not None)
    if entry.rows > len(metrics):
        yield f"it counts {entry.rows} rows, but there are {len(metrics)}."
    elif entry.rows:
        metrics = metrics[: entry.rows] if entry.claim == "observed" else metrics[-entry.rows :]
        yield from _differs("the measured loss", entry.empirical, units.from_share(metrics.mean()), units.high)
        if entry.complexity is not None and entry.tilt in TILTS:
            yield from _differs("the growth", entry.growth, growths(metrics)[entry.tilt == TILTS][0])
            yield from _differs("the sampler term", entry.complexity.sampler, subject.sample.sampler)
            yield from _differs("the choices term", entry.complexity.choices, subject.sample.choices)


def check_measurements(certificate: Certificate, data: bytes, draws: bytes | None, limits: Limits) -> Iterator[str]:
    """Measure every loss again. The draws are needed for one of our fits."""
    table, _ = read_table(data, ReadOptions.parse(certificate.dataset.upload), limits)
    if draws is None:
        case, values = external_case(table, ExternalSpec.parse(certificate.spec))
        yield from _check_case(certificate, case, {"external": values}, None)
        return
    problem = prepare(table, Spec.parse(certificate.spec), limits)
    predictions, paid = evidence_of(problem, Model.from_safetensors(draws))
    for view, case, own in zip(certificate.by_target(), cases_of(problem), predictions, strict=False):
        yield from _check_case(view, case, own, paid)


def _check_case(
    certificate: Certificate, case: Case, predictions: subjects.ByPredictor, paid: subjects.Paid | None
) -> Iterator[str]:
    yield from _differs("The metric's range", certificate.metric.range, case.metric.range)
    yield from _differs("The number of shares of δ", certificate.shares, case.shares)
    metrics = subjects.metrics_of(case, predictions)
    found = subjects.main_subjects(case, metrics, paid) + subjects.comparison_subjects(case, metrics)
    by_key = {
        (one.predictor, one.evidence, one.group, not one.baseline): one
        for one in found + subjects.group_subjects(case, metrics)
    }
    for entry in _entries(certificate):
        if (subject := by_key.get((entry.predictor, entry.evidence, entry.group, not entry.baseline))) is None:
            yield f"{_name(entry)}: the spec does not ask for it."
        else:
            yield from (f"{_name(entry)}: {problem}" for problem in _check_losses(certificate, entry, subject))
    redone = _entries(certify(case, predictions, paid))
    yield from _differs("The number of bounds", len(_entries(certificate)), len(redone))
    for entry, own in zip(_entries(certificate), redone, strict=False):
        is_low = (
            entry.bound is not None
            and own.bound is not None
            and entry.bound < own.bound - _LONG_RUN_TOLERANCE * own.range
        )
        if is_low or (entry.status, len(entry.assumptions)) != (own.status, len(own.assumptions)):
            yield f"{_name(entry)}: the data give {own.bound}, {own.status}, on {len(own.assumptions)} assumptions."
