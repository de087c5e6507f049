"""Requests do their work in a pool of processes, so that the event loop stays free and long work can be killed."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Concatenate, ParamSpec, TypeVar

from pebble import ProcessExpired, ProcessPool
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from ergocert.app.http import processes
from ergocert.app.http.problems import OutOfMemoryError
from ergocert.app.http.processes import Context
from ergocert.app.http.turns import Turns
from ergocert.core.errors import BusyError, ErgocertError, OverBudgetError
from ergocert.store import logs
from ergocert.store.settings import Settings

__all__ = ["Context", "Pool", "TeamPool"]

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Pebble's clock starts when a process takes its task. This much more ends the wait for one that never does.
_HANDOVER_SECONDS = 30


class Pool:
    """Runs tasks in processes that teams take turns at.

    There is one more process than a team may use, and each starts when it is needed.
    """

    def __init__(self, settings: Settings, processes_per_team: int, requests_per_team: int) -> None:
        self._settings = settings
        self.turns = Turns(processes_per_team + 1, processes_per_team, requests_per_team, settings.max_request_seconds)
        self._idle: list[ProcessPool] = []
        self._busy: set[ProcessPool] = set()

    async def run(self, team: str, task: Callable[[Context], Result]) -> Result:
        """Wait for the team's turn, and return what `task` gives in a process. Cancelling this kills the process.

        Raises:
            OverBudgetError: The task ran past the time limit.
            BusyError: The team has too many requests, its turn did not come, or the process died.
            ErgocertError: The task failed.
        """
        seconds = self._settings.max_request_seconds
        async with self.turns.take(team):
            try:
                async with self._borrow_process() as process:
                    arguments = (task, logs.current())
                    result: Future[Result] = process.schedule(processes.run_task, arguments, timeout=seconds)
                    return await asyncio.wait_for(asyncio.wrap_future(result), seconds + _HANDOVER_SECONDS)
            except TimeoutError:
                raise OverBudgetError(
                    f"This request was stopped at the limit of {seconds:g} seconds. Ask for fewer rows or columns.",
                    hint="The setting is ERGOCERT_MAX_REQUEST_SECONDS. A certificate can be left to the workers, with "
                    "?background=true.",
                ) from None
            except (ProcessExpired, BrokenProcessPool):
                raise BusyError(
                    "The process behind this request was lost, perhaps for lack of memory. Try again, or ask for less."
                ) from None

    @asynccontextmanager
    async def _borrow_process(self) -> AsyncIterator[ProcessPool]:
        """Lend a live process. It is used again only if its task gave an answer or an ordinary refusal."""
        process = await self._take_idle_process()
        self._busy.add(process)
        is_reusable = True
        try:
            yield process
        except BaseException as error:
            is_reusable = isinstance(error, ErgocertError) and not isinstance(error, OutOfMemoryError)
            raise
        finally:
            self._busy.remove(process)
            if is_reusable:
                self._idle.append(process)
            else:
                await _stop(process)

    async def _take_idle_process(self) -> ProcessPool:
        """Take a live process from the idle ones, starting one if there is none and discarding any that died."""
        while True:
            if not self._idle:
                # The thread lists the process itself, so that it is not lost if this request is cancelled meanwhile.
                await asyncio.to_thread(lambda: self._idle.append(processes.start(self._settings)))
            elif (process := self._idle.pop()).active:
                return process
            else:
                await _stop(process)

    def close(self) -> None:
        """Kill every process, whatever it is doing."""
        for process in (every := [*self._idle, *self._busy]):
            process.stop()
        for process in every:
            process.join()


async def _stop(process: ProcessPool) -> None:
    """Stop a process from a thread, and carry on stopping it even if the request is cancelled."""
    await asyncio.shield(asyncio.to_thread(processes.stop, process))


def _call(
    task: Callable[..., Result], arguments: tuple[Any, ...], keywords: dict[str, Any], context: Context
) -> Result:
    """Call `task` with the context first. The context comes last here, so that `partial` can bind the rest."""
    return task(context, *arguments, **keywords)


@dataclass(frozen=True)
class TeamPool:
    """Runs one request's tasks in a pool, in its team's turn, and knows whether its client is still there."""

    pool: Pool
    team: str
    receive: Receive

    def in_turn_of(self, team: str) -> "TeamPool":
        """Charge the work to `team`. A shared link has no key, so it uses the turns of the team that made it."""
        return replace(self, team=team)

    async def store(
        self,
        task: Callable[Concatenate[Context, Arguments], Result],
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Result:
        """Run a task that stores something. It goes on if its client leaves, so that a repeat finds its record."""
        return await self.pool.run(self.team, partial(_call, task, arguments, keywords))

    async def run(
        self,
        task: Callable[Concatenate[Context, Arguments], Result],
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Result:
        """Run a task that stores nothing. It is killed if its client leaves."""
        work = asyncio.create_task(self.store(task, *arguments, **keywords))
        leaving = asyncio.create_task(self._wait_for_disconnect())
        try:
            await asyncio.wait([work, leaving], return_when=asyncio.FIRST_COMPLETED)
        finally:
            leaving.cancel()
            is_abandoned = work.cancel()
        if is_abandoned:
            raise ClientDisconnect
        return work.result()

    async def _wait_for_disconnect(self) -> None:
        while (await self.receive())["type"] != "http.disconnect":
            pass
