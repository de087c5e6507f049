"""The naive forecast that a model must beat to be worth using."""

import numpy as np
from scipy.special import logit

from ergocert.core.arrays import Floats
from ergocert.core.certificate.case import Case
from ergocert.core.errors import steps


def _logit_of_share(hits: Floats) -> float:
    return float(logit((hits.sum() + 0.5) / (len(hits) + 1)))


def naive_forecast(case: Case) -> tuple[str, Floats]:
    """Its name and its predictions for all rows.

    It is the best, by the metric on the training rows (or on all, for an outside model), of a constant and the
    target `horizon` steps or one season earlier. Where that earlier value is missing, the constant stands in.
    """
    rows, question = case.rows, case.question
    judged = rows.training if rows.training_count else rows.held_out
    known, is_classes = rows.outcomes[judged], question.loss == "logistic"
    if is_classes:
        constant = _logit_of_share(known)
    else:
        constant = float(np.mean(known) if case.metric.name == "squared_error" else np.median(known))

    candidates = {"a constant": np.full(len(rows), constant)}
    for lag in [question.horizon, *(round(season) for season in case.series.seasons if season > question.horizon)]:
        earlier = case.table.at_ticks(question.target, rows.ticks - lag)
        if is_classes:
            # As sure of a repeat as those rows warrant.
            repeats = (earlier[judged] == known)[~np.isnan(earlier[judged])]
            earlier = (2 * earlier - 1) * max(_logit_of_share(repeats), 1e-9)
        candidates[f"the value {steps(lag)} earlier"] = np.where(np.isnan(earlier), constant, earlier)
    best = min(candidates, key=lambda name: case.metric.per_row(candidates[name][judged], known).mean())
    return best, candidates[best]
