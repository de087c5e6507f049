"""Large bodies pass in pieces, and a team moves one piece in each turn of the event loop, however many it has."""

import asyncio
from collections import defaultdict

from starlette.types import ASGIApp, Message, Receive, Scope, Send

PIECE_BYTES = 2**18
_SMALL_BYTES = 2**14


class PacingMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._locks = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def _pause(self, scope: Scope) -> None:
        async with self._locks[scope.get("state", {}).get("team", "")]:
            await asyncio.sleep(0)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def receive_in_turn() -> Message:
            if len((message := await receive()).get("body", b"")) > _SMALL_BYTES:
                await self._pause(scope)
            return message

        async def send_in_pieces(message: Message) -> None:
            if len(body := message.get("body", b"")) <= PIECE_BYTES:
                return await send(message)
            for start in range(0, len(body), PIECE_BYTES):
                await self._pause(scope)
                await send({**message, "body": body[start : start + PIECE_BYTES], "more_body": True})
            return await send({**message, "body": b""})

        await self._app(scope, receive_in_turn, send_in_pieces)
