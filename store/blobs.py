"""Large values, in chunks: one row of 256 MB would block SQLite's readers for a second."""

from typing import Literal

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from ergocert.core.errors import NotFoundError
from ergocert.store.tables import Chunk, Listed

Kind = Literal["original", "table", "draws", "details"]

CHUNK_BYTES = 2**20


def write(session: Session, owner: Listed, kind: Kind, data: bytes) -> None:
    for position, start in enumerate(range(0, len(data), CHUNK_BYTES)):
        chunk = data[start : start + CHUNK_BYTES]
        place = {"team": owner.team, "owner": owner.id, "kind": kind, "position": position}
        session.execute(insert(Chunk).values(**place, data=chunk, size=len(chunk)))


def read(session: Session, owner: Listed, kind: Kind) -> bytes:
    chunks = select(Chunk.data).where(Chunk.owner == owner.id, Chunk.kind == kind).order_by(Chunk.position)
    if not (data := b"".join(session.scalars(chunks))):
        raise NotFoundError(f"The {owner.noun} {owner.id} has just been deleted.")
    return data


def remove(session: Session, owner: Listed) -> None:
    session.execute(delete(Chunk).where(Chunk.owner == owner.id))
