"""This brings a database's schema up to date, or checks that it is."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, func, select
from sqlalchemy.exc import DBAPIError

from ergocert.core.errors import SetupError
from ergocert.store.database import Database
from ergocert.store.postgres import patience
from ergocert.store.settings import Settings

_MIGRATION_LOCK = 0x6572676F


def alembic_config() -> Config:
    """Make the Alembic configuration that points at Ergocert's own migrations."""
    config = Config()
    config.set_main_option("script_location", str(files("ergocert.migrations")).replace("%", "%%"))
    return config


@contextmanager
def _explaining(database: Database) -> Iterator[None]:
    """Turn a database error within this block into a `SetupError` that names the database."""
    try:
        yield
    except DBAPIError as error:
        raise SetupError(f"The database at {database.engine.url} cannot be used: {error.orig}") from None


def _is_current(connection: Connection) -> bool:
    """Say whether the database has the latest schema. Raise `SetupError` if this version does not know its schema."""
    scripts = ScriptDirectory.from_config(alembic_config())
    found = MigrationContext.configure(connection).get_current_revision()
    if found and found not in {script.revision for script in scripts.walk_revisions()}:
        raise SetupError(f"The database has the schema {found}, which this version does not know. Upgrade Ergocert.")
    return found == scripts.get_current_head()


def migrate(database: Database) -> None:
    """Bring the database's schema up to date, in one transaction and one process at a time."""
    with _explaining(database), patience(math.inf), database.write() as session:
        connection, config = session.connection(), alembic_config()
        if connection.dialect.name == "postgresql":
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
            connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        if not _is_current(connection):
            config.attributes["connection"] = connection
            command.upgrade(config, "head")


def require_current(database: Database) -> None:
    """Raise `SetupError` unless the database can be reached and has the latest schema."""
    with _explaining(database), database.read() as session:
        if not _is_current(session.connection()):
            raise SetupError("The database is not up to date. Run `ergocert migrate`.")


def open_database(settings: Settings) -> Database:
    """Open the database. The embedded service, which has no broker, migrates it, and any other checks its schema."""
    database = Database(settings)
    (require_current if settings.broker_url else migrate)(database)
    return database
