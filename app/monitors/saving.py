"""This module saves changes to a monitor's rows. It counts them at once, unless that is too much for one request."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from sqlalchemy.orm import Session

from ergocert.app.http.pool import Context
from ergocert.core.errors import BusyError
from ergocert.core.monitor.state import MonitorState
from ergocert.core.monitor.status import MonitorStatus, status_of
from ergocert.store import counting_jobs, idempotency, monitor_shards, monitors, observations, quotas
from ergocert.store.database import lock_team
from ergocert.store.idempotency import IdempotentRequest
from ergocert.store.observations import EARLIEST, Edit
from ergocert.store.recording import Recording
from ergocert.store.recounting import Counted, Recount, changed_from
from ergocert.store.tables import StoredCertificate

_ATTEMPTS = 20


class _LeftToWorker(NamedTuple):
    """This holds what is stored about changed rows that a worker is to count."""

    recording: Recording
    state: MonitorState
    status: MonitorStatus
    latest_rows: bytes
    changed_from: dict[int, int]  # by each shard that is edited

    @classmethod
    def of(cls, recording: Recording, edits: Mapping[int, Edit]) -> "_LeftToWorker":
        """Note that some shards have changed. The monitor's own rows take in the new ones, which later posts go by."""
        posted = [
            one.rows.take(one.rows.times >= one.changed_from) for one in edits.values() if one.changed_from != EARLIEST
        ]
        if any(len(one.rows) for one in edits.values()):
            recording.model  # noqa: B018  # the change is refused now if the fit that must count it is gone
        through = max([recording.posted_through, *(int(one.times[-1]) for one in posted)])
        state = recording.state.model_copy(update={"uncounted_through": through})
        latest = recording.latest.followed_by(*posted).ends(
            recording.certificate.resolved_spec.targets, state.counted_through or 0
        )
        times = {shard: time for shard, time in changed_from(recording, edits).items() if shard in edits}
        return cls(recording, state, status_of(recording.certificate, state), latest.to_parquet(), times)

    def store(self, session: Session) -> bool:
        """Store it, and queue the job. Return False, with nothing written, if another post came first."""
        monitor = self.recording.monitor
        if not monitors.restate(session, monitor, self.state, self.status, self.latest_rows):
            return False
        for shard, time in self.changed_from.items():
            monitor_shards.mark_changed(session, monitor, shard, time)
        counting_jobs.queue(session, monitor)
        return True


def save(
    context: Context, request: IdempotentRequest, recording: Recording, edits: Mapping[int, Edit]
) -> MonitorStatus | None:
    """Store the edits to each shard's rows, with all that follows from them, in one transaction.

    Return the monitor's new status, or None if another post came first, in which case nothing is written.
    """
    monitor, end = recording.monitor, recording.end
    rows = sum(recording.shards[shard].row_count for shard in changed_from(recording, edits) if recording.shards)
    change: Counted | _LeftToWorker = (
        Recount(recording, edits).counted()
        if rows <= context.settings.max_whole_rows
        else _LeftToWorker.of(recording, edits)
    )
    stretches = [one for shard, edit in edits.items() for one in observations.stretches_of(shard, edit.rows, end)]
    with context.database.write() as session:
        lock_team(session, request.team)
        if idempotency.find_created(session, request, StoredCertificate) or not change.store(session):
            return None
        if recording.state.uncounted_through is not None and isinstance(change, Counted):
            counting_jobs.clear(session, monitor)
        for shard, edit in edits.items():
            observations.remove(session, monitor, shard, max(edit.rewritten_from, end + 1))
        observations.add(session, monitor, stretches)
        if any(edit.changed_from != EARLIEST for edit in edits.values()):
            quotas.check_storage(session, context.settings, request.team, adding=0)
        idempotency.keep(session, request, recording.certificate.id)
    return change.status


def until_saved(
    context: Context, team: str, certificate_id: str, change: Callable[[Recording], MonitorStatus | None]
) -> MonitorStatus:
    """Apply `change` to a freshly read monitor until it returns a status. Raise `BusyError` after too many tries."""
    for _ in range(_ATTEMPTS):
        if status := change(Recording.load(context.database, team, certificate_id)):
            return status
    raise BusyError("Other rows are being posted to this certificate. Try again shortly.")
