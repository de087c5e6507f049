"""What /readyz and /metrics ask of the database. They answer in time even if it hangs."""

from collections.abc import Collection

from prometheus_client import Metric
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from ergocert.app.health import metrics
from ergocert.app.http.batching import queries
from ergocert.store import workers
from ergocert.store.database import Database, require_writable


def _workers(session: Session, names: Collection[str]) -> dict[str, int]:
    require_writable(session)
    return dict.fromkeys(names, len(workers.present(session)))


def _gauges(session: Session, names: Collection[str]) -> dict[str, list[Metric]]:
    require_writable(session)
    return {name: list(metrics.stored(session)) for name in names}


class Probes:
    def __init__(self, database: Database) -> None:
        self._workers, self._gauges = queries(database, _workers), queries(database, _gauges)

    async def count_workers(self) -> int:
        return await self._workers.get() or 0

    async def gauges(self) -> list[Metric]:
        """There are none while the database is down."""
        try:
            return await self._gauges.get() or []
        except SQLAlchemyError:
            return []
