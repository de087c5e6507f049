"""This keeps a worker's lease on one job, enforces the time limit, and tells the job when its lease is lost."""

import contextvars
import logging
import threading
import time
from collections.abc import Callable
from typing import NamedTuple, Self, TypeVar

from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from ergocert.core.compute import Device
from ergocert.store import jobs, pieces
from ergocert.store.database import Database, cause_of, is_outage
from ergocert.store.settings import Settings
from ergocert.store.tables import Piece, StoredFit

Result = TypeVar("Result")

_BEAT_SECONDS = 0.5
GRACE_SECONDS = 5

logger = logging.getLogger(__name__)


class WorkerContext(NamedTuple):
    """This holds what a process needs to run jobs: the database, the settings, and ways to stop."""

    database: Database
    settings: Settings
    is_stopping: Callable[[], bool]  # whether the worker has been asked to stop
    replace_process: Callable[[], None]  # the only way to end a fit that does not listen
    call_for_help: Callable[[], object] = lambda: None  # wakes an idle worker, sooner than its sweeper would
    device: Device = "cpu"  # the kind that this worker is for


class Interrupted(Exception):
    """This is raised in a job that was cancelled, deleted, given away or out of time, or whose worker is stopping."""


class Lease:
    """This context manager renews a claimed job's lease from a heartbeat thread while the job runs."""

    def __init__(self, worker: WorkerContext, claimed: StoredFit) -> None:
        self._worker, self._claimed = worker, claimed
        self._progress = (claimed.stage, 0.0)
        self._deadline = time.monotonic() + worker.settings.max_fit_seconds
        self._lost, self._over = threading.Event(), threading.Event()
        self._heart = threading.Thread(target=contextvars.copy_context().run, args=(self._beat,), daemon=True)

    def __enter__(self) -> Self:
        self._heart.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._over.set()
        self._heart.join()

    def report(self, stage: str, fraction: float) -> None:
        """Note the job's progress for the next heartbeat. Raise `Interrupted` if the job must stop."""
        self.check()
        self._progress = (stage, fraction)

    def check(self) -> None:
        """Raise `Interrupted` if the job must stop."""
        if self._lost.is_set() or self._worker.is_stopping():
            raise Interrupted

    def lock(self, session: Session) -> bool:
        """Lock the job's row for the rest of this transaction. Return False if this lease no longer holds it."""
        return jobs.lock(session, self._claimed)

    def despite_outages(self, step: Callable[[], Result]) -> Result:
        """Call `step` again and again until the database answers, and return its result.

        Hours of work are then not lost to a restart of the database. Raises `Interrupted` if the job must stop
        meanwhile.
        """
        has_waited = False
        while True:
            try:
                return step()
            except SQLAlchemyError as error:
                if not is_outage(error):
                    raise
                if not has_waited:
                    logger.warning("The fit waits for the database: %s.", cause_of(error))
                has_waited = True
            time.sleep(_BEAT_SECONDS)
            self.check()

    def _hold(self) -> bool:
        """Renew the lease, and say whether the job is still held.

        If the worker is stopping, the job is handed back. If it is past the time limit, it is failed.
        """
        settings = self._worker.settings
        with self._worker.database.write() as session:
            if self._worker.is_stopping():
                jobs.release(session, self._claimed)
            elif time.monotonic() < self._deadline:
                return jobs.renew(session, self._claimed, settings.lease_seconds, *self._progress)
            elif jobs.fail(
                session,
                self._claimed,
                f"It reached the time limit of {settings.max_fit_seconds:,g} seconds. Use a lower effort, fewer rows "
                "or inputs, or a smaller network, or ask the service's operator to raise ERGOCERT_MAX_FIT_SECONDS.",
            ):
                logger.warning("The fit reached the time limit.")
        return False

    def _beat(self) -> None:
        """Renew the lease until the job ends or is lost. Replace the process if a lost job does not stop soon."""
        is_held = True
        while is_held and not self._over.wait(min(_BEAT_SECONDS, self._worker.settings.lease_seconds / 4)):
            try:
                is_held = self._hold()
            except SQLAlchemyError as error:
                logger.warning("The lease was not renewed: %s.", cause_of(error))
                is_held = not self._worker.is_stopping()
        self._lost.set()
        if not self._over.wait(GRACE_SECONDS):
            logger.warning("The fit did not stop when told to, so its process ends.")
            self._worker.replace_process()


class PieceLease(Lease):
    """This is the lease on one piece of another worker's fit, which has that fit's time limit."""

    def __init__(self, worker: WorkerContext, fit: StoredFit, piece: Piece) -> None:
        super().__init__(worker, fit)
        self._piece = piece

    def lock(self, session: Session) -> bool:
        """Lock the piece and its fit for the rest of this transaction. Return False if this lease has lost it."""
        return pieces.lock(session, self._piece)

    def _hold(self) -> bool:
        """Renew the lease, and say whether the piece is still held. A worker that is stopping offers it again."""
        with self._worker.database.write() as session:
            if self._worker.is_stopping():
                pieces.release(session, self._piece)
                return False
            return time.monotonic() < self._deadline and pieces.renew(
                session, self._piece, self._worker.settings.lease_seconds
            )
