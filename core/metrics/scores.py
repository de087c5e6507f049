"""Plain measurements that are shown beside the bounds. They have no cap and no guarantee."""

import math

import numpy as np
from typing_extensions import TypedDict

from ergocert.core.arrays import Floats
from ergocert.core.metrics.definitions.classes import ERROR_RATE, LOG_LOSS
from ergocert.core.metrics.metric import Metric


class PlainScores(TypedDict, total=False):
    """The first two for numbers, and the others for classes."""

    mae: float
    rmse: float
    error_rate: float
    log_loss: float


class ScoresByPredictor(TypedDict, total=False):
    network: PlainScores
    mean: PlainScores
    external: PlainScores
    naive: PlainScores


class Scores(TypedDict, total=False):
    training: ScoresByPredictor
    holdout: ScoresByPredictor


def plain_scores(metric: Metric, predictions: Floats, outcomes: Floats) -> PlainScores:
    if metric.definition.is_of_classes:
        error_rate, log_loss = (
            float(one.per_row(metric.parameters, predictions, outcomes).mean()) for one in (ERROR_RATE, LOG_LOSS)
        )
        return {"error_rate": error_rate, "log_loss": log_loss}
    errors = predictions - outcomes
    return {"mae": float(np.abs(errors).mean()), "rmse": math.sqrt(np.mean(errors**2))}
