"""Settle which device and back end a whole fit samples on, before any of it runs."""

from ergocert.core.backends.choice import settle
from ergocert.core.compute import Compute
from ergocert.core.fitting.plan import FitPlan
from ergocert.core.sampler.effort import effort_for

# With fewer particle-rows than this, one CPU core samples in a few seconds, which is what a GPU's trials would take.
_LEAST_WORK_FOR_GPU = 2e8


def compute_for(plan: FitPlan, compute: Compute) -> Compute:
    """Fix the device and the back end of a fit. Under `auto` they follow from its size, and never from a timing.

    Raises:
        SetupError: The settings demand a device or a back end that cannot run this fit.
    """
    rows, spec = plan.rows, plan.rows.spec
    if spec.estimator == "erm":
        return Compute("cpu", "fused", compute.threads)  # it has a search, and no sampler
    work = len(rows.examples.inputs) * effort_for(spec.effort, spec.temperature).evaluations
    shapes = [*rows.shapes, *(plan.backtest.first.rows.shapes if plan.backtest else [])]
    return settle(compute, shapes, rows.encoding.training_loss, work >= _LEAST_WORK_FOR_GPU)
