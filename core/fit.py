"""One whole fit: rows, pilot, certified run, certificate."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from threadpoolctl import threadpool_limits

from ergocert.core.backends.choice import choose_backend, choose_device
from ergocert.core.certificate.document import Findings
from ergocert.core.certificate.fitted import certify_fit, check_fit
from ergocert.core.certificate.subjects import ByPredictor
from ergocert.core.compute import Compute
from ergocert.core.diagnostics import diagnose, effort_warnings
from ergocert.core.gibbs import sample
from ergocert.core.limits import Limits
from ergocert.core.model import Model
from ergocert.core.pilot.choose import choose
from ergocert.core.rows.prepare import Problem
from ergocert.core.sampler.effort import EFFORTS
from ergocert.core.spec import Spec
from ergocert.core.tables.table import Table

Progress = Callable[[str, float], None]

_PILOT_ENDS, _RUN_ENDS = 0.6, 0.95
_KEPT_PREDICTIONS = 1000


@dataclass(frozen=True)
class Fit:
    model: Model
    findings: Findings
    latest_rows: Table
    details: dict[str, Any]  # diagnostics, the back end, and thinned held-out predictions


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


def _part(progress: Progress, stage: str, start: float, end: float) -> Callable[[float], None]:
    """Threads report out of order, and a progress bar should not go back."""
    furthest = 0.0

    def report(fraction: float) -> None:
        nonlocal furthest
        furthest = max(furthest, fraction)
        progress(stage, start + (end - start) * furthest)

    return report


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
        choose_device(compute)  # a missing device is reported before the pilot, which needs none
        problem, case, temperature = check_fit(table, spec, limits)
        effort = EFFORTS[spec.effort]
        choice = choose(problem, case, temperature, effort, compute.threads, _part(progress, "pilot", 0, _PILOT_ENDS))
        model, runs = sample(
            problem, case, choice, effort, compute, _part(progress, "sampling", _PILOT_ENDS, _RUN_ENDS)
        )
        progress("certifying", _RUN_ENDS)
        findings, predictions = certify_fit(problem, case, model)
        diagnostics = diagnose(problem, choice, model, runs)
        findings = findings.model_copy(
            update={"warnings": [*findings.warnings, *effort_warnings(problem, choice, diagnostics, findings)]}
        )
    details = {
        "diagnostics": diagnostics,
        "backend": choose_backend(compute),
        "holdout": _thinned(problem, predictions),
    }
    return Fit(model, findings, case.latest_rows(), details)
