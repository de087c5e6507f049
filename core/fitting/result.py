"""What a fit gives. Nothing in its diagnostics is certified, and none uses a held-out row."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from ergocert.core.certificate.assembly.plot_data import Details
from ergocert.core.certificate.records.certificate import Findings
from ergocert.core.documents import Document
from ergocert.core.features.feature import FeatureFacts
from ergocert.core.metrics.scores import PlainScores
from ergocert.core.model import Model
from ergocert.core.model.draws import ModelFacts
from ergocert.core.tables.table import Table


class Normalisers(Document):
    runs: list[float] = Field(description="log Ẑ of each run.")
    spread: float = Field(description="Between runs from the same start.")


class TemperatureEstimate(Document):
    """The pilot's. The score is of the first target, and there is a bound only for one target and a loss."""

    temperature: float
    weights: int
    bound: float | None
    training_loss: float
    training_score: PlainScores


class InputUse(FeatureFacts):
    used: float = Field(description="The fraction of the draws that read it.")


class Diagnostics(Document):
    effective_sample_size: float
    least_effective_share: float
    acceptance: dict[str, float] = Field(description="The fraction of proposals accepted, by move.")
    log_z: Normalisers
    path: list[TemperatureEstimate]
    inputs: list[InputUse]


class FittedModelFacts(ModelFacts):
    predictor: Literal["mean", "network"] = Field(description="That of the certificate's headline.")


@dataclass(frozen=True)
class FitResult:
    model: Model
    findings: Findings
    latest_rows: Table
    diagnostics: Diagnostics | None  # none for the erm estimator
    details: Details
