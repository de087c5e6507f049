"""This keeps a fit's checkpoints in the database, so that any worker can resume the fit."""

from dataclasses import dataclass

from ergocert.store import checkpoints, jobs
from ergocert.store.database import Database
from ergocert.store.tables import StoredFit
from ergocert.worker.lease import Interrupted, Lease


@dataclass(frozen=True)
class StoredCheckpoints:
    """This saves and loads one claimed fit's checkpoints, and waits out any outage of the database."""

    database: Database
    claimed: StoredFit
    lease: Lease

    def load(self, name: str) -> bytes | None:
        """Return the checkpoint of this name that an earlier attempt saved, or None if there is none."""

        def read() -> bytes | None:
            with self.database.read() as session:
                return checkpoints.read(session, self.claimed, name)

        return self.lease.despite_outages(read) if self.claimed.attempts > 1 else None

    def save(self, name: str, data: bytes) -> None:
        """Save a checkpoint. Raise `Interrupted` if this attempt no longer holds the fit."""

        def write() -> None:
            with self.database.write() as session:
                if not jobs.lock(session, self.claimed):
                    raise Interrupted
                checkpoints.write(session, self.claimed, name, data)

        self.lease.despite_outages(write)
