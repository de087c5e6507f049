"""One shape of network on some rows: what an optimiser asks of them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import log_softmax

from ergocert.core.arrays import Flags, Floats
from ergocert.core.backends.fused import FusedBackend
from ergocert.core.network import Loss, Network
from ergocert.core.search.curvature import gauss_newton

_MOST_CURVATURE_ROWS = 10_240
_LEAST_RISK = 1e-9


def mean_loss(loss: Loss, outputs: Floats, targets: Floats) -> float:
    if loss == "square":
        return float(np.mean((outputs - targets) ** 2))
    if outputs.shape[1] == 1:
        return float(np.logaddexp(0, -outputs * targets).mean())
    return float(-(log_softmax(outputs, axis=1) * targets).sum(axis=1).mean())


@dataclass(frozen=True)
class Landscape:
    """The rows are in random order, so that any slice is a fair sample. One thread may use it at a time."""

    network: Network
    loss: Loss
    inputs: Floats
    targets: Floats
    ignored_inputs: Flags

    def take(self, rows: slice) -> "Landscape":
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

    def noise(self, risk: float) -> float:
        """Were the loss a likelihood, the temperature would be the number of rows over this."""
        return 2 * max(risk, _LEAST_RISK) if self.loss == "square" else 1.0

    def ridge(self, risk: float) -> float:
        """The penalty on |θ|²/2 that a normal prior, as wide as Π's uniform one, would then set."""
        return 3 * self.noise(risk) / (len(self.inputs) * self.network.weight_bound**2)
