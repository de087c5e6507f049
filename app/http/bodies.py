"""Request bodies: bounded, taken whatever their content type, and parsed in the pool, not on the event loop."""

import shutil
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.types import Message

from ergocert.app.http.dependencies import Service
from ergocert.core.errors import InputError, TooLargeError

_MULTIPART_OVERHEAD = 2**16


def _bounded(request: Request, limit: int, setting: str, allowance: int = 0) -> Request:
    refusal = TooLargeError(f"The body is larger than the limit of {limit:,} bytes ({setting}).")
    if int(request.headers.get("content-length", 0)) > limit + allowance:
        raise refusal
    size = 0

    async def receive() -> Message:
        nonlocal size
        message = await request.receive()
        if (size := size + len(message.get("body", b""))) > limit + allowance:
            raise refusal
        return message

    return Request(request.scope, receive)


async def _json_bytes(request: Request, service: Service) -> bytes:
    return await _bounded(request, service.settings.max_json_bytes, "ERGOCERT_MAX_JSON_BYTES").body()


class Upload(NamedTuple):
    path: Path
    filename: str | None


async def _upload(request: Request, service: Service) -> AsyncIterator[Upload]:
    """The file goes to disk, and the pool reads it from there."""
    is_form = request.headers.get("content-type", "").lower().startswith("multipart/form-data")
    request = _bounded(
        request, service.settings.max_upload_bytes, "ERGOCERT_MAX_UPLOAD_BYTES", is_form * _MULTIPART_OVERHEAD
    )
    filename = None
    with tempfile.NamedTemporaryFile(prefix="ergocert-") as file:
        if is_form:
            async with request.form(max_files=1, max_fields=20) as form:
                if extra := [name for name in form if name != "file"]:
                    raise InputError(f"The form takes only `file`. Put {extra[0]!r:.60} in the query, as ?name=value.")
                if not isinstance(part := form.get("file"), UploadFile):
                    raise InputError("The form has no file named `file`. With curl, use -F file=@data.csv.")
                await run_in_threadpool(shutil.copyfileobj, part.file, file)
                filename = part.filename
        else:
            async for chunk in request.stream():
                file.write(chunk)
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
