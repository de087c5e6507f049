"""Work out the plain scores that are shown beside the bounds. They have no cap and no guarantee."""

import math

import numpy as np
from typing_extensions import TypedDict

from ergocert.core.arrays import Floats
from ergocert.core.metrics.definitions.classes import ERROR_RATE, LOG_LOSS
from ergocert.core.metrics.metric import Metric


class PlainScores(TypedDict, total=False):
    """These scores have no cap or guarantee. `error_rate` and `log_loss` are for classes, and the rest for numbers."""

    mae: float
    rmse: float
    smape: float  # this and `mase` are means over many series
    mase: float
    error_rate: float
    log_loss: float


class IntervalScores(TypedDict):
    """These say how often prediction intervals missed, how wide they were, and what their interval score was."""

    level: float
    miss_rate: float
    mean_width: float
    score: float


class QuantileScores(TypedDict):
    """These are one quantile's shares of outcomes at or below it and strictly below it, and its mean pinball loss.

    The two shares differ where outcomes tie with it, as zeros do. Its level should lie between them.
    """

    coverage: float
    below: float
    pinball: float


class ScoresByPredictor(TypedDict, total=False):
    """These are the scores of each predictor, and of any intervals, on the same rows."""

    network: PlainScores
    mean: PlainScores
    external: PlainScores
    naive: PlainScores
    seasonal_naive: PlainScores
    interval: IntervalScores
    quantiles: dict[str, QuantileScores]  # by level
    totals: dict[str, dict[str, QuantileScores]]  # by name, and then by level


class StepScores(ScoresByPredictor, PlainScores, total=False):
    """These are the held-out scores at one step of the path. Those at the top level are the leading predictor's."""

    step: int


class Scores(TypedDict, total=False):
    """These are the plain scores on the training rows, on the held-out rows, and at each step of the path."""

    training: ScoresByPredictor
    holdout: ScoresByPredictor
    by_step: list[StepScores]


def interval_scores(level: float, lower: Floats, upper: Floats, outcomes: Floats) -> IntervalScores:
    """Measure intervals that should hold the share `level` of outcomes: their miss rate, width and Winkler score."""
    outside, width = np.maximum(lower - outcomes, 0) + np.maximum(outcomes - upper, 0), float(np.mean(upper - lower))
    score = width + 2 / (1 - level) * float(outside.mean())
    return {"level": level, "miss_rate": float(np.mean(outside > 0)), "mean_width": width, "score": score}


def quantile_scores(levels: list[float], quantiles: Floats, outcomes: Floats) -> dict[str, QuantileScores]:
    """Measure quantiles [outcomes, levels], under each level as it is written."""
    return {
        str(level): {
            "coverage": float(np.mean(excess <= 0)),
            "below": float(np.mean(excess < 0)),
            "pinball": float(np.mean(np.maximum(level * excess, (level - 1) * excess))),
        }
        for level, excess in zip(levels, outcomes - quantiles.T, strict=True)
    }


def plain_scores(metric: Metric, predictions: Floats, outcomes: Floats) -> PlainScores:
    """Score predictions with no cap: by error rate and log loss if `metric` is of classes, or else by MAE and RMSE."""
    if metric.definition.is_of_classes:
        error_rate, log_loss = (
            float(one.per_row(metric.parameters, predictions, outcomes).mean()) for one in (ERROR_RATE, LOG_LOSS)
        )
        return {"error_rate": error_rate, "log_loss": log_loss}
    errors = predictions - outcomes
    return {"mae": float(np.abs(errors).mean()), "rmse": math.sqrt(np.mean(errors**2))}
