"""This lists the running workers. No fit depends on the list: it only tells what a queued fit is waiting for."""

import sys
from collections.abc import Sequence

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from ergocert.store.database import clock
from ergocert.store.tables import Worker

# -P keeps the current folder, with whatever modules it holds, off the path.
WORKER_COMMAND = [sys.executable, "-P", "-m", "ergocert.worker"]
BAD_SETUP_STATUS = 78  # EX_CONFIG, which Python names only on some systems


def announce(session: Session, worker: Worker, seconds: float) -> None:
    """Record that a worker is present for the next `seconds`."""
    until = session.scalars(select(clock(session) + seconds)).one()
    session.merge(worker).present_until = until


def leave(session: Session, worker: Worker) -> None:
    """Take a worker that is stopping off the list."""
    session.execute(delete(Worker).where(Worker.id == worker.id))


def forget_absent(session: Session) -> None:
    """Take the workers that have not announced themselves in time off the list."""
    absent = select(Worker.id).where(Worker.present_until < clock(session)).with_for_update(skip_locked=True)
    session.execute(delete(Worker).where(Worker.id.in_(absent)))


def present(session: Session) -> Sequence[Worker]:
    """List the workers that are running now, going by their latest announcements."""
    return session.scalars(select(Worker).where(Worker.present_until >= clock(session)).order_by(Worker.id)).all()
