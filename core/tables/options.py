"""How a file is to be read."""

import re
from typing import Literal
from zoneinfo import available_timezones

from pydantic import Field, field_validator

from ergocert.core.documents import Document
from ergocert.core.errors import quote, suggest

Duplicates = Literal["refuse", "first", "last", "mean"]

_COMMA_DECIMAL = re.compile(r"[-+]?[0-9]+,[0-9]+")


class ReadOptions(Document):
    name: str | None = Field(default=None, max_length=200, pattern=r"^[^\x00]*$")
    time: str | None = Field(
        default=None, description="A column, a date and an hour column joined by a comma, or none."
    )
    missing: list[str] = Field(default=[], max_length=50, description="Further spellings of a missing value.")
    day_first: bool | None = Field(default=None, description="Whether 01/02/2024 is the first of February.")
    timezone: str | None = Field(default=None, description="The zone of local times and calendar inputs.")
    duplicates: Duplicates = Field(default="refuse", description="What to do with rows that share a time.")

    @field_validator("missing")
    @classmethod
    def _split_lists(cls, spellings: list[str]) -> list[str]:
        """-200,-999 is two spellings, and -200,0 is one number."""
        return [part for text in spellings for part in ([text] if _COMMA_DECIMAL.fullmatch(text) else text.split(","))]

    @field_validator("timezone")
    @classmethod
    def _check_timezone(cls, name: str | None) -> str | None:
        if name is not None and name not in (zones := available_timezones()):
            raise ValueError(f"There is no zone {quote(name)}. {suggest(name, sorted(zones))}")
        return name
