"""This module says what the sampler and the search may ask of a back end."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from ergocert.core.arrays import Floats
from ergocert.core.backends.adam import Adam, Step
from ergocert.core.backends.newton import Newton, Restraint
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


class SearchBackend(Backend, Protocol):
    """This back end also takes an optimiser's steps, and gives the host what the search needs to decide the next."""

    def evaluate(self, weights: Floats, with_gradient: bool = False, with_outputs: bool = False) -> Evaluation: ...

    def curvature(self, weights: Floats) -> Floats:
        """Return the Gauss-Newton matrix [k, k] along the non-zero weights, from the first `CURVATURE_ROWS` rows.

        It is their mean of Jᵀ·(the loss's Hessian)·J, for J = ∂outputs/∂θ, without the factor `Loss.bend`.
        """

    def take_newton_steps(self, state: Newton, restraint: Restraint, steps: int) -> Newton:
        """Take up to `steps` Levenberg-Marquardt steps on one network. The state is in numpy, before and after."""

    def take_steps(self, state: Adam, steps: Sequence[Step]) -> None:
        """Take these steps of Adam, changing `state` in place. It is in contiguous float64 tensors on the device."""
