"""Define what a fit returns. Nothing in its diagnostics is certified."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from ergocert.core.certificate.assembly.plot_data import Details
from ergocert.core.certificate.records.certificate import Findings
from ergocert.core.documents import Document, optional
from ergocert.core.evidence.file import EvidenceFile
from ergocert.core.features.feature import FeatureFacts
from ergocert.core.metrics.scores import PlainScores
from ergocert.core.model import Model
from ergocert.core.model.draws import ModelFacts
from ergocert.core.tables.shards import Shards
from ergocert.core.tables.table import Table


class Normalisers(Document):
    """These are the sampler's estimates of log Z, the log of the posterior's normalising constant."""

    runs: list[float] = Field(description="log Ẑ of each run.")
    spread: float = Field(description="Between runs from the same start.")


class TemperatureEstimate(Document):
    """This is what the pilot search expects of a fit at one temperature. It is not certified.

    The score is of the first target. There is a bound only where there is one target, and its metric is a loss.
    """

    temperature: float
    weights: int
    bound: float | None
    training_loss: float
    training_score: PlainScores


class InputUse(FeatureFacts):
    """This describes one input of a network, and how much the fit uses it."""

    used: float = Field(description="The fraction of the draws that read it.")


class Diagnostics(Document):
    """These say how a fit's search and sampling went. None is certified, and only `importance` uses held-out rows."""

    backend: str | None = optional(description="The back end that the sampler ran on. `fused` is the CPU's.")
    effective_sample_size: float
    least_effective_share: float
    acceptance: dict[str, float] = Field(description="The fraction of proposals accepted, by move.")
    log_z: Normalisers
    path: list[TemperatureEstimate]
    inputs: list[InputUse]
    importance: dict[str, float] = Field(
        default={}, description="Each other column's rise in held-out error when it is replaced by its usual value."
    )


class FittedModelFacts(ModelFacts):
    """This describes a fitted model, and names the predictor that its certificate leads with."""

    predictor: Literal["mean", "network"] = Field(description="That of the certificate's headline.")


@dataclass(frozen=True)
class FitResult:
    """This holds all that a fit gives: the model, its findings, its diagnostics, and the rows to forecast from."""

    model: Model
    findings: Findings
    latest: Shards
    diagnostics: Diagnostics | None  # none for the erm estimator
    details: Details
    evidence: EvidenceFile | None  # none if no rows are held out
    paths: list[bytes]  # the forecasts of each shard of `latest`, if they are to be stored

    @property
    def latest_rows(self) -> Table:
        """Give the rows to forecast from as one table."""
        return self.latest.whole()
