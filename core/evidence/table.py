"""Define the one table that every bound, score, comparison and plot is made from."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ergocert.core.arrays import Floats
from ergocert.core.evidence.targets import TargetRows
from ergocert.core.metrics.predictions import class_chances
from ergocert.core.spec import PredictorName

ByPredictor = dict[PredictorName, Floats]


class FitComplexity(NamedTuple):
    """These are the nats that the `network` predictor owes for having been fitted to the training rows."""

    sampler: float
    choices: float


@dataclass(frozen=True)
class Evidence:
    """Evidence holds one target's forecast points and outcomes, with each predictor's prediction of every one.

    With a `complexity`, the `network` predictor has paid for its fit, and its training rows may be counted too.
    """

    rows: TargetRows
    predictions: ByPredictor
    complexity: FitComplexity | None = None

    def to_frame(self) -> pd.DataFrame:
        """List the held-out predictions, one to a row. Classes give a probability column for each label."""
        rows, points = self.rows, self.rows.points.take(self.rows.held_out)
        clock, labels, outcomes = points.clock, rows.target.labels, rows.outcomes[rows.held_out]
        pairs, places = np.unique(np.column_stack([points.times, points.distances]), axis=0, return_inverse=True)
        origins = np.array([clock.advance(time, -distance) for time, distance in pairs.tolist()], np.int64)
        names = [points.panel.label(one) for one in range(len(points.panel))] if points.panel else [""]
        columns: dict[str, object] = {
            "series": np.array(names)[points.series_ids],
            "origin": clock.show(origins[places.ravel()]),
            "time": clock.show(points.times),
            "step": points.steps,
            "outcome": np.array(labels)[outcomes.astype(int)] if rows.spec.is_of_classes else outcomes,
        }
        for name, values in self.predictions.items():
            if rows.spec.is_of_classes:
                chances = class_chances(np.nan_to_num(values[rows.held_out], posinf=1e3, neginf=-1e3))
                columns |= {f"{name}: {label}": column for label, column in zip(labels, chances.T, strict=True)}
            else:
                columns[name] = values[rows.held_out]
        return pd.DataFrame(columns)
