"""This is the loop that every worker runs beside its fits, so that no fit depends on a message or another worker."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import cast

from sqlalchemy.exc import SQLAlchemyError

from ergocert.core.compute import Device
from ergocert.store import blobs, jobs, logs, workers
from ergocert.store.database import Database, cause_of
from ergocert.store.settings import Settings
from ergocert.store.tables import Worker
from ergocert.worker.deliveries import Sender
from ergocert.worker.gpu_health import GpuWatch

_LEAST_PRESENCE_SECONDS = 10

logger = logging.getLogger(__name__)


class Sweeper:
    """This background thread requeues lost jobs, wakes its worker for queued ones, and starts due webhooks.

    It also keeps its worker on the list of those that are running, with the device that it can use. A worker that can
    use none is left off the list, which fails its health check.
    """

    def __init__(self, database: Database, settings: Settings, device: Device) -> None:
        self.device, host = device, socket.gethostname()
        self._worker = Worker(id=f"{os.getpid()}@{host}", host=host, device=self.device, can_be_woken=True)
        self._database, self._presence = database, max(_LEAST_PRESENCE_SECONDS, settings.lease_seconds)
        self._announce_at = self._sweep_from = 0.0
        self._stopping, self._sender = threading.Event(), Sender(database, settings)
        self._gpu, self._listed_as = GpuWatch(settings, device), cast(Device | None, device)
        self._thread: threading.Thread | None = None

    def start(self, seconds: float, wake: Callable[[], bool]) -> None:
        """Start sweeping every `seconds`, in a background thread.

        `wake` is called while there is work for this kind of device, and says whether it got through.
        """
        self._thread = threading.Thread(target=self._keep_sweeping, args=(seconds, wake), daemon=True)
        self._thread.start()
        logger.info("The worker has started, on %s.", self.device)

    def stop(self) -> None:
        """Stop sweeping and sending webhooks, and take this worker off the list of those that are running."""
        self._stopping.set()
        if self._thread:
            self._thread.join()
        self._sender.stop()
        self._gpu.close()
        with suppress(SQLAlchemyError), self._database.write() as session:
            workers.leave(session, self._worker)

    def _sweep(self, wake: Callable[[], bool]) -> None:
        """Sweep once: requeue lapsed jobs, start due webhooks, wake the worker if needed, and say it is present."""
        device = self._gpu.device()
        with self._database.read() as session:
            queued, lapsed = jobs.has_work(session, device or self.device)
        if lapsed and time.monotonic() >= self._sweep_from:
            with self._database.write() as session:
                swept = jobs.sweep(session)
            for fit in swept:
                with logs.fields(fit=fit.id, team=fit.team, attempt=fit.attempts):
                    logger.warning("The fit's lease ran out.")
            queued = True
        self._sender.start_due()
        can_be_woken = wake() if queued and device else True
        is_changed = (can_be_woken, device) != (self._worker.can_be_woken, self._listed_as)
        if is_changed or time.monotonic() >= self._announce_at:
            self._worker.can_be_woken, self._worker.device = can_be_woken, device or self.device
            with self._database.write() as session:
                workers.forget_absent(session)
                blobs.discard_abandoned(session)
                if device:
                    workers.announce(session, self._worker, self._presence)
                else:
                    workers.leave(session, self._worker)
            self._listed_as, self._announce_at = device, time.monotonic() + self._presence / 3

    def _keep_sweeping(self, seconds: float, wake: Callable[[], bool]) -> None:
        """Sweep until told to stop. After a database error, give sound workers time to renew their leases."""
        while not self._stopping.is_set():
            try:
                self._sweep(wake)
            except SQLAlchemyError as error:
                logger.warning("The database cannot be used just now: %s.", cause_of(error))
                self._sweep_from = time.monotonic() + seconds + jobs.AMNESTY_SECONDS
            except Exception:
                logger.exception("The sweep failed.")
            self._stopping.wait(seconds)
