"""One shape of network on some rows: what an optimiser asks of them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ergocert.core.arrays import Flags, Floats
from ergocert.core.backends.fused import FusedBackend
from ergocert.core.losses import Loss
from ergocert.core.network import Network
from ergocert.core.search.curvature import gauss_newton

_MOST_CURVATURE_ROWS = 10_240


@dataclass(frozen=True)
class Objective:
    """The rows are in random order, so that any slice is a fair sample. One thread may use it at a time."""

    network: Network
    loss: Loss
    inputs: Floats
    targets: Floats
    ignored_inputs: Flags

    def take(self, rows: slice) -> "Objective":
        return replace(self, inputs=self.inputs[rows], targets=self.targets[rows])

    @cached_property
    def allowed(self) -> Flags:
        return ~np.isin(self.network.sources, np.flatnonzero(self.ignored_inputs))

    @cached_property
    def backend(self) -> FusedBackend:
        return FusedBackend(self.network, self.loss, self.inputs, self.targets)

    @cached_property
    def _sample(self) -> FusedBackend:
        return self.take(slice(_MOST_CURVATURE_ROWS)).backend

    def risks(self, weights: Floats) -> Floats:
        return self.backend.evaluate(weights)[0]

    def risk_and_gradient(self, weights: Floats) -> tuple[float, Floats]:
        """The gradient is along the non-zero weights."""
        risks, gradients, _ = self.backend.evaluate(weights[None], with_gradient=True)
        return float(risks[0]), gradients[0, weights != 0]

    def curvature(self, weights: Floats) -> Floats:
        return gauss_newton(self._sample, weights)

    def risks_and_outputs(self, weights: Floats) -> tuple[Floats, Floats]:
        risks, _, outputs = self.backend.evaluate(weights, with_outputs=True)
        return risks, outputs.astype(float)

    def ridge(self, risk: float) -> float:
        """The penalty on |θ|²/2 of a normal prior as wide as Π's uniform one, were the loss a likelihood."""
        return 3 * self.loss.noise(risk) / (len(self.inputs) * self.network.weight_bound**2)
