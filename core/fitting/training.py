"""Fit one model to prepared rows, by the pilot and then the sampler. Folds and served models are made alike."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from ergocert.core.compute import Compute
from ergocert.core.fitting.diagnostics import diagnose, temperature_path
from ergocert.core.fitting.gibbs import sample, sample_one_start
from ergocert.core.fitting.plan import temperature_of
from ergocert.core.fitting.result import Diagnostics
from ergocert.core.fitting.stages import Checkpoints, Pilot, Stages
from ergocert.core.model import Model
from ergocert.core.pilot.carry import Carried
from ergocert.core.pilot.choose import choose
from ergocert.core.preparation.fit import FitRows
from ergocert.core.sampler.effort import Effort, effort_for

Progress = Callable[[str, float], None]

_PILOT_SHARE = 0.6  # of one model's progress


def _part(progress: Progress, stage: str, start: float, end: float) -> Callable[[float], None]:
    """Make a callback that reports one stage's fraction done as the part of the whole from `start` to `end`.

    It never goes back, although threads report out of order.
    """
    furthest = 0.0

    def report(fraction: float) -> None:
        nonlocal furthest
        furthest = max(furthest, fraction)
        progress(stage, start + (end - start) * furthest)

    return report


def _with_shrinkage(rows: FitRows, shrinkage: float | None) -> FitRows:
    """Copy the rows with this shrinkage in their encoding. It is the share of the network's correction that is kept."""
    return replace(rows, encoding=rows.encoding.model_copy(update={"shrinkage": shrinkage}))


class Trained(NamedTuple):
    """This is one model of a fit, with what its pilot chose and how its sampler went, where those ran."""

    model: Model
    pilot: Pilot | None = None
    diagnostics: Diagnostics | None = None

    @classmethod
    def level(cls, rows: FitRows) -> "Trained":
        """Make the model that forecasts the level of these rows, with no network."""
        return cls(Model.of_level(rows.shapes[0], rows.encoding))

    @property
    def carried(self) -> Carried | None:
        """Give the networks that the next fold may start from."""
        if self.pilot is None:
            return None
        weights = [start.polished.weights for start in self.pilot.starts]
        return Carried(self.pilot.shape, weights, self.model.encoding.network_inputs)


@dataclass(frozen=True)
class Trainer:
    """This fits one model to prepared rows. `progress` hears the stage, and the fraction of that model that is done."""

    rows: FitRows
    compute: Compute
    progress: Progress
    checkpoints: Checkpoints | None
    is_fold: bool = False
    carried: Carried | None = None

    @cached_property
    def stages(self) -> Stages:
        """Give what keeps this model's finished stages. A fold is too short to be worth sharing among workers."""
        return Stages(self.checkpoints, self.rows, is_shared=not self.is_fold)

    @property
    def _effort(self) -> Effort:
        """Give the work that the pilot and the sampler may do."""
        spec = self.rows.spec
        effort = effort_for(spec.effort, spec.temperature)
        return effort.for_fold() if self.is_fold else effort

    def _search(self) -> bytes:
        """Run the pilot search, and return what it chose as the bytes of a `Pilot`."""
        rows, report = self.rows, _part(self.progress, "pilot", 0, _PILOT_SHARE)
        choice = choose(rows, temperature_of(rows), self._effort, self.compute, report, self.carried)
        rows = _with_shrinkage(rows, choice.shrinkage)
        path = [] if rows.spec.estimator == "erm" or self.is_fold else list(temperature_path(rows, choice))
        return Pilot(choice.temperature, choice.starts, choice.shrinkage, choice.scores, path).to_bytes(rows.shapes)

    def _pilot(self) -> tuple[FitRows, Pilot]:
        """Give the rows with the shrinkage that the pilot chose, and all else that it chose."""
        pilot = Pilot.from_bytes(self.stages.result("pilot", self._search), self.rows.shapes)
        return _with_shrinkage(self.rows, pilot.shrinkage), pilot

    def train(self) -> Trained:
        """Run the pilot and then the sampler, or make a model of the level where the rows suit no network."""
        if not self.rows.suits_network:
            return Trained.level(self.rows)
        (rows, pilot), effort = self._pilot(), self._effort
        if rows.spec.estimator == "erm":
            return Trained(Model.of_one(rows.shapes[0], rows.encoding, pilot.starts[0].polished.weights), pilot)
        report = _part(self.progress, "sampling", _PILOT_SHARE, 1)
        model, runs = sample(rows, pilot, effort, self.compute, self.stages, report)
        diagnostics = None if self.is_fold else diagnose(pilot, model, runs, effort.replicas, self.compute.backend)
        return Trained(model, pilot, diagnostics)

    def run_start(self, place: int) -> None:
        """Run the sampler from one of the pilot's starts, and leave the runs in the checkpoints."""
        report = _part(self.progress, "sampling", 0, 1)
        sample_one_start(*self._pilot(), self._effort, self.compute, self.stages, place, report)
