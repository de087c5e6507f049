"""This manages connections and transactions, on Postgres or SQLite."""

import errno
import json
import sqlite3
from contextlib import AbstractContextManager, closing
from functools import partial
from typing import Any

from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Double,
    Engine,
    create_engine,
    delete,
    event,
    exc,
    false,
    func,
    literal_column,
    make_url,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session, sessionmaker

from ergocert.core.errors import SetupError
from ergocert.store import platforms, postgres
from ergocert.store.settings import Settings
from ergocert.store.tables import Base, Worker

_BUSY_SECONDS = 60
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# SQLite reports a file that has passed a quota or a size limit as a failed write.
_SQLITE_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE)
_POSTGRES_NO_ROOM = "53100"
_CLOCKS = {
    "postgresql": "extract(epoch FROM clock_timestamp())::float8",
    "sqlite": "((julianday('now') - 2440587.5) * 86400)",
}


def _url(settings: Settings) -> URL:
    """Work out the database's URL from the settings. By default it is an SQLite file in the data folder."""
    if settings.database_url is None:
        try:
            settings.data_dir.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SetupError(f"The data folder cannot be made: {error}. Choose another with --data-dir.") from None
        return URL.create("sqlite", database=str(settings.data_dir.resolve() / "ergocert.sqlite3"))
    try:
        url = make_url(settings.database_url)
    except (exc.ArgumentError, ValueError):
        url = None
    if url and url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url and url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    raise SetupError("ERGOCERT_DATABASE_URL must look like postgresql://user:password@host/name, or sqlite:///path.")


def _take_over_transactions(engine: Engine) -> None:
    """Make SQLite's writers take its lock as they begin, since one that reads first gets no busy timeout.

    The rollback journal stays, because WAL mode can lose commits before SQLite 3.51.3.
    """

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, record: Any) -> None:
        connection.isolation_level = None
        connection.execute("PRAGMA foreign_keys = ON")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN")


class Database:
    """This is a pool of connections to the service's database, from which transactions are begun."""

    def __init__(self, settings: Settings) -> None:
        url, self.timeout_seconds = _url(settings), settings.database_timeout_seconds
        is_sqlite = url.get_backend_name() == "sqlite"
        self.engine = create_engine(
            url,
            connect_args={"timeout": _BUSY_SECONDS} if is_sqlite else postgres.connect_arguments(url),
            json_serializer=partial(json.dumps, allow_nan=False),
            pool_pre_ping=not is_sqlite,
            hide_parameters=True,
        )
        if is_sqlite:
            platforms.require_recent_sqlite()
            _take_over_transactions(self.engine)
        else:
            postgres.watch(self.engine, self.timeout_seconds, settings.lease_seconds)
        self._readers = sessionmaker(self.engine, expire_on_commit=False)
        self._writers = sessionmaker(self.engine.execution_options(writes=True), expire_on_commit=False)

    def read(self) -> AbstractContextManager[Session]:
        """Begin a transaction for reading. Keep it short, since on SQLite an open reader holds up every commit."""
        return self._readers.begin()

    def write(self) -> AbstractContextManager[Session]:
        """Begin a transaction for writing, which commits when its block ends and rolls back on an error."""
        return self._writers.begin()

    def compact(self) -> None:
        """Rewrite an SQLite file without the bytes of deleted rows. Postgres reuses that room by itself."""
        if self.engine.dialect.name == "sqlite":
            # VACUUM cannot run in a transaction, and SQLAlchemy's own connections always begin one.
            with closing(self.engine.raw_connection()) as connection:
                connection.cursor().execute("VACUUM")

    def close(self) -> None:
        self.engine.dispose()


def clock(session: Session) -> ColumnElement[float]:
    """Give an SQL expression for the database's time in seconds since 1970, which is the one clock that leases use."""
    return literal_column(_CLOCKS[session.get_bind().dialect.name], Double)


def lock_team(session: Session, team: str) -> None:
    """Hold a team's lock until the transaction ends. On SQLite this does nothing, since a writer is alone already."""
    if session.get_bind().dialect.name == "postgresql":
        session.execute(select(func.pg_advisory_xact_lock(func.hashtext(team))))


def require_writable(session: Session) -> None:
    """Raise an error if Postgres is read-only. A standby answers every read, so this tries an empty write."""
    if session.get_bind().dialect.name == "postgresql":
        session.execute(delete(Worker).where(false()))


def is_outage(error: BaseException) -> bool:
    """Say whether an error means that the database is unavailable, and not that the request was at fault."""
    was_cut_off = isinstance(error, exc.DBAPIError) and error.connection_invalidated
    return was_cut_off or isinstance(error, exc.OperationalError | exc.InterfaceError | exc.TimeoutError)


def is_disk_full(error: BaseException) -> bool:
    """Say whether a write failed for lack of room, in the database or in a temporary file."""
    cause = error.orig if isinstance(error, exc.DBAPIError) else error
    return (
        getattr(cause, "errno", None) in _NO_ROOM
        or getattr(cause, "sqlite_errorcode", None) in _SQLITE_NO_ROOM
        or getattr(cause, "sqlstate", None) == _POSTGRES_NO_ROOM
    )


def cause_of(error: BaseException) -> str:
    """Say for the log why the database failed. Its own message may quote users' data, so is left out."""
    return "the disk is full" if is_disk_full(error) else type(error).__name__


def upsert(session: Session, table: type[Base]) -> sqlite.Insert | postgresql.Insert:
    """Begin an INSERT in the session's dialect, to which an ON CONFLICT clause can be added."""
    return sqlite.insert(table) if session.get_bind().dialect.name == "sqlite" else postgresql.insert(table)
