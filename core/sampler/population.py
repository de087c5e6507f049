"""This module holds weighted particles, and the reweighting and resampling that keep the estimate Ẑ unbiased.

Independent runs share one tensor of particles, run after run, so that a GPU moves them all in each launch. A move acts
on each particle alone, and only the functions here need to know which run a particle belongs to.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from ergocert.core.errors import ErgocertError
from ergocert.core.sampler.randomness import Randomness
from ergocert.core.sampler.state import Particles


class Population(NamedTuple):
    """A population is one run's particles, their normalised importance weights W, and its estimate log Ẑ."""

    particles: Particles
    log_masses: Tensor  # log W
    log_z: float

    def log_w(self, temperature: float) -> Tensor:
        """Return each particle's log w = log Ẑ + log W + λ·R̂. A bound pays −log w nats for that draw."""
        return self.log_z + self.log_masses + temperature * self.particles.risks


class Populations(NamedTuple):
    """These are the populations of independent runs that are under way together."""

    particles: Particles  # [runs × particles]
    log_masses: Tensor  # [runs, particles]
    log_z: Tensor  # [runs]

    @classmethod
    def of(cls, particles: Particles, runs: int, log_z: float) -> "Populations":
        """Share particles evenly among some runs, and give each particle the same importance weight."""
        risks = particles.risks.view(runs, -1)
        return cls(particles, torch.full_like(risks, -math.log(risks.shape[1])), torch.full_like(risks[:, 0], log_z))

    @property
    def effective_fractions(self) -> Tensor:
        """Return each run's effective sample size, as a share of its particles."""
        return (2 * self.log_masses).exp().sum(dim=1).reciprocal() / self.log_masses.shape[1]

    def on_host(self) -> list[Population]:
        """Fetch the populations from the device, and list them one by one."""
        runs = len(self.log_z)
        weights, risks = (part.cpu().chunk(runs) for part in self.particles)
        each = zip(weights, risks, self.log_masses.cpu(), self.log_z.cpu().tolist(), strict=True)
        return [Population(Particles(*particles), log_masses, log_z) for *particles, log_masses, log_z in each]


def reweight(populations: Populations, log_ratios: Tensor) -> Populations:
    """Reweight the particles to a new target, and update each run's log Ẑ.

    `log_ratios` [runs × particles] is log(new target ÷ old target) at each particle.

    Raises:
        ErgocertError: In some run, no particle has any importance weight left.
    """
    log_masses = populations.log_masses + log_ratios.view_as(populations.log_masses)
    if not (log_means := log_masses.logsumexp(dim=1)).isfinite().all():
        raise ErgocertError("Every particle fell outside the weights' bounds. Raise `weight_bound`.")
    return Populations(populations.particles, log_masses - log_means[:, None], populations.log_z + log_means)


def resample(
    random: Randomness, populations: Populations, count: int | None = None, only: Tensor | None = None
) -> Populations:
    """Draw `count` equally weighted particles in each run by systematic resampling, by default as many as it had.

    Each particle's expected number of copies is its share of the count. `only` [runs] flags the runs to resample, and
    leaves the others as they are.
    """
    (runs, before), device = populations.log_masses.shape, populations.log_masses.device
    totals, places = populations.log_masses.exp().cumsum(dim=1), torch.arange(count or before, device=device)
    points = (places + random.uniform(runs, 1)) / len(places) * totals[:, -1:]
    ancestors = torch.searchsorted(totals, points, right=True).clamp(max=before - 1)
    log_masses = torch.full_like(points, -math.log(len(places)))
    if only is not None:
        ancestors, log_masses = (
            ancestors.where(only[:, None], places),
            log_masses.where(only[:, None], populations.log_masses),
        )
    ancestors = ancestors + before * torch.arange(runs, device=device)[:, None]
    return Populations(populations.particles.take(ancestors.flatten()), log_masses, populations.log_z)
