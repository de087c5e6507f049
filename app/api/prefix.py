"""This module lets the service run under a proxy's path prefix, whether or not the proxy strips it."""

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send


def _is_under(path: str, prefix: str) -> bool:
    return path == prefix or path.startswith(f"{prefix}/")


def route_path(scope: Scope) -> str:
    """Return the request's path as the router sees it, without any proxy's prefix."""
    path: str = scope["path"]
    return path.removeprefix(prefix) if _is_under(path, prefix := scope.get("root_path", "")) else path


class PrefixMiddleware:
    """Puts the proxy's prefix on a request's path that lacks it, and on the path in an answer's `Location`."""

    def __init__(self, app: ASGIApp, root_path: str) -> None:
        self._app, self._root_path = app, root_path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not (prefix := scope.get("root_path") or self._root_path):
            return await self._app(scope, receive, send)
        scope["root_path"] = prefix
        if not _is_under(scope["path"], prefix):
            scope["path"], scope["raw_path"] = prefix + scope["path"], prefix.encode() + scope.get("raw_path", b"")

        async def send_with_prefix(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if headers.get("location", "").startswith("/"):
                    headers["location"] = prefix + headers["location"]
            await send(message)

        return await self._app(scope, receive, send_with_prefix)
