"""The naive forecast that a model must beat to be worth using."""

import numpy as np

from ergocert.core.arrays import Flags, Floats
from ergocert.core.errors import steps
from ergocert.core.metrics.metric import logits_of
from ergocert.core.rows.target import Case


def _constant(case: Case, known: Floats) -> Floats:
    if case.question.loss == "logistic":
        counts = np.bincount(known.astype(int), minlength=case.metric.classes) + 0.5
        return logits_of(counts[None] / counts.sum())
    return np.array([np.mean(known) if case.metric.name == "squared_error" else np.median(known)])


def _repeating(classes: int, earlier: Floats, repeats: Flags) -> Floats:
    """Logits for the earlier class, as sure of it as its `repeats` warrant."""
    chance = max((repeats.sum() + 0.5) / (len(repeats) + 1), 1 / classes + 1e-9)
    return logits_of(np.where(earlier[:, None] == np.arange(classes), chance, (1 - chance) / (classes - 1)))


def naive_forecast(case: Case) -> tuple[str, Floats]:
    """Its name and its predictions for all rows.

    It is the best, by the metric on the training rows (or on all, for an outside model), of a constant and the
    target `horizon` steps or one season earlier. Where that earlier value is missing, the constant stands in.
    """
    rows, question = case.rows, case.question
    judged = rows.training if rows.training_count else rows.held_out
    known = rows.outcomes[judged]
    constant = np.repeat(_constant(case, known), len(rows), axis=0)
    candidates = {"a constant": constant}
    for lag in [question.horizon, *(round(season) for season in case.series.seasons if season > question.horizon)]:
        earlier = case.table.at_ticks(question.target, rows.ticks - lag)
        missing = np.isnan(earlier)
        if question.loss == "logistic":
            earlier = _repeating(case.metric.classes, earlier, (earlier[judged] == known)[~missing[judged]])
        earlier[missing] = constant[missing]
        candidates[f"the value {steps(lag)} earlier"] = earlier
    best = min(candidates, key=lambda name: case.metric.per_row(candidates[name][judged], known).mean())
    return best, candidates[best]
