"""This module reads the bodies that hold later rows, which are either `{"rows": [...]}` or a file."""

import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic import Field

from ergocert.app.http.bodies import FILE_BODY, Upload
from ergocert.app.http.openapi import EXAMPLE_ROWS, json_body
from ergocert.core.documents import Document, parse_json
from ergocert.core.errors import InputError, TooLargeError, quote
from ergocert.core.tables.conform import Record
from ergocert.core.tables.formats.records import LONGEST_LINE, is_json_lines
from ergocert.core.tables.guards import unguarded_records
from ergocert.core.tables.later import records_in
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.table import Table
from ergocert.store.settings import Settings


def _is_a_request(data: bytes) -> bool:
    """Say whether a body is one JSON object or empty, and so not a file. Several objects are a JSON Lines file."""
    head = data[:LONGEST_LINE].decode("utf-8-sig", "replace").lstrip()
    return head[:1] in ("", "{") and not is_json_lines(head)


class RowOptions(Document):
    """The options for posting later rows. They may be in the JSON body or in the query."""

    first_row: int | None = Field(
        default=None,
        ge=1,
        le=2**53,
        description="With no time column: the first row's number, so that a resend counts once.",
    )
    replace: bool = Field(
        default=False, description="Observations that differ from those that came before correct them."
    )
    allow_gap: bool = Field(default=False, description="A time that is years after all the others is no mistake.")


class ObservationsRequest(RowOptions):
    """Later rows as JSON, with the options for posting them."""

    rows: list[Record] = Field(min_length=1)


class PostedRows(NamedTuple):
    """Holds a body of later rows, which is JSON or a file, with its options."""

    data: bytes
    options: RowOptions
    rows: Sequence[Record] | None  # None for a file

    @classmethod
    def of(cls, body: Upload, query: RowOptions, settings: Settings) -> "PostedRows":
        """Read a body. A JSON request is parsed and its options join the query's, while a file stays as bytes."""
        data = body.path.read_bytes()
        if body.filename or not _is_a_request(data):
            return cls(data, query, None)
        if len(data) > settings.max_json_bytes:
            raise TooLargeError(
                f"The body is larger than the limit of {settings.max_json_bytes:,} bytes.",
                hint="The setting is ERGOCERT_MAX_JSON_BYTES.",
            )
        sent = ObservationsRequest.parse(parse_json(data))
        settings.check_sent_rows(len(sent.rows))
        return cls(data, query.with_body(sent), sent.rows)

    def records(self, upload: ReadOptions, known: Table, settings: Settings, warnings: list[str]) -> Sequence[Record]:
        """Return the posted rows as records. A file is read as the table `known` was, with the options `upload`.

        Any warnings from reading it are appended to `warnings`.
        """
        if (clock := known.clock).columns and self.options.first_row is not None:
            raise InputError(
                f"`first_row` is for data with no time column. These rows go by {quote(','.join(clock.columns))}.",
                fields=["first_row"],
            )
        rows = records_in(self.data, known, upload, settings, warnings) if self.rows is None else self.rows
        return unguarded_records(rows, known, is_from_file=self.rows is None)

    @property
    def contents(self) -> object:
        """Return the rows, or the file's hash, with the options. Two requests are the same if these are."""
        return [hashlib.sha256(self.data).hexdigest() if self.rows is None else self.rows, self.options.to_dict()]


def rows_body() -> dict[str, Any]:
    """Return the `openapi_extra` of a route that takes rows as JSON or as a file."""
    body = json_body(ObservationsRequest, EXAMPLE_ROWS)
    body["requestBody"]["content"] |= FILE_BODY["requestBody"]["content"]
    return body
