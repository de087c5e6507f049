"""These operations make, list and withdraw links to reports."""

import json
import secrets

from ergocert.app.http.lists import Page, PageQuery
from ergocert.app.http.pool import Context
from ergocert.app.shares.schemas import ShareRequest, ShareView
from ergocert.core.documents import parse_json
from ergocert.store import idempotency, records, shares
from ergocert.store.database import Database
from ergocert.store.idempotency import IdempotentRequest
from ergocert.store.tables import Share, StoredCertificate


def create(
    context: Context, request: IdempotentRequest, certificate_id: str, api_key: str, body: bytes
) -> tuple[ShareView, str]:
    """Make a link, and return it with its token. A repeat of the request gets the same token again."""
    asked = ShareRequest.parse(parse_json(body) if body.strip() else {})
    secret = json.dumps([api_key, request.key or secrets.token_hex(32)])
    share = idempotency.create_once(
        context.database,
        request.about("share", certificate_id, secret, *filter(None, asked.to_dict().values())),
        Share,
        lambda session: shares.create(session, request.team, certificate_id, secret, asked.expires_at),
    )
    return ShareView.of(share), shares.token_of(share, secret)


def page(database: Database, team: str, certificate_id: str, query: PageQuery) -> Page[ShareView]:
    """Return one page of a certificate's links that have not expired."""
    with database.read() as session:
        of_certificate = Share.certificate_id == records.get(session, StoredCertificate, team, certificate_id).id
        found, cursor = records.page(
            session, Share, team, query.limit, query.cursor, of_certificate, shares.is_unexpired()
        )
    return Page(items=[ShareView.of(share) for share in found], next=cursor)


def withdraw(database: Database, team: str, certificate_id: str, share_id: str) -> None:
    """End a link to a certificate's report before it expires."""
    with database.write() as session:
        shares.withdraw(session, team, certificate_id, share_id)


def certificate_behind(database: Database, token: str) -> StoredCertificate:
    """Return the certificate that a link's token opens. Raise `NotFoundError` if it opens none."""
    with database.read() as session:
        return shares.certificate_behind(session, token)
