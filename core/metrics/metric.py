"""The six metrics that a certificate can bound, and the plain scores shown beside them."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_softmax, softmax

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.spec import CLASS_METRICS, MetricName


def lacking(predictions: Floats) -> Flags:
    """The rows that have no prediction."""
    return np.isnan(predictions if predictions.ndim == 1 else predictions[:, 0])


def class_chances(logits: Floats) -> Floats:
    """[rows, classes]."""
    return np.asarray(expit([-logits, logits]).T if logits.ndim == 1 else softmax(logits, axis=1))


def logits_of(chances: Floats) -> Floats:
    """From [rows, classes]. A sure label gives infinite ones."""
    with np.errstate(divide="ignore"):
        return np.log(chances[:, 1] / chances[:, 0] if chances.shape[1] == 2 else chances)


def likeliest(logits: Floats) -> Integers:
    """A tie goes to the first class."""
    return np.asarray(logits > 0 if logits.ndim == 1 else logits.argmax(axis=1), np.int64)


class Units(NamedTuple):
    """What a share in [0, 1] is in the user's units."""

    low: float
    high: float

    @classmethod
    def of(cls, metric_range: float, is_difference: bool) -> "Units":
        return cls(-metric_range if is_difference else 0.0, metric_range)

    def from_share(self, share: float) -> float:
        return float(self.low + (self.high - self.low) * share)

    def to_share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class Metric:
    """For classes, predictions are logits, and outcomes are places among the labels."""

    name: MetricName
    output_bound: float = math.inf
    cap: float | None = None
    tolerance: float | None = None
    cost: float = 0.0  # nats, if the data chose the cap
    classes: int = 2

    @property
    def range(self) -> float:
        """c: the metric lies in [0, c]."""
        if self.cap is not None:
            return self.cap**2 if self.name == "squared_error" else self.cap
        return self._largest_log_loss if self.name == "log_loss" else 1.0

    def per_row(self, predictions: Floats, outcomes: Floats) -> Floats:
        """The metric divided by c."""
        if self.name == "error_rate":
            return np.asarray(likeliest(predictions) != outcomes, float)
        if self.name == "brier":
            # Half the squared distance over all the classes, which for two is the usual score.
            misses = class_chances(predictions) - (outcomes[:, None] == np.arange(self.classes))
            return np.asarray(np.minimum((misses**2).sum(axis=1) / 2, 1.0))
        if self.name == "log_loss":
            return self._log_loss(predictions, outcomes) / self.range
        errors = np.abs(predictions - outcomes)
        if self.cap is None:
            return np.asarray(errors > self.tolerance, float)
        capped = np.minimum(errors, self.cap) / self.cap
        return capped**2 if self.name == "squared_error" else capped

    def share_at_cap(self, metrics: Floats) -> float | None:
        return float(np.mean(metrics == 1)) if self.cap is not None and len(metrics) else None

    def plain_scores(self, predictions: Floats, outcomes: Floats) -> dict[str, float]:
        """Measurements with no cap and no guarantee."""
        if self.name in CLASS_METRICS:
            return {
                "error_rate": float(np.mean(likeliest(predictions) != outcomes)),
                "log_loss": float(self._log_loss(predictions, outcomes).mean()),
            }
        errors = predictions - outcomes
        return {"mae": float(np.abs(errors).mean()), "rmse": math.sqrt(np.mean(errors**2))}

    @property
    def _largest_log_loss(self) -> float:
        """Of logits within ±F."""
        gap = self.output_bound if self.classes == 2 else 2 * self.output_bound + math.log(self.classes - 1)
        return float(np.logaddexp(0, gap))

    def _log_loss(self, logits: Floats, outcomes: Floats) -> Floats:
        """One logit is clipped to ±F. With several, the loss itself is held to what such logits can give."""
        if logits.ndim == 1:
            losses = np.logaddexp(0, (1 - 2 * outcomes) * np.clip(logits, -self.output_bound, self.output_bound))
        else:
            losses = -log_softmax(logits, axis=1)[np.arange(len(logits)), outcomes.astype(int)]
        return np.clip(losses, 0, self._largest_log_loss)
