"""`?wait`: one query now and then serves all who wait, and none of them holds a thread or a connection."""

import asyncio
from contextlib import suppress

from fastapi.concurrency import run_in_threadpool
from sqlalchemy.exc import SQLAlchemyError

from ergocert.store import fits
from ergocert.store.database import Database

_POLL_SECONDS = 0.1


class Waiting:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiters: dict[asyncio.Event, str] = {}
        self._poller: asyncio.Task[None] | None = None
        self._is_dismissed = False

    async def until_done(self, fit_id: str, seconds: float) -> None:
        if self._is_dismissed:
            return
        done = asyncio.Event()
        self._waiters[done] = fit_id
        if self._poller is None or self._poller.done():
            self._poller = asyncio.create_task(self._poll())
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(done.wait(), seconds)
        finally:
            del self._waiters[done]

    def dismiss(self) -> None:
        """When the server stops, those who wait get the fit as it stands."""
        self._is_dismissed = True
        for done in self._waiters:
            done.set()

    def _unfinished(self, fit_ids: set[str]) -> set[str]:
        with suppress(SQLAlchemyError), self._database.read() as session:
            return fits.unfinished_among(session, fit_ids)
        return fit_ids

    async def _poll(self) -> None:
        while asked := dict(self._waiters):
            unfinished = await run_in_threadpool(self._unfinished, set(asked.values()))
            for done, fit_id in asked.items():
                if fit_id not in unfinished:
                    done.set()
            await asyncio.sleep(_POLL_SECONDS)
