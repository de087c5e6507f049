"""This queues the jobs that count a large monitor's changed rows. They wait with the fits, under the same leases."""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from ergocert.store.tables import UNFINISHED, CountingJob, Monitor, new_id


def queue(session: Session, monitor: Monitor) -> None:
    """Queue a job for a monitor in place of any that failed, unless one is waiting or running.

    A running job counts again if the monitor changes under it. The caller must hold the team's lock.
    """
    ours = CountingJob.own_rows() & (CountingJob.team == monitor.team)
    ours &= CountingJob.spec["monitor"].as_string() == monitor.certificate_id
    session.execute(delete(CountingJob).where(ours, CountingJob.state.not_in(UNFINISHED)))
    if session.scalar(select(CountingJob.id).where(ours)) is None:
        spec = {"monitor": monitor.certificate_id}
        session.add(CountingJob(id=new_id("job"), team=monitor.team, dataset_id="", spec=spec, rows={}, warnings=[]))
