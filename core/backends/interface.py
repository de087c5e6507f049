"""This module says what the sampler may ask of a back end."""

from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from ergocert.core.arrays import Floats
from ergocert.core.losses import Outputs


class Evaluation(NamedTuple):
    """An evaluation holds each particle's R̂, gradient and outputs, in numpy. What was not asked for is empty."""

    risks: Floats
    gradients: Floats
    outputs: Outputs  # [particles, rows, outputs]


class Backend(Protocol):
    """A back end holds the training rows on a device, and evaluates networks' losses on them.

    Weights are float64 [particles, D] on `device`. The arithmetic is float32, summed into float64.
    That is close enough: the sampler's contract holds for any fixed function in the place of R̂.
    """

    device: torch.device

    def risk(self, weights: Tensor) -> Tensor:
        """Return each network's mean training loss R̂, as [particles]."""

    def risk_and_gradient(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        """Return the same R̂ as `risk`, and its gradient [particles, D], which is 0 wherever a weight is 0."""
