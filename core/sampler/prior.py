"""The sparse prior Π draws a size i with probability ∝ s^(−i), then a set of i parameters, then uniform values."""

import math
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from ergocert.core.arrays import Flags, Floats
from ergocert.core.network import Network
from ergocert.core.sampler.randomness import Randomness


def _log_binomials(total: int, sizes: Floats) -> Floats:
    """Return the log of `total` choose each of `sizes`."""
    return np.array([math.lgamma(total + 1) - math.lgamma(size + 1) - math.lgamma(total - size + 1) for size in sizes])


@lru_cache(maxsize=16)
def log_densities_by_size(network: Network) -> Floats:
    """Return the prior's log density at a network with each number |I| of non-zero weights, from 0 to D.

    It is −|I|·log(2sB) − log C_s − log binom(D, |I|), and −∞ for a size that Π never draws.
    """
    sizes = np.arange(1.0, network.largest_size + 1)
    log_chances = -sizes * math.log(network.sparsity)
    log_sets = _log_binomials(network.parameters, sizes)
    log_densities = np.full(network.parameters + 1, -np.inf)
    log_densities[1 : len(sizes) + 1] = (
        log_chances - np.logaddexp.reduce(log_chances) - log_sets - sizes * math.log(2 * network.weight_bound)
    )
    return log_densities


class Prior:
    """This is the sparse prior Π, restricted to networks that read no ignored input.

    It is not normalised again after that restriction: `log_mass` is the log of the probability that is left.
    """

    def __init__(self, network: Network, device: torch.device, ignored_inputs: Flags | None = None) -> None:
        self.network = network
        self.device = device
        ignored = np.flatnonzero(False if ignored_inputs is None else ignored_inputs)
        allowed = ~np.isin(network.sources, ignored)
        self.allowed = torch.tensor(allowed, device=device)
        self.sources = torch.tensor(network.sources, device=device)
        self.destinations = torch.tensor(network.destinations, device=device)

        log_densities = log_densities_by_size(network)
        self._log_density_by_size = torch.tensor(log_densities, device=device)

        room = int(allowed.sum())
        sizes = np.arange(1.0, room + 1)
        log_masses = (
            log_densities[1 : room + 1] + sizes * math.log(2 * network.weight_bound) + _log_binomials(room, sizes)
        )
        self.log_mass = float(np.logaddexp.reduce(log_masses))
        self._size_chances = torch.tensor(np.exp(log_masses - self.log_mass), device=device)

    def log_density(self, weights: Tensor) -> Tensor:
        """Return the log density of each network in `weights` [particles, D], which is −∞ outside the support."""
        active = weights != 0
        inside = ((weights.abs() <= self.network.weight_bound) & (self.allowed | ~active)).all(dim=1)
        return torch.where(inside, self._log_density_by_size[active.sum(dim=1)], -math.inf)

    def sample(self, random: Randomness, count: int) -> Tensor:
        """Draw `count` networks' weights from the prior, as [count, D]."""
        shape = (count, self.network.parameters)
        sizes = random.choice(self._size_chances.expand(count, -1)) + 1
        ranks = torch.where(self.allowed, random.uniform(*shape), 2.0).argsort(dim=1).argsort(dim=1)
        values = (2 * random.uniform(*shape) - 1) * self.network.weight_bound
        return torch.where(ranks < sizes[:, None], values, 0.0)
