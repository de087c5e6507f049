"""The processes in which requests do their work, so that none stalls a poll, and no team another."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar, cast

from starlette.requests import ClientDisconnect
from starlette.types import Receive

from ergocert.app.http.processes import Call, Context, RequestProcess
from ergocert.app.http.turns import Turns
from ergocert.store import logs
from ergocert.store.settings import Settings

__all__ = ["Context", "Pool", "TeamPool"]

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Pool:
    def __init__(self, settings: Settings, for_one_team: int, most_in_line: int) -> None:
        """It has one process more than a team may use."""
        self._settings = settings
        self.turns = Turns(for_one_team + 1, for_one_team, most_in_line, settings.max_request_seconds)
        self._threads = ThreadPoolExecutor(2 * (for_one_team + 1))
        self._idle: list[RequestProcess] = []
        self._busy: set[RequestProcess] = set()

    async def run(self, team: str, call: Call) -> Any:
        """To cancel this is to end the process."""
        async with self.turns.take(team):
            self._busy.add(process := self._idle.pop() if self._idle else RequestProcess(self._settings))
            try:
                return await asyncio.wrap_future(self._threads.submit(process.answer, call))
            except asyncio.CancelledError:
                process.end()
                raise
            finally:
                self._busy.remove(process)
                if not process.is_ended:
                    self._idle.append(process)

    def close(self) -> None:
        for process in (*self._idle, *self._busy):
            process.end()
        self._threads.shutdown(cancel_futures=True)


class TeamPool(NamedTuple):
    """A pool as one request sees it."""

    pool: Pool
    team: str
    receive: Receive

    def in_turn_of(self, team: str) -> "TeamPool":
        return self._replace(team=team)

    async def _client_has_left(self) -> None:
        while (await self.receive())["type"] != "http.disconnect":
            pass

    async def store(
        self,
        task: Callable[Concatenate[Context, Arguments], Result],
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Result:
        """For a task that stores something. It goes on if its client leaves, so that a repeat finds its record."""
        return cast(Result, await self.pool.run(self.team, Call(task, arguments, keywords, logs.current())))

    async def run(
        self,
        task: Callable[Concatenate[Context, Arguments], Result],
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Result:
        """For a task that only answers. It stops if its client leaves."""
        work = asyncio.create_task(self.store(task, *arguments, **keywords))
        leaving = asyncio.create_task(self._client_has_left())
        try:
            await asyncio.wait([work, leaving], return_when=asyncio.FIRST_COMPLETED)
        finally:
            leaving.cancel()
            is_abandoned = work.cancel()
        if is_abandoned:
            raise ClientDisconnect
        return work.result()
