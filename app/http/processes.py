"""A process that answers one request at a time, within a budget. It can be ended without harm to any other."""

import logging
import multiprocessing
import os
import resource
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from ergocert.app.http.problems import OutOfMemoryError, UnexpectedError, as_outage
from ergocert.core.errors import BusyError, ErgocertError, OverBudgetError
from ergocert.store import logs, platforms
from ergocert.store.database import Database
from ergocert.store.settings import Settings

_UNWINDING_SECONDS = 2

logger = logging.getLogger(__name__)


class Context(NamedTuple):
    """What a task gets in a pool process."""

    settings: Settings
    database: Database


class Call(NamedTuple):
    task: Callable[..., Any]
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]
    log_fields: dict[str, object]


class _TimeIsUp(BaseException):
    """No task catches it, so each only clears up after itself."""


def _out_of_time(settings: Settings) -> OverBudgetError:
    return OverBudgetError(
        f"This request was stopped at the limit of {settings.max_request_seconds:g} seconds "
        "(ERGOCERT_MAX_REQUEST_SECONDS). Ask for fewer rows or columns. A certificate can be left to the workers, "
        "with ?background=true."
    )


def _raise_time_is_up(*_: object) -> None:
    raise _TimeIsUp


def _leave_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)


def _outcome(context: Context, call: Call) -> Any:
    """The task's result, or the error that the client is to get."""
    try:
        signal.setitimer(signal.ITIMER_REAL, context.settings.max_request_seconds)
        try:
            return call.task(context, *call.arguments, **call.keywords)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except _TimeIsUp:
        return _out_of_time(context.settings)
    except ErgocertError as error:
        return error
    except MemoryError:
        return OutOfMemoryError()
    except Exception as error:
        if outage := as_outage(error):
            return outage
        logger.exception("A request met an unexpected error.")
        return UnexpectedError()


def _serve(pipe: Connection, settings: Settings) -> None:
    logs.configure(settings)
    platforms.lower_priority()
    # Ctrl-C and systemd signal these processes too, but it is for the server to end them.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    signal.signal(signal.SIGALRM, _raise_time_is_up)
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    context = Context(settings, Database(settings))
    # One thread, so that the same request gives the same digits on any machine's count of cores.
    threadpool_limits(1)
    if settings.max_request_bytes:
        resource.setrlimit(resource.RLIMIT_DATA, (settings.max_request_bytes, settings.max_request_bytes))
    with suppress(EOFError, OSError):
        pipe.send(None)
        while True:
            try:
                call = pipe.recv()
                with logs.fields(**call.log_fields):
                    pipe.send(_outcome(context, call))
            except MemoryError:
                pipe.send(OutOfMemoryError())


def prepare(module: str) -> None:
    """On Linux, processes are forked from one that has imported this module, so a new one takes milliseconds."""
    if sys.platform == "linux":
        from multiprocessing import forkserver

        forkserver.set_forkserver_preload([module])
        # Or the current folder, with whatever modules it holds, would be on that process's path.
        was_safe, os.environ["PYTHONSAFEPATH"] = "PYTHONSAFEPATH" in os.environ, "1"
        with suppress(OSError):
            forkserver.ensure_running()
        if not was_safe:
            del os.environ["PYTHONSAFEPATH"]


def _start(pipe: Connection, settings: Settings) -> BaseProcess:
    process: BaseProcess
    if sys.platform == "linux":
        process = multiprocessing.get_context("forkserver").Process(target=_serve, args=(pipe, settings))
        # Its socket is in the temporary folder, which may have been cleared.
        with suppress(OSError, EOFError):
            process.start()
            return process
    process = multiprocessing.get_context("spawn").Process(target=_serve, args=(pipe, settings))
    process.start()
    return process


class RequestProcess:
    """It starts at its first call."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self.is_ended = settings, False
        self._process: BaseProcess | None = None

    def _ensure_running(self) -> None:
        # One that is idle has nothing to say, but for the end of its pipe.
        if self._process is None or self._pipe.poll():
            self._pipe: Connection
            self._pipe, theirs = multiprocessing.Pipe()
            with theirs:
                self._process = _start(theirs, self._settings)
            self._pipe.recv()

    def _exchange(self, call: Call) -> Any:
        self._ensure_running()
        if self.is_ended:
            raise EOFError
        self._pipe.send(call)
        if not self._pipe.poll(self._settings.max_request_seconds + _UNWINDING_SECONDS):
            return _out_of_time(self._settings)
        return self._pipe.recv()

    def answer(self, call: Call) -> Any:
        """It blocks, so call it in a thread."""
        try:
            outcome = self._exchange(call)
        except (EOFError, OSError):
            self.end()
            raise BusyError(
                "The process behind this request was lost, perhaps for lack of memory. Try again, or ask for less."
            ) from None
        if isinstance(outcome, OverBudgetError | OutOfMemoryError):
            self.end()
        if isinstance(outcome, ErgocertError):
            raise outcome
        return outcome

    def end(self) -> None:
        self.is_ended = True
        if self._process:
            self._process.kill()
