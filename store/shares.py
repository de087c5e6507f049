"""This manages links to a certificate's report. Whoever has a link's token may read it, so only its hash is stored."""

import hmac
import secrets
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session, defer

from ergocert.core.errors import InputError, NotFoundError
from ergocert.store import records
from ergocert.store.keys import digest
from ergocert.store.tables import Share, StoredCertificate, new_id, now

_USUAL_LIFE = timedelta(days=90)


def token_of(share: Share, secret: str) -> str:
    """Derive a link's token from its salt and a secret that is not stored, so a repeated request gets the same link."""
    return hmac.new(secret.encode(), share.salt.encode(), "sha256").hexdigest()


def create(session: Session, team: str, certificate_id: str, secret: str, expires_at: datetime | None) -> Share:
    """Store a link that expires at the given time in UTC, or by default in 90 days."""
    certificate = records.get(session, StoredCertificate, team, certificate_id)
    share = Share(id=new_id("share"), team=team, certificate_id=certificate.id, salt=secrets.token_hex(32))
    share.created_at = now()
    share.expires_at = expires_at or share.created_at + _USUAL_LIFE
    if share.expires_at <= share.created_at:
        raise InputError("`expires_at` is in the past. Give a later time.", fields=["expires_at"])
    share.token_sha256 = digest(token_of(share, secret))
    session.add(share)
    return share


def is_unexpired() -> ColumnElement[bool]:
    """Select the links that still open."""
    return Share.expires_at.is_(None) | (Share.expires_at > now())


def withdraw(session: Session, team: str, certificate_id: str, share_id: str) -> None:
    """Delete a link to a team's certificate, so that it no longer opens. Raise `NotFoundError` if there is none."""
    certificate = records.get(session, StoredCertificate, team, certificate_id)
    share = records.find(session, Share, team, share_id, lock=True)
    if share is None or share.certificate_id != certificate.id:
        raise NotFoundError("There is no such link.", hint=f"List them at /v1/certificates/{certificate.id}/shares.")
    session.delete(share)


def certificate_behind(session: Session, token: str) -> StoredCertificate:
    """Return the certificate that a link's token opens, without its document, or raise `NotFoundError`."""
    shared = select(StoredCertificate).join(Share).where(Share.token_sha256 == digest(token), is_unexpired())
    if (certificate := session.scalar(shared.options(defer(StoredCertificate.document)))) is None:
        raise NotFoundError(
            "This link has expired or been withdrawn, or it is not whole. Ask its sender for a new one."
        )
    return certificate
