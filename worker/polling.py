"""The worker with no broker: it polls the same queue of rows."""

import os
import signal
import threading

from ergocert.store.database import Database
from ergocert.store.settings import Settings
from ergocert.worker.job import run_queued
from ergocert.worker.sweeper import keep_sweeping

_POLL_SECONDS = 0.2


def run_polling(database: Database, settings: Settings, until_stdin_closes: bool) -> None:
    """A server holds its worker's stdin open, so the worker ends with it even after `kill -9`."""
    stopping = threading.Event()

    def watch_stdin() -> None:
        os.read(0, 1)
        stopping.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    if until_stdin_closes:
        threading.Thread(target=watch_stdin, daemon=True).start()
    keep_sweeping(database, _POLL_SECONDS, stopping, lambda: run_queued(database, settings, stopping))
