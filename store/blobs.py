"""This stores large values in chunks, since one write of 256 MB would block SQLite's readers for a second."""

import io
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any, Literal

from sqlalchemy import ColumnElement, Insert, delete, func, insert, select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from ergocert.core.errors import BusyError, NotFoundError
from ergocert.store.database import Database, lock_team
from ergocert.store.tables import Chunk, Draft, Listed, now

Kind = Literal["original", "table", "draws", "details", "evidence"]

CHUNK_BYTES = 2**20
_ABANDONED = timedelta(hours=1)
_GIVEN_UP = "Storing this was given up before it was finished. Try again."


def _inserts(owner: Listed, kind: Kind, data: bytes) -> Iterator[Insert]:
    """Yield one INSERT statement for each chunk of a value."""
    for position, start in enumerate(range(0, len(data), CHUNK_BYTES)):
        chunk = data[start : start + CHUNK_BYTES]
        yield insert(Chunk).values(
            team=owner.team, owner=owner.id, kind=kind, position=position, data=chunk, size=len(chunk)
        )


def write(session: Session, owner: Listed, kind: Kind, data: bytes) -> None:
    """Store one of a record's large values, such as its draws, within the caller's transaction."""
    for statement in _inserts(owner, kind, data):
        session.execute(statement)


def _discard(session: Session, which: ColumnElement[bool]) -> None:
    """Delete the drafts that match a condition, with their chunks."""
    if owners := session.scalars(delete(Draft).where(which).returning(Draft.owner)).all():
        session.execute(delete(Chunk).where(Chunk.owner.in_(owners)))


def discard_abandoned(session: Session) -> None:
    """Delete the drafts that killed processes left behind, which would otherwise count against their teams' quotas."""
    _discard(session, Draft.created_at < now() - _ABANDONED)


@contextmanager
def drafted(database: Database, owner: Listed, values: dict[Kind, bytes]) -> Iterator[None]:
    """Store large values before their owner's row exists, with one transaction for each chunk.

    They stay only if `adopt` commits within this block. What a killed process leaves behind is left to
    `discard_abandoned`. Raises `BusyError` if the draft is taken away meanwhile.
    """
    with database.write() as session:
        session.add(Draft(team=owner.team, owner=owner.id))
    try:
        for statement in (one for kind, data in values.items() for one in _inserts(owner, kind, data)):
            with database.write() as session:
                # Erasing the team takes the draft away under this lock, and no chunk may be written after that.
                lock_team(session, owner.team)
                if session.get(Draft, owner.id) is None:
                    raise BusyError(_GIVEN_UP)
                session.execute(statement)
        yield
    finally:
        with suppress(SQLAlchemyError), database.write() as session:
            _discard(session, Draft.owner == owner.id)


def adopt(session: Session, owner: Listed) -> None:
    """Make a record's drafted values permanent. Raise `BusyError` if the draft has already been discarded."""
    if session.scalar(delete(Draft).where(Draft.owner == owner.id).returning(Draft.owner)) is None:
        raise BusyError(_GIVEN_UP)


def read(session: Session, owner: Listed, kind: Kind, ancestor: str | None = None) -> bytes:
    """Read a large value of a record, or of its `ancestor` if that id is given. Raise `NotFoundError` if it is gone."""
    chunks = (
        select(Chunk.data).where(Chunk.owner == (ancestor or owner.id), Chunk.kind == kind).order_by(Chunk.position)
    )
    if not (data := b"".join(session.scalars(chunks))):
        raise NotFoundError(f"The {owner.noun} {owner.id} has just been deleted.")
    return data


class _Chunks(io.RawIOBase):
    """This is a large value as a file, which fetches only the chunks that are read."""

    def __init__(self, session: Session, which: ColumnElement[bool], size: int) -> None:
        self._session, self._which, self._size, self._place = session, which, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._place = offset + (0, self._place, self._size)[whence]
        return self._place

    def readinto(self, buffer: Any) -> int:
        if self._place >= self._size:
            return 0
        position, start = divmod(self._place, CHUNK_BYTES)
        if (chunk := self._session.scalar(select(Chunk.data).where(self._which, Chunk.position == position))) is None:
            raise NotFoundError("This has just been deleted.")
        part = chunk[start : start + len(buffer)]
        buffer[: len(part)], self._place = part, self._place + len(part)
        return len(part)


def opened(session: Session, team: str, owner_id: str, kind: Kind) -> io.BufferedReader | None:
    """Open a large value of a team's record as a file, to read in this session. Give None if there is no such value."""
    which = (Chunk.team == team) & (Chunk.owner == owner_id) & (Chunk.kind == kind)
    size = session.scalar(select(func.sum(Chunk.size)).where(which))
    return io.BufferedReader(_Chunks(session, which, int(size)), CHUNK_BYTES) if size else None


def remove(session: Session, owner: Listed) -> None:
    """Delete all of a record's large values."""
    session.execute(delete(Chunk).where(Chunk.owner == owner.id))


def remove_kinds(session: Session, owners: Collection[str], kinds: Collection[Kind]) -> None:
    """Delete the large values of some kinds that belong to the records with these ids."""
    session.execute(delete(Chunk).where(Chunk.owner.in_(owners), Chunk.kind.in_(kinds)))
