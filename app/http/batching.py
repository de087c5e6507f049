"""One trip to a server for many requests. A trip costs far more than the rest of a poll."""

import asyncio
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

from sqlalchemy import exc
from sqlalchemy.orm import Session

from ergocert.store.database import Database
from ergocert.store.postgres import patience

Value = TypeVar("Value")

_DATABASE_SECONDS = 5


class Batcher(Generic[Value]):
    """It is no cache: each request is answered by a fetch that began after it asked.

    It has a thread of its own, so that nothing else holds it up. Past `seconds`, all who wait get `late`.
    """

    def __init__(
        self, fetch: Callable[[Sequence[str]], Mapping[str, Value]], seconds: float, late: type[Exception]
    ) -> None:
        self._fetch, self._seconds, self._late, self._thread = fetch, seconds, late, ThreadPoolExecutor(1)
        self._asked: dict[asyncio.Future[Value | None], str] = {}
        self._server: asyncio.Task[None] | None = None

    async def get(self, name: str = "") -> Value | None:
        answer: asyncio.Future[Value | None] = asyncio.get_running_loop().create_future()
        self._asked[answer] = name
        if self._server is None or self._server.done():
            self._server = asyncio.create_task(self._serve())
        return await answer

    async def _serve(self) -> None:
        found: Mapping[str, Value] | Exception
        while asked := self._asked:
            self._asked = {}
            try:
                async with asyncio.timeout(self._seconds):
                    found = await asyncio.wrap_future(self._thread.submit(self._fetch, list(asked.values())))
            except TimeoutError:
                found, asked, self._asked = self._late(), asked | self._asked, {}
            except Exception as error:
                found = error
            for answer, name in asked.items():
                if answer.cancelled():
                    continue
                if isinstance(found, Exception):
                    answer.set_exception(found)
                else:
                    answer.set_result(found.get(name))


def queries(database: Database, query: Callable[[Session, Collection[str]], Mapping[str, Value]]) -> Batcher[Value]:
    """These are quick, so a database that is slow to answer one counts as down."""
    seconds = min(_DATABASE_SECONDS, database.timeout_seconds)

    def fetch(names: Sequence[str]) -> Mapping[str, Value]:
        with patience(seconds), database.read() as session:
            return query(session, set(names))

    return Batcher(fetch, seconds, exc.TimeoutError)
