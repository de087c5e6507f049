"""The oracle bound of Alquier and Kengne: how close the `theory` temperature must come to the best sparse network.

With probability 1 − δ, an exact Gibbs draw has an excess risk of at most 3 times the least on any set of i
parameters, plus remainder(i). The first term is unknown, so this certifies no risk.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import logsumexp

from ergocert.core.network import ACTIVATIONS, Loss, Network

_MOST_ROWS = 1e18


@dataclass(frozen=True)
class OracleBound:
    network: Network
    loss: Loss
    rows: float
    gamma_ps: float  # of the rows, lags included
    delta: float
    input_bound: float
    target_bound: float = 0.0
    choices: float = 0.0

    def _constants(self) -> tuple[float, float, float]:
        """The loss's Lipschitz constant K_ℓ, its Bernstein constant K, and its range C."""
        clip = self.network.output_bound
        if self.loss == "logistic":
            return 1.0, clip**2 / (math.expm1(-clip) + clip), 2 * clip
        reach = clip + self.target_bound
        return 2 * reach, 4 * reach**2, 2 * reach**2

    @property
    def temperature(self) -> float:
        _, bernstein, span = self._constants()
        return self.rows * self.gamma_ps / (32 * bernstein + 10 * span)

    @property
    def trivial(self) -> float:
        """No excess risk can be larger."""
        return self.network.output_bound if self.loss == "logistic" else 4 * self.network.output_bound**2

    def lipschitz(self, size: int) -> float:
        """Of the output, in the sup norm of the parameters. Every activation here is 1-Lipschitz."""
        network, bound = self.network, self.network.weight_bound
        at_zero = float(ACTIVATIONS[network.activation](np.zeros(1))[0])
        reach, change = self.input_bound, 0.0
        for layer in network.layers:
            fan_in = min(size, layer.fan_in)
            reach, change = at_zero + bound * (fan_in * reach + 1), fan_in * (bound * change + reach) + 1
        return change

    def kl(self, size: int) -> float:
        network, log_sparsity = self.network, math.log(self.network.sparsity)
        log_normaliser = float(logsumexp(-log_sparsity * np.arange(1, network.largest_size + 1)))
        radius = min(network.weight_bound, 1 / (self.rows * self.lipschitz(size)))
        log_sets = math.log(math.comb(network.parameters, size))
        return size * (log_sparsity + math.log(2 * network.weight_bound / radius)) + log_normaliser + log_sets

    def remainder(self, size: int) -> float:
        nats = self.kl(size) + math.log(2 / self.delta) + self.choices
        return 3 * self._constants()[0] / self.rows + 4 * nats / self.temperature

    def rows_needed(self, size: int, level: float) -> int | None:
        def excess(log_rows: float) -> float:
            return replace(self, rows=math.exp(log_rows)).remainder(size) - level

        least, most = -math.log(self.gamma_ps), math.log(_MOST_ROWS)
        if excess(most) > 0:
            return None
        return math.ceil(math.exp(least if excess(least) <= 0 else brentq(excess, least, most)))
