"""These records are what the routes of data sets take and give."""

from datetime import datetime
from typing import Self

from pydantic import BaseModel, Field

from ergocert.app.http.lists import Name, SearchQuery
from ergocert.core.tables.description import TableDescription
from ergocert.core.tables.options import ReadOptions
from ergocert.store.datasets import parent_of
from ergocert.store.tables import Dataset


class DatasetsQuery(SearchQuery):
    """The filters for a list of data sets."""

    name: Name | None = None


class DatasetView(TableDescription):
    """A stored data set: what its table holds, and how its file was read."""

    id: str
    parent: str | None = Field(default=None, description="The data set that it adds rows to.")
    name: str | None
    sha256: str
    created_at: datetime
    upload: ReadOptions
    warnings: list[str]

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        """Build the full view of a stored data set."""
        stored = {name: getattr(dataset, name) for name in ("id", "sha256", "created_at", "warnings")}
        stored["upload"] = ReadOptions.read(dataset.upload)
        return cls.model_validate(
            {"name": dataset.upload["name"], "parent": parent_of(dataset), **stored, **dataset.description}
        )


class ShortDataset(BaseModel):
    """A data set in short, as a list gives it with `view=short`."""

    id: str
    created_at: datetime
    name: str | None
    parent: str | None
    rows: int
    columns: int
    series: int | None = Field(description="How many, where it holds many.")
    step: str | None = Field(description="This and the two ends are null with no time column.")
    timezone: str | None = Field(default=None, description="Of its own clock. Null is UTC.")
    start: str | int | None
    end: str | int | None

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        """Build the short view from the summary that is stored with the data set."""
        return cls(id=dataset.id, created_at=dataset.created_at, parent=parent_of(dataset), **dataset.brief)
