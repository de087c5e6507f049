"""This module starts and stops the processes in which requests do their work, and runs a task in one.

Each is a Pebble pool with a single worker. The workers of a larger pool share one pipe and its lock, so one team's
large answer would hold up another's, and a worker that the system killed while it wrote would block all the others.
"""

import gc
import logging
import multiprocessing
import os
import resource
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from multiprocessing import forkserver, resource_tracker
from typing import NamedTuple, TypeVar

from pebble import CONSTS, ProcessPool
from threadpoolctl import threadpool_limits

from ergocert.app.http.problems import OutOfMemoryError, UnexpectedError, as_outage
from ergocert.core.errors import ErgocertError
from ergocert.store import logs, platforms
from ergocert.store.database import Database
from ergocert.store.settings import Settings

Result = TypeVar("Result")

_STOP_SECONDS = 3
_FORK_SERVER_ENVIRONMENT = {
    # Otherwise the current folder, with whatever modules it holds, would be on the import path.
    "PYTHONSAFEPATH": "1",
    # When the server is killed, Python removes Pebble's locks. It would report that in plain text, in a JSON log.
    "PYTHONWARNINGS": "ignore:resource_tracker",
}

# These processes ignore SIGTERM, so Pebble need not wait for that to work before it sends SIGKILL.
CONSTS.term_timeout = 0

logger = logging.getLogger(__name__)


class Context(NamedTuple):
    """Holds the settings and the database, which every task gets as its first argument."""

    settings: Settings
    database: Database


_context: Context  # set only in a request's process


def _exit_with_server() -> None:
    """Wait until the server's process ends, and then end this one."""
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(0)


def _initialise(settings: Settings) -> None:
    """Set up a new process for requests: its logs, priority, signals, threads and database."""
    global _context
    logs.configure(settings)
    platforms.lower_priority()
    # systemd signals every process of the service, but a running request gets some seconds to finish.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=_exit_with_server, daemon=True).start()
    # With one thread, the same request gives the same digits on any number of cores.
    threadpool_limits(1)
    _context = Context(settings, Database(settings))
    # Reading a large record sets off a full collection, which would spend 0.3 s on all that was imported.
    gc.freeze()


@contextmanager
def _memory_limit(most_bytes: int | None) -> Iterator[None]:
    """Limit memory only while a task runs, since Pebble does not survive running out while it sends the result."""
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (most_bytes or soft, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))


def run_task(task: Callable[[Context], Result], log_fields: dict[str, object]) -> Result:
    """Run a task inside a request's process, and turn any failure into the error that the client is to get."""
    with logs.fields(**log_fields):
        try:
            with _memory_limit(_context.settings.max_request_bytes):
                return task(_context)
        except ErgocertError:
            raise
        except MemoryError:
            raise OutOfMemoryError from None
        except Exception as error:
            if outage := as_outage(error):
                raise outage from None
            logger.exception("A request met an unexpected error.")
            raise UnexpectedError from None


def start_fork_server(module: str) -> None:
    """On Linux, start a process that imports `module` once. Requests' processes then fork from it in milliseconds."""
    if sys.platform != "linux":
        return
    added = {name: value for name, value in _FORK_SERVER_ENVIRONMENT.items() if name not in os.environ}
    os.environ.update(added)
    forkserver.set_forkserver_preload([module])
    with suppress(OSError):
        resource_tracker.ensure_running()  # It goes first, since starting it unblocks SIGTERM.
        # The fork server inherits this mask. If SIGTERM ended it, Pebble would take all its children for dead.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
        try:
            forkserver.ensure_running()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    for name in added:
        del os.environ[name]


def start(settings: Settings) -> ProcessPool:
    """Start one process. This blocks, so call it in a thread."""
    # The fork server's socket is in the temporary folder, which may have been cleared since.
    for method in ("forkserver", "spawn") if sys.platform == "linux" else ("spawn",):
        process = ProcessPool(1, 0, _initialise, [settings], multiprocessing.get_context(method))
        with suppress(BrokenProcessPool):
            if process.active:  # Pebble starts a pool when it is first asked this.
                return process
    raise BrokenProcessPool


def stop(process: ProcessPool) -> None:
    """Stop a process whose task has ended or been cancelled. This blocks, so call it in a thread."""
    # Closing first lets Pebble kill a cancelled task between two messages, and not in the middle of one.
    process.close()
    try:
        process.join(_STOP_SECONDS)
    except TimeoutError:
        process.stop()
        process.join()
