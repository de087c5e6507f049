"""From one predictor's metrics to a certificate's entries, in the user's units and words."""

from typing import Any

from ergocert.core.bound.two_state import VACUOUS_ABOVE, bernstein
from ergocert.core.certificate import claims
from ergocert.core.certificate.claims import Outcome, Refusal
from ergocert.core.certificate.document import Advice, Claim, Entry
from ergocert.core.certificate.subjects import Subject
from ergocert.core.certificate.text.advice import advise
from ergocert.core.certificate.text.statements import assumptions, statement
from ergocert.core.dependence.result import Dependence
from ergocert.core.metrics.metric import Units
from ergocert.core.rows.target import Case


def _measured(case: Case, subject: Subject, rows: slice, units: Units) -> dict[str, Any]:
    metrics = subject.sample.metrics[rows]
    if not len(metrics):
        return {"rows": 0, "empirical": None}
    start, end = case.table.clock.show(subject.times[rows][[0, -1]])
    at_cap = subject.at_cap if subject.baseline else case.metric.share_at_cap(metrics)
    return {
        "rows": len(metrics),
        "empirical": units.from_share(metrics.mean()),
        "from": start,
        "to": end,
        "at_cap": at_cap,
    }


def _refused(case: Case, subject: Subject, refusal: Refusal, dependence: Dependence, units: Units) -> dict[str, Any]:
    lacks_rows = bool(dependence.spacings) or dependence.report.cause == "too_few_rows" or subject.group is not None
    return _measured(case, subject, slice(None), units) | {
        "status": "vacuous" if refusal.is_vacuous else "withheld",
        "bound": units.from_share(1.0) if refusal.is_vacuous else None,
        "reason": refusal.reason,
        "advice": Advice(dominant="rows" if lacks_rows else "dependence", text=refusal.reason),
    }


def _bounded(case: Case, subject: Subject, outcome: Outcome, footing: str, units: Units) -> dict[str, Any]:
    return _measured(case, subject, outcome.rows, units) | {
        "status": footing if outcome.bound.value <= VACUOUS_ABOVE else "vacuous",
        "bound": units.from_share(outcome.bound.value),
        "blocks": outcome.blocks,
        "lag": outcome.spacing.lag,
        "rho": outcome.spacing.rho,
        "tilt": outcome.bound.tilt,
        "growth": outcome.bound.growth,
        "complexity": outcome.complexity,
    }


def make_entry(case: Case, subject: Subject, claim: Claim, dependence: Dependence, delta: float) -> Entry:
    """`delta` is this bound's share."""
    units, sample = Units.of(case.metric.range, subject.baseline is not None), subject.sample
    if claim == "observed":
        outcome, footing = claims.observed(sample, case.question.horizon, delta), "certified"
    else:
        outcome, footing = claims.long_run(sample, dependence, delta), dependence.report.status

    fields: dict[str, Any] = {name: getattr(subject, name) for name in ("predictor", "evidence", "group", "baseline")}
    if isinstance(outcome, Refusal):
        fields |= _refused(case, subject, outcome, dependence, units)
    else:
        fields |= _bounded(case, subject, outcome, footing, units)
        if claim == "long_run":
            mean, gap = float(sample.metrics[outcome.rows].mean()), outcome.spacing.gap()
            fields["bernstein"] = units.from_share(bernstein(mean, outcome.complexity.total, fields["rows"], gap))
    if subject.baseline is not None:
        fields["better"] = fields["bound"] is not None and fields["bound"] < 0

    entry = Entry.model_validate(fields | {"claim": claim, "target": case.question.target, "range": case.metric.range})
    words: dict[str, Any] = {"statement": statement(case, entry)}
    if isinstance(outcome, Outcome):
        words["assumptions"] = assumptions(case, entry, dependence)
        words["advice"] = advise(entry, outcome, units, case.question.limit)
    return entry.model_copy(update=words)
