"""This turns a confidence interval into a certificate's entry, in the user's units and with its sentences."""

import math
from typing import Any

import numpy as np

from ergocert.core.arrays import with_nulls
from ergocert.core.bound.two_state import bernstein
from ergocert.core.certificate.bounds.two_sided import TwoSidedBound, value_of
from ergocert.core.certificate.conclusions.decisions import rank
from ergocert.core.certificate.records.entry import Advice, Entry, Overall
from ergocert.core.certificate.words.advice import advise
from ergocert.core.certificate.words.assumptions import assumptions, ground
from ergocert.core.certificate.words.statements import statement
from ergocert.core.metrics.metric import MetricFacts
from ergocert.core.origins.cycles import Coverage, silence_of
from ergocert.core.origins.points import row_means

FROM_FIRST_DERIVATION = ("method", "blocks", "lag", "rho", "tilt", "growth", "complexity")
_STANDARD_ERRORS = 3.0


def _luck(interval: TwoSidedBound, means: list[float]) -> tuple[float, float]:
    """Work out how far down and up luck could move what the cap hides, from `means`, which have no cap.

    A few large misses are a poor guide to their own mean. So this allows three of their standard errors, on each
    side on which the cap hides anything.
    """
    question, whole = interval.question, interval.whole
    name, places, starts = question.needs("upper")[0][0], whole.counted, whole.starts
    part = whole.scored.parts[name]
    hidden = row_means(part.uncapped[places], starts) - (part.units.low + part.units.width * whole.row_means(name))
    by_row = np.where(whole.scored.at_cap(places, starts) > 0, hidden, 0.0) * np.diff(starts, append=len(places))
    margin = _STANDARD_ERRORS * math.hypot(*by_row[by_row != 0]) / len(places)
    sides = (-margin * bool((by_row < 0).any()), margin * bool((by_row > 0).any()))
    below, above = (abs(question.combine([means[0] + side, *means[1:]]) - question.combine(means)) for side in sides)
    return below, above


def _overall(interval: TwoSidedBound) -> Overall:
    """Measure the metric with no cap on all the entry's outcomes, including those that its bound skips."""
    question, scored, places = interval.question, interval.subject.scored, interval.whole.counted
    means = {name: float(part.uncapped[places].mean()) for name, part in scored.parts.items()}
    needed = [means[name] for name, _ in question.needs("upper")]
    return Overall(
        rows=len(interval.subject.starts),
        value=None if question.metric.definition.ratio and not any(needed) else question.combine(needed),
        luck=_luck(interval, needed),
        model=None if scored.baseline is None else means["metric"],
        baseline=None if scored.baseline is None else float(scored.baseline[places].mean()),
    )


def measured_fields(interval: TwoSidedBound) -> dict[str, Any]:
    """Give an entry's fields that describe its counted rows: how many, from when to when, and what they measured."""
    subject, question, counted = interval.subject, interval.question, interval.counted
    if not len(counted):
        return {"rows": 0, "empirical": None}
    points, scored = subject.rows.points, subject.scored
    means, kept = {name: interval.kept.capped(name) for name in scored.parts}, interval.kept
    at_cap = float(np.average(scored.at_cap(counted, kept.starts), weights=kept.weights))
    names = [name for name, _ in question.needs("upper")]
    start, end = points.clock.show(np.array([points.times[counted].min(), points.times[counted].max()]))
    fields = {
        "rows": len(interval.rows),
        "empirical": question.combine([means[name] for name in names]),
        "uncapped": question.combine([interval.mean(scored.parts[name].uncapped) for name in names]),
        "overall": _overall(interval),
        "from": start,
        "to": end,
        "at_cap": None if question.metric.cap is None else at_cap,
    }
    if question.metric.definition.statistic:
        ours, whole = (with_nulls(one.by_stretch(np.zeros(1, np.int64)))[0] for one in (subject, interval.whole))
        fields |= {"empirical": ours, "uncapped": ours, "overall": Overall(rows=len(subject.starts), value=whole)}
    if subject.rows.layout.is_pooled:
        fields["predictions"] = len(counted)
    if points.panel:
        fields["series"] = len(np.unique(points.series_ids[counted]))
    if scored.baseline is not None:
        theirs = interval.capped(question.metric, question.metric.units, scored.baseline[counted])
        fields |= {"model_empirical": means["metric"], "baseline_empirical": theirs}
    if interval.claim == "long_run":
        covered = Coverage.of(points.clock, points.ticks[counted], points.times[counted])
        fields["silent_about"], fields["is_partial"] = silence_of(points.clock, covered, subject.rows.whole)
    return fields


