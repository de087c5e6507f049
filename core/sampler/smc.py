"""Tempered sequential Monte Carlo, and what it owes the certificate.

Particles start as exact draws from the prior Π. At each temperature they are reweighted by
exp(−Δλ·R̂), resampled if few of them hold the weight, and moved. The product of the mean
reweightings is Ẑ, and with normalised weights W,

    w_i = Ẑ · W_i · exp(λ·R̂(θ_i))     satisfies     E[Σ w_i·f(θ_i)] ≤ ∫ f dΠ   for every f ≥ 0.

That holds however badly the particles mix, provided that the moves are invariant, resampling is
unbiased, and nothing adapts to the population. So −log w_i can stand in a PAC-Bayes bound where
the KL divergence would, for the very networks that are stored. All tuning belongs in the pilot.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from ergocert.core.backends.interface import Backend
from ergocert.core.sampler.prior import Prior
from ergocert.core.sampler.randomness import Randomness
from ergocert.core.sampler.state import Particles, Target
from ergocert.core.sampler.sweep import Stage, sweep

_RESAMPLE_BELOW = 0.6


class Population(NamedTuple):
    particles: Particles
    log_shares: Tensor  # log W
    log_z: float
    temperature: float

    @property
    def log_w(self) -> Tensor:
        return self.log_z + self.log_shares + self.temperature * self.particles.risks

    @property
    def effective_share(self) -> float:
        """The effective sample size, as a share of the particles."""
        return float(1 / (2 * self.log_shares).exp().sum()) / len(self.log_shares)


class PathPoint(NamedTuple):
    temperature: float
    log_z: float
    mean_risk: float
    mean_size: float


def start(random: Randomness, backend: Backend, prior: Prior, count: int) -> Population:
    weights = prior.sample(random, count)
    risks = backend.risk(weights)
    return Population(Particles(weights, risks), torch.full_like(risks, -math.log(count)), prior.log_mass, 0.0)


def reweight(population: Population, temperature: float) -> Population:
    log_shares = population.log_shares - (temperature - population.temperature) * population.particles.risks
    log_mean = log_shares.logsumexp(dim=0)
    return Population(population.particles, log_shares - log_mean, population.log_z + float(log_mean), temperature)


def resample(random: Randomness, population: Population) -> Population:
    """Systematic resampling: each particle's expected number of copies is its share of the count."""
    count = len(population.log_shares)
    totals = population.log_shares.exp().cumsum(dim=0)
    points = (torch.arange(count, device=totals.device) + random.uniform(1)) / count * totals[-1]
    ancestors = torch.searchsorted(totals, points, right=True).clamp(max=count - 1)
    return population._replace(
        particles=population.particles.take(ancestors), log_shares=torch.full_like(totals, -math.log(count))
    )


def run(
    random: Randomness,
    backend: Backend,
    prior: Prior,
    stages: list[Stage],
    count: int,
    sweeps: int,
    report: Callable[[float], None] = lambda fraction: None,
) -> tuple[Population, list[PathPoint]]:
    """The certified run, through frozen `stages`, with `sweeps` sweeps at each."""
    population, path = start(random, backend, prior, count), []
    for index, stage in enumerate(stages):
        population = reweight(population, stage.temperature)
        if population.effective_share < _RESAMPLE_BELOW:
            population = resample(random, population)
        target, particles = Target(backend, prior, stage.temperature), population.particles
        for done in range(sweeps):
            particles, _ = sweep(random, target, particles, stage.step_sizes)
            report((index + (done + 1) / sweeps) / len(stages))
        population = population._replace(particles=particles)

        shares, sizes = population.log_shares.exp(), (particles.weights != 0).sum(dim=1)
        mean_risk, mean_size = float((shares * particles.risks).sum()), float((shares * sizes).sum())
        path.append(PathPoint(stage.temperature, population.log_z, mean_risk, mean_size))
    return population, path
