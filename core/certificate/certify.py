"""From a case and some predictions to all of a certificate's findings."""

from dataclasses import replace

import numpy as np

from ergocert.core.certificate import subjects
from ergocert.core.certificate.document import Claim, Entry, Findings, Headline, MetricFacts
from ergocert.core.certificate.entries import make_entry
from ergocert.core.certificate.subjects import ByPredictor, Paid
from ergocert.core.certificate.text.phrases import PREDICTORS
from ergocert.core.certificate.text.summary import cautions, pick_headline, summarise
from ergocert.core.dependence.assess import assess
from ergocert.core.dependence.result import Dependence
from ergocert.core.metrics.metric import class_chances
from ergocert.core.rows.naive import naive_forecast
from ergocert.core.rows.series import Series
from ergocert.core.rows.target import Case

_CLAIMS: tuple[Claim, Claim] = ("observed", "long_run")


def _assess(case: Case, series: Series, predictions: ByPredictor, metrics: ByPredictor, delta: float) -> Dependence:
    """On the rows where these metrics are known."""
    known = ~np.isnan(next(iter(metrics.values())))
    series = replace(
        series,
        ticks=series.ticks[known],
        predictions=[(own if own.ndim == 1 else class_chances(own).max(axis=1))[known] for own in predictions.values()],
        metrics={f"the error of {PREDICTORS[name]}": values[known] for name, values in metrics.items()},
    )
    # A baseline brings a second chain, whose guarantee takes half of the one share.
    return assess(series, case.question.dependence, delta / 2 if case.question.baseline else delta)


def _comparisons(
    case: Case, predictions: ByPredictor, metrics: ByPredictor, dependence: Dependence, delta: float
) -> list[Entry]:
    """A baseline can reach further back than the model, so its rows have a dependence of their own.

    What refutes the mixing of the model's rows refutes that of these too.
    """
    if not (compared := subjects.comparison_subjects(case, metrics)):
        return []
    if dependence.spacings:
        dependence = _assess(case, case.series_with_baseline(), predictions, subjects.differences(case, metrics), delta)
    return [make_entry(case, subject, claim, dependence, delta) for subject in compared for claim in _CLAIMS]


def certify(case: Case, predictions: ByPredictor, paid: Paid | None = None) -> Findings:
    """`predictions` cover all the rows. With `paid`, the training rows count for `network` too."""
    rows, metric = case.rows, case.metric
    shares = case.shares
    delta = case.question.delta / shares
    metrics = subjects.metrics_of(case, predictions)
    dependence = _assess(case, case.series, predictions, metrics, delta)

    main, grouped = subjects.main_subjects(case, metrics, paid), subjects.group_subjects(case, metrics)
    bounds = [make_entry(case, subject, claim, dependence, delta) for subject in main for claim in _CLAIMS]
    comparisons = _comparisons(case, predictions, metrics, dependence, delta)
    groups = [make_entry(case, subject, "observed", dependence, delta) for subject in grouped]

    naive_name, naive = naive_forecast(case)
    parts = {name: part for name, part in (("training", rows.training), ("holdout", rows.held_out)) if len(naive[part])}
    scores = {
        part_name: {
            name: metric.plain_scores(values[part], rows.outcomes[part])
            for name, values in [*predictions.items(), ("naive", naive)]
        }
        for part_name, part in parts.items()
    }
    measured = parts.get("holdout", rows.training)
    naive_loss = metric.range * float(metric.per_row(naive[measured], rows.outcomes[measured]).mean())

    top = pick_headline(bounds)
    return Findings(
        delta=case.question.delta,
        shares=shares,
        metric=MetricFacts.of(metric),
        summary=summarise(case, bounds, comparisons, groups, (naive_name, naive_loss), scores),
        warnings=[*case.warnings, *cautions(case, bounds)],
        headline=Headline(
            target=top.target,
            predictor=top.predictor,
            evidence=top.evidence,
            claim=top.claim,
            status=top.status,
            bound=top.bound,
            forward_looking=top.claim == "long_run",
        ),
        rows=rows.counts(),
        dependence=dependence.report,
        bounds=bounds,
        comparisons=comparisons,
        groups=groups,
        scores=scores,
        naive=naive_name,
        naive_loss=naive_loss,
        spec=case.question.to_dict(),
    )
