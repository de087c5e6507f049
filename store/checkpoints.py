"""The finished stages of a fit that is still under way. They go when it ends."""

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from ergocert.store.tables import Chunk, StoredFit

_KIND = "checkpoint "


def read(session: Session, fit: StoredFit, name: str) -> bytes | None:
    return session.scalar(select(Chunk.data).where(Chunk.owner == fit.id, Chunk.kind == _KIND + name))


def write(session: Session, fit: StoredFit, name: str, data: bytes) -> None:
    """They are not the team's files, so they count for nothing in its quota."""
    if read(session, fit, name) is None:
        place = {"team": fit.team, "owner": fit.id, "kind": _KIND + name, "position": 0}
        session.execute(insert(Chunk).values(**place, data=data, size=0))


def clear(session: Session, fit: StoredFit) -> None:
    session.execute(delete(Chunk).where(Chunk.owner == fit.id, Chunk.kind.startswith(_KIND)))
