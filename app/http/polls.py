"""This module answers polls of a fit or a job, which are most of the service's requests."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from ergocert.app.http.batching import queries
from ergocert.app.http.waiting import Waiting
from ergocert.core.documents import Document
from ergocert.store import fits, records
from ergocert.store.database import Database
from ergocert.store.tables import UNFINISHED, StoredFit

Views = Callable[[Session, Sequence[StoredFit]], Sequence[BaseModel]]


class WaitQuery(Document):
    """How long to wait for a fit or a job to finish before answering."""

    wait: float = Field(default=0, ge=0, le=60, description="Seconds to hold the answer while it is not done.")


class _Polled(NamedTuple):
    """Holds a record's JSON, which is written off the event loop, once for all who ask together."""

    team: str
    done: bool
    body: str


class Polls:
    """Answers the polls of one kind of record, fits or jobs, with one query for those that arrive together."""

    def __init__(self, database: Database, kind: type[StoredFit], views_of: Views) -> None:
        self._kind, self._views_of = kind, views_of
        self._answers, self._waiting = queries(database, self._write_answers), Waiting(database)

    def _write_answers(self, session: Session, ids: Collection[str]) -> dict[str, _Polled]:
        """Look up the records with these ids, whatever their teams, and write each one's view as JSON."""
        found = fits.among(session, self._kind, ids)
        pairs = zip(found, self._views_of(session, found), strict=True)
        return {one.id: _Polled(one.team, one.state not in UNFINISHED, view.model_dump_json()) for one, view in pairs}

    async def look(self, team: str, record_id: str, wait: float = 0) -> str:
        """Return the view of a team's fit or job as JSON, waiting up to `wait` seconds for it to finish.

        It raises `NotFoundError` if the team has no such record.
        """
        found = await self._answers.get(record_id) if records.is_an_id(record_id) else None
        if found is None or found.team != team:
            raise records.absent(self._kind, record_id)
        if found.done or not wait:
            return found.body
        await self._waiting.until_done(record_id, wait)
        return await self.look(team, record_id)

    def dismiss(self) -> None:
        """End every wait at once, since the server is stopping."""
        self._waiting.dismiss()
