"""Lists in pages, and their filters."""

from typing import Annotated, Generic, TypeVar

from pydantic import BaseModel, Field, field_validator

from ergocert.core.documents import Document

Item = TypeVar("Item")


class PageQuery(Document):
    limit: int = Field(default=50, ge=1, le=200)
    cursor: str | None = Field(default=None, pattern=r"^[0-9]{1,18}$", description="The `next` of the page before.")


class LabelledQuery(PageQuery):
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


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None
