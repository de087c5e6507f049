"""What /observations and /interval take and give."""

from pydantic import BaseModel, Field

from ergocert.core.documents import Document
from ergocert.core.monitor.own_intervals import OwnPrediction
from ergocert.core.tables.conform import Record


class ObservationsRequest(Document):
    rows: list[Record] = Field(min_length=1)
    first_row: int | None = Field(
        default=None,
        ge=1,
        le=2**53,
        description="With no time column: the first row's number, so that a resend counts once.",
    )


class IntervalRequest(Document):
    rows: list[Record] = Field(min_length=1, description="Each with its time and your prediction, and no outcome.")


class OwnIntervals(BaseModel):
    level: float
    promise: str
    condition: str
    predictions: list[OwnPrediction]
