"""Looking at a fit, which is most of what the service is asked."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy.orm import Session

from ergocert.app.fits.operations import views_of
from ergocert.app.fits.waiting import Waiting
from ergocert.app.http.batching import Batcher
from ergocert.store import fits, records
from ergocert.store.database import Database
from ergocert.store.tables import StoredFit


class _Answer(NamedTuple):
    """Written once for all who ask together, and off the event loop."""

    team: str
    done: bool
    body: str


def _answers(session: Session, fit_ids: Collection[str]) -> dict[str, _Answer]:
    found = fits.among(session, fit_ids)
    pairs = zip(found, views_of(session, found), strict=True)
    return {fit.id: _Answer(fit.team, view.done, view.model_dump_json()) for fit, view in pairs}


class Polls:
    def __init__(self, database: Database) -> None:
        self._answers, self._waiting = Batcher(database, _answers), Waiting(database)

    async def look(self, team: str, fit_id: str, wait: float = 0) -> str:
        """A `FitView`, as JSON."""
        found = await self._answers.get(fit_id) if records.is_an_id(fit_id) else None
        if found is None or found.team != team:
            raise records.absent(StoredFit, fit_id)
        if found.done or not wait:
            return found.body
        await self._waiting.until_done(fit_id, wait)
        return await self.look(team, fit_id)

    def dismiss(self) -> None:
        self._waiting.dismiss()
