"""Define the one table that every bound, score, comparison and plot is made from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ergocert.core.arrays import Floats
from ergocert.core.evidence.targets import TargetRows
from ergocert.core.spec import PredictorName

ByPredictor = dict[PredictorName, Floats]


class FitComplexity(NamedTuple):
    """These are the nats that the `network` predictor owes for having been fitted to the training rows."""

    sampler: float
    choices: float
    reach: Callable[[], int] | None = None  # works out how many steps before a path's first outcome it reads


@dataclass(frozen=True)
class Evidence:
    """Evidence holds one target's forecast points and outcomes, with each predictor's prediction of every one.

    With a `complexity`, the `network` predictor has paid for its fit, and its training rows may be counted too.
    In a back-test, each held-out point is predicted by its own fold's model, and `served` holds the evidence of the
    model that was then fitted to all the rows.
    """

    rows: TargetRows
    predictions: ByPredictor
    complexity: FitComplexity | None = None
    served: "Evidence | None" = None
    candidates: dict[str, Floats] | None = None  # the predictions of all on a leaderboard, this one's among them
