"""One whole fit: rows, pilot, certified run, certificate."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from threadpoolctl import threadpool_limits

from ergocert.core.backends.choice import choose_device
from ergocert.core.certificate.details import details_of
from ergocert.core.certificate.document import Findings
from ergocert.core.certificate.fitted import certify_fit, check_fit
from ergocert.core.compute import Compute
from ergocert.core.fitting.diagnostics import diagnose, effort_warnings
from ergocert.core.fitting.gibbs import sample
from ergocert.core.limits import Limits
from ergocert.core.model import Model
from ergocert.core.pilot.choose import choose
from ergocert.core.sampler.effort import EFFORTS
from ergocert.core.spec import Spec
from ergocert.core.tables.table import Table

Progress = Callable[[str, float], None]

_PILOT_ENDS, _RUN_ENDS = 0.6, 0.95


@dataclass(frozen=True)
class Fit:
    model: Model
    findings: Findings
    latest_rows: Table
    diagnostics: dict[str, Any] | None  # none for the erm estimator
    details: dict[str, Any]  # each target's thinned held-out predictions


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


def fit(
    table: Table, spec: Spec, limits: Limits, compute: Compute, progress: Progress = lambda stage, fraction: None
) -> Fit:
    """`progress` hears the stage and the fraction done, often. It may raise, to stop the fit."""
    with _ordered_sums():
        progress("preparing", 0.0)
        choose_device(compute)  # a missing device is reported before the pilot, which needs none
        problem, cases, temperature = check_fit(table, spec, limits)
        effort, diagnostics = EFFORTS[spec.effort], None
        effort = effort.for_accuracy() if spec.temperature == "most_accurate" else effort
        choice = choose(problem, cases, temperature, effort, compute.threads, _part(progress, "pilot", 0, _PILOT_ENDS))
        if spec.estimator == "erm":
            model = Model.of_one(problem.network, problem.encoding, choice.starts[0].polished.weights)
        else:
            report = _part(progress, "sampling", _PILOT_ENDS, _RUN_ENDS)
            model, runs = sample(problem, cases, choice, effort, compute, report)
            diagnostics = diagnose(problem, choice, model, runs)
        progress("certifying", _RUN_ENDS)
        findings, predictions = certify_fit(problem, cases, model)
    if diagnostics:
        warnings = [*findings.warnings, *effort_warnings(problem, choice, diagnostics, findings)]
        findings = findings.model_copy(update={"warnings": warnings})
    return Fit(model, findings, cases[0].latest_rows(), diagnostics, details_of(cases, predictions))
