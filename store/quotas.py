"""What one team may queue and keep."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from ergocert.core.errors import QuotaError
from ergocert.store.settings import Settings
from ergocert.store.tables import Chunk, Observations, StoredFit

_QUEUE_RETRY_SECONDS = 10
_STORAGE_RETRY_SECONDS = 3600  # nothing is freed until somebody deletes it


def stored_bytes(session: Session, team: str) -> int:
    sums = (select(func.sum(kind.size)).where(kind.team == team) for kind in (Chunk, Observations))
    return sum(int(session.scalar(query) or 0) for query in sums)


def queued_fits(session: Session, team: str) -> int:
    return session.scalars(select(func.count()).where(StoredFit.state == "queued", StoredFit.team == team)).one()


def check_storage(session: Session, settings: Settings, team: str, adding: int = 1) -> None:
    """Where the size is not known beforehand, any room will do: an accepted fit always keeps its result."""
    if (used := stored_bytes(session, team)) + adding > settings.max_stored_bytes:
        raise QuotaError(
            f"Your team stores {used:,} bytes, and this would pass its limit of {settings.max_stored_bytes:,} "
            "(ERGOCERT_MAX_STORED_BYTES). Delete data sets or fits that you no longer need.",
            _STORAGE_RETRY_SECONDS,
        )


def check_queue(session: Session, settings: Settings, team: str) -> None:
    if queued_fits(session, team) >= settings.max_queued_fits:
        raise QuotaError(
            f"Your team has reached its limit of {settings.max_queued_fits:,} queued fits (ERGOCERT_MAX_QUEUED_FITS). "
            "Wait for some to start, or cancel some.",
            _QUEUE_RETRY_SECONDS,
        )
