"""This module holds weighted particles, and the reweighting and resampling that keep the estimate Ẑ unbiased."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from ergocert.core.errors import ErgocertError
from ergocert.core.sampler.randomness import Randomness
from ergocert.core.sampler.state import Particles


class Population(NamedTuple):
    """A population is the particles, their normalised importance weights W, and the running estimate log Ẑ."""

    particles: Particles
    log_masses: Tensor  # log W
    log_z: float

    @classmethod
    def of(cls, particles: Particles, log_z: float) -> "Population":
        """Make a population in which every particle has the same importance weight."""
        return cls(particles, torch.full_like(particles.risks, -math.log(len(particles.risks))), log_z)

    def log_w(self, temperature: float) -> Tensor:
        """Return each particle's log w = log Ẑ + log W + λ·R̂. A bound pays −log w nats for that draw."""
        return self.log_z + self.log_masses + temperature * self.particles.risks

    @property
    def effective_fraction(self) -> float:
        """Return the effective sample size, as a share of the number of particles."""
        return float(1 / (2 * self.log_masses).exp().sum()) / len(self.log_masses)


def reweight(population: Population, log_ratios: Tensor) -> Population:
    """Reweight the particles to a new target, and update log Ẑ.

    `log_ratios` [particles] is log(new target ÷ old target) at each particle.

    Raises:
        ErgocertError: No particle has any importance weight left.
    """
    log_masses = population.log_masses + log_ratios
    if not math.isfinite(log_mean := float(log_masses.logsumexp(dim=0))):
        raise ErgocertError("Every particle fell outside the weights' bounds. Raise `weight_bound`.")
    return Population(population.particles, log_masses - log_mean, population.log_z + log_mean)


def resample(random: Randomness, population: Population, count: int | None = None) -> Population:
    """Draw `count` equally weighted particles by systematic resampling, by default as many as there were.

    Each particle's expected number of copies is its share of the count.
    """
    count = count or len(population.log_masses)
    totals = population.log_masses.exp().cumsum(dim=0)
    points = (torch.arange(count, device=totals.device) + random.uniform(1)) / count * totals[-1]
    ancestors = torch.searchsorted(totals, points, right=True).clamp(max=len(totals) - 1)
    return Population.of(population.particles.take(ancestors), population.log_z)
