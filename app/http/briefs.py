"""These records hold the fields that the short views of fits, certificates and monitors share."""

from datetime import datetime

from pydantic import BaseModel, Field

from ergocert.core.certificate.records.certificate import Headline
from ergocert.core.certificate.records.entry import State
from ergocert.core.metrics.metric import MetricFacts


class ShortQuestion(BaseModel):
    """The fields of a short view that identify a record and say what it predicts."""

    id: str
    created_at: datetime
    dataset: str
    dataset_name: str | None
    target: str | list[str]
    labels: dict[str, str]
    horizon: int
    steps: int


class ShortFindings(BaseModel):
    """A certificate's main findings for its first target. The certificate itself says what they rest on."""

    verdict: State | None = Field(default=None, description="Null with no requirements.")
    headline: Headline | None = None
    empirical: float | None = Field(default=None, description="What the headline's rows measured, capped.")
    metric: MetricFacts | None = None
