"""`Idempotency-Key`: a key is stored in the transaction that creates its record, so a repeat finds both or none."""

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
    """One request to create something."""

    team: str
    key: str | None
    request_sha256: str = ""

    def about(self, *contents: object) -> Self:
        return self._replace(request_sha256=digest(json.dumps(contents))) if self.key else self


def find_created(session: Session, request: IdempotentRequest, kind: type[Record]) -> Record | None:
    """What this same request created before, as it is now."""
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
    """For a look before the work is done."""
    with database.read() as session:
        return find_created(session, request, kind)


def keep(session: Session, request: IdempotentRequest, record_id: str) -> None:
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
    """A team creates one thing at a time, so neither a repeat nor a quota can be raced."""
    with database.write() as session:
        lock_team(session, request.team)
        require_team(session, request.team)
        if record := find_created(session, request, kind):
            return record
        record = create(session)
        keep(session, request, record.id)
    return record
