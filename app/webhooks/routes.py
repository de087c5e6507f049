"""These routes serve /v1/webhooks."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from ergocert.app.http.bodies import JsonBody
from ergocert.app.http.dependencies import Idempotent, ReadOnly, Service, Team
from ergocert.app.http.downloads import json_response
from ergocert.app.http.lists import Page, PageQuery
from ergocert.app.http.openapi import json_body
from ergocert.app.webhooks import operations
from ergocert.app.webhooks.schemas import DeliveryView, NewWebhook, WebhookRequest, WebhookView

router = APIRouter(prefix="/v1/webhooks", tags=["webhooks"])
_EXAMPLE = {"url": "https://hooks.example.org/ergocert", "events": ["monitor.alarm"]}


@router.post("", status_code=201, openapi_extra=json_body(WebhookRequest, _EXAMPLE))
async def create_webhook(service: Service, request: Idempotent, body: JsonBody) -> NewWebhook:
    """Make a webhook. Its events are signed by the Standard Webhooks scheme, and the answer shows the secret, once."""
    return await service.quick_pool.store(operations.create, request, body)


@router.get("")
def list_webhooks(
    service: Service, team: Team, read_only: ReadOnly, query: Annotated[PageQuery, Query()]
) -> Page[WebhookView]:
    """List your team's webhooks, newest first."""
    return operations.page(service.database, team, query, hides_secrets=read_only)


@router.delete("/{webhook_id}", status_code=204)
def delete_webhook(service: Service, team: Team, webhook_id: str) -> None:
    """Delete a webhook and its deliveries, including those that wait to be sent."""
    operations.delete(service.database, team, webhook_id)


@router.get("/{webhook_id}/deliveries", response_model=Page[DeliveryView])
async def list_deliveries(
    service: Service, team: Team, webhook_id: str, query: Annotated[PageQuery, Query()]
) -> Response:
    """List a webhook's deliveries of the last 30 days, newest first, each with its attempts."""
    return json_response(await service.quick_pool.run(operations.deliveries, team, webhook_id, query))
