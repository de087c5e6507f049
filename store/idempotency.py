"""`Idempotency-Key`: a receipt is stored in the transaction that creates a record, so a repeat finds both or none."""

import json
from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple, Self

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from ergocert.core.errors import ConflictError, InputError, NotFoundError
from ergocert.store import records
from ergocert.store.database import Database, lock_team
from ergocert.store.keys import digest
from ergocert.store.records import Record
from ergocert.store.tables import Receipt, now

_KEPT = timedelta(hours=24)


class Ticket(NamedTuple):
    """One request to create something."""

    team: str
    key: str | None
    request_sha256: str = ""

    def about(self, *request: object) -> Self:
        return self._replace(request_sha256=digest(json.dumps(request))) if self.key else self


def redeem(session: Session, ticket: Ticket, kind: type[Record]) -> Record | None:
    """What this same request created before, as it is now."""
    if ticket.key is None:
        return None
    own = (Receipt.team == ticket.team, Receipt.key_sha256 == digest(ticket.key), Receipt.created_at >= now() - _KEPT)
    if (receipt := session.scalar(select(Receipt).where(*own))) is None:
        return None
    if receipt.request_sha256 != ticket.request_sha256:
        raise InputError("This Idempotency-Key was used for a different request. Use a new key for each request.")
    try:
        return records.get(session, kind, ticket.team, receipt.record_id)
    except NotFoundError:
        raise ConflictError(
            f"This Idempotency-Key made the {kind.noun} {receipt.record_id}, which is now deleted. Use a new key."
        ) from None


def earlier(database: Database, ticket: Ticket, kind: type[Record]) -> Record | None:
    """For a look before the work is done."""
    with database.read() as session:
        return redeem(session, ticket, kind)


def keep(session: Session, ticket: Ticket, record_id: str) -> None:
    if ticket.key:
        session.execute(delete(Receipt).where(Receipt.team == ticket.team, Receipt.created_at < now() - _KEPT))
        hashes = {"key_sha256": digest(ticket.key), "request_sha256": ticket.request_sha256}
        session.add(Receipt(team=ticket.team, record_id=record_id, **hashes))


def create_once(database: Database, ticket: Ticket, kind: type[Record], create: Callable[[Session], Record]) -> Record:
    """A team creates one thing at a time, so neither a repeat nor a quota can be raced."""
    with database.write() as session:
        lock_team(session, ticket.team)
        if record := redeem(session, ticket, kind):
            return record
        record = create(session)
        keep(session, ticket, record.id)
    return record
