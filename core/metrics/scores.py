"""Plain measurements that are shown beside the bounds. They have no cap and no guarantee."""

import math

import numpy as np
from typing_extensions import TypedDict

from ergocert.core.arrays import Floats
from ergocert.core.metrics.definitions.classes import ERROR_RATE, LOG_LOSS
from ergocert.core.metrics.metric import Metric


class PlainScores(TypedDict, total=False):
    """The last two for classes, and the others for numbers."""

    mae: float
    rmse: float
    smape: float  # these two are means over many series
    mase: float
    error_rate: float
    log_loss: float


class IntervalScores(TypedDict):
    level: float
    miss_rate: float
    mean_width: float
    score: float


class ScoresByPredictor(TypedDict, total=False):
    network: PlainScores
    mean: PlainScores
    external: PlainScores
    naive: PlainScores
    seasonal_naive: PlainScores
    interval: IntervalScores


class StepScores(ScoresByPredictor, PlainScores, total=False):
    """On the held-out rows. The plain ones are the leading predictor's."""

    step: int


class Scores(TypedDict, total=False):
    training: ScoresByPredictor
    holdout: ScoresByPredictor
    by_step: list[StepScores]


def interval_scores(level: float, lower: Floats, upper: Floats, outcomes: Floats) -> IntervalScores:
    outside, width = np.maximum(lower - outcomes, 0) + np.maximum(outcomes - upper, 0), float(np.mean(upper - lower))
    score = width + 2 / (1 - level) * float(outside.mean())
    return {"level": level, "miss_rate": float(np.mean(outside > 0)), "mean_width": width, "score": score}


def plain_scores(metric: Metric, predictions: Floats, outcomes: Floats) -> PlainScores:
    if metric.definition.is_of_classes:
        error_rate, log_loss = (
            float(one.per_row(metric.parameters, predictions, outcomes).mean()) for one in (ERROR_RATE, LOG_LOSS)
        )
        return {"error_rate": error_rate, "log_loss": log_loss}
    errors = predictions - outcomes
    return {"mae": float(np.abs(errors).mean()), "rmse": math.sqrt(np.mean(errors**2))}
