"""This module presents a fitted network as a forecaster, whether it was sampled or minimised."""

from dataclasses import dataclass

from ergocert.core.arrays import Floats
from ergocert.core.features.feature import lags_of
from ergocert.core.model.draws import Model
from ergocert.core.model.options import Predictor
from ergocert.core.model.predict import input_matrix, predict_values
from ergocert.core.origins.points import Lags, Points
from ergocert.core.tables.table import Table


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
