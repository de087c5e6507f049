"""This module reads request bodies up to a size limit, whatever their content type.

They are parsed later, in the pool, and not on the event loop.
"""

import shutil
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import IO, Annotated, Any, NamedTuple, TypeVar

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import Message, Receive, Scope, Send

from ergocert.app.http.dependencies import Shared, team_of
from ergocert.core.errors import InputError, TooLargeError

Body = TypeVar("Body")

_MULTIPART_OVERHEAD = 2**16


async def _read_within(
    request: Request, read: Callable[[Request], Awaitable[Body]], limit: int, setting: str, allowance: int = 0
) -> Body:
    """Read a body with `read`, and raise `TooLargeError` if it has more than `limit` + `allowance` bytes.

    Starlette keeps the limit. All that it ever sends is its refusal, in plain text, so that becomes our error.
    """
    found: list[Body] = []

    async def reader(scope: Scope, receive: Receive, send: Send) -> None:
        found.append(await read(Request(scope, receive)))

    async def refuse(message: Message) -> None:
        raise TooLargeError(f"The body is larger than the limit of {limit:,} bytes.", hint=f"The setting is {setting}.")

    shared: Shared = request.app.state.shared
    with shared.pool.turns.admit(await team_of(request)):
        await RequestBodyLimitMiddleware(reader, limit + allowance)(request.scope, request.receive, refuse)
    return found[0]


async def _json_bytes(request: Request) -> bytes:
    """Read a JSON body as unparsed bytes, within the size limit for JSON."""
    limit = request.app.state.shared.settings.max_json_bytes
    return await _read_within(request, Request.body, limit, "ERGOCERT_MAX_JSON_BYTES")


class Upload(NamedTuple):
    """Locates an uploaded body in its temporary file, with the file's own name if it came in a form."""

    path: Path
    filename: str | None


async def _copy_form(file: IO[bytes], request: Request) -> str | None:
    """Copy a multipart form's `file` field into `file`, and return its file name. Any other field is refused."""
    async with request.form(max_files=1, max_fields=20) as form:
        if extra := [name for name in form if name != "file"]:
            raise InputError(f"The form takes only `file`. Put {extra[0]!r:.60} in the query, as ?name=value.")
        if len(form.getlist("file")) > 1:
            raise InputError("The form has `file` twice. Send one file in each request.")
        if not isinstance(part := form.get("file"), UploadFile):
            raise InputError("The form has no file named `file`. With curl, use -F file=@data.csv.")
        await run_in_threadpool(shutil.copyfileobj, part.file, file)
        return part.filename


async def _copy_stream(file: IO[bytes], request: Request) -> str | None:
    """Copy the raw body into `file`, and return None, since it has no file name."""
    async for chunk in request.stream():
        file.write(chunk)
    return None


async def _upload(request: Request) -> AsyncIterator[Upload]:
    """Save the uploaded file to disk for as long as the request lasts, so that the pool can read it from there."""
    is_form = request.headers.get("content-type", "").lower().startswith("multipart/form-data")
    limit, allowance = request.app.state.shared.settings.max_upload_bytes, is_form * _MULTIPART_OVERHEAD
    with tempfile.NamedTemporaryFile(prefix="ergocert-") as file:
        copy = partial(_copy_form if is_form else _copy_stream, file)
        filename = await _read_within(request, copy, limit, "ERGOCERT_MAX_UPLOAD_BYTES", allowance)
        file.flush()
        yield Upload(Path(file.name), filename)


JsonBody = Annotated[bytes, Depends(_json_bytes)]
FileBody = Annotated[Upload, Depends(_upload)]

_BINARY = {"type": "string", "format": "binary"}
FILE_BODY: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "content": {
            "multipart/form-data": {
                "schema": {"type": "object", "properties": {"file": _BINARY}, "required": ["file"]}
            },
            "application/octet-stream": {"schema": _BINARY},
        },
    }
}
