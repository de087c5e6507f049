"""This module makes answers whose bodies are written already: JSON, and files for a browser to save."""

from typing import Any, NamedTuple

from fastapi import Response

_BINARY = "application/octet-stream"
FILE = {"content": {_BINARY: {"schema": {"type": "string", "format": "binary"}}}}
OR_CSV: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {"schema": {"type": "string"}}}}}


class Written(NamedTuple):
    """Holds a new record's id and its JSON, which a pool process has written so that the event loop need not."""

    id: str
    body: str

    def created_under(self, prefix: str, status: int = 201) -> Response:
        """Answer with the record's JSON, and with `prefix`/`id` as its `Location`."""
        return json_response(self.body, status, f"{prefix}/{self.id}")


def json_response(content: bytes | str, status: int = 200, location: str | None = None) -> Response:
    """Answer with content that is JSON already."""
    return Response(content, status, {"Location": location} if location else None, "application/json")


def csv_response(text: str, name: str) -> Response:
    """Answer with CSV text, for a browser to save as `name`.csv."""
    return Response(text, media_type="text/csv", headers={"Content-Disposition": f'attachment; filename="{name}.csv"'})


def download(content: bytes, name: str) -> Response:
    """Answer with bytes, for a browser to save as the file `name`."""
    return Response(content, headers={"Content-Disposition": f'attachment; filename="{name}"'}, media_type=_BINARY)
