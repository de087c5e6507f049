"""The checks that need the data, and for one of our fits, its draws."""

from collections.abc import Iterator

from ergocert.core.certificate.certify import certify
from ergocert.core.certificate.document import Certificate
from ergocert.core.certificate.entry import Entry
from ergocert.core.certificate.fitted import evidence_of, intervals_of
from ergocert.core.certificate.own_model import own_intervals
from ergocert.core.certificate.subjects import ByPredictor, FitComplexity
from ergocert.core.errors import InputError
from ergocert.core.intervals.calibration import Issued
from ergocert.core.limits import Limits
from ergocert.core.model import Model
from ergocert.core.rows.baselines import BaselineFit
from ergocert.core.rows.own_model import prepare_own_model
from ergocert.core.rows.prepare import prepare
from ergocert.core.rows.target import TargetRows
from ergocert.core.spec import ExternalSpec
from ergocert.core.tables.later import contents_sha256
from ergocert.core.tables.read import read_table
from ergocert.core.tables.table import Table
from ergocert.core.verification.format_1 import measurements as format_1
from ergocert.core.verification.mismatch import REDONE_TOLERANCE, Mismatch, differs, unequal, within

_EXACT = (
    "status",
    "group",
    "baseline",
    "rows",
    "predictions",
    "series",
    "start",
    "end",
    "silent_about",
    "is_partial",
    "dependence_of",
)
_MEASURED = ("range", "empirical", "uncapped", "at_cap", "model_empirical", "baseline_empirical")


def _check_entry(stated: Entry, redone: Entry) -> Iterator[Mismatch]:
    for name in _EXACT:
        yield from unequal(name, getattr(stated, name), getattr(redone, name))
    yield from unequal("assumptions", len(stated.assumptions), len(redone.assumptions))
    scale = max(abs(redone.range), abs(redone.lower or 0))
    for name in _MEASURED:
        yield from differs(name, getattr(stated, name) or 0.0, getattr(redone, name) or 0.0, scale)
    for ours, theirs in zip(stated.derivations, redone.derivations, strict=False):
        for term in ("sampler", "choices"):
            yield from differs(f"complexity.{term}", getattr(ours.complexity, term), getattr(theirs.complexity, term))
        if ours.method == "two_state" and (ours.tilt, ours.lag) == (theirs.tilt, theirs.lag):
            yield from differs("growth", ours.growth, theirs.growth)
    for name, sign in (("bound", 1), ("lower", -1)):
        if sign * ((getattr(redone, name) or 0) - (getattr(stated, name) or 0)) > REDONE_TOLERANCE * scale:
            yield Mismatch(
                name, f"`{name}` is stated as {getattr(stated, name)}, but the data give {getattr(redone, name)}."
            )


def _check_target(
    view: Certificate,
    rows: TargetRows,
    predictions: ByPredictor,
    complexity: FitComplexity | None,
    issued: Issued | None,
) -> Iterator[Mismatch]:
    if view.format == 1:
        yield from format_1.check_target(view, rows, predictions, complexity)
        return
    redone = certify(rows, predictions, complexity, issued)
    for name, value in redone.metric.options.items():
        stated = view.metric.options.get(name)
        is_number = isinstance(value, float) and isinstance(stated, float)
        yield from (differs if is_number else unequal)(f"metric.{name}", stated, value)
    stated_entries = [*view.entries, *(one for one in view.requirements if one.target == rows.target.name)]
    if len(entries := [*redone.entries, *redone.requirements]) != len(stated_entries):
        yield Mismatch("bounds", f"It has {len(stated_entries)} bounds, and the spec asks for {len(entries)}.")
    for ours, theirs in zip(stated_entries, entries, strict=False):
        yield from within(ours, _check_entry(ours, theirs))
    if view.interval and redone.interval:
        yield from within(view.interval.entry, _check_entry(view.interval.entry, redone.interval.entry))
    for alert in rows.notes.alerts:
        if alert not in view.summary:
            yield Mismatch("summary", f"The summary lacks this warning: {alert}")


def check_table_hash(stated: str | None, data: bytes) -> Iterator[Mismatch]:
    """A data set that has a parent was never one file, so its table stands for it."""
    try:
        found = contents_sha256(Table.from_parquet(data))
    except (ValueError, KeyError, OSError):
        found = None
    if found != stated:
        yield Mismatch("data", "The data are not this certificate's. Give the file from GET /v1/datasets/{id}/table.")


def check_measurements(
    certificate: Certificate, data: bytes, draws: bytes | None, limits: Limits, baseline_fit: BaselineFit | None = None
) -> Iterator[Mismatch]:
    """Measure every loss again, and redo every bound."""
    facts, spec = certificate.dataset, certificate.resolved_spec
    table = Table.from_parquet(data) if facts.parent else read_table(data, facts.read_options, limits)[0]
    if isinstance(spec, ExternalSpec):
        model = prepare_own_model(table, spec, baseline_fit)
        yield from _check_target(certificate, model.rows, {"external": model.predictions}, None, own_intervals(model))
        return
    if draws is None:
        raise InputError("This certificate is of a fit, so its losses cannot be measured without its draws.")
    rows = prepare(table, spec, limits, baseline_fit)
    predictions, complexity = evidence_of(rows, fitted := Model.from_safetensors(draws))
    issued = intervals_of(rows, fitted, predictions)
    for view, target, values in zip(certificate.by_target(), rows.targets, predictions, strict=False):
        yield from _check_target(view, target, values, complexity, issued)
