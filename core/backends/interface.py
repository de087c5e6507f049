"""What the sampler may ask of the data."""

from typing import Protocol

import torch
from torch import Tensor


class Backend(Protocol):
    """Training rows, held where they are evaluated.

    Weights are float64 [particles, D] on `device`. The arithmetic is float32, summed into float64.
    That is close enough: the sampler's contract holds for any fixed function in the place of R̂.
    """

    device: torch.device

    def risk(self, weights: Tensor) -> Tensor:
        """R̂, the mean training loss: [particles]."""

    def risk_and_gradient(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        """The same R̂, and its gradient [particles, D], which is 0 wherever a weight is 0."""
