"""Every error as RFC 9457 `application/problem+json`."""

import logging
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ergocert.core.documents import explain
from ergocert.core.errors import (
    BusyError,
    ConflictError,
    ErgocertError,
    InputError,
    NotFoundError,
    QuotaError,
    TooLargeError,
)
from ergocert.store.database import is_outage

MEDIA_TYPE = "application/problem+json"
DATABASE_DOWN = "The database cannot be reached just now. Try again shortly."

_STATUSES = {TooLargeError: 413, InputError: 422, NotFoundError: 404, ConflictError: 409, BusyError: 503}
_RETRY_SOON = {"Retry-After": "2"}

logger = logging.getLogger(__name__)


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail)
    return JSONResponse(body.model_dump(), status, _RETRY_SOON if status == 503 else headers, MEDIA_TYPE)


async def answer(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, QuotaError):
        return problem(429, str(error), {"Retry-After": str(error.retry_seconds)})
    if isinstance(error, ErgocertError):
        return problem(next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500), str(error))
    if isinstance(error, RequestValidationError):
        return problem(422, explain(error.errors()))
    if isinstance(error, HTTPException):
        is_routing = error.status_code in (404, 405)
        detail = f"There is no route {request.method} {request.url.path}. See /docs." if is_routing else error.detail
        return problem(error.status_code, detail, error.headers)
    if isinstance(error, ClientDisconnect):
        return problem(400, "The connection closed before the body was whole.")
    if is_outage(error):
        return problem(503, DATABASE_DOWN)
    logger.error("A request met an unexpected error.", exc_info=error)
    return problem(500, "The service met an unexpected error. Its log has the trace, under this answer's X-Request-ID.")


def install(app: FastAPI) -> None:
    """These two have handlers of FastAPI's own. Any other error reaches the `Observer`."""
    for kind in (RequestValidationError, HTTPException):
        app.add_exception_handler(kind, answer)
