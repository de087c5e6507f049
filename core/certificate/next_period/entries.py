"""This builds the entries of the `next_period` claim, with their sentences."""

from typing import Any

import numpy as np

from ergocert.core.certificate.bounds.losses import Subject
from ergocert.core.certificate.bounds.needed_sides import Question
from ergocert.core.certificate.bounds.one_sided import Refusal
from ergocert.core.certificate.conclusions.decisions import rank
from ergocert.core.certificate.next_period.ends import delta_of, promise_of
from ergocert.core.certificate.next_period.schedule import LEAST_BLOCKS, Schedule, schedule_of, time_at
from ergocert.core.certificate.next_period.stretches import facts_of, measure, on_schedule
from ergocert.core.certificate.records.entry import Entry, Overall
from ergocert.core.certificate.words.assumptions import period_assumptions
from ergocert.core.certificate.words.next_period import GROUND, period_statement
from ergocert.core.metrics.metric import MetricFacts
from ergocert.core.origins.cycles import Coverage, silence_of


def _overall(subject: Subject, question: Question) -> Overall:
    """Measure the metric with no cap on all a subject's outcomes. A comparison is a share of the baseline's error."""
    values, baselines = measure(subject, np.zeros(1, np.int64))
    ours, rows = float(values[0]), len(subject.starts)
    if baselines is None or question.weight is None:
        return Overall(rows=rows, value=None if np.isnan(ours) else ours)
    theirs = float(baselines[0])
    return Overall(
        rows=rows, value=ours / theirs - question.weight if theirs > 0 else None, model=ours, baseline=theirs
    )


def _measured(whole: Subject, subject: Subject, question: Question) -> dict[str, Any]:
    """Give the fields that describe the past: `subject` has the outcomes that the ends come from, and `whole` all."""
    points, counted = subject.rows.points, subject.counted
    fields: dict[str, Any] = {"rows": len(subject.starts), "empirical": None}
    if len(whole.counted):
        fields["overall"] = _overall(whole, question)
    if not len(counted):
        return fields
    own = _overall(subject, question)
    fields |= {"empirical": own.value, "uncapped": own.value}
    if question.weight is not None:
        fields |= {"model_empirical": own.model, "baseline_empirical": own.baseline}
    if subject.rows.layout.is_pooled:
        fields["predictions"] = len(counted)
    if points.panel:
        fields["series"] = len(np.unique(points.series_ids[counted]))
    return fields


def _calendar(subject: Subject, schedule: Schedule) -> dict[str, Any]:
    """Give the period's first and last outcome, and any cycle of the calendar that the schedule's rows do not cover."""
    spec, points = subject.rows.spec, subject.rows.points
    counted = subject.counted[points.origins[subject.counted] >= schedule.edges[0]]
    covered = Coverage.of(points.clock, points.ticks[counted], points.times[counted])
    cycle, is_partial = silence_of(points.clock, covered, subject.rows.whole)
    ticks = schedule.first + spec.horizon, schedule.final + spec.furthest
    start, end = points.clock.show(np.array([time_at(subject, tick) for tick in ticks]))
    return {"from": start, "to": end, "silent_about": cycle, "is_partial": is_partial}


class Outlook:
    """An outlook makes the entries that share one subject's blocks and period: its own, and those of its groups."""

    def __init__(self, subject: Subject, question: Question, delta: float | None = None) -> None:
        self._subject, self._question, self._delta = subject, question, delta or delta_of(subject.rows.spec)
        counted = subject.under("next_period")
        self._schedule = schedule_of(counted)
        self._dates = {} if isinstance(self._schedule, Refusal) else _calendar(counted, self._schedule)

    def _objection(self, subject: Subject) -> str | None:
        """Say why this kind of subject can have no promise, whatever it measured, or give None if it can."""
        if subject.group is not None and subject.rows.groups and subject.rows.groups.objection:
            return subject.rows.groups.objection
        if self._question.weight is not None and self._question.metric.units.low < 0:
            return "Over the next period, models are compared by the ratio of their errors, and these can be below 0."
        return None

    def _figures(self, whole: Subject) -> dict[str, Any]:
        """Give what a subject measured, and either its ends with all that they come from, or why it has none."""
        subject, question, schedule = whole.under("next_period"), self._question, self._schedule
        refused = {"status": "withheld", "bound": None}
        if isinstance(schedule, Refusal):
            return _measured(whole, subject, question) | refused | {"reason": schedule.reason}
        subject, rows = on_schedule(subject, schedule)
        fields = _measured(whole, subject, question) | self._dates
        if reason := self._objection(subject):
            return fields | refused | {"reason": reason}
        if len(rows) < LEAST_BLOCKS:
            reason = (
                f"A promise needs the group to be steadily present in the last {LEAST_BLOCKS} stretches of the past."
            )
            return fields | refused | {"reason": reason}
        if question.weight is not None and fields["empirical"] is None:
            return fields | refused | {"reason": "The baseline made no error, so there is no ratio to it."}
        fields["period"] = facts = facts_of(subject, rows, question, schedule)
        measured = [value for value in (fields["empirical"], fields["overall"].value) if value is not None]
        if isinstance(promise := promise_of(facts, question, self._delta, measured), Refusal):
            return fields | refused | {"reason": promise.reason}
        grounds = {"ground": GROUND, "assumptions": period_assumptions(self._subject, question.metric, schedule.steps)}
        return fields | promise._asdict() | grounds

    def fields(self, group: Subject | None = None) -> dict[str, Any]:
        """Give the fields of the subject's entry, or of one of its groups', apart from its ranking and statement."""
        subject, metric = group or self._subject, self._question.metric
        rows, facts, baseline = subject.rows, MetricFacts.of(metric), subject.measure.baseline
        return self._figures(subject) | {
            "target": rows.target.name,
            "candidate": rows.spec.candidate,
            "range": metric.range,
            "metric": None if facts == MetricFacts.of(rows.metric) else facts,
            "predictor": subject.predictor,
            "evidence": subject.evidence,
            "group": subject.group,
            "baseline": baseline.name if baseline else None,
            "folds": subject.folds,
            "claim": "next_period",
            "delta": self._delta,
            "doubt": rows.notes.doubt,
        }

    def entry(self, group: Subject | None = None) -> Entry:
        """Build the subject's whole entry, or that of one of its groups."""
        entry, rows = Entry.model_validate(self.fields(group)), self._subject.rows
        if self._question.weight is not None:
            entry = entry.model_copy(update=rank(entry)._asdict())
        words = period_statement(rows.spec, self._question.metric, entry, rows.points.clock.dates)
        return entry.model_copy(update={"statement": words})
