"""These records are what /predict and /forecast take and give."""

from typing import Self

from pydantic import BaseModel, Field, model_validator

from ergocert.core.errors import FieldsError
from ergocert.core.model.options import Predictor, PredictorChoice
from ergocert.core.model.predict import SPREAD_NOTE, Prediction
from ergocert.core.tables.conform import Record


class PredictRequest(PredictorChoice):
    """The rows to predict, given either as `rows` or as the id of a `dataset`."""

    rows: list[Record] | None = Field(
        default=None, min_length=1, description="A stretch of the table, to build lags from."
    )
    dataset: str | None = None

    @model_validator(mode="after")
    def _check_one(self) -> Self:
        """Require exactly one of `rows` and `dataset`."""
        if (self.rows is None) == (self.dataset is None):
            raise FieldsError("Give either `rows` or `dataset`.", fields=["rows", "dataset"])
        return self


class ForecastRequest(PredictorChoice):
    """The future values that a forecast needs."""

    rows: list[Record] = Field(
        default=[], description="Each future time, with its values of the `known_ahead` columns."
    )


class Predictions(BaseModel):
    """A prediction for each row, and the predictor that made them."""

    predictor: Predictor
    spread_note: str = SPREAD_NOTE
    predictions: list[Prediction]
