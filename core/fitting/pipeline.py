"""Run one whole fit from its plan: the served model, the back-test, and then the certificate.

Other workers may run pieces of it, with `run_piece`: each start of the served model's sampler, each shard of its
forecasts, and the back-test's folds, batches and quantiles. Whatever none of them takes is run here, in turn.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import torch
from threadpoolctl import threadpool_limits

from ergocert.core.backends.tensors import BUDGET_BYTES, full_precision
from ergocert.core.certificate.fitted_model import Backtested, certify_fit
from ergocert.core.compute import Compute
from ergocert.core.errors import ErgocertError
from ergocert.core.fitting.backtesting import BATCH, FOLDS, Backtester
from ergocert.core.fitting.devices import compute_for
from ergocert.core.fitting.diagnostics import effort_warnings, level_warnings
from ergocert.core.fitting.forecasting import LEVEL_PATHS, NETWORK_PATHS, ShardForecaster
from ergocert.core.fitting.gibbs import START
from ergocert.core.fitting.plan import FitPlan
from ergocert.core.fitting.result import FitResult
from ergocert.core.fitting.stages import Checkpoints
from ergocert.core.fitting.training import Progress, Trained, Trainer
from ergocert.core.model import Model

_SERVED_ENDS, _MODELS_END = 0.55, 0.9  # of the progress shown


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


def _between(progress: Progress, start: float, end: float) -> Progress:
    """Make a callback that reports some work's fraction done as the part of the whole fit from `start` to `end`."""
    return lambda stage, fraction: progress(stage, start + (end - start) * fraction)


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


def run_piece(plan: FitPlan, name: str, compute: Compute, progress: Progress, checkpoints: Checkpoints) -> None:
    """Run the piece of a fit that has this name, and leave its result in the checkpoints for the fit's own worker."""
    (kind, _, place), compute = name.partition(" "), compute_for(plan, compute)
    trainer = Trainer(plan.rows, compute, progress, checkpoints)
    with _ordered_sums(), _named_shortage():
        if kind == START:
            return trainer.run_start(int(place))
        if kind in (NETWORK_PATHS, LEVEL_PATHS):
            return ShardForecaster(plan.rows.latest, trainer.stages, progress).run_shard(kind, int(place))
        assert plan.backtest is not None
        tester = Backtester(plan.backtest, compute, progress, checkpoints, trainer.stages)
        if kind == BATCH:
            return tester.run_batch(name)
        return tester.run_folds() if kind == FOLDS else tester.run_quantiles()


def fit(
    plan: FitPlan,
    compute: Compute,
    progress: Progress = lambda stage, fraction: None,
    checkpoints: Checkpoints | None = None,
) -> FitResult:
    """Fit and certify the model of a plan, and return it with its findings and diagnostics.

    `progress` is called often, with the stage and the fraction done. It may raise, to stop the fit. With `checkpoints`,
    an interrupted fit goes on from its last finished stage, and the result has a large panel's forecasts to store.

    Raises:
        ErgocertError: The GPU ran out of memory.
        SetupError: `compute` demands a device or a back end that cannot run this fit.
    """
    backtest, compute, latest = plan.backtest, compute_for(plan, compute), plan.rows.latest
    trainer = Trainer(plan.rows, compute, _between(progress, 0, _SERVED_ENDS if backtest else _MODELS_END), checkpoints)

    def paths_of(model: Model, done: float) -> list[bytes]:
        forecaster = ShardForecaster(latest, trainer.stages, _between(progress, done, done))
        return forecaster.paths(model) if checkpoints and len(latest) > 1 else []

    with _ordered_sums(), _named_shortage():
        progress("preparing", 0.0)
        model, pilot, diagnostics = trainer.train()
        # These come first, since a helper may still be fitting the folds.
        paths, tested = paths_of(model, _SERVED_ENDS if backtest else _MODELS_END), None
        if backtest:
            report = _between(progress, _SERVED_ENDS, _MODELS_END)
            tester = Backtester(backtest, compute, report, checkpoints, trainer.stages)
            if (folds := tester.folds())[-1].is_level:
                # The level is what was tested last, so no network may be served in its name.
                model, pilot, diagnostics = Trained.level(plan.rows)
                paths = paths_of(model, _MODELS_END)
            model = replace(model, trained_through=int(plan.rows.shards.outline.times[-1]), folds=folds)
            tested = Backtested(tester.evidence(folds), tester.calibrated)
        progress("certifying", _MODELS_END)
        rows = replace(plan.rows, encoding=model.encoding)
        model, findings, details, evidence = certify_fit(rows, model, tested)
    warnings = [*findings.warnings, *level_warnings(model, rows.outcomes)]
    if pilot and diagnostics:
        diagnostics = diagnostics.model_copy(update={"importance": model.importance or {}})
        warnings += effort_warnings(plan.rows.spec, pilot.scores, diagnostics.log_z.spread, findings)
    findings = findings.model_copy(update={"warnings": warnings})
    return FitResult(model, findings, latest, diagnostics, details, evidence, paths)
