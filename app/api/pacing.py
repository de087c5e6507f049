"""Large bodies move in pieces. A team moves one piece in each pass of the event loop, however many bodies it has.

This is written by hand because `python -m bench.flood` shows the need: without it, one team's uploads and downloads
make another team's polls take more than twice as long.
"""

import asyncio
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ergocert.app.api.precedence import Precedence
from ergocert.app.api.prefix import route_path

PIECE_BYTES = 2**18
_SMALL_BYTES = 2**14
_DISCARDING_SECONDS = 30
_REFUSED_PAUSE_SECONDS = 0.01  # between the pieces of a body that was refused as one too many
_POLL = re.compile(r"GET /v1/(fits|jobs)/[^/]+")


class _PacedRequest:
    """Wraps one request's `receive` and `send`, so that each large piece waits for its team's turn."""

    def __init__(
        self,
        locks: dict[str, asyncio.Lock],
        give_way: Callable[[], Awaitable[None]],
        scope: Scope,
        receive: Receive,
        send: Send,
    ) -> None:
        self._locks, self._give_way, self._scope, self._receive, self._send = locks, give_way, scope, receive, send
        headers, self._pause_seconds = Headers(scope=scope), 0.0
        self._has_unread = "transfer-encoding" in headers or int(headers.get("content-length", 0)) > _SMALL_BYTES

    async def _take_turn(self) -> None:
        """Wait behind the team's other pieces, and then give way to keys that have few requests open."""
        async with self._locks[self._scope.get("state", {}).get("team", "")]:
            await asyncio.sleep(self._pause_seconds)
            await self._give_way()

    async def receive(self) -> Message:
        """Receive the request's next message, waiting for a turn afterwards if it was large."""
        message = await self._receive()
        self._has_unread = message.get("more_body", False)
        if len(message.get("body", b"")) > _SMALL_BYTES:
            await self._take_turn()
        return message

    async def send(self, message: Message) -> None:
        """Send a message of the answer, in pieces if it is large. Discard any unread body before the last one."""
        if message.get("status") in (429, 503):
            self._pause_seconds = _REFUSED_PAUSE_SECONDS
        body, is_last = message.get("body", b""), "body" in message and not message.get("more_body")
        if len(body) <= PIECE_BYTES and not (is_last and self._has_unread):
            return await self._send(message)
        for start in range(0, len(body), PIECE_BYTES):
            if start:
                await self._take_turn()
            await self._send({**message, "body": body[start : start + PIECE_BYTES], "more_body": True})
        # Read the rest of a refused body before the answer ends. After that, uvicorn would read it at full speed.
        with suppress(TimeoutError):
            async with asyncio.timeout(_DISCARDING_SECONDS):
                while is_last and self._has_unread:
                    await self.receive()
        return await self._send({**message, "body": b""})


class PacingMiddleware:
    """Shares the event loop among teams: it paces large bodies, and makes busy keys give way."""

    def __init__(self, app: ASGIApp) -> None:
        self._app, self._precedence = app, Precedence()
        self._locks = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        # The key stands for the team here, since looking up the team is most of the work of a poll.
        key = Headers(scope=scope).get("authorization", "")
        give_way = partial(self._precedence.before_step, key)
        paced = _PacedRequest(self._locks, give_way, scope, receive, send)
        with self._precedence.request_of(key):
            await give_way(is_poll=bool(_POLL.fullmatch(f"{scope['method']} {route_path(scope)}")))
            return await self._app(scope, paced.receive, paced.send)
