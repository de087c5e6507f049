"""This is Alquier and Kengne's oracle bound, on how close a draw at the `theory` temperature is to the best network.

With probability 1 − δ, an exact Gibbs draw has an excess risk of at most 3 times the least on any set of i
parameters, plus remainder(i). The first term is unknown, so this certifies no risk.

The absolute and pinball losses need not meet the theorem's Bernstein condition. They get the slow rate, in which the
least excess counts once, and the remainder falls as 1/√n.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import scipy  # its parts load on first use
from scipy.special import betaln

from ergocert.core.losses import Loss, OracleConstants
from ergocert.core.network import ACTIVATIONS, Network

_MOST_ROWS = 1e18


def rows_to_reach(value_at: Callable[[float], float], level: float, least: float) -> int | None:
    """Find the fewest rows, from `least` up, at which a falling function is at most `level`, or None if none do."""
    if not value_at(_MOST_ROWS) <= level:
        return None
    if value_at(least) <= level:
        return math.ceil(least)
    return math.ceil(
        math.exp(
            scipy.optimize.brentq(
                lambda log_rows: value_at(math.exp(log_rows)) - level, math.log(least), math.log(_MOST_ROWS)
            )
        )
    )


def zero_one_excess(logistic_excess: float) -> float:
    """Turn a bound on the excess logistic loss into one on the excess error rate, by Pinsker's inequality.

    A root of a sum is at most the sum of the roots, so this serves for a remainder too.
    """
    return min(1.0, math.sqrt(2 * logistic_excess))


def gap_from_data(gap: float, delta: float) -> tuple[float, float]:
    """Round a gap that came from the data down to a power of two, and return it with the δ that is left.

    A gap that sets the temperature must come from a fixed list, 2^−j, and δ is shared over that list.
    """
    halvings = math.ceil(-math.log2(gap))
    return 2.0**-halvings, delta / ((halvings + 1) * (halvings + 2))


@dataclass(frozen=True)
class OracleBound:
    """This computes the oracle bound's temperature and remainder for one network shape, loss and count of rows."""

    network: Network
    loss: Loss
    rows: float
    gamma_ps: float  # of the rows, lags included
    delta: float
    input_bound: float
    target_bound: float = 0.0
    choices: float = 0.0
    noise_deviation: float | None = None  # Gaussian noise, in the place of `target_bound`

    @property
    def _theorem_delta(self) -> float:
        """Give the δ left for the theorem. Gaussian noise takes half, for the chance that some target passes M."""
        return self.delta if self.noise_deviation is None else self.delta / 2

    @property
    def largest_target(self) -> float:
        """Give M, the bound on the target's size: the stated one, or one that Gaussian noise is unlikely to pass."""
        if self.noise_deviation is None:
            return self.target_bound
        return self.network.output_bound + self.noise_deviation * math.sqrt(
            2 * math.log(2 * self.rows / self._theorem_delta)
        )

    @property
    def _constants(self) -> OracleConstants:
        """Give the loss's constants in the theorem, for this output bound and this largest target."""
        assert self.loss.oracle_constants is not None
        return self.loss.oracle_constants(self.network.output_bound, self.largest_target)

    @property
    def is_slow(self) -> bool:
        """Say whether the loss gets the slow rate."""
        return self._constants.bernstein is None

    @property
    def temperature(self) -> float:
        """Give the Gibbs posterior's temperature at which the theorem holds."""
        effective_rows, (_, bernstein, span, _) = self.rows * self.gamma_ps, self._constants
        if bernstein is None:
            return min(effective_rows / (40 * span), math.sqrt(effective_rows) / span)
        return effective_rows / (32 * bernstein + 10 * span)

    @property
    def trivial(self) -> float:
        """Give the largest possible excess risk. A remainder at or above it says nothing."""
        return self._constants.largest_excess

    def lipschitz(self, size: int) -> float:
        """Bound how fast the output of a network of `size` weights changes with them, in their sup norm.

        Every activation here is 1-Lipschitz. The result may overflow to infinity.
        """
        network, bound = self.network, self.network.weight_bound
        at_zero = float(ACTIVATIONS[network.activation](np.zeros(1))[0])
        reach, change = self.input_bound, 0.0
        for layer in network.layers:
            fan_in = min(size, layer.fan_in)
            reach, change = at_zero + bound * (fan_in * reach + 1), fan_in * (bound * change + reach) + 1
        return change

    def kl(self, size: int) -> float:
        """Bound the KL divergence from the prior, in nats, of a small box around a network of `size` weights."""
        network, log_sparsity = self.network, math.log(self.network.sparsity)
        log_normaliser = math.log(-math.expm1(-network.largest_size * log_sparsity) / (network.sparsity - 1))
        log_sets = -math.log(network.parameters + 1) - float(betaln(size + 1.0, network.parameters - size + 1.0))
        log_cells = math.log(2 * max(1.0, network.weight_bound * self.rows * self.lipschitz(size)))
        return size * (log_sparsity + log_cells) + log_normaliser + log_sets

    def remainder(self, size: int) -> float:
        """Give the term that the bound adds when it compares with the best network of `size` weights."""
        nats = self.kl(size) + math.log(2 / self._theorem_delta) + self.choices
        if self.is_slow:
            spread = 16 * self._constants.span**2 * self.temperature / (self.rows * self.gamma_ps)
            return self._constants.lipschitz / self.rows + spread + 2 * nats / self.temperature
        return 3 * self._constants.lipschitz / self.rows + 4 * nats / self.temperature

    def rows_needed(self, size: int, level: float) -> int | None:
        """Find the fewest rows at which the remainder for `size` weights is at most `level`, or None if none do."""
        return rows_to_reach(lambda rows: replace(self, rows=rows).remainder(size), level, 1 / self.gamma_ps)
