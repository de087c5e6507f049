"""This module defines the pages in which lists are given, and the queries that filter them."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, Field, field_validator
from sqlalchemy import ColumnElement

from ergocert.core.documents import Document
from ergocert.store import briefs, labels
from ergocert.store.tables import Briefed, StoredCertificate, StoredFit

Item = TypeVar("Item")


class PageQuery(Document):
    """Which page of a list to give, and how long it may be."""

    limit: int = Field(default=50, ge=1, le=200)
    cursor: str | None = Field(default=None, pattern=r"^[0-9]{1,18}$", description="The `next` of the page before.")


Name = Annotated[str, Field(max_length=1000, pattern=r"^[^\x00]*$")]


def _in_utc(time: datetime) -> datetime:
    """Convert a time to UTC, taking one with no offset to be in UTC. Refuse a year so extreme that it may overflow."""
    if not 1 < time.year < 9999:
        raise ValueError("Give a year from 2 to 9998.")
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


UtcTime = Annotated[datetime, AfterValidator(_in_utc)]  # a time with no offset is taken to be in UTC


class SearchQuery(PageQuery):
    """The filters that search a list by words and by time of creation."""

    view: Literal["full", "short"] = Field(default="full", description="`short` has only what tells records apart.")
    q: str = Field(
        default="",
        max_length=200,
        pattern=r"^[^\x00]*$",
        description="Words that must all be in a name, a target, a label or an id, in any case.",
    )
    created_after: UtcTime | None = Field(default=None, description="ISO 8601. With no offset, it is UTC.")
    created_before: UtcTime | None = None

    def common_filters(self, kind: type[Briefed]) -> list[ColumnElement[bool]]:
        """Return the SQL conditions on the table `kind` for the query's words and times of creation."""
        after = [kind.created_at > self.created_after] if self.created_after else []
        before = [kind.created_at < self.created_before] if self.created_before else []
        return [*after, *before, *briefs.matching(kind, self.q)]


class LabelledQuery(SearchQuery):
    """The filters of a search, with those by target, data set and label."""

    target: Name | None = Field(default=None, description="A column that is predicted.")
    dataset: str | None = Field(default=None, pattern=r"^[a-z0-9_]{1,64}$", description="A data set's id.")
    label: list[Annotated[str, Field(max_length=401, pattern=r"^[^\x00]*=[^\x00]*$")]] = Field(
        default=[], max_length=10, description="name=value. If repeated, all must match."
    )

    @field_validator("label", mode="before")
    @classmethod
    def _explain_label(cls, pairs: list[str]) -> list[str]:
        """Refuse a label with no equals sign, in plainer words than its pattern would give."""
        if not all("=" in pair for pair in pairs):
            raise ValueError("Write it as name=value, such as ?label=team=ops.")
        return pairs

    def filters(self, kind: type[StoredFit | StoredCertificate], team: str) -> list[ColumnElement[bool]]:
        """Return the SQL conditions on the table `kind` for the query's words, times, labels, data set and target."""
        found = [*self.common_filters(kind), *labels.having(kind, team, self.label, self.dataset)]
        if self.target is not None:
            named = kind.brief["target"].as_string()
            found.append((named == self.target) | named.contains(json.dumps(self.target), autoescape=True))
        return found


class Page(BaseModel, Generic[Item]):
    """One page of a list. Send `next` as the `cursor` to get the following page. It is null on the last."""

    items: list[Item]
    next: str | None


def written_page(items: Iterable[BaseModel | str], cursor: str | None) -> bytes:
    """Write a `Page` of these items as JSON. An item that is text is taken to be JSON already."""
    written = ",".join(item if isinstance(item, str) else item.model_dump_json() for item in items)
    return f'{{"items":[{written}],"next":{json.dumps(cursor)}}}'.encode()
