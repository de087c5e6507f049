"""Making, listing and withdrawing links."""

import json
import secrets

from ergocert.app.http.lists import Page, PageQuery
from ergocert.app.shares.schemas import ShareView
from ergocert.store import idempotency, records, shares
from ergocert.store.database import Database
from ergocert.store.idempotency import IdempotentRequest
from ergocert.store.tables import Share, StoredCertificate


def create(database: Database, request: IdempotentRequest, certificate_id: str, api_key: str) -> tuple[ShareView, str]:
    """With its token, which a repeat of the request gets again."""
    secret = json.dumps([api_key, request.key or secrets.token_hex(32)])
    share = idempotency.create_once(
        database,
        request.about("share", certificate_id, secret),
        Share,
        lambda session: shares.create(session, request.team, certificate_id, secret),
    )
    return ShareView.of(share), shares.token_of(share, secret)


def page(database: Database, team: str, certificate_id: str, query: PageQuery) -> Page[ShareView]:
    with database.read() as session:
        of_certificate = Share.certificate_id == records.get(session, StoredCertificate, team, certificate_id).id
        found, cursor = records.page(session, Share, team, query.limit, query.cursor, of_certificate)
    return Page(items=[ShareView.of(share) for share in found], next=cursor)


def withdraw(database: Database, team: str, certificate_id: str, share_id: str) -> None:
    with database.write() as session:
        shares.withdraw(session, team, certificate_id, share_id)


def certificate_behind(database: Database, token: str) -> StoredCertificate:
    with database.read() as session:
        return shares.certificate_behind(session, token)
