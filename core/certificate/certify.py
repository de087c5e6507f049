"""From one target's rows and some predictions to all of a certificate's findings."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ergocert.core.certificate.budget import Budget, Key, held_out_predictors, judged, leading_predictor
from ergocert.core.certificate.document import Findings, Headline
from ergocert.core.certificate.ends import Question
from ergocert.core.certificate.entries import make_entry
from ergocert.core.certificate.entry import Evidence, IntervalFindings, PredictorName, RequirementResult
from ergocert.core.certificate.grounds import Grounds
from ergocert.core.certificate.headline import pick_headline
from ergocert.core.certificate.intervals import Interval, derive
from ergocert.core.certificate.schedule import Schedule, UsualErrors
from ergocert.core.certificate.scoring import scores_of, series_scores
from ergocert.core.certificate.subjects import ByPredictor, FitComplexity, Scored, Subject
from ergocert.core.certificate.text.promise import CONDITION, promise
from ergocert.core.certificate.text.summary import cautions, summarise
from ergocert.core.certificate.verdict import judge, verdict_of
from ergocert.core.dependence.result import DependenceReport
from ergocert.core.intervals.calibration import Issued
from ergocert.core.intervals.state import learning_rate
from ergocert.core.metrics.definitions.columns import INTERVAL_MISS_RATE
from ergocert.core.metrics.metric import Metric, MetricFacts
from ergocert.core.rows.target import Measure, TargetRows

OWN_ENDS = {"lower": "lower", "upper": "upper"}  # as predictions name them


class _Intervals:
    """Every interval that the spec asks for, of one target."""

    def __init__(self, rows: TargetRows, predictions: ByPredictor, complexity: FitComplexity | None) -> None:
        self._rows, self._complexity, self._budget = rows, complexity, Budget.of(rows.spec)
        self._grounds = Grounds(rows, predictions, self._budget.states)
        self.entries = {key: self._entry(key, delta) for key, delta in self._budget.entries.items()}

    def _subject(self, measure: Measure, predictor: PredictorName, evidence: Evidence) -> Subject:
        scored = self._grounds.scored(measure, predictor)
        if evidence == "holdout":
            return Subject.held_out(self._rows, measure, scored, predictor)
        assert self._complexity is not None
        return Subject.trained(self._rows, measure, scored, self._complexity)

    def _entry(self, key: Key, delta: float) -> Interval:
        kind, predictor, evidence, claim = key
        measure = self._rows.main if kind == "bounds" else self._rows.comparison
        assert measure is not None
        question = Question.of(measure.metric, is_comparison=kind == "comparisons")
        return derive(self._grounds, self._subject(measure, predictor, evidence), question, claim, delta)

    def groups(self) -> Iterator[Interval]:
        if (groups := self._rows.groups) is None:
            return
        predictors, question = held_out_predictors(self._rows.spec), Question.of(self._rows.metric)
        delta = self._budget.groups / len(predictors) / max(1, len(groups.labels))
        for subject in (self._subject(self._rows.main, name, "holdout") for name in predictors):
            for group in subject.in_groups(groups):
                yield derive(self._grounds, group, question, "observed", delta)

    def requirements(self) -> Iterator[RequirementResult]:
        for asked, measure in self._rows.requirements:
            subject, question = (
                self._subject(measure, *judged(self._rows.spec)),
                Question.of_requirement(measure.metric, asked),
            )
            yield judge(asked, derive(self._grounds, subject, question, asked.claim, self._budget.requirement))

    def miss_rate(self, issued: Issued) -> IntervalFindings:
        rows, ends = self._rows, {"lower": issued.lower, "upper": issued.upper}
        metric = Metric(INTERVAL_MISS_RATE.name, replace(rows.metric.parameters, options=OWN_ENDS, columns=ends))
        measure = Measure(metric, rows.series, None, ~np.isnan(issued.lower))
        subject = self._subject(measure, judged(rows.spec)[0], "holdout")
        entry = make_entry(derive(self._grounds, subject, Question.of(metric), "observed", self._budget.interval))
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
        rows, definition = self._rows, self._rows.metric.definition
        if definition.better != "lower" or definition.ratio:
            return None
        block = Schedule.of(rows.series.clock, rows.spec.furthest, rows.layout.every).block
        return UsualErrors.of(
            self._subject(rows.main, predictor, "holdout").under("long_run").fractions("metric"), block
        )

    def naive_loss(self, predictor: PredictorName) -> float | None:
        """On the rows of the figure that it stands beside, weighed alike. A bound leaves out a last, partial block."""
        rows, keys = self._rows, (("bounds", predictor, evidence, "observed") for evidence in ("holdout", "pac_bayes"))
        beside = next(self.entries[key] for key in keys if key in self.entries)
        if not (rows.metric.definition.reads_prediction and len(beside.counted)):
            return None
        parts = Scored.of(rows.main, rows.naive.predictions, rows.outcomes).parts.values()
        return rows.metric.combine([part.units.from_fraction(beside.mean(part.fractions)) for part in parts])

    def reports(self) -> list[DependenceReport]:
        """Behind the model's own long-run bounds, the state's first."""
        found = (interval.dependence for key, interval in self.entries.items() if key[0] == "bounds")
        return sorted((one.report for one in found if one), key=lambda report: report.of == "errors")


def certify(
    rows: TargetRows, predictions: ByPredictor, complexity: FitComplexity | None = None, issued: Issued | None = None
) -> Findings:
    """`predictions` cover all the rows. With `complexity`, the training rows count for `network` too."""
    spec, intervals = rows.spec, _Intervals(rows, predictions, complexity)
    bounds, comparisons = (
        [make_entry(interval) for key, interval in intervals.entries.items() if key[0] == kind]
        for kind in ("bounds", "comparisons")
    )
    groups, results, reports = (
        list(map(make_entry, intervals.groups())),
        list(intervals.requirements()),
        intervals.reports(),
    )
    top = pick_headline(bounds, rows.metric.definition.better, leading_predictor(spec))
    findings = Findings(
        delta=spec.delta,
        shares=len([*bounds, *comparisons, *groups, *results])
        + bool(issued)
        + (spec.dependence.basis == "finite_state"),
        interval=intervals.miss_rate(issued) if issued else None,
        last_path_end=None if (end := rows.layout.last_path_end) is None else rows.series.clock.show_one(end),
        metric=MetricFacts.of(rows.metric),
        summary="",
        warnings=[],
        verdict=verdict_of(results, spec.delta),
        headline=Headline.of(top),
        rows=rows.counts(),
        dependence=reports[0],
        error_dependence=reports[-1] if reports[-1].of == "errors" else None,
        bounds=bounds,
        comparisons=comparisons,
        groups=groups,
        scores=scores_of(rows, predictions, issued),
        series=series_scores(rows, predictions[top.predictor], issued),
        usual_errors=intervals.usual_errors(top.predictor),
        naive=rows.naive.name,
        naive_loss=intervals.naive_loss(top.predictor),
        baseline_fit=rows.rival.fit if rows.rival else None,
        spec=spec,
    )
    warnings = list(dict.fromkeys([*rows.notes.warnings, *cautions(rows, findings)]))
    return findings.model_copy(update={"summary": summarise(rows, findings), "warnings": warnings})
