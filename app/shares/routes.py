"""A certificate's report, and the links that show it to people with no key."""

import json
import secrets
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse

from ergocert.app.api.authentication import bearer
from ergocert.app.fits import operations as tasks
from ergocert.app.fits.schemas import NewShare, Page, PageQuery, ShareView
from ergocert.app.http.dependencies import Creation, Service, Team
from ergocert.store import idempotency as receipts
from ergocert.store import records, shares
from ergocert.store.tables import Certificate, Share

router = APIRouter(tags=["reports"])

_CERTIFICATE = "/v1/certificates/{certificate_id}"
# A link's address is its secret, and no copy may outlive its withdrawal.
_PRIVATE_PAGE = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:",
    "Referrer-Policy": "no-referrer",
    "X-Robots-Tag": "noindex",
}


@router.get(f"{_CERTIFICATE}/report", response_class=HTMLResponse)
async def get_report(service: Service, team: Team, certificate_id: str) -> HTMLResponse:
    """One page that needs nothing else, to read, print or save."""
    return HTMLResponse(await service.pool.run(tasks.report, team, certificate_id), headers=_PRIVATE_PAGE)


@router.post(f"{_CERTIFICATE}/shares", status_code=201)
def share_report(service: Service, ticket: Creation, certificate_id: str, request: Request) -> NewShare:
    """A link at which anybody can read this one report, with the rows that it plots. Its `url` is not shown again."""
    secret = json.dumps([bearer(request), ticket.key or secrets.token_hex(32)])
    share = receipts.create_once(
        service.database,
        ticket.about("share", certificate_id, secret),
        Share,
        lambda session: shares.create(session, ticket.team, certificate_id, secret),
    )
    url = request.url_for("get_shared_report", token=shares.token_of(share, secret))
    return NewShare(**dict(ShareView.of(share)), url=str(url))


@router.get(f"{_CERTIFICATE}/shares")
def list_shares(
    service: Service, team: Team, certificate_id: str, query: Annotated[PageQuery, Query()]
) -> Page[ShareView]:
    with service.database.read() as session:
        own = Share.certificate_id == records.get(session, Certificate, team, certificate_id).id
        found, cursor = records.page(session, Share, team, query.limit, query.cursor, own)
    return Page(items=[ShareView.of(share) for share in found], next=cursor)


@router.delete(f"{_CERTIFICATE}/shares/{{share_id}}", status_code=204, response_class=Response)
def withdraw_share(service: Service, team: Team, certificate_id: str, share_id: str) -> None:
    with service.database.write() as session:
        shares.withdraw(session, team, certificate_id, share_id)


@router.get("/shared/{token}", response_class=HTMLResponse)
async def get_shared_report(service: Service, token: str) -> HTMLResponse:
    """It needs no key."""

    def look() -> Certificate:
        with service.database.read() as session:
            return shares.certificate_behind(session, token)

    certificate = await run_in_threadpool(look)
    return await get_report(service, certificate.team, certificate.id)
