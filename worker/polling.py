"""This is the worker for a service with no broker. It polls the same queue of rows in the database."""

import os
import signal
import sys
import threading

from ergocert.store.database import Database
from ergocert.store.settings import Settings
from ergocert.worker.job import run_queued
from ergocert.worker.lease import WorkerContext
from ergocert.worker.sweeper import Sweeper

_POLL_SECONDS = 0.2


def run_polling(database: Database, settings: Settings, sweeper: Sweeper, until_stdin_closes: bool) -> None:
    """Poll the database and run queued jobs, until a signal comes or, if asked, until stdin closes.

    A server holds its worker's stdin open, so the worker ends with it even after `kill -9`.
    """
    stopping, has_work = threading.Event(), threading.Event()

    def watch_stdin() -> None:
        os.read(0, 1)
        stopping.set()

    def wake() -> bool:
        has_work.set()
        return True

    def replace_process() -> None:
        if stopping.is_set():
            os._exit(0)
        os.execv(sys.executable, sys.orig_argv)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    if until_stdin_closes:
        threading.Thread(target=watch_stdin, daemon=True).start()
    sweeper.start(_POLL_SECONDS, wake)
    while not stopping.is_set():
        if has_work.wait(_POLL_SECONDS):
            has_work.clear()
            run_queued(WorkerContext(database, settings, stopping.is_set, replace_process, device=sweeper.device))
    sweeper.stop()
