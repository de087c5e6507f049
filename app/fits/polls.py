"""Looking at a fit, which is most of what the service is asked."""

from collections.abc import Collection

from sqlalchemy.orm import Session

from ergocert.app.fits.operations import views_of
from ergocert.app.fits.schemas import FitView
from ergocert.app.fits.waiting import Waiting
from ergocert.app.http.batching import Batcher
from ergocert.store import fits, records
from ergocert.store.database import Database
from ergocert.store.tables import StoredFit


def _teams_and_views(session: Session, fit_ids: Collection[str]) -> dict[str, tuple[str, FitView]]:
    found = fits.among(session, fit_ids)
    return {fit.id: (fit.team, view) for fit, view in zip(found, views_of(session, found), strict=True)}


class Polls:
    def __init__(self, database: Database) -> None:
        self._views, self._waiting = Batcher(database, _teams_and_views), Waiting(database)

    async def look(self, team: str, fit_id: str, wait: float = 0) -> FitView:
        found = await self._views.get(fit_id) if records.is_an_id(fit_id) else None
        if found is None or found[0] != team:
            raise records.absent(StoredFit, fit_id)
        if found[1].done or not wait:
            return found[1]
        await self._waiting.until_done(fit_id, wait)
        return await self.look(team, fit_id)

    def dismiss(self) -> None:
        self._waiting.dismiss()
