"""Run a back-test: fit each fold's model, and then predict the tested points, one shard of origins at a time."""

from dataclasses import dataclass, replace
from functools import partial

from ergocert.core.certificate.backtest import predict_shard, shards_of
from ergocert.core.compute import Compute
from ergocert.core.fitting.stages import Checkpoints, Stages, predicted_from_bytes, predicted_to_bytes
from ergocert.core.fitting.training import Progress, Trainer
from ergocert.core.model import Model
from ergocert.core.preparation.backtest import Backtest, Predicted

FOLDS, SHARD = "folds", "shard"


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

    def _predict(self, folds: tuple[Model, ...], place: int) -> bytes:
        """Predict the shard at this place, and return the predictions as bytes."""
        shard = shards_of(self.backtest, folds)[place]
        return predicted_to_bytes(predict_shard(self.backtest, shard, lambda: self.progress("backtest", 1.0)))

    def _shard_names(self, folds: tuple[Model, ...]) -> list[str]:
        return [f"{SHARD} {place}" for place in range(len(shards_of(self.backtest, folds)))]

    def run_folds(self) -> None:
        """Fit the folds for the fit's own worker, and offer the shards that they are to predict."""
        self.stages.offer(self._shard_names(self.folds(is_helper=True)))

    def run_shard(self, place: int) -> None:
        """Predict one shard, and leave the predictions in the checkpoints."""
        self.stages.result(f"{SHARD} {place}", partial(self._predict, self.folds(is_helper=True), place))

    def predicted(self, folds: tuple[Model, ...]) -> tuple[Predicted, ...]:
        """Give every shard's predictions, in order, whichever workers make them."""
        works = {name: partial(self._predict, folds, place) for place, name in enumerate(self._shard_names(folds))}
        return tuple(map(predicted_from_bytes, self.stages.gather(works)))
