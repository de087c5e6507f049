"""This module gives an optimiser the training loss of one shape of network on some rows, with its derivatives."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ergocert.core.arrays import Flags, Floats
from ergocert.core.backends.fused import FusedBackend
from ergocert.core.losses import Loss, Outputs
from ergocert.core.network import Network

_FEW_ROWS = 2048


@dataclass(frozen=True)
class Objective:
    """An objective is the mean training loss R̂ of one shape of network on some rows.

    The rows are in random order, so that any slice is a fair sample. One thread may use it at a time.
    """

    network: Network
    loss: Loss
    inputs: Floats
    targets: Floats
    ignored_inputs: Flags

    def take(self, rows: slice) -> "Objective":
        """Return the same objective on a slice of the rows."""
        return replace(self, inputs=self.inputs[rows], targets=self.targets[rows])

    @cached_property
    def allowed(self) -> Flags:
        """Mark the parameters [D] that may be non-zero, which are those that read no ignored input."""
        return ~np.isin(self.network.sources, np.flatnonzero(self.ignored_inputs))

    @cached_property
    def backend(self) -> FusedBackend:
        """Load the rows into the CPU kernel. A search takes many small steps in turn, which a GPU would only slow."""
        return FusedBackend(self.network, self.loss, self.inputs, self.targets)

    @cached_property
    def few_rows(self) -> "Objective":
        """Return the same objective on a small sample of the rows, for quick estimates."""
        return self.take(slice(_FEW_ROWS))

    def risks(self, weights: Floats) -> Floats:
        """Return the mean training loss of each network in `weights` [networks, D]."""
        return self.backend.evaluate(weights)[0]

    def risk_and_gradient(self, weights: Floats) -> tuple[float, Floats]:
        """Return one network's mean training loss, and its gradient [k] along the non-zero weights."""
        risks, gradients, _ = self.backend.evaluate(weights[None], with_gradient=True)
        return float(risks[0]), gradients[0, weights != 0]

    def curvature(self, weights: Floats, risk: float) -> Floats:
        """Return the Gauss-Newton matrix [k, k] along the non-zero weights of a network whose R̂ is about `risk`."""
        return self.loss.bend(risk) * self.backend.curvature(weights)

    def risks_and_outputs(self, weights: Floats) -> tuple[Floats, Outputs]:
        """Return each network's mean training loss, and its outputs as [networks, rows, outputs]."""
        risks, _, outputs = self.backend.evaluate(weights, with_outputs=True)
        return risks, outputs

    def ridge(self, risk: float) -> float:
        """Return the ridge penalty on |θ|²/2 for a network whose R̂ is `risk`.

        It is that of a normal prior as wide as Π's uniform one, if the loss were a negative log-likelihood.
        """
        return 3 * self.loss.noise(risk) / (len(self.inputs) * self.network.weight_bound**2)
