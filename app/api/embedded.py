"""A server with no broker keeps its own worker process running."""

import logging
import os
import signal
import subprocess
import threading

from ergocert.store.settings import Settings
from ergocert.store.workers import BAD_SETUP_STATUS, WORKER_COMMAND

_GRACE_SECONDS = 10

logger = logging.getLogger(__name__)


class EmbeddedWorker:
    """Starts a worker as a child process, and starts it again whenever it ends."""

    def __init__(self, settings: Settings) -> None:
        self._environment = settings.as_environment()
        self._stopping = threading.Event()
        self._keeper = threading.Thread(target=self._keep_running, daemon=True)
        self._keeper.start()

    def _keep_running(self) -> None:
        """Run the worker again and again until asked to stop. If the worker refuses the settings, stop the server."""
        while not self._stopping.is_set():
            with subprocess.Popen(
                [*WORKER_COMMAND, "--embedded"], stdin=subprocess.PIPE, env=self._environment
            ) as worker:
                while worker.poll() is None and not self._stopping.wait(0.2):
                    pass
                try:
                    worker.communicate(timeout=_GRACE_SECONDS)  # closing its stdin asks it to stop
                except subprocess.TimeoutExpired:
                    worker.kill()
            if worker.returncode == BAD_SETUP_STATUS:
                logger.error("The worker cannot start with these settings, so the server stops too.")
                os.kill(os.getpid(), signal.SIGTERM)
                return
            if not self._stopping.wait(1):
                logger.warning("The worker ended with status %d, and starts again.", worker.returncode)

    def stop(self) -> None:
        """Ask the worker to stop and wait for it, killing it if it takes too long."""
        self._stopping.set()
        self._keeper.join()
