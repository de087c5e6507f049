"""Lists in pages, and their filters."""

import json
from datetime import UTC, datetime
from typing import Annotated, Generic, TypeVar

from pydantic import BaseModel, Field, field_validator
from sqlalchemy import ColumnElement

from ergocert.core.documents import Document
from ergocert.store import labels
from ergocert.store.tables import Listed, StoredCertificate, StoredFit

Item = TypeVar("Item")


class PageQuery(Document):
    limit: int = Field(default=50, ge=1, le=200)
    cursor: str | None = Field(default=None, pattern=r"^[0-9]{1,18}$", description="The `next` of the page before.")


Name = Annotated[str, Field(max_length=1000, pattern=r"^[^\x00]*$")]


class DatedQuery(PageQuery):
    created_after: datetime | None = Field(default=None, description="ISO 8601. With no offset, it is UTC.")
    created_before: datetime | None = None

    @field_validator("created_after", "created_before")
    @classmethod
    def _in_utc(cls, time: datetime | None) -> datetime | None:
        if time and not 1 < time.year < 9999:
            raise ValueError("Give a year from 2 to 9998.")
        return time and (time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC))

    def dates(self, kind: type[Listed]) -> list[ColumnElement[bool]]:
        after = [kind.created_at > self.created_after] if self.created_after else []
        return [*after, *([kind.created_at < self.created_before] if self.created_before else [])]


class LabelledQuery(DatedQuery):
    target: Name | None = Field(default=None, description="A column that is predicted.")
    dataset: str | None = Field(default=None, pattern=r"^[a-z0-9_]{1,64}$", description="A data set's id.")
    label: list[Annotated[str, Field(max_length=401, pattern=r"^[^\x00]*=[^\x00]*$")]] = Field(
        default=[], max_length=10, description="name=value. If repeated, all must match."
    )

    @field_validator("label", mode="before")
    @classmethod
    def _explain_label(cls, pairs: list[str]) -> list[str]:
        if not all("=" in pair for pair in pairs):
            raise ValueError("Write it as name=value, such as ?label=team=ops.")
        return pairs

    def filters(self, kind: type[StoredFit | StoredCertificate], team: str) -> list[ColumnElement[bool]]:
        found = [*self.dates(kind), *labels.having(kind, team, self.label, self.dataset)]
        if self.target is not None:
            named = (
                StoredFit.spec["target"] if kind is StoredFit else StoredCertificate.document[("spec", "target")]
            ).as_string()
            found.append((named == self.target) | named.contains(json.dumps(self.target), autoescape=True))
        return found


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None
