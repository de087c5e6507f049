"""This stores webhooks and their deliveries. A delivery is written in its event's transaction, so neither is alone."""

import base64
import json
import secrets
from datetime import timedelta
from http import HTTPStatus
from typing import Literal, NamedTuple

import httpx
from sqlalchemy import ColumnElement, delete, func, select, update
from sqlalchemy.orm import Session

from ergocert.core.errors import InputError, quote
from ergocert.store.database import clock
from ergocert.store.settings import Settings
from ergocert.store.tables import Delivery, Json, Webhook, new_id, now

Event = Literal["fit.succeeded", "fit.failed", "fit.cancelled", "monitor.warning", "monitor.alarm", "promise.ended"]
DeliveryState = Literal["pending", "delivered", "failed"]
MOST_WEBHOOKS = 20
# The pauses after each failed attempt, as multiples of the first. By default they come to about two days.
_BACK_OFF = (1, 6, 60, 360, 1440, 3600, 7200, 17_280)
_KEPT = timedelta(days=30)
_LONGEST_ASKED_PAUSE = 86_400  # seconds


def check_url(settings: Settings, url: str) -> httpx.URL:
    """Parse a webhook's URL as the sending client will. Raise `InputError` if it is bad or its host is not allowed."""
    try:
        address = httpx.URL(url)
        host = address.raw_host.decode().lower()
    except (httpx.InvalidURL, ValueError):
        address, host = httpx.URL(), ""
    if address.scheme not in ("http", "https") or not host or address.userinfo or (address.port or 0) > 65_535:
        raise InputError(f"`url` must be http or https, with a host and no password, not {quote(url)}.", fields=["url"])
    named = f"[{host}]" if ":" in host else host
    with_port = f"{named}:{address.port or (443 if address.scheme == 'https' else 80)}"
    for allowed in settings.webhook_hosts.lower().replace(",", " ").split():
        is_under = allowed.startswith("*.") and any(one.endswith(allowed[1:]) for one in (named, with_port))
        if allowed in (host, named, with_port) or is_under:
            return address
    raise InputError(
        f"The host {quote(host)} is not among those that this service's operator allows in ERGOCERT_WEBHOOK_HOSTS.",
        fields=["url"],
    )


def create(session: Session, settings: Settings, team: str, url: str, events: list[Event]) -> Webhook:
    """Store a webhook with a new secret. Raise `InputError` if its URL is refused or the team has too many."""
    check_url(settings, url)
    if session.scalars(select(func.count()).where(Webhook.team == team)).one() >= MOST_WEBHOOKS:
        raise InputError(f"Your team has reached its limit of {MOST_WEBHOOKS} webhooks. Delete one.")
    secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
    session.add(
        webhook := Webhook(id=new_id("hook"), team=team, url=url, events=list(dict.fromkeys(events)), secret=secret)
    )
    session.flush()
    return webhook


def emit(session: Session, team: str, event: Event, data: Json) -> None:
    """Queue a delivery of an event to each of a team's webhooks that asks for it and is not disabled."""
    payload = json.dumps({"type": event, "timestamp": now().isoformat().replace("+00:00", "Z"), "data": data})
    # The lock keeps a webhook from being deleted under its new delivery.
    for webhook in session.scalars(select(Webhook).where(Webhook.team == team).with_for_update(read=True)).all():
        if event in webhook.events and webhook.disabled_at is None:
            session.add(Delivery(id=new_id("msg"), team=team, webhook_id=webhook.id, event=event, payload=payload))


class Busy(NamedTuple):
    """This lists the webhooks and teams for which a sender can start no more deliveries just now."""

    webhooks: list[str]
    teams: list[str]


def _is_due(session: Session, busy: Busy) -> ColumnElement[bool]:
    """Select the pending deliveries whose time has come, unless their webhook is paused or it or its team is busy."""
    paused = select(Webhook.id).where(Webhook.paused_until > clock(session))
    is_free = (
        Delivery.webhook_id.not_in(busy.webhooks)
        & Delivery.webhook_id.not_in(paused)
        & Delivery.team.not_in(busy.teams)
    )
    return (Delivery.state == "pending") & (Delivery.due_at <= clock(session)) & is_free


def any_due(session: Session, busy: Busy) -> bool:
    """Say whether any delivery is ready for this sender to claim."""
    return bool(session.scalar(select(select(Delivery.id).where(_is_due(session, busy)).exists())))


def claim(session: Session, busy: Busy, lease_seconds: float) -> tuple[Delivery, Webhook] | None:
    """Claim the oldest delivery that is due, and return it with its webhook, or None if there is none.

    If its sender is lost, it is due again when the lease ends.
    """
    oldest = select(Delivery).where(_is_due(session, busy)).order_by(Delivery.number).limit(1)
    if (delivery := session.scalar(oldest.with_for_update(skip_locked=True))) is None:
        return None
    delivery.attempts += 1
    delivery.due_at = session.scalars(select(clock(session) + lease_seconds)).one()
    return delivery, session.scalars(select(Webhook).where(Webhook.id == delivery.webhook_id)).one()


class Outcome(NamedTuple):
    """This says how one attempt at a delivery ended."""

    status: int | None = None  # None where no answer came
    error: str | None = None  # None where it was delivered
    retry_after: float = 0.0  # the seconds for which the receiver asked to be left alone


def record(session: Session, settings: Settings, delivery: Delivery, outcome: Outcome) -> None:
    """Store the outcome of the attempt that `claim` gave, and schedule the next attempt if there is to be one."""
    # The webhook is locked before its deliveries, in the order that deleting it takes.
    webhook = session.scalar(select(Webhook).where(Webhook.id == delivery.webhook_id).with_for_update())
    if webhook is None:
        return
    log = [*delivery.log, {"at": now().isoformat(), "status": outcome.status, "error": outcome.error}]
    may_retry = len(log) <= len(_BACK_OFF) and webhook.disabled_at is None
    state = "delivered" if outcome.error is None else "pending" if may_retry else "failed"
    asked = min(outcome.retry_after, _LONGEST_ASKED_PAUSE)
    pause = max(asked, settings.webhook_retry_seconds * _BACK_OFF[min(len(log), len(_BACK_OFF)) - 1])
    ours = update(Delivery).where(Delivery.id == delivery.id, Delivery.attempts == delivery.attempts)
    session.execute(ours.values(state=state, log=log, due_at=clock(session) + pause))
    if asked > 0:
        webhook.paused_until = session.scalar(select(clock(session) + asked))
    if outcome.status == HTTPStatus.GONE:
        webhook.disabled_at = webhook.disabled_at or now()
        waiting = update(Delivery).where(Delivery.webhook_id == webhook.id, Delivery.state == "pending")
        session.execute(waiting.values(state="failed"))
    is_old = (
        Delivery.webhook_id == delivery.webhook_id,
        Delivery.state != "pending",
        Delivery.created_at < now() - _KEPT,
    )
    session.execute(delete(Delivery).where(*is_old))
