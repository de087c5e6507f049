"""The loop that every worker runs, so that no fit depends on a message or on another worker."""

import logging
import threading
from collections.abc import Callable

from sqlalchemy.exc import SQLAlchemyError

from ergocert.store import jobs
from ergocert.store.database import Database

logger = logging.getLogger(__name__)


def keep_sweeping(database: Database, seconds: float, stopping: threading.Event, on_queued: Callable[[], None]) -> None:
    while not stopping.is_set():
        try:
            with database.read() as session:
                queued, lapsed = jobs.has_work(session)
            if lapsed:
                with database.write() as session:
                    jobs.sweep(session)
            if queued or lapsed:
                on_queued()
        except SQLAlchemyError as error:
            logger.warning("The database cannot be used just now: %s", error)
        stopping.wait(seconds)
