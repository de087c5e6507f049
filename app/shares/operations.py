"""These operations make, list and withdraw links to reports."""

import json
import secrets

from sqlalchemy import select

from ergocert.app.http.lists import Page, PageQuery
from ergocert.app.http.pool import Context
from ergocert.app.shares.schemas import ListedShare, ShareRequest, ShareView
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


def page(database: Database, team: str, certificate_id: str | None, query: PageQuery) -> Page[ListedShare]:
    """Return one page of the links that have not expired: a certificate's, or with None, all of the team's."""
    with database.read() as session:
        filters = [shares.is_unexpired()]
        if certificate_id is not None:
            filters.append(Share.certificate_id == records.get(session, StoredCertificate, team, certificate_id).id)
        found, cursor = records.page(session, Share, team, query.limit, query.cursor, *filters)
        ours = StoredCertificate.id.in_({share.certificate_id for share in found})
        rows = session.execute(select(StoredCertificate.id, StoredCertificate.brief).where(ours))
        briefs = {row.id: row.brief for row in rows}
    items = [
        ListedShare(**dict(ShareView.of(share)), target=brief["target"], dataset_name=brief["dataset_name"])
        for share in found
        if (brief := briefs.get(share.certificate_id))
    ]
    return Page(items=items, next=cursor)


def withdraw(database: Database, team: str, certificate_id: str, share_id: str) -> None:
    """End a link to a certificate's report before it expires."""
    with database.write() as session:
        shares.withdraw(session, team, certificate_id, share_id)


def certificate_behind(database: Database, token: str) -> StoredCertificate:
    """Return the certificate that a link's token opens. Raise `NotFoundError` if it opens none."""
    with database.read() as session:
        return shares.certificate_behind(session, token)
