"""JSON from users: strict models, and messages that name the field."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from ergocert.core.errors import InputError, quote, suggest

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class Document(BaseModel):
    """An immutable record that refuses unknown fields, NaN and infinity."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, serialize_by_alias=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_fields(cls, data: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for name in data if isinstance(data, dict) else ():
            if name not in known:
                raise ValueError(f"Unknown field {quote(name)}. {suggest(str(name), known)}")
        return data

    @classmethod
    def parse(cls, data: Any) -> Self:
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise InputError(explain(error.errors())) from None

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


def explain(errors: Iterable[Mapping[str, Any]]) -> str:
    """pydantic's first few errors, as sentences."""
    sentences = []
    for error in list(errors)[:5]:
        place = ".".join(str(part) for part in error["loc"] if part not in ("body", "query"))
        message = error["msg"].removeprefix("Value error, ").rstrip(".")
        if error["type"] not in ("value_error", "missing") and not isinstance(error["input"], dict | list):
            message += f", not {quote(error['input'])}"
        sentences.append(f"{place or 'The document'}: {message}{'' if message.endswith('?') else '.'}")
    return " ".join(sentences)


def _check_values(value: Any, place: str) -> None:
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"{place} is NaN or infinite, which JSON does not allow. Send a finite number, or null.")
    if isinstance(value, str) and _UNSTORABLE.search(value):
        raise InputError(f"{place} holds a NUL or half of a surrogate pair: {quote(value)}. Remove it.")
    if isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            _check_values(key, f"A name in {place}")
            _check_values(child, f"{place}.{key}")


def parse_json(data: bytes) -> Any:
    try:
        value = json.loads(data)
        _check_values(value, "$")
    except (ValueError, RecursionError) as error:
        raise InputError(f"This is not valid JSON: {error}.") from None
    return value
