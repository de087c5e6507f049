"""This turns one target's evidence into all of a certificate's findings."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from ergocert.core.alarms.course import WarningLevels
from ergocert.core.alarms.schedule import Schedule, UsualErrors
from ergocert.core.certificate.assembly.bound_entries import make_entry
from ergocert.core.certificate.assembly.scores import brief_scores, scores_of, series_scores
from ergocert.core.certificate.assembly.validation import validation_of
from ergocert.core.certificate.assembly.verdict import PAST_SHARES, judge, verdict_of
from ergocert.core.certificate.bounds.contradictions import (
    broken_when_held_out,
    recent_change,
    withheld_for,
    without_outdated_ends,
)
from ergocert.core.certificate.bounds.delta_budget import Budget, Key, judged
from ergocert.core.certificate.bounds.dependence import DependenceEstimates
from ergocert.core.certificate.bounds.losses import Subject
from ergocert.core.certificate.bounds.needed_sides import Question
from ergocert.core.certificate.bounds.one_sided import Refusal
from ergocert.core.certificate.bounds.two_sided import TwoSidedBound, derive
from ergocert.core.certificate.conclusions.headline import headline_of
from ergocert.core.certificate.next_period.entries import Outlook
from ergocert.core.certificate.records.certificate import Findings, Headline
from ergocert.core.certificate.records.entry import Entry, EvidenceKind, IntervalFindings, RequirementResult
from ergocert.core.certificate.warning_levels import warning_levels
from ergocert.core.certificate.words.cautions import alerts, cautions
from ergocert.core.certificate.words.promise import CONDITION, promise
from ergocert.core.certificate.words.summary import summarise
from ergocert.core.dependence.result import Dependence, DependenceReport
from ergocert.core.evidence.table import Evidence
from ergocert.core.evidence.targets import Measure
from ergocert.core.intervals.calibration import Issued
from ergocert.core.intervals.state import learning_rate
from ergocert.core.metrics.definitions.columns import INTERVAL_MISS_RATE
from ergocert.core.metrics.metric import Metric, MetricFacts
from ergocert.core.origins.split import counts_with
from ergocert.core.spec import Claim, PredictorName

OWN_ENDS = {"lower": "lower", "upper": "upper"}  # as predictions name them
_MOST_BRIEF_ORIGINS = 100_000  # past this, a long-run bound is most of the work of certifying a candidate
_ONLY_THE_LEADER = (
    f"On over {_MOST_BRIEF_ORIGINS:,} origins, only the leading candidate's long-run bound is worked out. For this "
    "one's, certify it alone, or give a requirement the `long_run` claim."
)


class _AllBounds:
    """This derives every confidence interval that the spec asks for, for one target."""

    def __init__(self, evidence: Evidence, is_brief: bool = False) -> None:
        self._is_brief = is_brief
        self._rows, self._complexity, self._budget = evidence.rows, evidence.complexity, Budget.of(evidence.rows.spec)
        self._estimates = DependenceEstimates(evidence.rows, evidence.predictions, self._budget.states)
        self.changes: dict[PredictorName, str] = {}
        self._subjects: dict[tuple[Measure, PredictorName, EvidenceKind], Subject] = {}
        self._served = _AllBounds(evidence.served) if evidence.served else None

    @cached_property
    def entries(self) -> dict[Key, TwoSidedBound]:
        """Derive each bound and comparison of the δ budget. Those on training rows are about the served model."""
        return {
            key: (self._served if self._served and key[2] == "pac_bayes" else self)._entry(key, delta)
            for key, delta in self._budget.entries.items()
        }

    def _subject(self, measure: Measure, predictor: PredictorName, evidence: EvidenceKind) -> Subject:
        """Give the subject of the bounds on a predictor's held-out rows or training rows, which they all share."""
        if (key := (measure, predictor, evidence)) not in self._subjects:
            scored = self._estimates.scored(measure, predictor)
            if evidence == "holdout":
                self._subjects[key] = Subject.held_out(self._rows, measure, scored, predictor)
            else:
                assert self._complexity is not None
                self._subjects[key] = Subject.trained(self._rows, measure, scored, self._complexity)
        return self._subjects[key]

    def _derive(self, subject: Subject, question: Question, claim: Claim, delta: float) -> TwoSidedBound:
        """Derive an interval, and withhold it if it speaks of the long run and the latest rows contradict it."""
        interval, rows = derive(self._estimates, subject, question, claim, delta), self._rows
        if claim == "observed" or question.metric.definition.statistic:
            return interval
        has_holdout = rows.training_count < len(rows)
        latest = self._subject(subject.measure, subject.predictor, "holdout").under(claim) if has_holdout else subject
        # A dependence that was declared or proved allows for its own bad spells.
        is_estimated = rows.spec.dependence.basis == "estimated"
        if is_estimated and (change := self.changes.get(subject.predictor) or recent_change(interval, latest)):
            # The model's own bounds come first. A change that they show also withholds its comparisons and verdicts.
            if subject.measure is rows.main and subject.evidence == latest.evidence:
                self.changes[subject.predictor] = change
            return withheld_for(interval, change)
        if is_estimated and len(latest.counted):
            interval = without_outdated_ends(interval, latest)
        return withheld_for(interval, reason) if (reason := broken_when_held_out(interval, latest)) else interval

    def _entry(self, key: Key, delta: float) -> TwoSidedBound:
        """Derive the interval of one bound or comparison in the δ budget."""
        kind, predictor, evidence, claim = key
        measure = self._rows.main if kind == "bounds" else self._rows.comparison
        assert measure is not None
        question = Question.of(measure.metric, is_comparison=kind == "comparisons")
        subject = self._subject(measure, predictor, evidence)
        is_optional = self._is_brief and claim == "long_run" != self._rows.spec.default_claim
        if is_optional and len(subject.starts) > _MOST_BRIEF_ORIGINS:
            report = DependenceReport(
                basis=self._rows.spec.dependence.basis, status="withheld", longest_lag=measure.points.longest_lag
            )
            refusal = Refusal(_ONLY_THE_LEADER, is_contradicted=True)
            return TwoSidedBound(subject, subject, question, claim, delta, {}, Dependence(report), refusal)
        return self._derive(subject, question, claim, delta)

    def promises(self, measure: Measure | None) -> Iterator[Entry]:
        """Make each held-out predictor's `next_period` entry, for the main measure or for the comparison."""
        for name in self._rows.spec.held_out_predictors if measure else ():
            assert measure is not None
            question = Question.of(measure.metric, is_comparison=measure.baseline is not None)
            yield Outlook(self._subject(measure, name, "holdout"), question).entry()

    def group_promises(self) -> Iterator[Entry]:
        """Make each group's `next_period` entry, for the predictor that requirements are about."""
        if groups := self._rows.groups:
            subject = self._subject(self._rows.main, self._rows.spec.judged_predictor, "holdout")
            yield from map(Outlook(subject, Question.of(self._rows.metric)).entry, subject.in_groups(groups))

    def groups(self) -> Iterator[TwoSidedBound]:
        """Derive an observed interval for each group and each held-out predictor."""
        if (groups := self._rows.groups) is None:
            return
        predictors, question = self._rows.spec.held_out_predictors, Question.of(self._rows.metric)
        delta = self._budget.groups / len(predictors) / max(1, len(groups.labels))
        for subject in (self._subject(self._rows.main, name, "holdout") for name in predictors):
            for group in subject.in_groups(groups):
                yield derive(self._estimates, group, question, "observed", delta)

    def requirements(self) -> Iterator[RequirementResult]:
        """Derive an interval for each of the spec's requirements, and decide the requirement from it."""
        for asked, measure in self._rows.requirements:
            subject, question = (
                self._subject(measure, *judged(self._rows.spec)),
                Question.of_requirement(measure.metric, asked),
            )
            claim, delta = asked.claim or self._rows.spec.default_claim, self._budget.requirement
            past = self._derive(subject, question, "observed", delta * PAST_SHARES[claim])
            if claim == "long_run":
                yield judge(asked, self._derive(subject, question, claim, delta - past.delta), past)
            else:
                yield judge(asked, past if claim == "observed" else Outlook(subject, question), past)

    def miss_rate(self, issued: Issued) -> IntervalFindings:
        """Bound how often the prediction intervals missed on the held-out rows, and state what they promise."""
        rows, ends = self._rows, {"lower": issued.lower, "upper": issued.upper}
        metric = Metric(INTERVAL_MISS_RATE.name, replace(rows.metric.parameters, options=OWN_ENDS, columns=ends))
        measure = Measure(metric, rows.points, None, ~np.isnan(issued.lower))
        subject = self._subject(measure, rows.spec.judged_predictor, "holdout")
        entry = make_entry(derive(self._estimates, subject, Question.of(metric), "observed", self._budget.interval))
        return IntervalFindings(
            level=issued.state.level,
            miss_rate=entry.empirical,
            bound=entry.bound,
            learning_rate=learning_rate(rows.spec.horizon, rows.layout.every),
            promise=promise(issued.state.level),
            condition=CONDITION,
            entry=entry,
        )

    def usual_errors(self, predictor: PredictorName) -> UsualErrors | None:
        """Summarise the held-out errors for the monitor's early warning. Give None unless the metric is a mean loss."""
        rows, definition = self._rows, self._rows.metric.definition
        if definition.better != "lower" or definition.ratio or definition.statistic:
            return None
        block = Schedule.of(rows.points.clock, rows.spec.furthest, rows.layout.every).block
        return UsualErrors.of(
            self._subject(rows.main, predictor, "holdout").under("long_run").row_means("metric"), block
        )

    def warning_levels(self, bounds: list[Entry], predictor: PredictorName) -> WarningLevels | None:
        """Set the levels at which the monitor warns that a predictor's promise is at risk, if it has a promise."""
        promise = next((one for one in bounds if (one.claim, one.predictor) == ("next_period", predictor)), None)
        return warning_levels(self._subject(self._rows.main, predictor, "holdout"), promise) if promise else None

    def naive_losses(self, predictor: PredictorName) -> dict[str, float]:
        """Measure the naive forecast, with and without the cap, on the same rows as the model's figures."""
        rows, keys = self._rows, (("bounds", predictor, evidence, "observed") for evidence in ("holdout", "pac_bayes"))
        beside = next(self.entries[key] for key in keys if key in self.entries)
        counted, whole, naive = beside.counted, beside.whole.counted, rows.naive.predictions
        if not (rows.metric.definition.reads_prediction and len(counted)):
            return {}
        metric = rows.metric.for_naive
        if metric.definition.stand_in:
            return {}  # a constant is well calibrated, and is exceeded at any rate that it is set for
        return {
            "naive_loss": beside.measure(metric, naive),
            "naive_uncapped": metric.on(whole).measure_uncapped(naive[whole], rows.outcomes[whole]),
        }

    def reports(self) -> list[DependenceReport]:
        """List the dependence reports behind the model's own long-run bounds, with those of the state first."""
        found = (interval.dependence for key, interval in self.entries.items() if key[0] == "bounds")
        return sorted((one.report for one in found if one), key=lambda report: report.of == "errors")


