"""One whole fit: rows, pilot, certified run, certificate."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from ergocert.core.backends.choice import choose_backend, choose_device, make_backend
from ergocert.core.backends.interface import Backend
from ergocert.core.certificate.case import Case
from ergocert.core.certificate.document import Findings
from ergocert.core.certificate.fitted import best_draw, certify_fit, check_fit, draw_bound
from ergocert.core.certificate.subjects import ByPredictor
from ergocert.core.compute import Compute
from ergocert.core.limits import Limits
from ergocert.core.model import Model
from ergocert.core.rows.prepare import Problem
from ergocert.core.sampler import pilot, smc
from ergocert.core.sampler.effort import Effort, effort_for
from ergocert.core.sampler.prior import Prior
from ergocert.core.sampler.randomness import Randomness, Stream
from ergocert.core.sampler.sweep import Stage
from ergocert.core.spec import Spec
from ergocert.core.tables.table import Table

Progress = Callable[[str, float], None]

_PILOT_ENDS, _RUN_ENDS = 0.2, 0.97
_JUDGED_DRAWS = 16
_KEPT_PREDICTIONS = 1000


@dataclass(frozen=True)
class Fit:
    model: Model
    findings: Findings
    latest_rows: Table
    details: dict[str, Any]  # the back end, the temperature path, and thinned held-out predictions


@contextmanager
def _ordered_sums() -> Iterator[None]:
    """Threads inside torch and BLAS reorder sums, and one flipped Metropolis decision would be a second try."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        torch.set_num_threads(before)


def _plan(
    problem: Problem, case: Case, backend: Backend, prior: Prior, effort: Effort, last: float | None, progress: Progress
) -> list[Stage]:
    rows = problem.rows.training_count

    def report(temperature: float) -> None:
        progress("pilot", _PILOT_ENDS * min(1.0, math.log1p(temperature) / math.log1p(last or 4 * rows)))

    def judge(population: smc.Population) -> float:
        """The mean bound of the better half of some draws, which is steadier than the best one's."""
        every = max(1, len(population.log_w) // _JUDGED_DRAWS)
        weights, log_w = population.particles.weights[::every], population.log_w[::every].tolist()
        bounds = [
            draw_bound(
                problem, case, one.cpu().numpy(), own, backend.outputs(one[None])[0].double().cpu().numpy(), False
            )
            for one, own in zip(weights, log_w, strict=True)
        ]
        return float(np.mean(sorted(bounds)[: len(bounds) // 2]))

    start = (
        Randomness(problem.spec.seed, Stream.PILOT, prior.device),
        backend,
        prior,
        effort.pilot_particles,
        effort.pilot_sweeps,
    )
    return pilot.plan_to_temperature(*start, last, report) if last else pilot.plan_to_best(*start, rows, judge, report)


def _sample(
    problem: Problem, case: Case, temperature: float | None, compute: Compute, progress: Progress
) -> tuple[Model, list[smc.PathPoint]]:
    rows, spec, encoding = problem.rows, problem.spec, problem.encoding
    targets = encoding.scale_targets(rows.outcomes[rows.training])
    backend = make_backend(compute, problem.network, encoding.loss, rows.inputs[rows.training], targets)
    prior = Prior(problem.network, backend.device, problem.ignored_inputs)
    effort = effort_for(spec.effort, choose_device(compute))
    stages = _plan(problem, case, backend, prior, effort, temperature, progress)

    def report(fraction: float) -> None:
        progress("sampling", _PILOT_ENDS + (_RUN_ENDS - _PILOT_ENDS) * fraction)

    random = Randomness(spec.seed, Stream.RUN, backend.device)
    sweeps = max(1, round(effort.sweeps / len(stages)))
    population, path = smc.run(random, backend, prior, stages, effort.particles, sweeps, report)
    shares = population.log_shares.exp()
    weights, log_w = population.particles.weights.cpu().numpy(), population.log_w.cpu().numpy()
    model = Model(
        problem.network,
        encoding,
        weights,
        shares.cpu().numpy(),
        log_w,
        population.temperature,
        population.log_z,
        network_index=best_draw(problem, case, weights, log_w),
        draw_index=int(random.choice(shares[None])),
    )
    return model, path


def _thinned(problem: Problem, predictions: ByPredictor) -> dict[str, Any]:
    rows = problem.rows
    kept = slice(rows.training_count, None, max(1, -(-(len(rows) - rows.training_count) // _KEPT_PREDICTIONS)))
    series = [("outcome", rows.outcomes), *predictions.items()]
    return {"time": problem.table.clock.show(rows.times[kept])} | {name: own[kept].tolist() for name, own in series}


def fit(
    table: Table, spec: Spec, limits: Limits, compute: Compute, progress: Progress = lambda stage, fraction: None
) -> Fit:
    """`progress` hears the stage and the fraction done, often. It may raise, to stop the fit."""
    with _ordered_sums():
        progress("preparing", 0.0)
        problem, case, temperature = check_fit(table, spec, limits)
        model, path = _sample(problem, case, temperature, compute, progress)
        progress("certifying", _RUN_ENDS)
        findings, predictions = certify_fit(problem, case, model)
    details = {
        "backend": choose_backend(compute),
        "path": [point._asdict() for point in path],
        "holdout": _thinned(problem, predictions),
    }
    return Fit(model, findings, case.latest_rows(), details)
