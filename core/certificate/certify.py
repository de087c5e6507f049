"""From one target's rows and some predictions to all of a certificate's findings."""

from typing import cast

import numpy as np

from ergocert.core.certificate import subjects
from ergocert.core.certificate.budget import delta_parts
from ergocert.core.certificate.document import Findings, Headline
from ergocert.core.certificate.entries import make_entry
from ergocert.core.certificate.entry import Claim, Entry
from ergocert.core.certificate.headline import pick_headline
from ergocert.core.certificate.subjects import ByPredictor, FitComplexity
from ergocert.core.certificate.text.statements import PREDICTORS
from ergocert.core.certificate.text.summary import cautions, summarise
from ergocert.core.dependence.assess import assess
from ergocert.core.dependence.result import Dependence
from ergocert.core.dependence.trajectory import Trajectory
from ergocert.core.metrics.metric import MetricFacts
from ergocert.core.metrics.predictions import class_chances
from ergocert.core.metrics.scores import Scores, plain_scores
from ergocert.core.rows.target import Baseline, TargetRows

_CLAIMS: tuple[Claim, Claim] = ("observed", "long_run")


def _assess(
    rows: TargetRows, source: TargetRows | Baseline, predictions: ByPredictor, metrics: ByPredictor, delta: float
) -> Dependence:
    """Of the source's series, on the rows where these metrics are known."""
    known = ~np.isnan(next(iter(metrics.values())))
    trajectory = Trajectory(
        source.series if known.all() else source.series.take(known),
        rows.spec.seasons or [],
        source.states,
        [(values if values.ndim == 1 else class_chances(values).max(axis=1))[known] for values in predictions.values()],
        {f"the error of {PREDICTORS[name]}": values[known] for name, values in metrics.items()},
    )
    # A baseline brings a second chain, whose guarantee takes half of the one part of δ.
    return assess(trajectory, rows.spec.dependence, delta / 2 if rows.baseline else delta)


def _comparisons(
    rows: TargetRows, predictions: ByPredictor, metrics: ByPredictor, dependence: Dependence, delta: float
) -> list[Entry]:
    """What refutes the mixing of the model's rows refutes that of the baseline's too."""
    if (baseline := rows.baseline) is None:
        return []
    if dependence.spacings:
        dependence = _assess(rows, baseline, predictions, subjects.differences(rows, baseline, metrics), delta)
    compared = subjects.comparison_subjects(rows, metrics)
    return [make_entry(rows, subject, claim, dependence, delta) for subject in compared for claim in _CLAIMS]


def _scores(rows: TargetRows, predictions: ByPredictor) -> Scores:
    every = [*predictions.items(), ("naive", rows.naive.predictions)]
    scores = {
        part_name: {name: plain_scores(rows.metric, values[part], rows.outcomes[part]) for name, values in every}
        for part_name, part in (("training", rows.training), ("holdout", rows.held_out))
        if len(rows.outcomes[part])
    }
    return cast(Scores, scores)


def certify(rows: TargetRows, predictions: ByPredictor, complexity: FitComplexity | None = None) -> Findings:
    """`predictions` cover all the rows. With `complexity`, the training rows count for `network` too."""
    metric, parts = rows.metric, delta_parts(rows)
    delta = rows.spec.delta / parts
    metrics = subjects.metrics_of(rows, predictions)
    dependence = _assess(rows, rows, predictions, metrics, delta)

    main, grouped = subjects.main_subjects(rows, metrics, complexity), subjects.group_subjects(rows, metrics)
    bounds = [make_entry(rows, subject, claim, dependence, delta) for subject in main for claim in _CLAIMS]
    comparisons = _comparisons(rows, predictions, metrics, dependence, delta)
    groups = [make_entry(rows, subject, "observed", dependence, delta) for subject in grouped]

    top, measured = pick_headline(bounds), rows.held_out if rows.training_count < len(rows) else rows.training
    outcomes = rows.outcomes[measured]
    naive_loss = metric.range * float(metric.per_row(rows.naive.predictions[measured], outcomes).mean())
    uncapped = float(metric.uncapped(predictions[top.predictor][measured], outcomes).mean())
    return Findings(
        delta=rows.spec.delta,
        shares=parts,
        metric=MetricFacts.of(metric),
        summary=summarise(rows, bounds, comparisons, groups, naive_loss, uncapped),
        warnings=[*rows.warnings, *cautions(metric, bounds)],
        headline=Headline.of(top),
        rows=rows.counts(),
        dependence=dependence.report,
        bounds=bounds,
        comparisons=comparisons,
        groups=groups,
        scores=_scores(rows, predictions),
        naive=rows.naive.name,
        naive_loss=naive_loss,
        spec=rows.spec,
    )
