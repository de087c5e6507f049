"""uvicorn, kept on loopback until there is a key."""

import asyncio
import logging
import socket
from contextlib import suppress
from functools import partial

import uvicorn
from sqlalchemy.exc import SQLAlchemyError
from uvicorn.protocols.http.h11_impl import H11Protocol

from ergocert.app.api.authentication import Gate, is_loopback
from ergocert.app.api.factory import create_app
from ergocert.app.http.problems import MEDIA_TYPE, problem
from ergocert.core.errors import SetupError
from ergocert.store import logs
from ergocert.store.settings import Settings

_TICKS_BETWEEN_LOOKS = 5

logger = logging.getLogger(__name__)


class _Protocol(H11Protocol):
    def send_400_response(self, msg: str) -> None:
        """uvicorn's own is plain text."""
        body = problem(400, "This is not valid HTTP, or its address and headers are too long.").body
        head = f"HTTP/1.1 400 Bad Request\r\ncontent-type: {MEDIA_TYPE}\r\ncontent-length: {len(body)}\r\n"
        self.transport.write(f"{head}connection: close\r\n\r\n".encode() + body)
        self.transport.close()


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, gate: Gate) -> None:
        super().__init__(config)
        self._gate, self._withheld_host = gate, None
        if not (gate.has_seen_keys or is_loopback(config.host)):
            self._withheld_host, config.host = config.host, "::1" if ":" in config.host else "127.0.0.1"
            logger.warning(
                "With no key yet, the service listens on loopback only. It moves to %s once you run "
                "`ergocert keys add TEAM`.",
                self._withheld_host,
            )

    async def _move_to(self, host: str) -> None:
        """Only the listener is replaced, so open connections and running fits go on."""
        (listener,), config = self.servers, self.config
        port = listener.sockets[0].getsockname()[1]
        listener.close()
        shared = {"config": config, "server_state": self.server_state, "app_state": self.lifespan.state}
        protocol = partial(config.http_protocol_class, **shared)
        try:
            self.servers = [
                await asyncio.get_running_loop().create_server(protocol, host, port, backlog=config.backlog)
            ]
        except OSError as error:
            raise SetupError(f"The service cannot listen on {host}: {error}. Choose another with --host.") from None
        logger.info("There is a key now, so the service listens on %s, port %d.", host, port)

    async def on_tick(self, counter: int) -> bool:
        if self._withheld_host is not None and counter % _TICKS_BETWEEN_LOOKS == 0:
            with suppress(SQLAlchemyError):
                if await self._gate.needs_key():
                    await self._move_to(self._withheld_host)
                    self._withheld_host = None
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.lifespan.state["resources"].waiting.dismiss()
        await super().shutdown(sockets)


def serve(settings: Settings, host: str, port: int) -> None:
    logs.configure(settings)
    app = create_app(settings)
    config = uvicorn.Config(
        app, host, port, http=_Protocol, ws="none", log_config=None, access_log=False, timeout_graceful_shutdown=5
    )
    with suppress(KeyboardInterrupt):
        _Server(config, app.state.gate).run()
