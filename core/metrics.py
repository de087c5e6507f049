"""The six metrics that a certificate can bound, and the plain scores shown beside them."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ergocert.core.arrays import Floats
from ergocert.core.spec import CLASS_METRICS, MetricName


def _wrong_class(logits: Floats, outcomes: Floats) -> Floats:
    return np.asarray((logits > 0) != (outcomes == 1), float)


def _logistic_loss(logits: Floats, outcomes: Floats) -> Floats:
    return np.logaddexp(0, (1 - 2 * outcomes) * logits)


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
    """For classes, predictions are logits, which the log loss clips to ±`output_bound`, and outcomes are 0 or 1."""

    name: MetricName
    output_bound: float = math.inf
    cap: float | None = None
    tolerance: float | None = None
    cost: float = 0.0  # nats, if the data chose the cap

    @property
    def range(self) -> float:
        """c: the metric lies in [0, c]."""
        if self.cap is not None:
            return self.cap**2 if self.name == "squared_error" else self.cap
        return float(np.logaddexp(0, self.output_bound)) if self.name == "log_loss" else 1.0

    def per_row(self, predictions: Floats, outcomes: Floats) -> Floats:
        """The metric divided by c."""
        if self.name == "error_rate":
            return _wrong_class(predictions, outcomes)
        if self.name == "brier":
            return np.asarray((expit(predictions) - outcomes) ** 2)
        if self.name == "log_loss":
            return np.minimum(_logistic_loss(self._clip(predictions), outcomes) / self.range, 1.0)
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
                "error_rate": float(_wrong_class(predictions, outcomes).mean()),
                "log_loss": float(_logistic_loss(self._clip(predictions), outcomes).mean()),
            }
        errors = predictions - outcomes
        return {"mae": float(np.abs(errors).mean()), "rmse": math.sqrt(np.mean(errors**2))}

    def _clip(self, logits: Floats) -> Floats:
        return np.clip(logits, -self.output_bound, self.output_bound)
