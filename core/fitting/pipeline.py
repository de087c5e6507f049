"""One whole fit, from its plan: pilot, certified run, certificate."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import torch
from threadpoolctl import threadpool_limits

from ergocert.core.backends.choice import choose_device
from ergocert.core.certificate.fitted import certify_fit
from ergocert.core.compute import Compute
from ergocert.core.fitting.diagnostics import diagnose, effort_warnings, level_warnings
from ergocert.core.fitting.gibbs import sample
from ergocert.core.fitting.plan import FitPlan
from ergocert.core.fitting.result import FitResult
from ergocert.core.model import Model
from ergocert.core.pilot.choose import choose
from ergocert.core.sampler.effort import EFFORTS

Progress = Callable[[str, float], None]

_PILOT_ENDS, _RUN_ENDS = 0.6, 0.95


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


def fit(plan: FitPlan, compute: Compute, progress: Progress = lambda stage, fraction: None) -> FitResult:
    """`progress` hears the stage and the fraction done, often. It may raise, to stop the fit."""
    rows, spec, diagnostics = plan.rows, plan.rows.spec, None
    effort = EFFORTS[spec.effort].for_accuracy() if spec.temperature == "most_accurate" else EFFORTS[spec.effort]
    with _ordered_sums():
        progress("preparing", 0.0)
        choose_device(compute)  # a missing device is reported before the pilot, which needs none
        choice = choose(rows, plan.temperature, effort, compute.threads, _part(progress, "pilot", 0, _PILOT_ENDS))
        rows = replace(rows, encoding=rows.encoding.model_copy(update={"trust": choice.trust}))
        if spec.estimator == "erm":
            model = Model.of_one(rows.shapes[0], rows.encoding, choice.starts[0].polished.weights)
        else:
            model, runs = sample(rows, choice, effort, compute, _part(progress, "sampling", _PILOT_ENDS, _RUN_ENDS))
            diagnostics = diagnose(rows, choice, model, runs)
        progress("certifying", _RUN_ENDS)
        model, findings, details = certify_fit(rows, model)
    if diagnostics:
        warnings = [*findings.warnings, *effort_warnings(spec, choice, diagnostics.log_z.spread, findings)]
        findings = findings.model_copy(update={"warnings": warnings})
    findings = findings.model_copy(update={"warnings": [*findings.warnings, *level_warnings(model.encoding)]})
    return FitResult(model, findings, rows.latest_rows, diagnostics, details)
