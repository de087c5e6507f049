"""These records are what the routes of webhooks take and give."""

from datetime import datetime
from typing import get_args

from pydantic import BaseModel, ConfigDict, Field

from ergocert.core.certificate.records.entry import State
from ergocert.core.documents import Document, optional
from ergocert.core.fitting.switch import Switch
from ergocert.core.monitor.promise_status import PromiseStatus
from ergocert.core.monitor.standing import Standing
from ergocert.core.monitor.state import AlarmState
from ergocert.store.webhooks import DeliveryState, Event


class WebhookRequest(Document):
    """Where to send events, and which ones. By default, it is all of them."""

    url: str = Field(max_length=2000, description="Its host must be one that the operator allows.")
    events: list[Event] = Field(default=list(get_args(Event)), min_length=1, max_length=20)


class WebhookView(BaseModel):
    """A webhook, without its secret."""

    model_config = ConfigDict(from_attributes=True)

    id: str
    url: str = Field(description="A read-only key gets it without its path and query, which may hold a secret.")
    events: list[Event]
    created_at: datetime
    disabled_at: datetime | None = Field(
        default=None, description="When its receiver answered 410. It gets no more events."
    )


class NewWebhook(WebhookView):
    """A webhook that was just made, with its secret."""

    secret: str = Field(description="To check signatures with. It is never shown again.")


class Attempt(BaseModel):
    """One try at delivering an event, with the receiver's HTTP status or what went wrong."""

    at: datetime
    status: int | None
    error: str | None


class FitEnded(Document):
    """The data of an event about a fit that has ended."""

    fit: str
    state: str
    dataset: str
    labels: dict[str, str]


class FitFailed(FitEnded):
    """The data of an event about a fit that failed."""

    error: str


class FitSucceeded(FitEnded):
    """The data of an event about a fit that succeeded."""

    certificate: str
    verdict: State | None
    switch: Switch | None


class MonitorNews(Document):
    """The data of an event about a monitor's warning or alarm."""

    certificate: str
    fit: str | None
    labels: dict[str, str]
    state: AlarmState
    monitor_state: Standing | None = optional(description="The monitor's `state`, after the rows that raised this.")
    target: str
    watch: str
    since: str | int
    raised_at: str | int
    provisional: bool
    statement: str


class PromiseEnded(Document):
    """The data of an event about a promise whose period is over. `certificate` is that of its monitor."""

    certificate: str
    fit: str | None
    labels: dict[str, str]
    promise: PromiseStatus


class Payload(Document):
    """The body that is sent to a webhook's receiver."""

    type: Event
    timestamp: str
    data: FitSucceeded | FitFailed | FitEnded | MonitorNews | PromiseEnded = Field(union_mode="left_to_right")


class DeliveryView(BaseModel):
    """One event for one webhook, with the attempts to deliver it."""

    id: str = Field(description="The header `webhook-id`, which is the same at every attempt.")
    event: Event
    state: DeliveryState
    created_at: datetime
    attempts: int
    next_attempt_at: datetime | None
    log: list[Attempt]
    payload: Payload
