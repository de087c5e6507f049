"""What /predict and /forecast take and give."""

from typing import Self

from pydantic import BaseModel, Field, model_validator

from ergocert.core.errors import FieldsError
from ergocert.core.model.options import Predictor, PredictorChoice
from ergocert.core.model.predict import SPREAD_NOTE, Prediction
from ergocert.core.tables.conform import Record


class PredictRequest(PredictorChoice):
    rows: list[Record] | None = Field(
        default=None, min_length=1, description="A stretch of the table, to build lags from."
    )
    dataset: str | None = None

    @model_validator(mode="after")
    def _check_one(self) -> Self:
        if (self.rows is None) == (self.dataset is None):
            raise FieldsError("Give either `rows` or `dataset`.", fields=["rows", "dataset"])
        return self


class ForecastRequest(PredictorChoice):
    rows: list[Record] = Field(
        default=[], description="Each future time, with its values of the `known_ahead` columns."
    )


class Predictions(BaseModel):
    predictor: Predictor
    spread_note: str = SPREAD_NOTE
    predictions: list[Prediction]
