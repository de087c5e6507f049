"""The bounded pool of processes in which heavy requests run, so that they never stall a poll."""

import asyncio
import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from threadpoolctl import threadpool_limits

from ergocert.app.http.problems import DatabaseDownError
from ergocert.core.errors import BusyError, ErgocertError
from ergocert.store import logs
from ergocert.store.database import Database, is_outage
from ergocert.store.settings import Settings

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

logger = logging.getLogger(__name__)


class Context(NamedTuple):
    """What a task gets in a pool process."""

    settings: Settings
    database: Database


_contexts: list[Context] = []


def _leave_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)


def _start(settings: Settings) -> None:
    logs.configure(settings)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    _contexts.append(Context(settings, Database(settings)))


def _call(
    task: Callable[..., Result], arguments: tuple[Any, ...], keywords: dict[str, Any], ids: dict[str, object]
) -> Result:
    # One thread, so that the same request gives the same digits on any machine's count of cores.
    with threadpool_limits(1), logs.fields(**ids):
        try:
            return task(_contexts[0], *arguments, **keywords)
        except ErgocertError:
            raise
        except Exception as error:
            if is_outage(error):
                raise DatabaseDownError from None
            # The trace does not cross to the server's process.
            logger.exception("A request met an unexpected error.")
            raise


class Pool:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._taken = 0
        self._executor = self._open()

    def _open(self) -> ProcessPoolExecutor:
        context = multiprocessing.get_context("spawn")
        executor = ProcessPoolExecutor(self._settings.request_processes, context, _start, (self._settings,))
        executor.submit(int)  # starts a process now, not on the first request
        return executor

    async def run(
        self,
        task: Callable[Concatenate[Context, Arguments], Result],
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Result:
        if self._taken >= self._settings.max_heavy_requests:
            raise BusyError("The service is busy with other uploads and predictions. Try again shortly.")
        executor = self._executor
        self._taken += 1
        try:
            return await asyncio.wrap_future(
                executor.submit(_call, task, arguments, keywords, dict(logs.current.get()))
            )
        except BrokenProcessPool:
            if self._executor is executor:
                self._executor = self._open()
            raise BusyError(
                "The process behind this request was lost, perhaps for lack of memory. Try again."
            ) from None
        finally:
            self._taken -= 1

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)
