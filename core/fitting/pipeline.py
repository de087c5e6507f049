"""Run one whole fit from its plan: a model for each fold of its back-test, the served model, and the certificate.

Each model is made by the pilot and then the sampler. The folds get less effort, and each goes on from the one before.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from threadpoolctl import threadpool_limits

from ergocert.core.backends.tensors import BUDGET_BYTES, full_precision
from ergocert.core.certificate.fitted_model import certify_fit
from ergocert.core.compute import Compute
from ergocert.core.errors import ErgocertError
from ergocert.core.fitting.diagnostics import diagnose, effort_warnings, level_warnings, temperature_path
from ergocert.core.fitting.gibbs import sample
from ergocert.core.fitting.plan import FitPlan, temperature_of
from ergocert.core.fitting.result import Diagnostics, FitResult
from ergocert.core.fitting.stages import Checkpoints, Pilot, Stages
from ergocert.core.model import Model
from ergocert.core.pilot.carry import Carried
from ergocert.core.pilot.choose import choose
from ergocert.core.preparation.backtest import Backtest
from ergocert.core.preparation.fit import FitRows
from ergocert.core.sampler.effort import EFFORTS, Effort

Progress = Callable[[str, float], None]

_PILOT_SHARE = 0.75  # of one model's progress
_FOLDS_END, _MODELS_END = 0.4, 0.9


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


def _with_shrinkage(rows: FitRows, shrinkage: float | None) -> FitRows:
    """Copy the rows with this shrinkage in their encoding. It is the share of the network's correction that is kept."""
    return replace(rows, encoding=rows.encoding.model_copy(update={"shrinkage": shrinkage}))


class _Trained(NamedTuple):
    """This is one model of a fit, with what its pilot chose and how its sampler went, where those ran."""

    model: Model
    pilot: Pilot | None = None
    diagnostics: Diagnostics | None = None

    @property
    def carried(self) -> Carried | None:
        """Give the networks that the next fold may start from."""
        if self.pilot is None:
            return None
        weights = [start.polished.weights for start in self.pilot.starts]
        return Carried(self.pilot.shape, weights, self.model.encoding.network_inputs)


@dataclass(frozen=True)
class _Trainer:
    """This fits one model to prepared rows. `progress` hears the stage, and the fraction of that model that is done."""

    rows: FitRows
    compute: Compute
    progress: Progress
    checkpoints: Checkpoints | None
    is_fold: bool
    carried: Carried | None = None

    @property
    def _effort(self) -> Effort:
        """Give the work that the pilot and the sampler may do."""
        spec = self.rows.spec
        effort = EFFORTS[spec.effort].for_accuracy() if spec.temperature == "most_accurate" else EFFORTS[spec.effort]
        return effort.for_fold() if self.is_fold else effort

    def _search(self) -> bytes:
        """Run the pilot search, and return what it chose as the bytes of a `Pilot`."""
        rows, report = self.rows, _part(self.progress, "pilot", 0, _PILOT_SHARE)
        choice = choose(rows, temperature_of(rows), self._effort, self.compute, report, self.carried)
        rows = _with_shrinkage(rows, choice.shrinkage)
        path = [] if rows.spec.estimator == "erm" or self.is_fold else list(temperature_path(rows, choice))
        return Pilot(choice.temperature, choice.starts, choice.shrinkage, choice.scores, path).to_bytes(rows.shapes)

    def train(self) -> _Trained:
        """Run the pilot and then the sampler, or make a model of the level where the rows suit no network."""
        if not self.rows.suits_network:
            return _Trained(Model.of_level(self.rows.shapes[0], self.rows.encoding))
        stages, effort = Stages(self.checkpoints, self.rows), self._effort
        pilot = Pilot.from_bytes(stages.result("pilot", self._search), self.rows.shapes)
        rows = _with_shrinkage(self.rows, pilot.shrinkage)
        if rows.spec.estimator == "erm":
            return _Trained(Model.of_one(rows.shapes[0], rows.encoding, pilot.starts[0].polished.weights), pilot)
        report = _part(self.progress, "sampling", _PILOT_SHARE, 1)
        model, runs = sample(rows, pilot, effort, self.compute, stages, report)
        return _Trained(model, pilot, None if self.is_fold else diagnose(pilot, model, runs, effort.replicas))


def _backtested(backtest: Backtest, compute: Compute, progress: Progress, checkpoints: Checkpoints | None) -> _Trained:
    """Fit a model for each fold of a back-test, and then the model that is served, which holds those."""
    count, folds, carried = 1 + len(backtest.later_starts), list[Model](), None

    def report_fold(stage: str, fraction: float) -> None:
        progress("backtest", _FOLDS_END * (len(folds) + fraction) / count)

    def report_served(stage: str, fraction: float) -> None:
        progress(stage, _FOLDS_END + (1 - _FOLDS_END) * fraction)

    for _, rows in backtest.folds():
        trained = _Trainer(rows, compute, report_fold, checkpoints, is_fold=True, carried=carried).train()
        folds.append(replace(trained.model, trained_through=int(rows.table.times[-1])))
        carried = trained.carried
    rows = backtest.served
    if folds[-1].is_level:
        # The level is what was tested last, so no network may be served in its name.
        served = _Trained(Model.of_level(rows.shapes[0], rows.encoding))
    else:
        served = _Trainer(rows, compute, report_served, checkpoints, is_fold=False).train()
    return served._replace(model=replace(served.model, trained_through=int(rows.table.times[-1]), folds=tuple(folds)))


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

    def report(stage: str, fraction: float) -> None:
        progress(stage, _MODELS_END * fraction)

    with _ordered_sums(), _named_shortage():
        progress("preparing", 0.0)
        if plan.backtest:
            model, pilot, diagnostics = _backtested(plan.backtest, compute, report, checkpoints)
        else:
            model, pilot, diagnostics = _Trainer(plan.rows, compute, report, checkpoints, is_fold=False).train()
        progress("certifying", _MODELS_END)
        rows = replace(plan.rows, encoding=model.encoding)
        model, findings, details, evidence = certify_fit(rows, model, plan.backtest)
    warnings = [*findings.warnings, *level_warnings(model)]
    if pilot and diagnostics:
        warnings += effort_warnings(plan.rows.spec, pilot.scores, diagnostics.log_z.spread, findings)
    findings = findings.model_copy(update={"warnings": warnings})
    return FitResult(model, findings, rows.latest_rows, diagnostics, details, evidence)
