"""What the sampler and the search may ask of the data."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from ergocert.core.arrays import Floats
from ergocert.core.backends.adam import Adam, Step
from ergocert.core.backends.newton import Newton, Restraint
from ergocert.core.losses import Outputs


class Evaluation(NamedTuple):
    """In numpy, by particle. What was not asked for is empty."""

    risks: Floats
    gradients: Floats
    outputs: Outputs  # [particles, rows, outputs]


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


class SearchBackend(Backend, Protocol):
    """With what the search needs on the host, to decide its next step."""

    def evaluate(self, weights: Floats, with_gradient: bool = False, with_outputs: bool = False) -> Evaluation: ...

    def curvature(self, weights: Floats) -> Floats:
        """The Gauss-Newton matrix [k, k] along the non-zero weights, from the first `CURVATURE_ROWS` rows.

        It is their mean of Jᵀ·(the loss's Hessian)·J, for J = ∂outputs/∂θ, without the factor `Loss.bend`.
        """

    def take_newton_steps(self, state: Newton, restraint: Restraint, steps: int) -> Newton:
        """In numpy, before and after."""

    def take_steps(self, state: Adam, steps: Sequence[Step]) -> None:
        """`state` is in contiguous float64 tensors on the device."""
