"""Looking at a fit or a job, which is most of what the service is asked."""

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
    wait: float = Field(default=0, ge=0, le=60, description="Seconds to hold the answer while it is not done.")


class _Polled(NamedTuple):
    """Written once for all who ask together, and off the event loop."""

    team: str
    done: bool
    body: str


class Polls:
    def __init__(self, database: Database, kind: type[StoredFit], views_of: Views) -> None:
        self._kind, self._views_of = kind, views_of
        self._answers, self._waiting = queries(database, self._write_answers), Waiting(database)

    def _write_answers(self, session: Session, ids: Collection[str]) -> dict[str, _Polled]:
        found = fits.among(session, self._kind, ids)
        pairs = zip(found, self._views_of(session, found), strict=True)
        return {one.id: _Polled(one.team, one.state not in UNFINISHED, view.model_dump_json()) for one, view in pairs}

    async def look(self, team: str, record_id: str, wait: float = 0) -> str:
        """Its view, as JSON."""
        found = await self._answers.get(record_id) if records.is_an_id(record_id) else None
        if found is None or found.team != team:
            raise records.absent(self._kind, record_id)
        if found.done or not wait:
            return found.body
        await self._waiting.until_done(record_id, wait)
        return await self.look(team, record_id)

    def dismiss(self) -> None:
        self._waiting.dismiss()
