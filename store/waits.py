"""This says in words what queued fits are waiting for."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from ergocert.store import workers
from ergocert.store.tables import StoredFit, Worker


def _reason(fit: StoredFit, present: Sequence[Worker], ahead: int) -> str:
    """Say what a queued fit waits for: a worker to start, the broker, or its turn behind `ahead` others."""
    kind = f"{fit.device} worker" if fit.device else "worker"
    if not (able := [worker for worker in present if fit.device in (None, worker.device)]):
        why = " A retry keeps its kind of device." if fit.attempts else ""
        return f"a {kind}: none is running.{why}"
    if not any(worker.can_be_woken for worker in able):
        return "the broker: the workers cannot reach it."
    return f"a free {kind}: {len(able)} running, and {ahead} of your team's fits queued ahead of this one."


def reasons(session: Session, fits: Iterable[StoredFit]) -> dict[str, str]:
    """Say what each queued fit among these waits for, by its id. The reasons tell nothing of other teams' fits."""
    if not (queued := [fit for fit in fits if fit.state == "queued"]):
        return {}
    in_line = select(StoredFit.number).where(StoredFit.state == "queued").order_by(StoredFit.number)
    lines = {
        team: session.scalars(in_line.where(StoredFit.team == team)).all() for team in {fit.team for fit in queued}
    }
    present = workers.present(session)
    return {fit.id: _reason(fit, present, bisect_left(lines[fit.team], fit.number)) for fit in queued}
