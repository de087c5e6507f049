"""One query for many requests. A trip to the database costs far more than the rest of a poll."""

import asyncio
from collections.abc import Callable, Collection, Mapping
from typing import Generic, TypeVar

from fastapi.concurrency import run_in_threadpool
from sqlalchemy.orm import Session

from ergocert.store.database import Database

Value = TypeVar("Value")


class Batcher(Generic[Value]):
    """It is no cache: each request is answered by a query that began after it asked."""

    def __init__(self, database: Database, fetch: Callable[[Session, Collection[str]], Mapping[str, Value]]) -> None:
        self._database, self._fetch = database, fetch
        self._asked: dict[asyncio.Future[Value | None], str] = {}
        self._server: asyncio.Task[None] | None = None

    async def get(self, name: str) -> Value | None:
        answer: asyncio.Future[Value | None] = asyncio.get_running_loop().create_future()
        self._asked[answer] = name
        if self._server is None or self._server.done():
            self._server = asyncio.create_task(self._serve())
        return await answer

    def _query(self, names: set[str]) -> Mapping[str, Value]:
        with self._database.read() as session:
            return self._fetch(session, names)

    async def _serve(self) -> None:
        while asked := self._asked:
            self._asked = {}
            (found,) = await asyncio.gather(run_in_threadpool(self._query, set(asked.values())), return_exceptions=True)
            for answer, name in asked.items():
                if answer.cancelled():
                    continue
                if isinstance(found, BaseException):
                    answer.set_exception(found)
                else:
                    answer.set_result(found.get(name))
