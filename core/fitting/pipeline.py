"""Run one whole fit from its plan: the pilot, then the sampler, and then the certificate."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import torch
from threadpoolctl import threadpool_limits

from ergocert.core.backends.tensors import BUDGET_BYTES, full_precision
from ergocert.core.certificate.fitted_model import certify_fit
from ergocert.core.compute import Compute
from ergocert.core.errors import ErgocertError
from ergocert.core.fitting.diagnostics import diagnose, effort_warnings, level_warnings, temperature_path
from ergocert.core.fitting.gibbs import sample
from ergocert.core.fitting.plan import FitPlan
from ergocert.core.fitting.result import FitResult
from ergocert.core.fitting.stages import Checkpoints, Pilot, Stages
from ergocert.core.model import Model
from ergocert.core.pilot.choose import choose
from ergocert.core.preparation.fit import FitRows
from ergocert.core.sampler.effort import EFFORTS, Effort

Progress = Callable[[str, float], None]

_PILOT_ENDS, _RUN_ENDS = 0.7, 0.93


@contextmanager
def _ordered_sums() -> Iterator[None]:
    """Hold torch and BLAS to one thread and full precision, so that a retry gives the same numbers.

    Their threads reorder sums, and one flipped Metropolis decision would be a second try at the bound.
    """
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1), full_precision():
            yield
    finally:
        torch.set_num_threads(before)


def _part(progress: Progress, stage: str, start: float, end: float) -> Callable[[float], None]:
    """Make a callback that reports one stage's fraction done as the part of the whole fit from `start` to `end`.

    It never goes back, although threads report out of order.
    """
    furthest = 0.0

    def report(fraction: float) -> None:
        nonlocal furthest
        furthest = max(furthest, fraction)
        progress(stage, start + (end - start) * furthest)

    return report


@contextmanager
def _named_shortage() -> Iterator[None]:
    """Turn the GPU's running out of memory into an ErgocertError that tells the user what to do."""
    try:
        yield
    except torch.OutOfMemoryError:
        raise ErgocertError(
            f"The GPU ran out of memory. A fit needs {BUDGET_BYTES['cuda'] / 2**30:g} GiB there, beside its rows and "
            "particles. Free some, run fewer fits at once on it, or set ERGOCERT_DEVICE to cpu."
        ) from None


def _run_pilot(plan: FitPlan, effort: Effort, compute: Compute, report: Callable[[float], None]) -> bytes:
    """Run the pilot search, and return what it chose as the bytes of a `Pilot`."""
    choice = choose(plan.rows, plan.temperature, effort, compute, report)
    rows = _with_shrinkage(plan.rows, choice.shrinkage)
    path = [] if rows.spec.estimator == "erm" else list(temperature_path(rows, choice))
    return Pilot(choice.temperature, choice.starts, choice.shrinkage, choice.scores, path).to_bytes(rows.shapes)


def _with_shrinkage(rows: FitRows, shrinkage: float | None) -> FitRows:
    """Copy the rows with this shrinkage in their encoding. It is the share of the network's correction that is kept."""
    return replace(rows, encoding=rows.encoding.model_copy(update={"shrinkage": shrinkage}))


def fit(
    plan: FitPlan,
    compute: Compute,
    progress: Progress = lambda stage, fraction: None,
    checkpoints: Checkpoints | None = None,
) -> FitResult:
    """Fit and certify the model of a plan, and return it with its findings and diagnostics.

    `progress` is called often, with the stage and the fraction done. It may raise, to stop the fit. With `checkpoints`,
    an interrupted fit goes on from its last finished stage.

    Raises:
        ErgocertError: The GPU ran out of memory.
    """
    spec, diagnostics = plan.rows.spec, None
    effort = EFFORTS[spec.effort].for_accuracy() if spec.temperature == "most_accurate" else EFFORTS[spec.effort]
    with _ordered_sums(), _named_shortage():
        progress("preparing", 0.0)
        stages = Stages(checkpoints, plan.rows)
        search = partial(_run_pilot, plan, effort, compute, _part(progress, "pilot", 0, _PILOT_ENDS))
        pilot = Pilot.from_bytes(stages.result("pilot", search), plan.rows.shapes)
        rows = _with_shrinkage(plan.rows, pilot.shrinkage)
        if spec.estimator == "erm":
            model = Model.of_one(rows.shapes[0], rows.encoding, pilot.starts[0].polished.weights)
        else:
            report = _part(progress, "sampling", _PILOT_ENDS, _RUN_ENDS)
            model, runs = sample(rows, pilot, effort, compute, stages, report)
            diagnostics = diagnose(pilot, model, runs)
        progress("certifying", _RUN_ENDS)
        model, findings, details, evidence = certify_fit(rows, model)
    if diagnostics:
        warnings = [*findings.warnings, *effort_warnings(spec, pilot.scores, diagnostics.log_z.spread, findings)]
        findings = findings.model_copy(update={"warnings": warnings})
    findings = findings.model_copy(update={"warnings": [*findings.warnings, *level_warnings(model.encoding)]})
    return FitResult(model, findings, rows.latest_rows, diagnostics, details, evidence)
