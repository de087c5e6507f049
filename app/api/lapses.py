"""The API queues the fits of lost workers again, since there may be no worker left to do it."""

import logging
import threading
import time

from sqlalchemy.exc import SQLAlchemyError

from ergocert.store import jobs, logs
from ergocert.store.database import Database
from ergocert.store.settings import Settings

_LOOK_SECONDS = 3

logger = logging.getLogger(__name__)


class LapseWatch:
    """Runs a thread that looks every few seconds for fits whose lease has run out, and queues them again."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._seconds = database, min(_LOOK_SECONDS, settings.lease_seconds / 2)
        self._stopping = threading.Event()
        threading.Thread(target=self._keep_watching, daemon=True).start()

    def _sweep(self, may_sweep: bool) -> None:
        """Look for fits whose lease has run out, and take them from their lost workers if `may_sweep`."""
        with self._database.read() as session:
            _, has_lapsed = jobs.has_work(session, "cpu")
        if has_lapsed and may_sweep:
            with self._database.write() as session:
                swept = jobs.sweep(session)
            for fit in swept:
                with logs.fields(fit=fit.id, team=fit.team, attempt=fit.attempts):
                    logger.warning("The fit's lease ran out.")

    def _keep_watching(self) -> None:
        """Sweep until stopped. After a start or a database outage, first give workers time to renew their leases."""
        sweep_from = time.monotonic() + jobs.AMNESTY_SECONDS
        while not self._stopping.wait(self._seconds):
            try:
                self._sweep(time.monotonic() >= sweep_from)
            except SQLAlchemyError:
                sweep_from = time.monotonic() + self._seconds + jobs.AMNESTY_SECONDS

    def stop(self) -> None:
        self._stopping.set()
