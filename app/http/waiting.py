"""This module serves `?wait`. One repeated query serves all who wait, and none holds a thread or a connection."""

import asyncio
from contextlib import suppress

from fastapi.concurrency import run_in_threadpool
from sqlalchemy.exc import SQLAlchemyError

from ergocert.store import fits
from ergocert.store.database import Database

_POLL_SECONDS = 0.1


class Waiting:
    """Lets requests wait for fits or jobs to finish, by polling the database for all of them together."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiters: dict[asyncio.Event, str] = {}
        self._poller: asyncio.Task[None] | None = None
        self._is_dismissed = False

    async def until_done(self, fit_id: str, seconds: float) -> None:
        """Wait until the fit is finished or deleted, `seconds` have passed, or the server stops."""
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
        """End all waits, present and future, so that a stopping server answers with each fit as it stands."""
        self._is_dismissed = True
        for done in self._waiters:
            done.set()

    def _unfinished(self, fit_ids: set[str]) -> set[str]:
        """Return those of the fits that are queued or running, or all of them if the database cannot be asked."""
        with suppress(SQLAlchemyError), self._database.read() as session:
            return fits.unfinished_among(session, fit_ids)
        return fit_ids

    async def _poll(self) -> None:
        """Ask the database again and again while anyone waits, and wake those whose fits have finished."""
        while asked := dict(self._waiters):
            unfinished = await run_in_threadpool(self._unfinished, set(asked.values()))
            for done, fit_id in asked.items():
                if fit_id not in unfinished:
                    done.set()
            await asyncio.sleep(_POLL_SECONDS)
