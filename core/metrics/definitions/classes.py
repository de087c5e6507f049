"""Metrics of a target that holds classes."""

import math

import numpy as np
from scipy.special import log_softmax

from ergocert.core.arrays import Floats
from ergocert.core.metrics.definition import Definition, Parameters
from ergocert.core.metrics.predictions import class_chances, likeliest
from ergocert.core.wording import upper


def _brier(given: Parameters, logits: Floats, outcomes: Floats) -> Floats:
    """Half the squared distance over all the classes, which for two is the usual score."""
    misses = class_chances(logits) - (outcomes[:, None] == np.arange(given.classes))
    return np.asarray((misses**2).sum(axis=1) / 2)


def _largest_log_loss(given: Parameters) -> float:
    """Of logits within ±F."""
    gap = given.output_bound if given.classes == 2 else 2 * given.output_bound + math.log(given.classes - 1)
    return float(np.logaddexp(0, gap))


def _log_loss(given: Parameters, logits: Floats, outcomes: Floats) -> Floats:
    """One logit is clipped to ±F. With several, the loss itself is held to what such logits can give."""
    if logits.ndim == 1:
        losses = np.logaddexp(0, (1 - 2 * outcomes) * np.clip(logits, -given.output_bound, given.output_bound))
    else:
        losses = -log_softmax(logits, axis=1)[np.arange(len(logits)), outcomes.astype(int)]
    return np.clip(losses, 0, _largest_log_loss(given))


def _clipping(given: Parameters) -> str:
    if given.classes == 2:
        return f"Logits are clipped to ±{given.output_bound:g}."
    return f"No row's log loss counts for more than {upper(_largest_log_loss(given))}."


ERROR_RATE = Definition(
    "error_rate",
    "error rate",
    per_row=lambda _, logits, outcomes: np.asarray(likeliest(logits) != outcomes, float),
    is_of_classes=True,
    is_binary=True,
)

BRIER = Definition("brier", "Brier score", per_row=_brier, is_of_classes=True)

LOG_LOSS = Definition(
    "log_loss", "log loss", per_row=_log_loss, largest=_largest_log_loss, is_of_classes=True, assumption=_clipping
)
