"""This module finds how much a team stores."""

from ergocert.app.teams.schemas import Storage
from ergocert.store import quotas
from ergocert.store.database import Database
from ergocert.store.settings import Settings


def storage(database: Database, settings: Settings, team: str) -> Storage:
    """Return how many bytes a team stores, and its quota."""
    with database.read() as session:
        used, limit = quotas.stored_bytes(session, team), quotas.storage_limit(session, settings, team)
    return Storage(stored_bytes=used, max_stored_bytes=limit)