def _refused(interval: TwoSidedBound) -> dict[str, Any]:
    """Give the fields of an entry whose bound is refused: its status, the reason and the advice."""
    refusal, dependence, groups = interval.refusal, interval.dependence, interval.subject.rows.groups
    assert refusal is not None
    if dependence and not refusal.is_contradicted:
        lacks_rows = bool(dependence.spacings) or dependence.report.cause == "too_few_rows"
    else:
        lacks_rows = not (groups and groups.objection) and not refusal.is_contradicted
    lower, upper = interval.question.units if refusal.is_vacuous else (None, None)
    return {
        "status": "vacuous" if refusal.is_vacuous else "withheld",
        "bound": upper,
        "lower": lower,
        "reason": refusal.reason,
        "advice": Advice(dominant="rows" if lacks_rows else "dependence", text=refusal.reason),
    }


def _bounded(interval: TwoSidedBound) -> dict[str, Any]:
    """Give the fields of an entry that has a bound: its status, its ends and its derivations."""
    question, ends, derivations = interval.question, interval.ends, interval.derivations()
    first, status = derivations[0], "declared" if interval.subject.rows.spec.independent_series else "certified"
    status = interval.dependence.report.status if interval.dependence else status
    fields = {name: getattr(first, name) for name in FROM_FIRST_DERIVATION} | {
        "status": "vacuous" if question.is_vacuous(ends) else status,
        "bound": ends.upper,
        "lower": ends.lower,
        "derivations": derivations,
    }
    if interval.claim == "long_run" and first.side == "upper" and not question.metric.definition.ratio:
        gap = (1 - first.rho**2) / first.lag
        level = bernstein(first.mean, first.complexity.total, len(interval.rows), gap)
        fields["bernstein"] = value_of(question.units, "upper", level, first.weight)
    return fields


def entry_fields(interval: TwoSidedBound) -> dict[str, Any]:
    """Give the fields of an interval's entry, apart from its ranking and the sentences that are added later."""
    subject, metric, notes = interval.subject, interval.question.metric, interval.subject.rows.notes
    fields = measured_fields(interval) | (_refused(interval) if interval.refusal else _bounded(interval))
    if baseline := subject.measure.baseline:
        fields |= {"baseline": baseline.name}
    facts = MetricFacts.of(metric)
    return fields | {
        "target": subject.rows.target.name,
        "candidate": subject.rows.spec.candidate,
        "range": metric.range,
        "metric": None if facts == MetricFacts.of(subject.rows.metric) else facts,
        "predictor": subject.predictor,
        "evidence": subject.evidence,
        "group": subject.group,
        "folds": subject.folds,
        "claim": interval.claim,
        "delta": interval.delta,
        "doubt": notes.doubt,
        "dependence_of": interval.dependence and interval.dependence.report.of,
    }


def grounded(entry: Entry, interval: TwoSidedBound) -> dict[str, Any]:
    """Give an entry's `ground` and `assumptions` fields, or no fields if its bound is refused."""
    if interval.refusal:
        return {}
    return {"ground": ground(entry), "assumptions": assumptions(interval.subject.rows, entry, interval)}


def make_entry(interval: TwoSidedBound) -> Entry:
    """Build an interval's whole entry: its figures, its ranking against any baseline, its sentences and its advice."""
    entry, rows = Entry.model_validate(entry_fields(interval)), interval.subject.rows
    if interval.question.weight is not None:
        entry = entry.model_copy(update=rank(entry)._asdict())
    words = {"statement": statement(rows.spec, interval.question.metric, entry, rows.points.clock)}
    advice = {} if interval.refusal else {"advice": advise(entry, interval)}
    return entry.model_copy(update=words | grounded(entry, interval) | advice)
