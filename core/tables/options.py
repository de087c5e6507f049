"""Options say how a file is read. A certificate keeps them, so that the file can be read in the same way again."""

import codecs
import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from ergocert.core.documents import Document, optional
from ergocert.core.errors import FieldsError, quote, suggest
from ergocert.core.tables.text import fold
from ergocert.core.tables.time.events import EVENTS
from ergocert.core.tables.time.stated import parse_hours, parse_step, parse_weekdays
from ergocert.core.tables.time.steps import StatedClock
from ergocert.core.tables.time.zones import known_zones

Duplicates = Literal["refuse", "first", "last", "mean", "sum"]
Mark = Literal[".", ","]
Text = Annotated[str, Field(max_length=1000, pattern=r"^[^\x00]*$")]

_COMMA_DECIMAL = re.compile(r"[-+]?[0-9]+,[0-9]+")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
# Python has other codecs, such as zlib and punycode, that are no character sets.
_CHARACTER_SETS = ("utf-8", "utf-16", "ascii", "cp", "iso", "mac", "koi8", "shift_jis", "euc", "gb", "big5", "tis")
_OF_A_SPEC = ("target", "prediction", "horizon", "metric", "inputs")


class ReadOptions(Document):
    """These parameters say how a file is read. Whatever is left out has a default, or is found from the file."""

    name: str | None = Field(
        default=None, max_length=200, pattern=r"^[^\x00]*$", description="A name for the data set."
    )
    time: Text | None = Field(default=None, description="The time column, several joined by commas, or none.")
    missing: list[Text] = Field(default=[], max_length=50, description="Further spellings of a missing value.")
    day_first: bool | None = Field(default=None, description="Whether 01/02/2024 is the first of February.")
    timezone: str | None = Field(default=None, description="The zone of local times and calendar inputs.")
    step: Text | None = optional(description="The time step as an ISO 8601 duration, such as PT1H, or events.")
    weekdays: Text | None = optional(description="The days that have rows, such as mon,tue,wed,thu,fri.")
    hours: Text | None = optional(description="The times of day that have rows, such as 09:00-16:00.")
    duplicates: Duplicates = Field(default="refuse", description="What to do with rows that share a time or a step.")
    absent: Literal["gap", "zero"] | None = optional(description="Whether a step with no row is unknown, or is 0.")
    origin: Text | None = optional(description="The column of a back-test's cutoffs or folds, or none.")
    series: list[Text] = Field(default=[], max_length=10, description="COLUMN=VALUE: keep only such rows.")
    series_by: Text | None = optional(description="The columns that tell many series apart, joined by commas, or none.")
    wide: bool | None = optional(description="Each column is a series, or each row. They become `series` and `value`.")
    categories: list[Text] = Field(
        default=[], max_length=1000, description="Columns to read as labels, joined by commas."
    )
    numbers: list[Text] = Field(
        default=[], max_length=1000, description="Columns to read as numbers, joined by commas."
    )
    decimal: Mark | None = Field(default=None, description="The decimal mark, where the file leaves it in doubt.")
    separator: str | None = Field(default=None, description="One character, or tab, space or semicolon.")
    encoding: Text = Field(default="utf-8", description="Of a text file with no byte-order mark, such as cp1252.")
    header_row: int | None = Field(
        default=None, ge=0, le=400, description="The row of names, from 1, or 0 if there is none."
    )
    sheet: Text | None = Field(default=None, description="The sheet of a workbook. By default, the first with data.")

    @property
    def clock(self) -> StatedClock:
        """Return the stated `step`, `weekdays` and `hours`, parsed."""
        return StatedClock(
            parse_step(self.step) if self.step else None,
            parse_weekdays(self.weekdays) if self.weekdays else None,
            parse_hours(self.hours) if self.hours else None,
        )

    @property
    def is_of_events(self) -> bool:
        """Say whether the rows are events at irregular times, which keep to no step."""
        return fold(self.step or "") == EVENTS

    def unknown_fields(self) -> list[str]:
        """List the fields that need a newer version. Stored parameters may hold `reading`, which has no effect."""
        return [name for name in super().unknown_fields() if name != "reading"]

    @model_validator(mode="before")
    @classmethod
    def _refuse_a_question(cls, data: Any) -> Any:
        """Refuse a field such as `target`, which belongs in a spec and not in an upload."""
        if isinstance(data, dict) and (asked := [name for name in _OF_A_SPEC if name in data]):
            raise ValueError(
                f"`{asked[0]}` belongs in the spec of a fit or a certificate. An upload only reads the file."
            )
        return data

    @model_validator(mode="after")
    def _check_events(self) -> Self:
        """Refuse the parameters that are about steps or series, where the rows are events."""
        given = {name: getattr(self, name) for name in ("weekdays", "hours", "absent", "origin", "series_by", "wide")}
        unused = [name for name, value in given.items() if value and fold(str(value)) != "none"]
        if self.is_of_events and (unused := unused + ["duplicates"] * (self.duplicates != "refuse")):
            raise FieldsError(
                f"With a `step` of events, every row is kept, and all form one sequence. Leave `{unused[0]}` out.",
                fields=["step", unused[0]],
            )
        return self

    @field_validator("step", "weekdays", "hours")
    @classmethod
    def _check_clock(cls, text: str | None, info: ValidationInfo) -> str | None:
        if text:
            {"step": parse_step, "weekdays": parse_weekdays, "hours": parse_hours}[str(info.field_name)](text)
        return text or None

    @field_validator("missing")
    @classmethod
    def _split_lists(cls, spellings: list[str]) -> list[str]:
        """Split spellings at commas, so that -200,-999 is two of them. But -200,0 is one number, and stays whole."""
        parts = [part for text in spellings for part in ([text] if _COMMA_DECIMAL.fullmatch(text) else text.split(","))]
        if len(parts) > 50:
            raise ValueError("Give at most 50 spellings.")
        return parts

    @field_validator("timezone")
    @classmethod
    def _check_timezone(cls, name: str | None) -> str | None:
        if name is not None and name not in (zones := known_zones()):
            raise ValueError(f"There is no zone {quote(name)}. {suggest(name, sorted(zones))}")
        return name

    @field_validator("series")
    @classmethod
    def _check_series(cls, picks: list[str]) -> list[str]:
        """Refuse a pick that is not written as COLUMN=VALUE."""
        for pick in picks:
            if "=" not in pick:
                raise ValueError(f"Write it as COLUMN=VALUE, such as station=north, not {quote(pick)}.")
        return picks

    @field_validator("separator")
    @classmethod
    def _check_separator(cls, given: str | None) -> str | None:
        """Turn a name such as tab into its character, and refuse what cannot be a separator."""
        mark = given and _SEPARATOR_NAMES.get(given.lower(), given)
        if mark is not None and not re.fullmatch(r"[\t !#-/:-@^_`|~]", mark):
            raise ValueError(f"Give one punctuation mark, or one of {', '.join(_SEPARATOR_NAMES)}, not {quote(given)}.")
        return mark

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, name: str) -> str:
        """Return the encoding's standard name, and refuse one that is not a character set."""
        try:
            known = codecs.lookup(name).name
        except LookupError:
            known = ""
        if not known.startswith(_CHARACTER_SETS):
            raise ValueError(f"There is no encoding {quote(name)}. Usual ones are utf-8, cp1252, utf-16 and shift_jis.")
        return known
