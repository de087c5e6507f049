"""This stores the finished stages of a fit that is under way, so that a retry can resume. They go when it ends."""

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from ergocert.store.tables import Chunk, StoredFit

_KIND = "checkpoint "


def read(session: Session, fit: StoredFit, name: str) -> bytes | None:
    """Return a fit's checkpoint of this name, or None if it has not been saved."""
    return session.scalar(select(Chunk.data).where(Chunk.owner == fit.id, Chunk.kind == _KIND + name))


def write(session: Session, fit: StoredFit, name: str, data: bytes) -> None:
    """Save a fit's checkpoint, unless it has one of this name. Checkpoints do not count towards a team's quota."""
    if read(session, fit, name) is None:
        place = {"team": fit.team, "owner": fit.id, "kind": _KIND + name, "position": 0}
        session.execute(insert(Chunk).values(**place, data=data, size=0))


def clear(session: Session, fit: StoredFit) -> None:
    """Delete all of a fit's checkpoints."""
    session.execute(delete(Chunk).where(Chunk.owner == fit.id, Chunk.kind.startswith(_KIND)))
