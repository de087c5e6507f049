"""From one predictor's metrics to a certificate's entries, in the user's units and words."""

from typing import Any

from ergocert.core.bound.two_state import VACUOUS_ABOVE, bernstein
from ergocert.core.certificate import claims
from ergocert.core.certificate.claims import Derivation, Refusal
from ergocert.core.certificate.entry import Advice, Claim, Entry
from ergocert.core.certificate.subjects import Subject
from ergocert.core.certificate.text.advice import advise
from ergocert.core.certificate.text.statements import assumptions, statement
from ergocert.core.dependence.result import Dependence
from ergocert.core.metrics.metric import Units
from ergocert.core.rows.target import TargetRows


def _measured(rows: TargetRows, subject: Subject, counted: slice, units: Units) -> dict[str, Any]:
    metrics = subject.sample.metrics[counted]
    if not len(metrics):
        return {"rows": 0, "empirical": None}
    start, end = rows.series.clock.show(subject.times[counted][[0, -1]])
    at_cap = subject.at_cap if subject.baseline else rows.metric.fraction_at_cap(metrics)
    return {
        "rows": len(metrics),
        "empirical": units.from_fraction(metrics.mean()),
        "from": start,
        "to": end,
        "at_cap": at_cap,
    }


def _refused(
    rows: TargetRows, subject: Subject, refusal: Refusal, dependence: Dependence, units: Units
) -> dict[str, Any]:
    lacks_rows = bool(dependence.spacings) or dependence.report.cause == "too_few_rows" or subject.group is not None
    return _measured(rows, subject, slice(None), units) | {
        "status": "vacuous" if refusal.is_vacuous else "withheld",
        "bound": units.from_fraction(1.0) if refusal.is_vacuous else None,
        "reason": refusal.reason,
        "advice": Advice(dominant="rows" if lacks_rows else "dependence", text=refusal.reason),
    }


def _bounded(rows: TargetRows, subject: Subject, derivation: Derivation, status: str, units: Units) -> dict[str, Any]:
    return _measured(rows, subject, derivation.rows, units) | {
        "status": status if derivation.bound.value <= VACUOUS_ABOVE else "vacuous",
        "bound": units.from_fraction(derivation.bound.value),
        "blocks": derivation.blocks,
        "lag": derivation.spacing.lag,
        "rho": derivation.spacing.rho,
        "tilt": derivation.bound.tilt,
        "growth": derivation.bound.growth,
        "complexity": derivation.complexity,
    }


def make_entry(rows: TargetRows, subject: Subject, claim: Claim, dependence: Dependence, delta: float) -> Entry:
    """`delta` is this bound's part."""
    units, sample = Units.of(rows.metric.range, subject.baseline is not None), subject.sample
    if claim == "observed":
        derivation, status = claims.observed(sample, rows.spec.horizon, delta), "certified"
    else:
        derivation, status = claims.long_run(sample, dependence, delta), dependence.report.status

    fields: dict[str, Any] = {name: getattr(subject, name) for name in ("predictor", "evidence", "group", "baseline")}
    if isinstance(derivation, Refusal):
        fields |= _refused(rows, subject, derivation, dependence, units)
    else:
        fields |= _bounded(rows, subject, derivation, status, units)
        if claim == "long_run":
            mean, gap = float(sample.metrics[derivation.rows].mean()), derivation.spacing.gap()
            fields["bernstein"] = units.from_fraction(bernstein(mean, derivation.complexity.total, fields["rows"], gap))
    if subject.baseline is not None:
        fields["better"] = fields["bound"] is not None and fields["bound"] < 0

    entry = Entry.model_validate(fields | {"claim": claim, "target": rows.target.name, "range": rows.metric.range})
    words: dict[str, Any] = {"statement": statement(rows.spec, rows.metric, entry, bool(rows.series.clock.columns))}
    if isinstance(derivation, Derivation):
        words["assumptions"] = assumptions(rows, entry, dependence)
        words["advice"] = advise(entry, derivation, units, rows.spec.limit)
    return entry.model_copy(update=words)
