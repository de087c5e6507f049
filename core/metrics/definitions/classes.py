"""Define the metrics of a target that holds classes."""

import math

import numpy as np
from scipy.special import log_softmax

from ergocert.core.arrays import Floats
from ergocert.core.metrics.definition import Definition, Parameters, PerRow, Ratio
from ergocert.core.metrics.options import POSITIVE, TABLE
from ergocert.core.metrics.predictions import class_chances
from ergocert.core.metrics.probabilities import BINS, auc, calibration_error
from ergocert.core.wording import upper


def _brier(given: Parameters, logits: Floats, outcomes: Floats) -> Floats:
    """Give each row's Brier score: half the squared error summed over the classes, which for two is the usual score."""
    misses = class_chances(logits) - (outcomes[:, None] == np.arange(given.classes))
    return np.asarray((misses**2).sum(axis=1) / 2)


def _largest_log_loss(given: Parameters) -> float:
    """Give the largest log loss that logits within ± the output bound can have."""
    gap = given.output_bound if given.classes == 2 else 2 * given.output_bound + math.log(given.classes - 1)
    return float(np.logaddexp(0, gap))


def _log_loss(given: Parameters, logits: Floats, outcomes: Floats) -> Floats:
    """Give each row's log loss. A probability of 0 counts as the least that a float can tell from it.

    A right logit is clipped to the output bound. A wrong one is clipped only in a bound, by the metric's range.
    """
    if logits.ndim == 1:
        losses = np.logaddexp(0, np.maximum((1 - 2 * outcomes) * logits, -given.output_bound))
    else:
        losses = -log_softmax(logits, axis=1)[np.arange(len(logits)), outcomes.astype(int)]
    return np.clip(losses, 0, max(_largest_log_loss(given), -math.log(np.finfo(float).eps)))


def _clipping(given: Parameters) -> str:
    """Write the sentence that tells a certificate's reader how the log loss is held within its range."""
    if given.classes == 2:
        return f"Logits are clipped to ±{given.output_bound:g}."
    return f"No row's log loss counts for more than {upper(_largest_log_loss(given))}."


def _cost(given: Parameters, logits: Floats, outcomes: Floats) -> Floats:
    """Look up each row's cost in the table, by its true class and the class that is picked."""
    return np.asarray(np.array(given.options["table"])[outcomes.astype(int), given.decision.classes(logits)])


def _rows_where(is_called: bool, is_positive: bool) -> PerRow:
    """Make a function that gives 1 for the rows in one cell of the confusion matrix, and 0 for the others.

    `is_called` says whether the positive class is predicted in that cell, and `is_positive` whether it is the outcome.
    """

    def per_row(given: Parameters, logits: Floats, outcomes: Floats) -> Floats:
        place = given.labels.index(given.options["positive"])
        return np.asarray(
            ((given.decision.classes(logits) == place) == is_called) & ((outcomes == place) == is_positive), float
        )

    return per_row


def _share_of_hits(name: str, mistakes: PerRow) -> Definition:
    """Define the metric hits/(hits + mistakes), such as precision or recall, where a hit is a true positive.

    It follows from the ratio of the two, which is tighter than counting the hits twice.
    """
    return Definition(
        name,
        name,
        per_row=_rows_where(is_called=True, is_positive=True),
        options=(POSITIVE,),
        words=f"{name} for {{positive}}",
        better="higher",
        ratio=Ratio(mistakes, lambda _: 1.0, lambda hits, wrong: hits / np.maximum(hits + wrong, 1e-300), 1.0),
        is_of_classes=True,
        is_binary=True,
    )


ERROR_RATE = Definition(
    "error_rate",
    "error rate",
    per_row=lambda given, logits, outcomes: np.asarray(given.decision.classes(logits) != outcomes, float),
    is_of_classes=True,
    is_binary=True,
)

BRIER = Definition(
    "brier", "Brier score", per_row=_brier, spellings=("brier_score",), is_of_classes=True, reads_chances=True
)

LOG_LOSS = Definition(
    "log_loss",
    "log loss",
    per_row=_log_loss,
    largest=_largest_log_loss,
    spellings=("logloss", "cross_entropy"),
    is_of_classes=True,
    reads_chances=True,
    assumption=_clipping,
)

COST = Definition(
    "cost",
    "cost",
    per_row=_cost,
    largest=lambda given: float(np.max(given.options["table"])),
    least=lambda given: float(np.min(given.options["table"])),
    options=(TABLE,),
    is_of_classes=True,
)

PRECISION = _share_of_hits("precision", _rows_where(is_called=True, is_positive=False))
RECALL = _share_of_hits("recall", _rows_where(is_called=False, is_positive=True))

AUC = Definition(
    "auc",
    "AUC",
    per_row=_brier,
    spellings=("roc_auc", "auroc"),
    better="higher",
    is_of_classes=True,
    reads_chances=True,
    stand_in=BRIER.name,
    statistic=auc,
)

CALIBRATION_ERROR = Definition(
    "calibration_error",
    "calibration error",
    per_row=_brier,
    spellings=("ece",),
    is_of_classes=True,
    reads_chances=True,
    assumption=lambda _: f"It is measured in {BINS} equal bins of probability. Chance alone raises it on few rows.",
    stand_in=BRIER.name,
    statistic=calibration_error,
)
