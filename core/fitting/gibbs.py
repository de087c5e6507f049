"""The Gibbs estimator: from the pilot's choice to plans, and from the certified runs to one pooled model."""

import math
from collections.abc import Callable

import numpy as np
import torch

from ergocert.core.backends.choice import make_backend
from ergocert.core.certificate.draws import best_draw
from ergocert.core.compute import Compute
from ergocert.core.model import Model
from ergocert.core.pilot.choose import Choice
from ergocert.core.rows.prepare import FitRows
from ergocert.core.sampler import smc, tuning
from ergocert.core.sampler.effort import Effort, particles_on
from ergocert.core.sampler.population import resample
from ergocert.core.sampler.prior import Prior
from ergocert.core.sampler.randomness import Randomness, Stream
from ergocert.core.sampler.state import Target

# Each plan is run this often, which shows the spread of log Ẑ. All the runs are kept.
REPLICAS = 2
# Tempering from the prior visits every set I, but never finds a network much larger than this.
_MOST_SIZE_FROM_PRIOR = 12
_PARTICLES_FROM_PRIOR = 3  # times those of a bridge
_TUNING_SHARE = 0.25


def _plans(
    rows: FitRows, choice: Choice, target: Target, effort: Effort, report: Callable[[float], None]
) -> list[smc.Plan]:
    """A temperature that was given may be so low that no one network stands for the posterior."""
    random, best = Randomness(rows.spec.seed, Stream.PILOT, target.prior.device), choice.starts[0]
    count = particles_on(target.prior.device.type, effort.particles)
    if rows.spec.temperature not in ("tightest", "most_accurate") and best.size <= _MOST_SIZE_FROM_PRIOR:
        plan, log_z = tuning.plan_from_prior(
            random, target, _PARTICLES_FROM_PRIOR * count, effort.sweeps_from_prior, lambda: report(0.0)
        )
        if log_z > best.log_z(target.temperature):
            return [plan]
    plans: list[smc.Plan] = []

    def check() -> None:
        report(len(plans) / len(choice.starts))

    for candidate in choice.starts:
        start = candidate.gaussian(candidate.best_widths(choice.objective, target.temperature)).to(target.prior.device)
        plans.append(tuning.plan_from_gaussian(random, target, start, count, effort.spans, effort.sweeps, check))
    return plans


def sample(
    rows: FitRows,
    choice: Choice,
    effort: Effort,
    compute: Compute,
    report: Callable[[float], None],
) -> tuple[Model, list[smc.Run]]:
    """Pooled draws have their w divided by the number of runs, and each run weighs the same in the mean."""
    objective, temperature = choice.objective, choice.temperature
    backend = make_backend(compute, objective.network, objective.loss, objective.inputs, objective.targets)
    prior = Prior(objective.network, backend.device, rows.ignored_inputs)
    plans = _plans(rows, choice, Target(backend, prior, temperature), effort, lambda done: report(_TUNING_SHARE * done))

    random, runs = Randomness(rows.spec.seed, Stream.RUN, backend.device), list[smc.Run]()

    def report_run(done: float) -> None:
        report(_TUNING_SHARE + (1 - _TUNING_SHARE) * (len(runs) + done) / (REPLICAS * len(plans)))

    for plan in plans:
        count = effort.particles * (1 if plan.start else _PARTICLES_FROM_PRIOR)
        for _ in range(REPLICAS):
            run = smc.run(random, backend, prior, plan, particles_on(backend.device.type, count), report_run)
            is_crowded = len(run.population.log_masses) > count
            runs.append(run._replace(population=resample(random, run.population, count)) if is_crowded else run)

    populations = [run.population for run in runs]
    masses = torch.cat([population.log_masses.exp() for population in populations]) / len(runs)
    weights = torch.cat([population.particles.weights for population in populations]).cpu().numpy()
    log_w = torch.cat([population.log_w(temperature) for population in populations]).cpu().numpy() - math.log(len(runs))
    model = Model(
        objective.network,
        rows.encoding,
        weights,
        masses.cpu().numpy(),
        log_w,
        temperature,
        runs=np.repeat(np.arange(len(runs)), len(weights) // len(runs)),
        log_zs=np.array([population.log_z for population in populations]),
        network_index=best_draw(rows, objective.network, weights, log_w, lambda: report(1.0)),
        draw_index=int(random.choice(masses[None])),
    )
    return model, runs
