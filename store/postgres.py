"""Connections to Postgres that notice a hang or a failover, and keep no state that a pooler would lose."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from sqlalchemy import URL, Connection, Engine, event
from sqlalchemy.engine import ExceptionContext

Result = TypeVar("Result")

_LEAST_IDLE_SECONDS = 5
# Without the last three, a host that vanishes would be waited on for many minutes.
_DEFAULTS = {"connect_timeout": 5, "keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 30_000}

_patience: ContextVar[float | None] = ContextVar("patience", default=None)


@contextmanager
def patience(seconds: float) -> Iterator[None]:
    """How long Postgres may be silent within this block, in place of ERGOCERT_DATABASE_TIMEOUT_SECONDS."""
    before = _patience.set(seconds)
    try:
        yield
    finally:
        _patience.reset(before)


class _WatchedConnection(psycopg.Connection[Any]):
    """A hung server's host still acknowledges packets, and it keeps no time limit itself. So only the client can."""

    timeout_seconds: float

    def _unless_silent(self, exchange: PQGen[Result]) -> PQGen[Result]:
        seconds, heard_at = _patience.get() or self.timeout_seconds, time.monotonic()
        try:
            wanted = next(exchange)
            while True:
                if ready := (yield wanted):
                    heard_at = time.monotonic()
                elif time.monotonic() - heard_at > seconds:
                    raise TimeoutError(f"it gave no answer in {seconds:g} seconds")
                wanted = exchange.send(ready)
        except StopIteration as done:
            result: Result = done.value
            return result

    def wait(self, gen: PQGen[Result], *arguments: Any, **keywords: Any) -> Result:
        try:
            return super().wait(self._unless_silent(gen), *arguments, **keywords)
        except TimeoutError as silence:
            self.close()
            raise psycopg.OperationalError(str(silence)) from None


def connect_arguments(url: URL) -> dict[str, Any]:
    """What the URL or libpq's variable says comes first."""
    stated = {*url.query, *(["connect_timeout"] if "PGCONNECT_TIMEOUT" in os.environ else [])}
    # Through PgBouncer, a statement that was prepared on one connection would be run on another.
    return {name: value for name, value in _DEFAULTS.items() if name not in stated} | {"prepare_threshold": None}


def watch(engine: Engine, timeout_seconds: float, lease_seconds: float) -> None:
    idle_milliseconds = round(1000 * max(_LEAST_IDLE_SECONDS, lease_seconds))

    @event.listens_for(engine, "do_connect")
    def connect(dialect: Any, record: Any, arguments: Any, keywords: Any) -> _WatchedConnection:
        connection = _WatchedConnection.connect(*arguments, **keywords)
        connection.timeout_seconds = timeout_seconds
        return connection

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        """A process that freezes within a transaction would otherwise keep its locks for ever."""
        if connection.get_execution_options().get("writes"):
            connection.exec_driver_sql(f"SET LOCAL idle_in_transaction_session_timeout = {idle_milliseconds}")

    @event.listens_for(engine, "handle_error")
    def leave_a_standby(context: ExceptionContext) -> None:
        """After a failover, only a new connection can find the new primary."""
        if isinstance(context.original_exception, psycopg.errors.ReadOnlySqlTransaction):
            context.is_disconnect = True
