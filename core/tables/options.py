"""How a file is to be read."""

from typing import Literal
from zoneinfo import available_timezones

from pydantic import Field, field_validator

from ergocert.core.documents import Document
from ergocert.core.errors import quote, suggest

Duplicates = Literal["refuse", "first", "last", "mean"]


class ReadOptions(Document):
    name: str | None = Field(None, max_length=200, pattern=r"^[^\x00]*$")
    time: str | None = Field(None, description="A column, a date and an hour column joined by a comma, or none.")
    missing: list[str] = Field([], max_length=50, description="Further spellings of a missing value.")
    day_first: bool | None = Field(None, description="Whether 01/02/2024 is the first of February.")
    timezone: str | None = Field(None, description="The zone of local times and calendar inputs.")
    duplicates: Duplicates = Field("refuse", description="What to do with rows that share a time.")

    @field_validator("timezone")
    @classmethod
    def _check_timezone(cls, name: str | None) -> str | None:
        if name is not None and name not in (zones := available_timezones()):
            raise ValueError(f"There is no zone {quote(name)}. {suggest(name, sorted(zones))}")
        return name
