"""This makes a request with an `Idempotency-Key` create its record only once.

The key is stored in the transaction that creates the record, so a repeat finds both or neither.
"""

import json
from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple, Self

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from ergocert.core.errors import ConflictError, InputError, NotFoundError
from ergocert.store import records
from ergocert.store.database import Database, lock_team
from ergocert.store.keys import digest, require_team
from ergocert.store.records import Record
from ergocert.store.tables import IdempotencyRecord, now

_KEPT = timedelta(hours=24)


class IdempotentRequest(NamedTuple):
    """This identifies one request to create something, by its team, its Idempotency-Key and a hash of its contents."""

    team: str
    key: str | None
    request_sha256: str = ""

    def about(self, *contents: object) -> Self:
        """Return the request with a hash of `contents`, by which a reused key is noticed. With no key, do nothing."""
        return self._replace(request_sha256=digest(json.dumps(contents))) if self.key else self


def find_created(session: Session, request: IdempotentRequest, kind: type[Record]) -> Record | None:
    """Return the record that this same request created in the last 24 hours, as it is now, or None.

    Raises `InputError` if the key was used for a different request, and `ConflictError` if the record is deleted.
    """
    if request.key is None:
        return None
    matching = (
        IdempotencyRecord.team == request.team,
        IdempotencyRecord.key_sha256 == digest(request.key),
        IdempotencyRecord.created_at >= now() - _KEPT,
    )
    if (kept := session.scalar(select(IdempotencyRecord).where(*matching))) is None:
        return None
    if kept.request_sha256 != request.request_sha256:
        raise InputError("This Idempotency-Key was used for a different request. Use a new key for each request.")
    try:
        return records.get(session, kind, request.team, kept.record_id)
    except NotFoundError:
        raise ConflictError(
            f"This Idempotency-Key made the {kind.noun} {kept.record_id}, which is now deleted. Use a new key."
        ) from None


def earlier(database: Database, request: IdempotentRequest, kind: type[Record]) -> Record | None:
    """Look for the record that this request already created, in a transaction of its own, before any work is done."""
    with database.read() as session:
        return find_created(session, request, kind)


def keep(session: Session, request: IdempotentRequest, record_id: str) -> None:
    """Remember which record a request with a key created, and forget the team's expired keys."""
    if request.key:
        session.execute(
            delete(IdempotencyRecord).where(
                IdempotencyRecord.team == request.team, IdempotencyRecord.created_at < now() - _KEPT
            )
        )
        hashes = {"key_sha256": digest(request.key), "request_sha256": request.request_sha256}
        session.add(IdempotencyRecord(team=request.team, record_id=record_id, **hashes))


def create_once(
    database: Database, request: IdempotentRequest, kind: type[Record], create: Callable[[Session], Record]
) -> Record:
    """Return the record that this request already created, or else call `create` and return the new one.

    A team creates one thing at a time, so neither a repeat nor a quota can be raced.
    """
    with database.write() as session:
        lock_team(session, request.team)
        require_team(session, request.team)
        if record := find_created(session, request, kind):
            return record
        record = create(session)
        keep(session, request, record.id)
    return record
