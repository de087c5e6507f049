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
from ergocert.core.sampler.population import Population, Populations, resample, reweight
from ergocert.core.sampler.prior import Prior
from ergocert.core.sampler.randomness import Randomness
from ergocert.core.sampler.state import Particles, Target
from ergocert.core.sampler.sweep import Stage, sweep

_RESAMPLE_BELOW = 0.6


class Plan(NamedTuple):
    """A plan holds all the sampler's settings, which the pilot fixes before the run.

    With a `start`, the `spans` lead from that Gaussian to the first of the `stages`. With none, the run starts from the
    prior. A `start` that holds several Gaussians plans a run from each.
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


def from_prior(random: Randomness, backend: Backend, prior: Prior, count: int, runs: int = 1) -> Populations:
    """Start each of some runs with `count` exact draws from the prior."""
    weights = prior.sample(random, runs * count)
    return Populations.of(Particles(weights, backend.risk(weights)), runs, prior.log_mass)


def from_gaussian(random: Randomness, backend: Backend, start: Gaussian, count: int, replicas: int = 1) -> Populations:
    """Start `replicas` runs from each Gaussian in `start`, each with `count` exact draws."""
    weights = start.sample(random, (runs := start.starts * replicas) * count)
    return Populations.of(Particles(weights, backend.risk(weights)), runs, 0.0)


def _spread_over_labels(random: Randomness, target: Target, start: Gaussian, populations: Populations) -> Populations:
    """Permute each particle's hidden units at random, and multiply Ẑ by the number of sets I that this reaches.

    It must come before any birth or death. The risks change by rounding alone, and even that is weighted.
    """
    network, before = target.prior.network, populations.particles
    weights = relabelling.relabel(random, network, before.weights)
    after = Particles(weights, target.backend.risk(weights))
    sets = (start.centre != 0).view(start.starts, -1).cpu().numpy()
    log_sets = weights.new_tensor([[relabelling.log_distinct_sets(network, active)] for active in sets])
    rises = (after.risks - before.risks).view(start.starts, -1)
    return reweight(populations._replace(particles=after), (log_sets - target.temperature * rises).flatten())


def run(
    random: Randomness,
    backend: Backend,
    prior: Prior,
    plan: Plan,
    count: int,
    report: Callable[[float], None] = lambda fraction: None,
    replicas: int = 1,
    stored: int | None = None,
) -> list[Run]:
    """Run the sampler by a fixed plan, to draw the networks that are certified.

    Args:
        backend: The training rows, on which it evaluates R̂.
        count: The number of particles in each run.
        report: It is called with the fraction done, and may raise to stop the run.
        replicas: The number of independent runs from each of the plan's starts. They are all made together.
        stored: If it is under `count`, each run is resampled down to so many particles at its end.

    Returns:
        For each start and then each replica, the weighted particles at the plan's last temperature, on the CPU, with
        log Ẑ and the moves' acceptance rates.

    Raises:
        ErgocertError: Every particle of a run fell outside the weights' bounds.
    """
    accepted: dict[str, list[Tensor]] = defaultdict(list)
    fractions, moves = [], len(plan.spans) + len(plan.stages) * plan.sweeps

    def arrive(populations: Populations, log_ratios: Tensor) -> Populations:
        """Reweight to the next target, and resample each run where few particles hold the weight or any has none."""
        populations = reweight(populations, log_ratios)
        fractions.append(populations.effective_fractions)
        is_thin = (fractions[-1] < _RESAMPLE_BELOW) | populations.log_masses.isinf().any(dim=1)
        return resample(random, populations, only=is_thin) if is_thin.any() else populations

    def record(populations: Populations, particles: Particles, decisions: list[tuple[str, Tensor]]) -> Populations:
        """Note which moves were accepted, report progress, and return the populations with their moved particles."""
        for name, decision in decisions:
            accepted[name].append(decision.view_as(populations.log_masses))
        report((len(accepted.get("curvature", ())) + len(accepted.get("gradient", ()))) / moves)
        return populations._replace(particles=particles)

    if plan.start is None:
        populations, temperature = from_prior(random, backend, prior, count, replicas), 0.0
    else:
        populations, temperature = (
            from_gaussian(random, backend, plan.start, count, replicas),
            plan.stages[0].temperature,
        )
        target, blend = Target(backend, prior, temperature), 0.0
        for span in plan.spans:
            log_ratios = log_far_over_near(target, plan.start, populations.particles)
            populations, blend = arrive(populations, (span.blend - blend) * log_ratios), span.blend
            particles, decision = curvature_move(random, target, plan.start, span, populations.particles)
            populations = record(populations, particles, [("curvature", decision)])
        assert blend == 1, "draws must not be taken halfway along a bridge"
        populations = _spread_over_labels(random, target, plan.start, populations)

    for stage in plan.stages:
        populations = arrive(populations, (temperature - stage.temperature) * populations.particles.risks)
        temperature = stage.temperature
        target = Target(backend, prior, temperature)
        step_sizes = stage.step_sizes.repeat_interleave(replicas * count, dim=0)
        for _ in range(plan.sweeps):
            populations = record(populations, *sweep(random, target, populations.particles, step_sizes))

    if stored and stored < count:
        populations = resample(random, populations, stored)
    rates = {name: torch.cat(decisions, dim=1).double().mean(dim=1).cpu() for name, decisions in accepted.items()}
    least = torch.stack(fractions).amin(dim=0).cpu().tolist()
    return [
        Run(population, {name: each.tolist()[place] for name, each in rates.items()}, least[place])
        for place, population in enumerate(populations.on_host())
    ]
