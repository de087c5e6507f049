"""A data set, as the routes give it."""

from datetime import datetime
from typing import Self

from ergocert.core.tables.description import TableDescription
from ergocert.core.tables.options import ReadOptions
from ergocert.store.tables import Dataset


class DatasetView(TableDescription):
    id: str
    name: str | None
    sha256: str
    created_at: datetime
    upload: ReadOptions
    warnings: list[str]

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        stored = {name: getattr(dataset, name) for name in ("id", "sha256", "created_at", "upload", "warnings")}
        return cls.model_validate({"name": dataset.upload["name"], **stored, **dataset.description})
