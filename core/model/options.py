"""Which of a model's predictors is meant, and in what precision."""

from typing import Literal

from pydantic import Field

from ergocert.core.documents import Document

Predictor = Literal["mean", "network", "draw"]
Precision = Literal["float32", "float64"]


class PredictorChoice(Document):
    predictor: Predictor | None = Field(default=None, description="By default, that of the certificate's headline.")


class ExportOptions(PredictorChoice):
    precision: Precision = Field(
        default="float32", description="Of the input and output. Values with a large offset need float64."
    )
