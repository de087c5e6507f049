"""These routes serve /v1/certificates/{id}/shares, and the /shared links that they make."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse

from ergocert.app.certificates.routes import get_report
from ergocert.app.http.bodies import JsonBody
from ergocert.app.http.dependencies import Idempotent, Service, Team, bearer
from ergocert.app.http.lists import Page, PageQuery
from ergocert.app.http.openapi import json_body
from ergocert.app.shares import operations
from ergocert.app.shares.schemas import ListedShare, NewShare, ShareRequest

router = APIRouter(tags=["reports"])

_SHARES = "/v1/certificates/{certificate_id}/shares"


@router.post(
    _SHARES,
    status_code=201,
    openapi_extra=json_body(ShareRequest, {"expires_at": "2035-01-31T00:00:00Z"}, required=False),
)
async def share_report(
    service: Service, request: Idempotent, certificate_id: str, body: JsonBody, http: Request
) -> NewShare:
    """Make a link at which anybody can read this one report, with the rows that it plots. Its `url` is shown once."""
    share, token = await service.quick_pool.store(operations.create, request, certificate_id, bearer(http), body)
    return NewShare(**dict(share), url=str(http.url_for("get_shared_report", token=token)))


@router.get(_SHARES)
def list_shares(
    service: Service, team: Team, certificate_id: str, query: Annotated[PageQuery, Query()]
) -> Page[ListedShare]:
    """List a certificate's links that have not expired or been withdrawn."""
    return operations.page(service.database, team, certificate_id, query)


@router.get("/v1/shares")
def list_all_shares(service: Service, team: Team, query: Annotated[PageQuery, Query()]) -> Page[ListedShare]:
    """List all your team's links that have not expired or been withdrawn, newest first."""
    return operations.page(service.database, team, None, query)


@router.delete(f"{_SHARES}/{{share_id}}", status_code=204, response_class=Response)
def withdraw_share(service: Service, team: Team, certificate_id: str, share_id: str) -> None:
    """End a link before it expires."""
    operations.withdraw(service.database, team, certificate_id, share_id)


@router.get("/shared/{token}", response_class=HTMLResponse)
async def get_shared_report(service: Service, token: str) -> HTMLResponse:
    """Get the report behind a shared link. This needs no key."""
    certificate = await run_in_threadpool(operations.certificate_behind, service.database, token)
    return await get_report(service, certificate.team, certificate.id)
