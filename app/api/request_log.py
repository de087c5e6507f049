"""Every request gets an id, an answer whatever is raised, one line in the log, and a count in the metrics."""

import logging
import re
import secrets
import time
from http import HTTPMethod

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ergocert.app.health import metrics
from ergocert.app.http import problems
from ergocert.store import logs, records

REQUEST_ID = "X-Request-ID"

_PROBES = ("/healthz", "/readyz", "/metrics")
_NOUNS = {"ds": "dataset", "fit": "fit", "job": "job", "cert": "certificate", "share": "share"}

logger = logging.getLogger("ergocert.requests")


def _record(scope: Scope, status: int, location: str, seconds: float) -> None:
    """Count an answered request in the metrics, and log it unless it is a probe that succeeded.

    The route's pattern stands for its path, since paths and queries hold users' text and links' tokens.
    """
    route = getattr(scope.get("route"), "path", "none")
    method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
    metrics.count_request(method, route, status, seconds)
    if route in _PROBES and status == 200:
        return
    named = filter(records.is_an_id, (*scope.get("path_params", {}).values(), location.rpartition("/")[2]))
    ids = {noun: text for text in named if (noun := _NOUNS.get(text.partition("_")[0]))}
    caller = {name: scope["state"][name] for name in ("team", "key") if name in scope.get("state", ())}
    with logs.fields(method=method, route=route, status=status, seconds=round(seconds, 4), **caller, **ids):
        logger.info("A request was answered.")


class RequestLogMiddleware:
    """Gives each request an id, turns any exception into an error answer, and logs the outcome."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, began, status, location = Request(scope), time.perf_counter(), 0, ""
        given = request.headers.get(REQUEST_ID, "")
        request_id = given if re.fullmatch(r"[\w-]{1,64}", given, re.ASCII) else secrets.token_hex(8)

        async def send_with_id(message: Message) -> None:
            nonlocal status, location
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers[REQUEST_ID], headers["X-Content-Type-Options"] = request_id, "nosniff"
                status, location = message["status"], headers.get("location", "")
            await send(message)

        with logs.fields(request=request_id):
            try:
                await self._app(scope, receive, send_with_id)
            except Exception as error:
                answer = await problems.answer(request, error)
                if not status:
                    await answer(scope, receive, send_with_id)
            return _record(scope, status, location, time.perf_counter() - began)
