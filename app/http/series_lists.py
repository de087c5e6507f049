"""This module lists tables that have a row for each series: sorted, in pages, or whole as CSV."""

import json
from collections.abc import Sequence
from typing import Generic, Literal, TypeVar

from fastapi import Response
from pydantic import BaseModel, Field

from ergocert.app.http.downloads import csv_response
from ergocert.core.documents import Document
from ergocert.core.errors import InputError, quote, suggest
from ergocert.core.spreadsheet import as_csv, flattened

Item = TypeVar("Item")
_IN_PAGE = 1000


class SeriesQuery(Document):
    """The order, page and format of a list of series."""

    sort: str | None = Field(
        default=None, max_length=100, description="A field. With a minus before it, highest first."
    )
    limit: int | None = Field(default=None, ge=1, le=100_000, description=f"{_IN_PAGE:,} by default, and all in CSV.")
    cursor: int = Field(default=0, ge=0, description="The `next` of the page before.")
    format: Literal["json", "csv"] = "json"

    def answer(self, text: str) -> Response:
        """Wrap a written list in a response of the format that was asked for."""
        return Response(text, media_type="application/json") if self.format == "json" else csv_response(text, "series")


class SeriesPage(BaseModel, Generic[Item]):
    """One page of a list of series. Send `next` as the `cursor` to get the following page."""

    items: list[Item]
    next: int | None


def _sorted(items: Sequence[Document], sort: str) -> list[Document]:
    """Sort items by the field `sort`, highest first if it starts with a minus. Those that lack it come last."""
    name, fields = sort.removeprefix("-"), list(type(items[0]).model_fields)
    if name not in fields:
        raise InputError(f"`sort` names {quote(name)}, which is no field. {suggest(name, fields)}", fields=["sort"])

    def key(item: Document) -> tuple[float | str, ...]:
        return tuple(value.values()) if isinstance(value := getattr(item, name), dict) else (value,)

    present = sorted((one for one in items if getattr(one, name) is not None), key=key, reverse=sort.startswith("-"))
    return present + [one for one in items if getattr(one, name) is None]


def listed(items: Sequence[Document], query: SeriesQuery) -> str:
    """Sort the items as the query asks, and write the page that it asks for as JSON or CSV."""
    items = _sorted(items, query.sort) if query.sort else items
    stop = query.cursor + (query.limit or (_IN_PAGE if query.format == "json" else len(items)))
    records = [item.to_dict() for item in items[query.cursor : stop]]
    if query.format == "json":
        return json.dumps({"items": records, "next": stop if stop < len(items) else None})
    return as_csv([flattened(record) for record in records])
