"""These records are what the routes of monitors take and give."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from ergocert.app.http.briefs import ShortFlags, ShortQuestion
from ergocert.app.http.lists import LabelledQuery
from ergocert.core.documents import Document
from ergocert.core.metrics.metric import MetricFacts
from ergocert.core.monitor.own_intervals import OwnPrediction
from ergocert.core.monitor.standing import Reason, Standing
from ergocert.core.monitor.state import AlarmState
from ergocert.core.monitor.status import MonitorStatus, RecentStatus
from ergocert.core.tables.conform import Record


class TimeSpan(Document):
    """Which observations are meant, by time and series. By default, it is all of them."""

    start: str | None = Field(default=None, alias="from", max_length=100)
    end: str | None = Field(default=None, alias="to", max_length=100)
    series: list[str] = Field(default=[], max_length=10, description="COLUMN=VALUE: only such series.")


class ObservationsQuery(TimeSpan):
    """Which observations to list, and in what pages and format."""

    limit: int = Field(default=1000, ge=1, le=10_000)
    cursor: int | None = Field(default=None, ge=-(2**62), le=2**62, description="The `next` of the page before.")
    format: Literal["json", "csv"] = Field(default="json", description="CSV is not in pages.")


class MonitorsQuery(LabelledQuery):
    """The filters for a list of monitors."""

    state: list[Standing] = Field(default=[], max_length=10, description="If repeated, any may match.")
    alarm: list[AlarmState] = Field(default=[], max_length=10, description="If repeated, any may match.")
    lapsed: bool | None = Field(default=None, description="Whether its promise has expired, or it is stale.")


class MonitorView(MonitorStatus):
    """A monitor's status as a list gives it, with `history`, `targets` and the promise's `course` left empty."""

    certificate: str
    fit: str | None
    dataset: str
    labels: dict[str, str]


class ShortMonitor(ShortFlags, ShortQuestion):
    """A monitor in short, under its certificate's `id`. With several targets, it shows the one that fares worst."""

    certificate: str
    fit: str | None
    state: Standing
    reason: Reason
    alarm: AlarmState
    metric: MetricFacts | None = Field(description="Null where the target is not the certificate's first.")
    limit: float
    rows: int
    empirical: float | None
    uncapped: float | None
    recent: RecentStatus | None
    over_without_cap: bool
    data_through: str | int | None
    timezone: str | None = Field(default=None, description="Of the data's own clock, if it is known and not UTC.")
    posted_at: datetime | None


class IntervalRequest(Document):
    """Your own model's new predictions, to put intervals around."""

    rows: list[Record] = Field(min_length=1, description="Each with its time and your prediction, and no outcome.")


class OwnIntervals(BaseModel):
    """Your own model's predictions with their intervals, and what those intervals promise."""

    level: float
    promise: str
    condition: str
    predictions: list[OwnPrediction]
