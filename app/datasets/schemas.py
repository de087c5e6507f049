"""A data set, as the routes give it."""

from datetime import datetime
from typing import Self

from pydantic import Field

from ergocert.app.http.lists import DatedQuery, Name
from ergocert.core.tables.description import TableDescription
from ergocert.core.tables.options import ReadOptions
from ergocert.store.datasets import parent_of
from ergocert.store.tables import Dataset


class DatasetsQuery(DatedQuery):
    name: Name | None = None


class DatasetView(TableDescription):
    id: str
    parent: str | None = Field(default=None, description="The data set that it adds rows to.")
    name: str | None
    sha256: str
    created_at: datetime
    upload: ReadOptions
    warnings: list[str]

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        stored = {name: getattr(dataset, name) for name in ("id", "sha256", "created_at", "upload", "warnings")}
        return cls.model_validate(
            {"name": dataset.upload["name"], "parent": parent_of(dataset), **stored, **dataset.description}
        )
