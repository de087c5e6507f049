"""From one target's rows and some predictions to all of a certificate's findings."""

from collections.abc import Iterator
from typing import cast

from ergocert.core.certificate.budget import Budget, Key, held_out_predictors, judged
from ergocert.core.certificate.document import Findings, Headline
from ergocert.core.certificate.ends import Question
from ergocert.core.certificate.entries import make_entry
from ergocert.core.certificate.entry import Evidence, PredictorName, RequirementResult
from ergocert.core.certificate.grounds import Grounds
from ergocert.core.certificate.headline import pick_headline
from ergocert.core.certificate.intervals import Interval, derive
from ergocert.core.certificate.subjects import ByPredictor, FitComplexity, Subject
from ergocert.core.certificate.text.summary import cautions, summarise
from ergocert.core.certificate.verdict import judge, verdict_of
from ergocert.core.dependence.result import DependenceReport
from ergocert.core.metrics.metric import MetricFacts
from ergocert.core.metrics.scores import Scores, plain_scores
from ergocert.core.rows.target import Measure, TargetRows
from ergocert.core.spec import ExternalSpec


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
            for place, label in enumerate(groups.labels):
                yield derive(
                    self._grounds, subject.in_group(label, groups.places == place), question, "observed", delta
                )

    def requirements(self) -> Iterator[RequirementResult]:
        for asked, measure in self._rows.requirements:
            subject, question = (
                self._subject(measure, *judged(self._rows.spec)),
                Question.of_requirement(measure.metric, asked),
            )
            yield judge(asked, derive(self._grounds, subject, question, asked.claim, self._budget.requirement))

    def reports(self) -> list[DependenceReport]:
        """Behind the model's own long-run bounds, the state's first."""
        found = (interval.dependence for key, interval in self.entries.items() if key[0] == "bounds")
        return sorted((one.report for one in found if one), key=lambda report: report.of == "errors")


def _scores(rows: TargetRows, predictions: ByPredictor) -> Scores:
    has_predictions = not isinstance(rows.spec, ExternalSpec) or rows.spec.source
    every = [*predictions.items(), ("naive", rows.naive.predictions)] if has_predictions else []
    scores = {
        part_name: {name: plain_scores(rows.guide, values[part], rows.outcomes[part]) for name, values in every}
        for part_name, part in (("training", rows.training), ("holdout", rows.held_out))
        if len(rows.outcomes[part])
    }
    return cast(Scores, scores)


def _naive_loss(rows: TargetRows) -> float | None:
    if not rows.metric.definition.reads_prediction:
        return None
    measured = rows.held_out if rows.training_count < len(rows) else rows.training
    return rows.metric.measure(rows.naive.predictions[measured], rows.outcomes[measured])


def certify(rows: TargetRows, predictions: ByPredictor, complexity: FitComplexity | None = None) -> Findings:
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
    top = pick_headline(bounds, rows.metric.definition.better, judged(spec)[0] if spec.requirements else None)
    findings = Findings(
        delta=spec.delta,
        shares=len(bounds) + len(comparisons) + len(groups) + len(results) + (spec.dependence.basis == "finite_state"),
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
        scores=_scores(rows, predictions),
        naive=rows.naive.name,
        naive_loss=_naive_loss(rows),
        baseline_fit=rows.rival.fit if rows.rival else None,
        spec=spec,
    )
    warnings = list(dict.fromkeys([*rows.notes.warnings, *cautions(rows, findings)]))
    return findings.model_copy(update={"summary": summarise(rows, findings), "warnings": warnings})
