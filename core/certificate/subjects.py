"""Which rows' metrics each bound is about."""

from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.certificate.claims import Sample
from ergocert.core.certificate.document import Evidence, PredictorName
from ergocert.core.metrics.metric import lacking
from ergocert.core.rows.target import Case

ByPredictor = dict[PredictorName, Floats]


class Paid(NamedTuple):
    """What the `network` predictor owes for having been fitted to the training rows."""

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


def metrics_of(case: Case, predictions: ByPredictor) -> ByPredictor:
    return {name: case.metric.per_row(values, case.rows.outcomes) for name, values in predictions.items()}


def _held_out(case: Case, name: PredictorName, metrics: Floats, kept: Flags | slice = slice(None)) -> Subject:
    """Our cap was chosen on the training rows. An outside model's was chosen on these, and is paid for."""
    rows, is_ours = case.rows, case.rows.training_count > 0
    sample = Sample(
        metrics[rows.held_out][kept], choices=0.0 if is_ours else case.metric.cost, follows_training=is_ours
    )
    return Subject(name, "holdout", sample, rows.times[rows.held_out][kept])


def main_subjects(case: Case, metrics: ByPredictor, paid: Paid | None) -> list[Subject]:
    rows, subjects = case.rows, []
    if paid:
        sample = Sample(metrics["network"][rows.training], *paid)
        subjects.append(Subject("network", "pac_bayes", sample, rows.times[rows.training]))
    if rows.training_count < len(rows):
        subjects += [_held_out(case, name, own) for name, own in metrics.items()]
    return subjects


def _baseline_metrics(case: Case) -> Floats:
    assert case.baseline is not None
    metrics, known = np.full(len(case.rows), np.nan), ~lacking(case.baseline)
    metrics[known] = case.metric.per_row(case.baseline[known], case.rows.outcomes[known])
    return metrics


def differences(case: Case, metrics: ByPredictor) -> ByPredictor:
    """(ℓ − ℓ_baseline + 1)/2, and NaN where the baseline has no prediction."""
    theirs = _baseline_metrics(case)
    return {name: (own - theirs + 1) / 2 for name, own in metrics.items()}


def comparison_subjects(case: Case, metrics: ByPredictor) -> list[Subject]:
    if case.question.baseline is None:
        return []
    held_out, theirs, subjects = case.rows.held_out, _baseline_metrics(case), []
    both = ~np.isnan(theirs[held_out])
    for name, own in differences(case, metrics).items():
        at_cap = case.metric.share_at_cap(np.maximum(metrics[name], theirs)[held_out][both])
        subjects.append(
            _held_out(case, name, own, both)._replace(baseline=case.question.baseline.describe(), at_cap=at_cap)
        )
    return subjects


def group_subjects(case: Case, metrics: ByPredictor) -> list[Subject]:
    if (groups := case.groups) is None:
        return []
    return [
        _held_out(case, name, own, groups.places == place)._replace(group=label)
        for name, own in metrics.items()
        for place, label in enumerate(groups.labels)
    ]
