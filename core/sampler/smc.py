"""This module runs sequential Monte Carlo, and gives each draw the weight w that its bound pays for.

Particles start as exact draws from a known density: the prior Π, or a Gaussian q around a good sparse network. At
each stage they are reweighted to the next target, resampled if few of them hold the weight, and moved. The product
of the mean reweightings is Ẑ, and once the target is exp(−λR̂)·Π, with normalised weights W,

    w_i = Ẑ · W_i · exp(λ·R̂(θ_i))     satisfies     E[Σ w_i·f(θ_i)] ≤ ∫ f dΠ   for every f ≥ 0.

That holds however badly the particles mix, provided that the moves are invariant, resampling is unbiased, and
nothing adapts to the population. So −log w_i can stand in a PAC-Bayes bound where the KL divergence would, for the
very networks that are stored. All tuning belongs in the pilot.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ergocert.core.backends.interface import Backend
from ergocert.core.sampler import relabelling
from ergocert.core.sampler.bridge import Gaussian, Span, curvature_move, log_far_over_near
from ergocert.core.sampler.population import Population, resample, reweight
from ergocert.core.sampler.prior import Prior
from ergocert.core.sampler.randomness import Randomness
from ergocert.core.sampler.state import Particles, Target
from ergocert.core.sampler.sweep import Stage, sweep

_RESAMPLE_BELOW = 0.6


class Plan(NamedTuple):
    """A plan holds all the sampler's settings, which the pilot fixes before the run.

    With a `start`, the `spans` lead from that Gaussian to the first of the `stages`. With none, the run starts from the
    prior.
    """

    stages: Sequence[Stage]
    sweeps: int  # at each stage
    start: Gaussian | None = None
    spans: Sequence[Span] = ()

    @property
    def temperature(self) -> float:
        """Return the temperature at which the run ends."""
        return self.stages[-1].temperature


class Run(NamedTuple):
    """A run's result is its final population, with diagnostics of how well the sampler mixed."""

    population: Population
    acceptance: dict[str, float]  # by move
    least_effective_fraction: float  # after any one reweighting


def from_prior(random: Randomness, backend: Backend, prior: Prior, count: int) -> Population:
    """Start a population with `count` exact draws from the prior."""
    weights = prior.sample(random, count)
    return Population.of(Particles(weights, backend.risk(weights)), prior.log_mass)


def from_gaussian(random: Randomness, backend: Backend, start: Gaussian, count: int) -> Population:
    """Start a population with `count` exact draws from the Gaussian `start`."""
    weights = start.sample(random, count)
    return Population.of(Particles(weights, backend.risk(weights)), 0.0)


def _spread_over_labels(random: Randomness, target: Target, start: Gaussian, population: Population) -> Population:
    """Permute each particle's hidden units at random, and multiply Ẑ by the number of sets I that this reaches.

    It must come before any birth or death. The risks change by rounding alone, and even that is weighted.
    """
    network, before = target.prior.network, population.particles
    weights = relabelling.relabel(random, network, before.weights)
    after = Particles(weights, target.backend.risk(weights))
    log_sets = relabelling.log_distinct_sets(network, (start.centre != 0).cpu().numpy())
    return reweight(population._replace(particles=after), log_sets - target.temperature * (after.risks - before.risks))


def run(
    random: Randomness,
    backend: Backend,
    prior: Prior,
    plan: Plan,
    count: int,
    report: Callable[[float], None] = lambda fraction: None,
) -> Run:
    """Run the sampler by a fixed plan, to draw the networks that are certified.

    Args:
        backend: The training rows, on which it evaluates R̂.
        count: The number of particles.
        report: It is called with the fraction done, and may raise to stop the run.

    Returns:
        The weighted particles at the plan's last temperature, with log Ẑ and the moves' acceptance rates.

    Raises:
        ErgocertError: Every particle fell outside the weights' bounds.
    """
    accepted: dict[str, list[Tensor]] = defaultdict(list)
    fractions, moves = [], len(plan.spans) + len(plan.stages) * plan.sweeps

    def arrive(population: Population, log_ratios: Tensor) -> Population:
        """Reweight to the next target, and resample if few particles hold the weight or any has none."""
        population = reweight(population, log_ratios)
        fractions.append(population.effective_fraction)
        is_thin = fractions[-1] < _RESAMPLE_BELOW or bool(population.log_masses.isinf().any())
        return resample(random, population) if is_thin else population

    def record(population: Population, particles: Particles, decisions: list[tuple[str, Tensor]]) -> Population:
        """Note the moves' acceptance rates, report progress, and return the population with its moved particles."""
        for name, decision in decisions:
            accepted[name].append(decision.double().mean())
        report((len(accepted.get("curvature", ())) + len(accepted.get("gradient", ()))) / moves)
        return population._replace(particles=particles)

    if plan.start is None:
        population, temperature = from_prior(random, backend, prior, count), 0.0
    else:
        population, temperature = from_gaussian(random, backend, plan.start, count), plan.stages[0].temperature
        target, blend = Target(backend, prior, temperature), 0.0
        for span in plan.spans:
            log_ratios = log_far_over_near(target, plan.start, population.particles)
            population, blend = arrive(population, (span.blend - blend) * log_ratios), span.blend
            particles, decision = curvature_move(random, target, plan.start, span, population.particles)
            population = record(population, particles, [("curvature", decision)])
        assert blend == 1, "draws must not be taken halfway along a bridge"
        population = _spread_over_labels(random, target, plan.start, population)

    for stage in plan.stages:
        population = arrive(population, (temperature - stage.temperature) * population.particles.risks)
        temperature = stage.temperature
        target = Target(backend, prior, temperature)
        for _ in range(plan.sweeps):
            population = record(population, *sweep(random, target, population.particles, stage.step_sizes))

    return Run(population, {name: float(torch.stack(rates).mean()) for name, rates in accepted.items()}, min(fractions))