def _with_own_metric(entry: Entry, served: Metric, main: Metric) -> Entry:
    """Record the served model's metric in a bound on its training rows, if all the rows chose another cap for it."""
    is_own = entry.evidence == "pac_bayes" and not entry.metric and MetricFacts.of(served) != MetricFacts.of(main)
    return entry.model_copy(update={"metric": MetricFacts.of(served)}) if is_own else entry


def certify(evidence: Evidence, issued: Issued | None = None, is_brief: bool = False) -> Findings:
    """Make every bound, conclusion and sentence that the spec asks for, from one target's evidence.

    `issued` holds the prediction intervals, where the spec asks for those. `is_brief` is for a candidate that does not
    lead, and leaves out what only a summary, a report or a monitor would read.
    """
    rows, predictions, spec = evidence.rows, evidence.predictions, evidence.rows.spec
    intervals = _AllBounds(evidence, is_brief)
    bounds, comparisons = (
        [make_entry(interval) for key, interval in intervals.entries.items() if key[0] == kind]
        for kind in ("bounds", "comparisons")
    )
    if evidence.served:
        bounds = [_with_own_metric(one, evidence.served.rows.metric, rows.metric) for one in bounds]
    groups, results, reports = (
        list(map(make_entry, intervals.groups())),
        list(intervals.requirements()),
        intervals.reports(),
    )
    shares = len([*bounds, *comparisons, *groups, *results]) + bool(issued) + (spec.dependence.basis == "finite_state")
    bounds += intervals.promises(rows.main)
    comparisons += intervals.promises(rows.comparison)
    groups += intervals.group_promises()
    top = headline_of(spec, bounds, rows.metric.definition.better)
    findings = Findings(
        delta=spec.delta,
        shares=shares,
        interval=intervals.miss_rate(issued) if issued else None,
        last_path_end=None if (end := rows.layout.last_path_end) is None else rows.points.clock.show_one(end),
        metric=MetricFacts.of(rows.metric),
        summary="",
        warnings=[],
        verdict=verdict_of(results, spec.delta),
        headline=Headline.of(top),
        rows=counts_with(evidence.served.rows, rows) if evidence.served else rows.counts(),
        dependence=reports[0],
        error_dependence=reports[-1] if reports[-1].of == "errors" else None,
        bounds=bounds,
        comparisons=comparisons,
        groups=groups,
        scores=brief_scores(evidence) if is_brief else scores_of(evidence, issued),
        recent_change=intervals.changes.get(top.predictor),
        naive=rows.naive.name,
        baseline_fit=rows.rival.fit if rows.rival else None,
        spec=spec,
        **validation_of(evidence),
    )
    if is_brief:
        return findings.model_copy(update={"summary": top.statement, "warnings": list(alerts(rows, findings))})
    extras = {
        "series": series_scores(rows, predictions[top.predictor], issued),
        "usual_errors": intervals.usual_errors(top.predictor),
        "warning_levels": intervals.warning_levels(bounds, top.predictor),
    }
    naive = {"naive_loss": None} | intervals.naive_losses(top.predictor)
    findings = findings.model_copy(update=extras | naive)
    summary = summarise(findings, [rows])
    # The summary has room for one caveat, and an assumed horizon must not go unsaid for that.
    unsaid = [one for one in rows.notes.remarks if one not in summary]
    warnings = list(dict.fromkeys([*rows.notes.warnings, *cautions(rows, findings), *unsaid]))
    return findings.model_copy(update={"summary": summary, "warnings": warnings})
