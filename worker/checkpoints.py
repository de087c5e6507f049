"""This keeps a fit's checkpoints and pieces in the database, so that any worker can resume the fit or help with it."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from sqlalchemy.orm import Session

from ergocert.store import checkpoints, pieces
from ergocert.store.tables import StoredFit
from ergocert.worker.lease import Interrupted, Lease, WorkerContext

Result = TypeVar("Result")

_WAIT_SECONDS = 0.1


@dataclass(frozen=True)
class StoredCheckpoints:
    """This saves and loads one claimed fit's checkpoints, and waits out any outage of the database."""

    worker: WorkerContext
    claimed: StoredFit
    lease: Lease
    is_shared: bool = True  # whether pieces are offered to other workers

    def _while_held(self, step: Callable[[Session], Result]) -> Result:
        """Run a step in a transaction that holds the fit's row. Raise `Interrupted` if the lease has been lost."""

        def write() -> Result:
            with self.worker.database.write() as session:
                if not self.lease.lock(session):
                    raise Interrupted
                return step(session)

        return self.lease.despite_outages(write)

    def load(self, name: str) -> bytes | None:
        """Return the checkpoint of this name that an earlier attempt or a helper saved, or None if there is none."""

        def read() -> bytes | None:
            with self.worker.database.read() as session:
                return checkpoints.read(session, self.claimed, name)

        return self.lease.despite_outages(read) if self.is_shared or self.claimed.attempts > 1 else None

    def save(self, name: str, data: bytes) -> None:
        """Save a checkpoint."""
        self._while_held(lambda session: checkpoints.write(session, self.claimed, name, data))

    def offer(self, names: Sequence[str]) -> None:
        """Offer these pieces to workers that have nothing else to do, and wake one."""
        if self.is_shared:
            self._while_held(lambda session: pieces.offer(session, self.claimed, names))
            self.worker.call_for_help()

    def withdraw(self, name: str, wait: bool) -> bool:
        """End the offer of a piece. While a helper holds it, either `wait` for that to end, or return False."""
        while self.is_shared and not self._while_held(lambda session: pieces.withdraw(session, self.claimed, name)):
            if not wait:
                return False
            time.sleep(_WAIT_SECONDS)
            self.lease.check()
        return True
