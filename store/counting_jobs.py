"""This queues the jobs that count a large monitor's changed rows. They wait with the fits, under the same leases."""

from sqlalchemy import ColumnElement, and_, delete, select
from sqlalchemy.orm import Session

from ergocert.store.tables import UNFINISHED, CountingJob, Monitor, new_id


def _of(monitor: Monitor) -> ColumnElement[bool]:
    """Select the jobs that count this monitor."""
    is_its = CountingJob.spec["monitor"].as_string() == monitor.certificate_id
    return and_(CountingJob.own_rows(), CountingJob.team == monitor.team, is_its)


def error_of(session: Session, monitor: Monitor) -> str | None:
    """Give the error with which a monitor's job failed, or None if it has no such job."""
    return session.scalar(select(CountingJob.error).where(_of(monitor), CountingJob.state == "failed"))


def clear(session: Session, monitor: Monitor) -> None:
    """Delete a monitor's job, whatever its state. A worker that is running it then stops."""
    session.execute(delete(CountingJob).where(_of(monitor)))


def queue(session: Session, monitor: Monitor) -> None:
    """Queue a job for a monitor in place of any that failed, unless one is waiting or running.

    A running job counts again if the monitor changes under it. The caller must hold the team's lock.
    """
    ours = _of(monitor)
    session.execute(delete(CountingJob).where(ours, CountingJob.state.not_in(UNFINISHED)))
    if session.scalar(select(CountingJob.id).where(ours)) is None:
        spec = {"monitor": monitor.certificate_id}
        session.add(CountingJob(id=new_id("job"), team=monitor.team, dataset_id="", spec=spec, rows={}, warnings=[]))
