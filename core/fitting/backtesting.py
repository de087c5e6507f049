"""Run a back-test: fit each fold's model, predict the tested points in batches, and fit quantiles to the errors."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from ergocert.core.certificate.backtest import Batch, Predicted, backtest_evidence, batches_of, predict_batch
from ergocert.core.compute import Compute
from ergocert.core.evidence.table import Evidence
from ergocert.core.fitting.stages import Checkpoints, Stages, predicted_from_bytes, predicted_to_bytes
from ergocert.core.fitting.training import Progress, Trainer
from ergocert.core.intervals.quantile_calibration import Calibrated, calibrate
from ergocert.core.intervals.state import IntervalState
from ergocert.core.model import Model
from ergocert.core.preparation.backtest import Backtest

FOLDS, BATCH, QUANTILES = "folds", "batch", "quantiles"


@dataclass(frozen=True)
class Backtester:
    """This runs one fit's back-test. `stages` are the served model's, and `progress` hears the fraction done."""

    backtest: Backtest
    compute: Compute
    progress: Progress
    checkpoints: Checkpoints | None
    stages: Stages

    def _train(self) -> bytes:
        """Fit the folds in turn, each going on from the one before, and return their models as one file of draws."""
        count, folds, carried = 1 + len(self.backtest.later_starts), list[Model](), None

        def report(stage: str, fraction: float) -> None:
            self.progress("backtest", (len(folds) + fraction) / count)

        for _, rows in self.backtest.folds():
            trained = Trainer(rows, self.compute, report, self.checkpoints, is_fold=True, carried=carried).train()
            folds.append(replace(trained.model, trained_through=int(rows.table.times[-1])))
            carried = trained.carried
        return replace(folds[-1], folds=tuple(folds[:-1])).to_safetensors()

    def folds(self, is_helper: bool = False) -> tuple[Model, ...]:
        """Give the folds' models, oldest first. The fit's own worker waits for any helper that is fitting them."""
        data = self.stages.result(FOLDS, self._train) if is_helper else self.stages.gather({FOLDS: self._train})[0]
        last = Model.from_safetensors(data)
        return (*last.folds, replace(last, folds=()))

    def _predict(self, batch: Batch) -> bytes:
        """Predict a batch, and return the predictions as bytes."""
        return predicted_to_bytes(predict_batch(self.backtest, batch, lambda: self.progress("backtest", 1.0)))

    def _works(self, folds: tuple[Model, ...]) -> dict[str, Callable[[], bytes]]:
        """Give the work of each batch, under its name as a piece."""
        batches = enumerate(batches_of(self.backtest, folds))
        return {f"{BATCH} {place}": partial(self._predict, batch) for place, batch in batches}

    def run_folds(self) -> None:
        """Fit the folds for the fit's own worker, and offer the batches that they are to predict."""
        self.stages.offer(list(self._works(self.folds(is_helper=True))))

    def run_batch(self, name: str) -> None:
        """Predict one batch, and leave the predictions in the checkpoints."""
        self.stages.result(name, self._works(self.folds(is_helper=True))[name])

    def evidence(self, folds: tuple[Model, ...]) -> list[Evidence]:
        """Give each target's evidence, whichever workers predict its batches. The quantiles are then put on offer."""
        found = self.stages.gather(self._works(folds))
        if self.backtest.served.spec.has_means and len(self.backtest.shards) > 1:
            self.stages.offer([QUANTILES])

        def in_turn() -> Iterator[Predicted]:
            while found:
                yield predicted_from_bytes(found.pop(0))

        return backtest_evidence(self.backtest, folds, in_turn())

    def _calibrate(self, evidence: Callable[[], Evidence]) -> bytes:
        """Fit the means, quantiles and totals to the back-test's errors, and return them as JSON."""
        found = calibrate(self.backtest.shards, evidence())
        return json.dumps(found and [found.state.to_dict(), found.scores]).encode()

    def run_quantiles(self) -> None:
        """Fit the quantiles while the fit's own worker makes the bounds, and leave them in the checkpoints."""
        folds = self.folds(is_helper=True)
        predicted = (predicted_from_bytes(self.stages.saved(name)) for name in self._works(folds))
        work = partial(self._calibrate, lambda: backtest_evidence(self.backtest, folds, predicted)[0])
        self.stages.result(QUANTILES, work)

    def calibrated(self, evidence: Evidence) -> Calibrated | None:
        """Give the means, quantiles and totals of the first target's evidence, whichever worker fits them."""
        found = json.loads(self.stages.gather({QUANTILES: partial(self._calibrate, lambda: evidence)})[0])
        return found and Calibrated(IntervalState.read(found[0]), found[1])
