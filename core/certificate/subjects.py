"""Which rows' metrics each bound is about."""

from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.certificate.claims import Sample
from ergocert.core.certificate.entry import Evidence, PredictorName
from ergocert.core.metrics.predictions import lacking
from ergocert.core.rows.target import Baseline, TargetRows

ByPredictor = dict[PredictorName, Floats]


class FitComplexity(NamedTuple):
    """The nats that the `network` predictor owes for having been fitted to the training rows."""

    sampler: float
    choices: float


class Subject(NamedTuple):
    predictor: PredictorName
    evidence: Evidence
    sample: Sample
    times: Integers
    group: str | None = None
    baseline: str | None = None  # if set, the metrics are (ℓ − ℓ_baseline + 1)/2
    at_cap: float | None = None  # for a comparison, whose metrics do not show it


def metrics_of(rows: TargetRows, predictions: ByPredictor) -> ByPredictor:
    return {name: rows.metric.per_row(values, rows.outcomes) for name, values in predictions.items()}


def _held_out(rows: TargetRows, name: PredictorName, metrics: Floats, kept: Flags | slice = slice(None)) -> Subject:
    """Our cap was chosen on the training rows. That of a user's own model was chosen on these, and is paid for."""
    is_ours = rows.training_count > 0
    sample = Sample(
        metrics[rows.held_out][kept], choices=0.0 if is_ours else rows.metric.cost, follows_training=is_ours
    )
    return Subject(name, "holdout", sample, rows.series.times[rows.held_out][kept])


def main_subjects(rows: TargetRows, metrics: ByPredictor, complexity: FitComplexity | None) -> list[Subject]:
    subjects = []
    if complexity:
        sample = Sample(metrics["network"][rows.training], *complexity)
        subjects.append(Subject("network", "pac_bayes", sample, rows.series.times[rows.training]))
    if rows.training_count < len(rows):
        subjects += [_held_out(rows, name, values) for name, values in metrics.items()]
    return subjects


def _baseline_metrics(rows: TargetRows, baseline: Baseline) -> Floats:
    metrics, known = np.full(len(rows), np.nan), ~lacking(baseline.predictions)
    metrics[known] = rows.metric.per_row(baseline.predictions[known], rows.outcomes[known])
    return metrics


def differences(rows: TargetRows, baseline: Baseline, metrics: ByPredictor) -> ByPredictor:
    """(ℓ − ℓ_baseline + 1)/2, and NaN where the baseline has no prediction."""
    theirs = _baseline_metrics(rows, baseline)
    return {name: (ours - theirs + 1) / 2 for name, ours in metrics.items()}


def comparison_subjects(rows: TargetRows, metrics: ByPredictor) -> list[Subject]:
    if (baseline := rows.baseline) is None:
        return []
    theirs, subjects = _baseline_metrics(rows, baseline), []
    both = ~np.isnan(theirs[rows.held_out])
    for name, difference in differences(rows, baseline, metrics).items():
        at_cap = rows.metric.fraction_at_cap(np.maximum(metrics[name], theirs)[rows.held_out][both])
        subjects.append(_held_out(rows, name, difference, both)._replace(baseline=baseline.name, at_cap=at_cap))
    return subjects


def group_subjects(rows: TargetRows, metrics: ByPredictor) -> list[Subject]:
    if (groups := rows.groups) is None:
        return []
    return [
        _held_out(rows, name, values, groups.places == place)._replace(group=label)
        for name, values in metrics.items()
        for place, label in enumerate(groups.labels)
    ]
