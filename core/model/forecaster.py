"""This module presents a fitted network as a forecaster, whether it was sampled or minimised."""

from dataclasses import dataclass

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.features.feature import lags_of
from ergocert.core.features.history import Histories
from ergocert.core.model.draws import Model
from ergocert.core.model.options import Predictor
from ergocert.core.origins.points import Lags, Points
from ergocert.core.tables.table import Table


def input_matrix(model: Model, table: Table, rows: Points, histories: Histories | None = None) -> Floats:
    """Build the inputs [rows, inputs] in the user's units, with NaN where one is lacking or past the path's end."""
    values = model.encoding.input_values(table, rows, histories)
    values[rows.steps > (model.encoding.steps or 1)] = np.nan
    return values


def predict_values(model: Model, predictor: Predictor, values: Floats) -> list[Floats]:
    """Predict each target from unscaled inputs [rows, inputs], giving NaN for a row that lacks one."""
    complete, predictions = ~np.isnan(values).any(axis=1), []
    if complete.all():
        return model.predict(predictor, model.encoding.scale_inputs(values))
    for known in model.predict(predictor, model.encoding.scale_inputs(values[complete])):
        predictions.append(np.full((len(values), *known.shape[1:]), np.nan))
        predictions[-1][complete] = known
    return predictions


@dataclass(frozen=True)
class NetworkForecaster:
    """Forecasts one target with one of a model's predictors. On rows that it never saw, it costs a bound nothing."""

    model: Model
    predictor: Predictor
    target: str
    cost: float = 0.0

    @property
    def lags(self) -> Lags:
        """Return the lags of each column that the model's inputs read."""
        return lags_of(self.model.encoding.inputs)

    @property
    def reach(self) -> int:
        """Return how many steps of history the model's inputs read."""
        return self.model.encoding.history

    def predict(self, table: Table, points: Points) -> Floats:
        """Predict the target at each point, or NaN if it lacks an input.

        The table must have the model's columns and clock.
        """
        place = [column.name for column in self.model.encoding.targets].index(self.target)
        return predict_values(self.model, self.predictor, input_matrix(self.model, table, points))[place]
