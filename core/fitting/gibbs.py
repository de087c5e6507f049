"""Run the Gibbs estimator: plan the sampler's runs from the pilot's choice, and pool their draws into one model."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch

from ergocert.core.backends.choice import make_backend
from ergocert.core.certificate.bounds.single_draws import best_draw
from ergocert.core.compute import Compute
from ergocert.core.fitting.stages import Pilot, Stages, runs_from_bytes, runs_to_bytes
from ergocert.core.model import Model
from ergocert.core.pilot.choose import objective_of
from ergocert.core.preparation.fit import FitRows
from ergocert.core.sampler import smc, tuning
from ergocert.core.sampler.bridge import Gaussian
from ergocert.core.sampler.effort import Effort, particles_on
from ergocert.core.sampler.prior import Prior
from ergocert.core.sampler.randomness import Randomness, Stream
from ergocert.core.sampler.state import Target
from ergocert.core.search.objective import Objective

# Tempering from the prior visits every set I, but never finds a network much larger than this.
_MOST_SIZE_FROM_PRIOR = 12
_PARTICLES_FROM_PRIOR = 3  # times as many as a run from one of the pilot's starts
_TUNING_PARTICLES = 8
_TUNING_SHARE = 0.15
_ROWS_FOR_WIDTHS = 16_384
_MOST_BATCH_WEIGHTS = 2**24  # of all its particles together, since a move holds about twenty such arrays
_RUNS_SHARE = 0.95  # of the progress shown
START = "start"


@dataclass(frozen=True)
class _Sampler:
    """This plans and runs sequential Monte Carlo for one fit, from the prior or from one of the pilot's starts."""

    objective: Objective
    pilot: Pilot
    effort: Effort
    compute: Compute
    seed: int

    def _target(self) -> Target:
        """Build the Gibbs posterior to sample: the loss's back end, the prior, and the pilot's temperature."""
        ours = self.objective
        backend = make_backend(self.compute, ours.network, ours.loss, ours.inputs, ours.targets)
        return Target(backend, Prior(ours.network, backend.device, ours.ignored_inputs), self.pilot.temperature)

    @property
    def batch(self) -> int:
        """Count the starts that are run together. A CPU gains nothing by that, and its threads each take a start."""
        if self.compute.device != "cuda":
            return 1
        each = self.effort.replicas * particles_on("cuda", self.effort.particles) * self.pilot.shape.parameters
        return max(1, _MOST_BATCH_WEIGHTS // each)

    def _runs(self, target: Target, plan: smc.Plan, part: int, report: Callable[[float], None]) -> list[smc.Run]:
        """Run one plan a few times, on the random stream numbered `part`. `report` hears the fraction done."""
        random, runs = Randomness(self.seed, Stream.RUN, target.prior.device, part), list[smc.Run]()
        stored, replicas = self.effort.particles * (1 if plan.start else _PARTICLES_FROM_PRIOR), self.effort.replicas
        count, at_once = particles_on(self.compute.device, stored), replicas if self.compute.device == "cuda" else 1

        def report_run(done: float) -> None:
            """Report the progress of the runs under way, as a fraction of the tuning and all the runs."""
            report(_TUNING_SHARE + (1 - _TUNING_SHARE) * (len(runs) + at_once * done) / replicas)

        for _ in range(replicas // at_once):
            runs += smc.run(random, target.backend, target.prior, plan, count, report_run, at_once, stored)
        return runs

    @torch.inference_mode()
    def from_prior(self, report: Callable[[float], None]) -> bytes:
        """Sample by tempering from the prior, and return the runs as bytes.

        They hold no runs if a rehearsal finds less of the posterior than lies around the best start.
        """
        target = self._target()
        random = Randomness(self.seed, Stream.PILOT, target.prior.device)
        count = particles_on(self.compute.device, _PARTICLES_FROM_PRIOR * self.effort.particles)
        plan, log_z = tuning.plan_from_prior(random, target, count, self.effort.sweeps_from_prior, lambda: report(0.0))
        is_better = log_z > self.pilot.starts[0].log_z(target.temperature)
        return runs_to_bytes(self._runs(target, plan, 0, report) if is_better else [])

    @torch.inference_mode()
    def from_start(self, place: int, report: Callable[[float], None]) -> bytes:
        """Sample from Gaussians around the batch of the pilot's starts from this place. Return the runs as bytes."""
        target, effort, sample = self._target(), self.effort, self.objective.take(slice(_ROWS_FOR_WIDTHS))
        candidates, device = self.pilot.starts[place : place + self.batch], target.prior.device
        start = Gaussian.together([one.gaussian(one.best_widths(sample, target.temperature)) for one in candidates])
        start, random = start.to(device), Randomness(self.seed, Stream.PILOT, device, 1 + place)
        count = particles_on(self.compute.device, _TUNING_PARTICLES)
        plan = tuning.plan_from_gaussian(
            random, target, start, count, effort.spans, effort.sweeps, lambda: report(0.0), effort.leaps
        )
        return runs_to_bytes(self._runs(target, plan, 1 + place, report))


def _all_runs(sampler: _Sampler, is_given: bool, stages: Stages, report: Callable[[float], None]) -> list[smc.Run]:
    """Run the sampler from each of the pilot's starts, or from the prior where that does better, and list the runs.

    The prior is tried only for a small network whose temperature was given (`is_given`), and not found by the pilot.
    Such a temperature may be so low that no one network stands for the posterior.
    """
    starts, compute = sampler.pilot.starts, sampler.compute
    may_use_prior = is_given and starts[0].size <= _MOST_SIZE_FROM_PRIOR
    if may_use_prior and (runs := runs_from_bytes(stages.result("prior", partial(sampler.from_prior, report)))):
        return runs
    done = dict.fromkeys(range(0, len(starts), sampler.batch), 0.0)
    at_once = 1 if compute.device == "cuda" else min(compute.threads, len(starts))
    sampler = replace(sampler, compute=replace(compute, threads=compute.threads // at_once))

    def note(place: int, fraction: float) -> None:
        """Record one batch's progress, and report the mean over all the batches."""
        done[place] = fraction
        report(sum(done.values()) / len(done))

    works = {f"{START} {place}": partial(sampler.from_start, place, partial(note, place)) for place in done}
    with ThreadPoolExecutor(at_once, initializer=torch.set_num_threads, initargs=(1,)) as pool:
        return [run for data in stages.gather(works, pool.map) for run in runs_from_bytes(data)]


def sample_one_start(
    rows: FitRows,
    pilot: Pilot,
    effort: Effort,
    compute: Compute,
    stages: Stages,
    place: int,
    report: Callable[[float], None],
) -> None:
    """Run the sampler from the pilot's start at this place, as `sample` would, and leave the runs in `stages`."""
    sampler = _Sampler(objective_of(rows, pilot.shape), pilot, effort, compute, rows.spec.seed)
    stages.result(f"{START} {place}", partial(sampler.from_start, place, report))


def sample(
    rows: FitRows, pilot: Pilot, effort: Effort, compute: Compute, stages: Stages, report: Callable[[float], None]
) -> tuple[Model, list[smc.Run]]:
    """Draw networks from the Gibbs posterior, and return the model that pools the draws, with the sampler's runs.

    Pooled draws have their w divided by the number of runs, and each run weighs the same in the mean. `stages` keeps
    finished runs for a retry, and `report` hears the fraction done.
    """
    sampler = _Sampler(objective_of(rows, pilot.shape), pilot, effort, compute, rows.spec.seed)
    is_given = rows.spec.temperature not in ("tightest", "most_accurate")
    runs = _all_runs(sampler, is_given, stages, lambda done: report(_RUNS_SHARE * done))
    populations = [run.population for run in runs]
    masses = torch.cat([population.log_masses.exp() for population in populations]) / len(runs)
    weights = torch.cat([population.particles.weights for population in populations]).numpy()
    log_w = torch.cat([population.log_w(pilot.temperature) for population in populations]).numpy() - math.log(len(runs))
    model = Model(
        pilot.shape,
        rows.encoding,
        weights,
        masses.numpy(),
        log_w,
        pilot.temperature,
        runs=np.repeat(np.arange(len(runs)), len(weights) // len(runs)),
        log_zs=np.array([population.log_z for population in populations]),
        network_index=best_draw(rows, pilot.shape, weights, log_w, lambda: report(1.0), compute.threads),
        draw_index=int(Randomness(rows.spec.seed, Stream.PICK, masses.device).choice(masses[None])),
    )
    return model, runs
