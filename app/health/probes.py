"""These are the queries of /readyz and /metrics, which answer in time even if the database hangs."""

from collections.abc import Collection

from prometheus_client import Metric
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from ergocert.app.health import metrics
from ergocert.app.http.batching import queries
from ergocert.store import workers
from ergocert.store.database import Database, require_writable


def _workers(session: Session, names: Collection[str]) -> dict[str, int]:
    """Check that the database takes writes, and give the number of running workers under each name of a batch."""
    require_writable(session)
    return dict.fromkeys(names, len(workers.present(session)))


def _gauges(session: Session, names: Collection[str]) -> dict[str, list[Metric]]:
    """Check that the database takes writes, and give its gauges under each name of a batch."""
    require_writable(session)
    return {name: list(metrics.stored(session)) for name in names}


class Probes:
    """Asks the database about its health, with one query for all the probes that arrive together."""

    def __init__(self, database: Database) -> None:
        self._workers, self._gauges = queries(database, _workers), queries(database, _gauges)

    async def count_workers(self) -> int:
        """Count the running workers. It raises if the database is down, hung or read-only."""
        return await self._workers.get() or 0

    async def gauges(self) -> list[Metric]:
        """Return the gauges that are read from the database, or none while it is down."""
        try:
            return await self._gauges.get() or []
        except SQLAlchemyError:
            return []
