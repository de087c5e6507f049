"""This module turns every error into an RFC 9457 `application/problem+json` answer."""

import logging
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ergocert.core.documents import refusal
from ergocert.core.errors import (
    BusyError,
    ConflictError,
    ErgocertError,
    InputError,
    NotFoundError,
    QuotaError,
    TooLargeError,
)
from ergocert.store.database import is_disk_full, is_outage

MEDIA_TYPE = "application/problem+json"

_STATUSES = {TooLargeError: 413, InputError: 422, NotFoundError: 404, ConflictError: 409, BusyError: 503}
_CODES = {401: "unauthenticated", 403: "forbidden"}
_RETRY_SOON = {"Retry-After": "2"}

logger = logging.getLogger(__name__)


class DatabaseDownError(BusyError):
    code = "database_down"

    def __str__(self) -> str:
        return "The database cannot be used just now. Try again shortly."


class DiskFullError(BusyError):
    code = "disk_full"

    def __str__(self) -> str:
        return (
            "The service's disk is full, so this was not stored. Nothing that it held is lost. Ask its operator to "
            "free some space, and then try again."
        )


class OutOfMemoryError(BusyError):
    code = "out_of_memory"

    def __str__(self) -> str:
        return "This request ran out of memory. Ask for fewer rows or columns, or have the service given more."


class UnexpectedError(ErgocertError):
    code = "unexpected"

    def __str__(self) -> str:
        return "The service met an unexpected error. Its log has the trace, under this answer's X-Request-ID."


class ProblemPart(BaseModel):
    """One mistake in a request, with the field that it concerns."""

    path: str = Field(description="Of the field that is wrong, such as requirements.0.at_most. It may be empty.")
    message: str


class Problem(BaseModel):
    """The body of every error, in the form of RFC 9457."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    code: str = Field(description="For programs to go by, since `detail` may be reworded.")
    fields: list[str] = Field(default=[], description="The parameters, or fields of a spec, that would settle it.")
    errors: list[ProblemPart] = Field(
        default=[],
        description="`detail` in parts, for a form, without what only a programmer can use. It may be empty.",
    )


def problem(
    status: int, code: str, detail: str, headers: Mapping[str, str] | None = None, cause: ErgocertError | None = None
) -> JSONResponse:
    """Build an error answer. If `cause` is given, its fields and mistakes go into the body."""
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, code=code)
    if cause:
        body.fields, body.errors = cause.fields, [ProblemPart(**one._asdict()) for one in cause.mistakes]
    return JSONResponse(body.model_dump(), status, _RETRY_SOON if status == 503 else headers, MEDIA_TYPE)


def as_outage(error: Exception) -> BusyError | None:
    """Return the refusal for an error of the disk or the database, and None for any other error."""
    if is_disk_full(error):
        logger.error("The disk is full.")
        return DiskFullError()
    return DatabaseDownError() if is_outage(error) else None


async def answer(request: Request, error: Exception) -> JSONResponse:
    """Turn any exception into its error answer, with the right status. An unexpected one is logged, and is a 500."""
    if isinstance(error, RequestValidationError):
        error = refusal(error.errors())
    error = as_outage(error) or error
    if isinstance(error, MemoryError):
        error = OutOfMemoryError()
    if isinstance(error, QuotaError):
        return problem(429, error.code, str(error), {"Retry-After": str(error.retry_seconds)}, error)
    if isinstance(error, ErgocertError):
        status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)
        return problem(status, error.code, str(error), cause=error)
    if isinstance(error, HTTPException) and error.status_code in (404, 405):
        detail = f"There is no route {request.method} {request.url.path}. See /docs."
        return problem(error.status_code, "no_route", detail, error.headers)
    if isinstance(error, HTTPException):
        return problem(error.status_code, _CODES.get(error.status_code, "bad_request"), error.detail, error.headers)
    if isinstance(error, ClientDisconnect):
        return problem(400, "bad_request", "The connection closed before the request was answered.")
    logger.error("A request met an unexpected error.", exc_info=error)
    return problem(500, UnexpectedError.code, str(UnexpectedError()))


def install(app: FastAPI) -> None:
    """Replace FastAPI's handlers for validation and HTTP errors. Any other error reaches `RequestLogMiddleware`."""
    for kind in (RequestValidationError, HTTPException):
        app.add_exception_handler(kind, answer)
