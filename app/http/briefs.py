"""What the short views of fits, certificates and monitors share."""

from datetime import datetime

from pydantic import BaseModel, Field

from ergocert.core.certificate.records.certificate import Headline
from ergocert.core.certificate.records.entry import State
from ergocert.core.metrics.metric import MetricFacts


class ShortQuestion(BaseModel):
    id: str
    created_at: datetime
    dataset: str
    dataset_name: str | None
    target: str | list[str]
    labels: dict[str, str]
    horizon: int
    steps: int


class ShortFindings(BaseModel):
    """Of the first target. The certificate says what they rest on."""

    verdict: State | None = Field(default=None, description="Null with no requirements.")
    headline: Headline | None = None
    empirical: float | None = Field(default=None, description="What the headline's rows measured, capped.")
    metric: MetricFacts | None = None
