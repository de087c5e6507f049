"""These operations make, list and delete webhooks."""

import json
from datetime import UTC, datetime
from urllib.parse import urlsplit

from ergocert.app.http.lists import Page, PageQuery, written_page
from ergocert.app.http.pool import Context
from ergocert.app.webhooks.schemas import DeliveryView, NewWebhook, Payload, WebhookRequest, WebhookView
from ergocert.core.documents import parse_json
from ergocert.store import idempotency, records, webhooks
from ergocert.store.database import Database
from ergocert.store.idempotency import IdempotentRequest
from ergocert.store.tables import Delivery, Webhook


def create(context: Context, request: IdempotentRequest, body: bytes) -> NewWebhook:
    """Make the webhook that the JSON body asks for, and return it with its secret."""
    asked = WebhookRequest.parse(parse_json(body))
    made = idempotency.create_once(
        context.database,
        request.about("webhook", asked.to_dict()),
        Webhook,
        lambda session: webhooks.create(session, context.settings, request.team, asked.url, asked.events),
    )
    return NewWebhook.model_validate(made)


def page(database: Database, team: str, query: PageQuery, hides_secrets: bool) -> Page[WebhookView]:
    """Return one page of the team's webhooks. `hides_secrets` removes each URL's path and query."""
    with database.read() as session:
        found, cursor = records.page(session, Webhook, team, query.limit, query.cursor)
    views = [WebhookView.model_validate(webhook) for webhook in found]
    if hides_secrets:
        for view in views:
            view.url = urlsplit(view.url)._replace(path="/…", query="", fragment="").geturl()
    return Page(items=views, next=cursor)


def delete(database: Database, team: str, webhook_id: str) -> None:
    """Delete a webhook and its deliveries."""
    with database.write() as session:
        session.delete(records.get(session, Webhook, team, webhook_id, lock=True))


def _view(delivery: Delivery, webhook: Webhook) -> DeliveryView:
    """Build the view of a delivery, with the time of its next attempt if it is pending."""
    earliest = datetime.fromtimestamp(max(delivery.due_at, webhook.paused_until or 0), UTC)
    due = max(earliest, delivery.created_at) if delivery.state == "pending" else None
    fields = {name: getattr(delivery, name) for name in ("id", "event", "state", "created_at", "attempts", "log")}
    return DeliveryView(**fields, next_attempt_at=due, payload=Payload.read(json.loads(delivery.payload)))


def deliveries(context: Context, team: str, webhook_id: str, query: PageQuery) -> bytes:
    """Return one page of a webhook's deliveries, as JSON."""
    with context.database.read() as session:
        webhook = records.get(session, Webhook, team, webhook_id)
        ours = Delivery.webhook_id == webhook.id
        found, cursor = records.page(session, Delivery, team, query.limit, query.cursor, ours)
    return written_page((_view(delivery, webhook) for delivery in found), cursor)
