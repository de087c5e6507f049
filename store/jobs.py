"""This holds what workers do to a job's row: claim it, renew its lease, hand it back and end it.

The row is the truth about a job. A worker's write takes effect only while the row still has its attempt's token.
"""

import secrets
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, and_, func, or_, select, update
from sqlalchemy.orm import Session, aliased

from ergocert.core.compute import BackendName, Device
from ergocert.core.errors import ConflictError
from ergocert.store import briefs, checkpoints, pieces, webhooks
from ergocert.store.database import clock
from ergocert.store.tables import UNFINISHED, Json, StoredFit, now

MOST_CLAIMS = 3
_MOST_NAMED = 10
# After an outage, the heartbeats of sound workers get this long to renew their leases.
AMNESTY_SECONDS = 5

_REQUEUED = {"state": "queued", "stage": "queued", "fraction": 0.0, "token": None}


def _queued_for(device: str) -> ColumnElement[bool]:
    """Select the queued jobs that this kind of device may run."""
    return (StoredFit.state == "queued") & or_(StoredFit.device.is_(None), StoredFit.device == device)


def _lapsed(session: Session) -> ColumnElement[bool]:
    """Select the running jobs whose lease has run out."""
    return (StoredFit.state == "running") & (StoredFit.lease_until < clock(session))


def refuse_while_needed(session: Session, noun: str, needs_it: ColumnElement[bool]) -> None:
    """Refuse to delete a record while a queued or running job needs it, and name those jobs."""
    users = session.scalars(select(StoredFit).where(StoredFit.state.in_(UNFINISHED), needs_it).limit(_MOST_NAMED)).all()
    if names := " and the ".join(f"{job.noun} {job.id}" for job in users):
        verb, them = ("needs", "it") if len(users) == 1 else ("need", "them")
        raise ConflictError(f"The {names} still {verb} this {noun}. Wait for {them}, or cancel {them}.")


def compares_with(team: str, fit_id: str) -> ColumnElement[bool]:
    """Select the jobs whose baseline is this fit, as it is for its refits."""
    return and_(StoredFit.team == team, StoredFit.spec[("baseline", "fit")].as_string() == fit_id)


def claim_next(session: Session, device: Device, backend: BackendName | None, lease_seconds: float) -> StoredFit | None:
    """Claim the next queued job for a worker, with a new token and lease, or return None if there is none.

    It takes the oldest job of the team with the fewest running, and among such teams, of the one served longest ago. A
    fit that has run before keeps its kind of device and its back end: on another, it would be a second try at the
    bound. A GPU worker gives no `backend`, and records one when it has seen the fit.
    """
    other = aliased(StoredFit)
    running = select(func.count()).where(other.team == StoredFit.team, other.state == "running").scalar_subquery()
    served = select(func.max(other.started_at)).where(other.team == StoredFit.team).scalar_subquery()
    first = (
        select(StoredFit).where(_queued_for(device)).order_by(running, served.nulls_first(), StoredFit.number).limit(1)
    )
    if (fit := session.scalar(first.with_for_update(skip_locked=True, of=StoredFit))) is None:
        return None
    fit.state, fit.stage, fit.started_at, fit.attempts = "running", "preparing", now(), fit.attempts + 1
    fit.device, fit.backend, fit.token = device, fit.backend or backend, secrets.token_hex(16)
    fit.lease_until = session.scalar(select(clock(session) + lease_seconds))
    return fit


def _fenced(session: Session, claimed: StoredFit, **values: Any) -> bool:
    """Update a job's row only if this attempt still holds it, and say whether it did.

    Nothing is written once the job has been cancelled, deleted or given to another worker.
    """
    held = update(StoredFit).where(
        StoredFit.id == claimed.id, StoredFit.state == "running", StoredFit.token == claimed.token
    )
    return session.scalar(held.values(**values).returning(StoredFit.id)) is not None


def renew(session: Session, claimed: StoredFit, lease_seconds: float, stage: str, fraction: float) -> bool:
    """Extend a job's lease and record its progress. Return False if this attempt no longer holds the job."""
    return _fenced(session, claimed, lease_until=clock(session) + lease_seconds, stage=stage, fraction=fraction)


