"""This runs the job that counts a large monitor's changed rows, with the numbers that the API would give."""

from contextlib import suppress

from ergocert.core.errors import NotFoundError
from ergocert.store import jobs, monitors
from ergocert.store.database import lock_team
from ergocert.store.recording import Recording
from ergocert.store.recounting import ChangedShard, Recount, changed_from
from ergocert.store.tables import StoredFit
from ergocert.worker.lease import Interrupted, Lease, WorkerContext


def count_queued(worker: WorkerContext, claimed: StoredFit, lease: Lease) -> None:
    """Count a claimed job's monitor, again if rows are posted meanwhile, and then remove the job."""
    done: dict[tuple[int, int, int], ChangedShard] = {}
    certificate_id = claimed.spec["monitor"]

    def attempt() -> bool:
        version, counted = None, None
        with suppress(NotFoundError):  # its certificate was deleted
            recording = Recording.load(worker.database, claimed.team, certificate_id)
            version = recording.monitor.version
            counted = Recount(recording, {}, done, lease.check).counted() if changed_from(recording, {}) else None
        with worker.database.write() as session:
            lock_team(session, claimed.team)
            if not jobs.lock(session, claimed):
                raise Interrupted
            if monitors.version_of(session, certificate_id) != version or (counted and not counted.store(session)):
                return False
            session.delete(session.get_one(StoredFit, claimed.number))
        return True

    while not lease.despite_outages(attempt):
        lease.check()
