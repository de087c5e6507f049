"""Requests that ask the database or Redis at the same time share one round trip.

This is written by hand because `python -m bench.load` shows the need: with a round trip for each request, the service
answers about a fifth as many polls.
"""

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
    """Collects the names that requests ask for, and looks them all up with one call in a thread of its own.

    It is not a cache: each request is answered by a call that began after it asked.

    Args:
        fetch: Returns the value of each name that it finds.
        seconds: How long one call may take.
        timeout_error: What every waiting request gets when a call takes longer.
    """

    def __init__(
        self, fetch: Callable[[Sequence[str]], Mapping[str, Value]], seconds: float, timeout_error: type[Exception]
    ) -> None:
        self._fetch, self._seconds, self._timeout_error = fetch, seconds, timeout_error
        self._thread = ThreadPoolExecutor(1)
        self._asked: dict[asyncio.Future[Value | None], str] = {}
        self._fetching: asyncio.Task[None] | None = None

    async def get(self, name: str = "") -> Value | None:
        """Return the value of `name` from the next call, or None if that call does not find it."""
        answer: asyncio.Future[Value | None] = asyncio.get_running_loop().create_future()
        self._asked[answer] = name
        if self._fetching is None or self._fetching.done():
            self._fetching = asyncio.create_task(self._fetch_while_asked())
        return await answer

    async def _fetch_while_asked(self) -> None:
        """Fetch batch after batch until nobody waits, giving each request its value or the batch's error."""
        found: Mapping[str, Value] | Exception
        while asked := self._asked:
            self._asked = {}
            try:
                async with asyncio.timeout(self._seconds):
                    found = await asyncio.wrap_future(self._thread.submit(self._fetch, list(asked.values())))
            except TimeoutError:
                found, asked, self._asked = self._timeout_error(), asked | self._asked, {}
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
    """Make a batcher for a quick query. If the query takes more than a few seconds, the database counts as down."""
    seconds = min(_DATABASE_SECONDS, database.timeout_seconds)

    def fetch(names: Sequence[str]) -> Mapping[str, Value]:
        with patience(seconds), database.read() as session:
            return query(session, set(names))

    return Batcher(fetch, seconds, exc.TimeoutError)
