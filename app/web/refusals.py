"""This module shows an error as a page to a person in a browser. Programs still get the problem's JSON."""

import json
import re

from starlette.datastructures import Headers
from starlette.responses import HTMLResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ergocert.app.web.templates import render
from ergocert.core.wording import fields_named

_PROBLEM = "application/problem+json"
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:",
    "Referrer-Policy": "no-referrer",
    "Vary": "Accept",
}
_TITLES = {
    401: "Sign in to see this",
    403: "This service is not open to you",
    404: "There is nothing at this address",
    405: "There is no page at this address",
    429: "Your team has asked too often",
    503: "The service cannot answer just now",
}
_RECORD = re.compile(r"/v1/((?:datasets|fits|certificates)/[a-z]+_[0-9a-f]+(?:/report)?)")


def _is_opened_by_a_person(scope: Scope) -> bool:
    """Say whether a request is a GET that asks for HTML first, as a browser does only when it navigates."""
    return scope.get("method") == "GET" and Headers(scope=scope).get("accept", "").startswith("text/html")


def _words(path: str, status: int, detail: str) -> tuple[str, str]:
    """Choose the title and the text of the error page for this path and status."""
    if path.startswith("/shared/") and status == 404:
        return (
            "This link shows no report",
            "It has expired or been withdrawn, or it is not whole. Ask its sender for a new one.",
        )
    # With keys, an address that leads nowhere is closed too.
    status = 404 if status == 401 and not path.startswith("/v1/") else status
    said = {
        401: "It belongs to a team. If you have no key, ask its sender for a shared link, which needs none.",
        404: "Check the address. What was here may also have been deleted, or belong to another team.",
        405: "It takes requests from programs. The API reference describes them.",
    }
    return _TITLES.get(status, "This could not be shown"), said.get(status, fields_named(detail))


def _refusal(scope: Scope, start: Message, body: bytes) -> HTMLResponse:
    """Turn an error answer, given as its first ASGI message and its JSON body, into a page with the same status."""
    path, status = scope["path"].removeprefix(scope.get("root_path", "")), start["status"]
    title, text = _words(path, status, json.loads(body)["detail"])
    # Relative, so that it holds behind a proxy's prefix.
    home = "../" * (path.count("/") - 1) or "./"
    record = _RECORD.match(path) if status == 401 else None
    link = (f"{home}#/{record[1]}", "Open it in Ergocert") if record else (home, "Go to Ergocert")
    headers = {name: value for name, value in Headers(raw=start["headers"]).items() if not name.startswith("content-")}
    page = render("refusal.html", title=title, text=text, link=link)
    return HTMLResponse(page, status, headers | _HEADERS)


class RefusalPageMiddleware:
    """Replaces an error's JSON with an HTML page when a person opened the address in a browser."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not _is_opened_by_a_person(scope):
            return await self._app(scope, receive, send)
        start: Message | None = None

        async def send_as_page(message: Message) -> None:
            nonlocal start
            is_start = message["type"] == "http.response.start"
            if is_start and Headers(raw=message["headers"]).get("content-type") == _PROBLEM:
                start = message
            elif start:
                await _refusal(scope, start, message["body"])(scope, receive, send)
            else:
                await send(message)

        return await self._app(scope, receive, send_as_page)
