"""This makes Postgres connections that notice a hang or a failover, and keep no state that a pooler would lose."""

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
    """Let Postgres be silent for `seconds` within this block, in place of ERGOCERT_DATABASE_TIMEOUT_SECONDS."""
    before = _patience.set(seconds)
    try:
        yield
    finally:
        _patience.reset(before)


class _WatchedConnection(psycopg.Connection[Any]):
    """This connection closes itself and raises an error when the server has been silent for too long.

    A hung server's host still acknowledges packets, and it keeps no time limit itself, so only the client can.
    """

    timeout_seconds: float

    def _unless_silent(self, exchange: PQGen[Result]) -> PQGen[Result]:
        """Pass on an exchange with the server, and raise `TimeoutError` if the server is silent for too long."""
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
        """Wait for an exchange as psycopg does, but close the connection and raise if the server falls silent."""
        try:
            return super().wait(self._unless_silent(gen), *arguments, **keywords)
        except TimeoutError as silence:
            self.close()
            raise psycopg.OperationalError(str(silence)) from None


def connect_arguments(url: URL) -> dict[str, Any]:
    """Give the default arguments for connecting, without any that the URL or PGCONNECT_TIMEOUT already sets."""
    stated = {*url.query, *(["connect_timeout"] if "PGCONNECT_TIMEOUT" in os.environ else [])}
    # Through PgBouncer, a statement that was prepared on one connection would be run on another.
    return {name: value for name, value in _DEFAULTS.items() if name not in stated} | {"prepare_threshold": None}


def watch(engine: Engine, timeout_seconds: float, lease_seconds: float) -> None:
    """Make an engine give up on a silent server, limit idle write transactions, and reconnect after a failover."""
    idle_milliseconds = round(1000 * max(_LEAST_IDLE_SECONDS, lease_seconds))

    @event.listens_for(engine, "do_connect")
    def connect(dialect: Any, record: Any, arguments: Any, keywords: Any) -> _WatchedConnection:
        connection = _WatchedConnection.connect(*arguments, **keywords)
        connection.timeout_seconds = timeout_seconds
        return connection

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        """Limit how long a write transaction may idle, or a frozen process would keep its locks for ever."""
        if connection.get_execution_options().get("writes"):
            connection.exec_driver_sql(f"SET LOCAL idle_in_transaction_session_timeout = {idle_milliseconds}")

    @event.listens_for(engine, "handle_error")
    def leave_a_standby(context: ExceptionContext) -> None:
        """Drop a connection that has become read-only, since only a new one can find the new primary."""
        if isinstance(context.original_exception, psycopg.errors.ReadOnlySqlTransaction):
            context.is_disconnect = True
