"""Use an earlier fit as the baseline of a certificate."""

from collections.abc import Callable
from typing import NamedTuple

from ergocert.core.documents import Document
from ergocert.core.errors import InputError
from ergocert.core.forecasters.forecaster import Forecaster, Task
from ergocert.core.metrics.decision import Decision


class BaselineFitFacts(Document):
    """This identifies the earlier fit that served as the baseline."""

    certificate: str
    draws_sha256: str
    predictor: str


class BaselineFit(NamedTuple):
    """This is an earlier fit that is to be a baseline, as whoever stores it hands it over."""

    facts: BaselineFitFacts
    horizon: int
    is_of_classes: bool
    decision: Decision  # by which it serves classes
    trained_through: int  # the time of the last row that its served model saw
    of_target: Callable[[str], Forecaster]  # it predicts no row that it was trained on

    def forecaster(self, task: Task, name: str) -> Forecaster:
        """Give its forecaster of the task's target, or raise an InputError if it was fitted to another task."""
        if self.horizon != task.horizon:
            raise InputError(
                f"`baseline` is {name}, whose horizon is {self.horizon}. Give both the same `horizon`.",
                fields=["baseline", "horizon"],
            )
        if self.is_of_classes != task.is_of_classes:
            raise InputError(
                f"`baseline` is {name}, which has another `loss`. Give both the same.", fields=["baseline", "loss"]
            )
        return self.of_target(task.target)
