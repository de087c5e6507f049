"""This limits how many fits one team may queue, and how many bytes it may store."""

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from ergocert.core.errors import QuotaError
from ergocert.store.settings import Settings
from ergocert.store.tables import Chunk, CountingJob, Observations, Quota, StoredCertificate, StoredFit

_QUEUE_RETRY_SECONDS = 10
_STORAGE_RETRY_SECONDS = 3600  # nothing is freed until somebody deletes it


def stored_bytes(session: Session, team: str) -> int:
    """Add up a team's files, tables, draws, certificates, evidence and observations."""
    sums = (select(func.sum(kind.size)).where(kind.team == team) for kind in (Chunk, Observations, StoredCertificate))
    return sum(int(session.scalar(query) or 0) for query in sums)


def storage_limit(session: Session, settings: Settings, team: str) -> int:
    """Return the bytes that a team may store: its own quota if it has one, and otherwise the service's."""
    return session.scalar(select(Quota.max_stored_bytes).where(Quota.team == team)) or settings.max_stored_bytes


def set_storage_limit(session: Session, team: str, limit: int | None) -> None:
    """Give a team a quota of its own, or with None, take it away."""
    session.execute(delete(Quota).where(Quota.team == team))
    if limit is not None:
        session.add(Quota(team=team, max_stored_bytes=limit))


def queued_fits(session: Session, team: str) -> int:
    """Count a team's jobs that are queued and not yet running, apart from its monitors', which it cannot cancel."""
    is_queued = (StoredFit.state == "queued") & ~CountingJob.own_rows()
    return session.scalars(select(func.count()).where(is_queued, StoredFit.team == team)).one()


def check_storage(session: Session, settings: Settings, team: str, adding: int = 1) -> None:
    """Raise `QuotaError` if storing `adding` more bytes would pass a team's quota.

    Where the size is not known beforehand, any room will do: an accepted fit always keeps its result.
    """
    used, limit = stored_bytes(session, team), storage_limit(session, settings, team)
    if used + adding > limit:
        raise QuotaError(
            f"Your team stores {used:,} bytes, and this would pass its quota of {limit:,}. Delete data sets, fits or "
            "certificates that you no longer need, or ask the service's operator for more.",
            _STORAGE_RETRY_SECONDS,
            hint="It is set by `ergocert teams quota`, or by ERGOCERT_MAX_STORED_BYTES.",
        )


def check_queue(session: Session, settings: Settings, team: str) -> None:
    """Raise `QuotaError` if a team already has as many queued fits as it may."""
    if queued_fits(session, team) >= settings.max_queued_fits:
        raise QuotaError(
            f"Your team has reached its limit of {settings.max_queued_fits:,} queued fits. "
            "Wait for some to start, or cancel some.",
            _QUEUE_RETRY_SECONDS,
            hint="The setting is ERGOCERT_MAX_QUEUED_FITS.",
        )
