"""These options say which of a model's predictors is meant, and in what precision to export it."""

from typing import Literal

from pydantic import Field

from ergocert.core.documents import Document

Predictor = Literal["mean", "network", "draw"]
Precision = Literal["float32", "float64"]


class PredictorChoice(Document):
    """Which of a model's predictors to use."""

    predictor: Predictor | None = Field(default=None, description="By default, that of the certificate's headline.")


class ExportOptions(PredictorChoice):
    """Which predictor to export as ONNX, and in what precision."""

    precision: Precision = Field(
        default="float32", description="Of the input and output. Values with a large offset need float64."
    )
