"""Weighted particles, and the two operations on them that keep Ẑ unbiased."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from ergocert.core.errors import ErgocertError
from ergocert.core.sampler.randomness import Randomness
from ergocert.core.sampler.state import Particles


class Population(NamedTuple):
    particles: Particles
    log_masses: Tensor  # log W
    log_z: float

    @classmethod
    def of(cls, particles: Particles, log_z: float) -> "Population":
        """With equal weights."""
        return cls(particles, torch.full_like(particles.risks, -math.log(len(particles.risks))), log_z)

    def log_w(self, temperature: float) -> Tensor:
        return self.log_z + self.log_masses + temperature * self.particles.risks

    @property
    def effective_fraction(self) -> float:
        """The effective sample size, as a share of the particles."""
        return float(1 / (2 * self.log_masses).exp().sum()) / len(self.log_masses)


def reweight(population: Population, log_ratios: Tensor) -> Population:
    """`log_ratios` is log(new target ÷ old target) at each particle."""
    log_masses = population.log_masses + log_ratios
    if not math.isfinite(log_mean := float(log_masses.logsumexp(dim=0))):
        raise ErgocertError("Every particle fell outside the weights' bounds. Raise `weight_bound`.")
    return Population(population.particles, log_masses - log_mean, population.log_z + log_mean)


def resample(random: Randomness, population: Population, count: int | None = None) -> Population:
    """Systematic resampling: each particle's expected number of copies is its share of the count."""
    count = count or len(population.log_masses)
    totals = population.log_masses.exp().cumsum(dim=0)
    points = (torch.arange(count, device=totals.device) + random.uniform(1)) / count * totals[-1]
    ancestors = torch.searchsorted(totals, points, right=True).clamp(max=len(totals) - 1)
    return Population.of(population.particles.take(ancestors), population.log_z)
