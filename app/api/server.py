"""This module runs the application under uvicorn. Until there is a key, it listens only on the loopback address."""

import asyncio
import gc
import logging
import socket
import sys
from contextlib import suppress
from typing import Literal

import uvicorn
from fastapi import FastAPI
from sqlalchemy.exc import SQLAlchemyError
from uvicorn.protocols.http.h11_impl import H11Protocol

from ergocert.app.api.authentication import is_loopback
from ergocert.app.api.factory import create_app
from ergocert.app.http.problems import MEDIA_TYPE, problem
from ergocert.core.errors import SetupError
from ergocert.store import logs
from ergocert.store.settings import Settings

_KEY_SECONDS, _EXIT_SECONDS = 0.5, 0.1  # how often to check for a first key, and for a signal to exit
# A query gives up the GIL many times, and each time waits this long for it behind a busy event loop.
_SWITCH_SECONDS = 0.001

logger = logging.getLogger(__name__)


class _Protocol(H11Protocol):
    def send_400_response(self, msg: str) -> None:
        """Answer invalid HTTP with `application/problem+json`, like every other error. uvicorn would send text."""
        body = problem(400, "bad_request", "This is not valid HTTP, or its address and headers are too long.").body
        head = f"HTTP/1.1 400 Bad Request\r\ncontent-type: {MEDIA_TYPE}\r\ncontent-length: {len(body)}\r\n"
        self.transport.write(f"{head}connection: close\r\n\r\n".encode() + body)
        self.transport.close()


def _listen(host: str, port: int, reuse_port: bool = False) -> socket.socket:
    """Open a listening socket, or raise `SetupError` with advice."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, reuse_port=reuse_port)
    except OSError as error:
        raise SetupError(
            f"The service cannot listen on {host}, port {port}: {error}. Change --host or --port."
        ) from None


async def _dismiss_waiters_at_exit(app: FastAPI, server: uvicorn.Server) -> None:
    """Wait until the server is told to exit, and then answer at once all who wait for a fit or a job."""
    while not server.should_exit:
        await asyncio.sleep(_EXIT_SECONDS)
    app.state.polls.dismiss()
    app.state.job_polls.dismiss()


async def _run(
    app: FastAPI, lifespan: Literal["on", "off"], host: str, port: int, listener: socket.socket | None
) -> None:
    """Serve the application with uvicorn until it exits, on `listener` if one is given."""
    config = uvicorn.Config(
        app,
        host,
        port,
        http=_Protocol,
        ws="none",
        lifespan=lifespan,
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=5,
    )
    dismissing = asyncio.create_task(_dismiss_waiters_at_exit(app, server := uvicorn.Server(config)))
    await server.serve([listener] if listener else None)
    dismissing.cancel()


async def _has_key(app: FastAPI) -> bool:
    """Say whether a key has ever been added, answering False if the database cannot be asked."""
    with suppress(SQLAlchemyError):
        return bool(await app.state.authenticator.needs_key())
    return False


async def _run_on_loopback_first(app: FastAPI, host: str, port: int) -> None:
    """Serve on loopback, and on `host` too once there is a key. The first server stays, so no connection drops."""
    loopback = "::1" if ":" in host else "127.0.0.1"
    # A socket that shares its port would not notice another service there.
    with _listen(loopback, port) as probe:
        port = probe.getsockname()[1]
    logger.warning(
        "With no key yet, the service listens only on %s, port %d. "
        "It opens to %s once you run `ergocert keys add TEAM`.",
        *(loopback, port, host),
    )
    first = asyncio.create_task(_run(app, "on", loopback, port, _listen(loopback, port, reuse_port=True)))
    while not (await asyncio.wait([first], timeout=_KEY_SECONDS))[0]:
        if await _has_key(app):
            listener = _listen(host, port, reuse_port=True)
            logger.info("There is a key now, so the service listens on %s, port %d.", host, port)
            # uvicorn passes the signal that ends this server on to the first.
            await _run(app, "off", host, port, listener)
            break
    await first


def serve(settings: Settings, host: str, port: int) -> None:
    """Run the service until a signal stops it."""
    logs.configure(settings)
    sys.setswitchinterval(_SWITCH_SECONDS)
    app = create_app(settings)
    # Each full collection would otherwise walk all that was imported, and hold every request meanwhile.
    gc.freeze()
    is_open = app.state.authenticator.has_seen_keys or is_loopback(host)
    with suppress(KeyboardInterrupt):
        asyncio.run(_run(app, "on", host, port, None) if is_open else _run_on_loopback_first(app, host, port))