def lock(session: Session, claimed: StoredFit) -> bool:
    """Lock a job's row for the rest of this transaction. Return False if this attempt no longer holds the job."""
    return _fenced(session, claimed, token=claimed.token)


def record_plan(session: Session, claimed: StoredFit, spec: Json, rows: Json, warnings: list[str]) -> bool:
    """Store the resolved spec, rows and warnings of a fit that its worker prepared. Return False if it is lost."""
    shown = briefs.columns(briefs.of_spec(spec, claimed.brief["dataset_name"]))
    return _fenced(session, claimed, spec=spec, rows=rows, warnings=warnings, **shown)


def record_backend(session: Session, claimed: StoredFit, backend: BackendName) -> bool:
    """Store the back end that a fit is to run on from now on. Return False if this attempt has lost the fit."""
    return _fenced(session, claimed, backend=backend)


def release(session: Session, claimed: StoredFit) -> bool:
    """Put a job back in the queue without counting that against it. Return False if this attempt has lost it."""
    return _fenced(session, claimed, **_REQUEUED)


def announce(session: Session, fit: StoredFit, event: webhooks.Event, **facts: object) -> None:
    """Clear an ended job's pieces and checkpoints and queue a fit's webhooks. Every way of ending calls this."""
    pieces.clear(session, fit)
    checkpoints.clear(session, fit)
    about = {
        "fit": fit.id,
        "state": event.removeprefix("fit."),
        "dataset": fit.dataset_id,
        "labels": fit.spec.get("labels", {}),
    }
    if type(fit) is StoredFit:
        webhooks.emit(session, fit.team, event, about | facts)


def fail(session: Session, claimed: StoredFit, error: str) -> bool:
    """Mark a job as failed, and announce that. Return False if this attempt no longer holds the job."""
    if is_held := _fenced(session, claimed, state="failed", stage="done", error=error, token=None, finished_at=now()):
        announce(session, claimed, "fit.failed", error=error)
    return is_held


def retry(session: Session, claimed: StoredFit, last_error: str) -> bool:
    """Put a job back in the queue after a fault of its worker's, or fail it if that has happened too often.

    The fault counts against the job, as a lost worker does. Returns False if this attempt no longer holds the job.
    """
    if claimed.lapses + 1 >= MOST_CLAIMS:
        return fail(session, claimed, last_error)
    return _fenced(session, claimed, **_REQUEUED, lapses=claimed.lapses + 1)


def succeed(session: Session, claimed: StoredFit) -> StoredFit | None:
    """Mark a job as succeeded and return its locked row, or None if this attempt no longer holds the job.

    The caller stores the results in this same transaction.
    """
    done = _fenced(session, claimed, state="succeeded", stage="done", fraction=1.0, token=None, finished_at=now())
    return session.get_one(StoredFit, claimed.number) if done else None


def has_work(session: Session, device: str) -> tuple[bool, bool]:
    """Say whether any job or piece waits for this kind of device, and whether any job's lease has run out."""
    queued = select(StoredFit.id).where(_queued_for(device)).exists() | pieces.on_offer(device).exists()
    lapsed = select(StoredFit.id).where(_lapsed(session)).exists()
    found = session.execute(select(queued, lapsed)).one()
    return bool(found[0]), bool(found[1])


def sweep(session: Session) -> Sequence[StoredFit]:
    """Requeue the jobs whose lease ran out, or fail those that have lost too many workers, and return them all."""
    # A frozen worker may hold its row's lock, and must not hold up the sweep too.
    lapsed = session.scalars(select(StoredFit).where(_lapsed(session)).with_for_update(skip_locked=True)).all()
    error = (
        f"Its worker was lost {MOST_CLAIMS} times. If the workers ran out of memory, use fewer rows or inputs, "
        "or give them more."
    )
    for fit in lapsed:
        fit.lapses += 1
        if fit.lapses < MOST_CLAIMS:
            release(session, fit)
        else:
            fail(session, fit, error)
    return lapsed
