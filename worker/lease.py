"""A worker's hold on one fit: a heartbeat that renews it, and tells the fit when it is lost."""

import logging
import threading
from typing import Self

from sqlalchemy.exc import SQLAlchemyError

from ergocert.store import jobs
from ergocert.store.database import Database
from ergocert.store.tables import Fit

_BEAT_SECONDS = 0.5

logger = logging.getLogger(__name__)


class Interrupted(Exception):
    """The fit was cancelled, deleted or given away, or this worker is stopping."""


class Lease:
    def __init__(self, database: Database, claimed: Fit, seconds: float, stopping: threading.Event) -> None:
        self._database, self._claimed, self._seconds, self._stopping = database, claimed, seconds, stopping
        self._progress = (claimed.stage, 0.0)
        self._lost, self._over = threading.Event(), threading.Event()
        self._heart = threading.Thread(target=self._beat, daemon=True)

    def __enter__(self) -> Self:
        self._heart.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._over.set()
        self._heart.join()

    def report(self, stage: str, fraction: float) -> None:
        if self._lost.is_set() or self._stopping.is_set():
            raise Interrupted
        self._progress = (stage, fraction)

    def _beat(self) -> None:
        while not self._lost.is_set() and not self._over.wait(min(_BEAT_SECONDS, self._seconds / 4)):
            try:
                with self._database.write() as session:
                    if not jobs.renew(session, self._claimed, self._seconds, *self._progress):
                        self._lost.set()
            except SQLAlchemyError as error:
                logger.warning("The lease of %s was not renewed: %s", self._claimed.id, error)
