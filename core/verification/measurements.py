"""The checks that need the data, and for one of our fits, its draws."""

from collections.abc import Iterator

from ergocert.core.bound.two_state import TILTS, growths
from ergocert.core.certificate import subjects
from ergocert.core.certificate.budget import delta_parts
from ergocert.core.certificate.certify import certify
from ergocert.core.certificate.document import Certificate
from ergocert.core.certificate.entry import Entry
from ergocert.core.certificate.fitted import evidence_of
from ergocert.core.certificate.subjects import ByPredictor, FitComplexity, Subject
from ergocert.core.errors import InputError
from ergocert.core.limits import Limits
from ergocert.core.metrics.metric import Units
from ergocert.core.model import Model
from ergocert.core.rows.own_model import prepare_own_model
from ergocert.core.rows.prepare import prepare
from ergocert.core.rows.target import TargetRows
from ergocert.core.spec import ExternalSpec
from ergocert.core.tables.read import read_table
from ergocert.core.verification.mismatch import Mismatch, differs, name_of, within

# Of the metric's range. Another machine's rounding can reorder tied ranks, and so move an estimate of ρ a little.
_LONG_RUN_TOLERANCE = 1e-3


def _check_losses(entry: Entry, subject: Subject | None) -> Iterator[Mismatch]:
    if subject is None:
        yield Mismatch("bounds", "the spec does not ask for it.")
        return
    metrics, units = subject.sample.metrics, Units.of(entry.range, entry.baseline is not None)
    if entry.rows > len(metrics):
        yield Mismatch("rows", f"it counts {entry.rows} rows, but there are {len(metrics)}.")
    elif entry.rows:
        metrics = metrics[: entry.rows] if entry.claim == "observed" else metrics[-entry.rows :]
        yield from differs("empirical", entry.empirical, units.from_fraction(metrics.mean()), units.high)
        if entry.complexity is not None and entry.tilt in TILTS:
            yield from differs("growth", entry.growth, growths(metrics)[entry.tilt == TILTS][0])
            yield from differs("complexity.sampler", entry.complexity.sampler, subject.sample.sampler)
            yield from differs("complexity.choices", entry.complexity.choices, subject.sample.choices)


def _check_redone(stated: Entry, redone: Entry) -> Iterator[Mismatch]:
    found = f"the data give {redone.bound}, {redone.status}, on {len(redone.assumptions)} assumptions."
    if stated.status != redone.status:
        yield Mismatch("status", found, name_of(stated))
    elif len(stated.assumptions) != len(redone.assumptions):
        yield Mismatch("assumptions", found, name_of(stated))
    elif (stated.bound or 0) < (redone.bound or 0) - _LONG_RUN_TOLERANCE * redone.range:
        yield Mismatch("bound", found, name_of(stated))


def _check_target(
    certificate: Certificate, rows: TargetRows, predictions: ByPredictor, complexity: FitComplexity | None
) -> Iterator[Mismatch]:
    yield from differs("range", certificate.metric.range, rows.metric.range)
    yield from differs("shares", certificate.shares, delta_parts(rows))
    metrics = subjects.metrics_of(rows, predictions)
    found = subjects.main_subjects(rows, metrics, complexity) + subjects.comparison_subjects(rows, metrics)
    by_key = {
        (one.predictor, one.evidence, one.group, not one.baseline): one
        for one in found + subjects.group_subjects(rows, metrics)
    }
    for entry in certificate.entries:
        subject = by_key.get((entry.predictor, entry.evidence, entry.group, not entry.baseline))
        yield from within(entry, _check_losses(entry, subject))
    redone = certify(rows, predictions, complexity).entries
    if len(redone) != len(certificate.entries):
        yield Mismatch("bounds", f"It has {len(certificate.entries)} bounds, and the spec asks for {len(redone)}.")
    for pair in zip(certificate.entries, redone, strict=False):
        yield from _check_redone(*pair)


def check_measurements(
    certificate: Certificate, data: bytes, draws: bytes | None, limits: Limits
) -> Iterator[Mismatch]:
    """Measure every loss again, and redo every bound."""
    table, spec = read_table(data, certificate.dataset.read_options, limits)[0], certificate.resolved_spec
    if isinstance(spec, ExternalSpec):
        model = prepare_own_model(table, spec)
        yield from _check_target(certificate, model.rows, {"external": model.predictions}, None)
        return
    if draws is None:
        raise InputError("This certificate is of a fit, so its losses cannot be measured without its draws.")
    rows = prepare(table, spec, limits)
    predictions, complexity = evidence_of(rows, Model.from_safetensors(draws))
    for view, target, values in zip(certificate.by_target(), rows.targets, predictions, strict=False):
        yield from _check_target(view, target, values, complexity)
