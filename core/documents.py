"""This module reads JSON as typed records, with error messages that name the field."""

import json
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, model_validator

from ergocert.core.errors import FieldsError, InputError, Mistake, quote, suggest

WRITTEN_BY_ERGOCERT = "written by Ergocert"
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class Document(BaseModel):
    """A document is an immutable record that refuses NaN and infinity. Only `read` accepts unknown fields."""

    model_config = ConfigDict(extra="allow", frozen=True, allow_inf_nan=False, serialize_by_alias=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_fields(cls, data: Any, info: ValidationInfo) -> Any:
        if isinstance(data, dict) and info.context != WRITTEN_BY_ERGOCERT:
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for name in data:
                if name not in known:
                    raise ValueError(f"Unknown field {quote(name)}. {suggest(str(name), known)}")
        return data

    @classmethod
    def _validated(cls, data: Any, context: str | None) -> Self:
        """Validate data as this record, and raise any of pydantic's errors as an `InputError`."""
        try:
            return cls.model_validate(data, context=context)
        except ValidationError as error:
            raise refusal(error.errors()) from None

    @classmethod
    def parse(cls, data: Any) -> Self:
        """Validate what a user wrote, and raise `InputError` for any mistake, including an unknown field."""
        return cls._validated(data, None)

    @classmethod
    def read(cls, data: Any) -> Self:
        """Validate what Ergocert wrote. A newer version may have added fields, which are kept."""
        return cls._validated(data, WRITTEN_BY_ERGOCERT)

    def to_dict(self) -> dict[str, Any]:
        """Return the record as a dictionary of plain JSON values."""
        return self.model_dump(mode="json")

    def with_body(self, body: "Document") -> Self:
        """Add to this query the fields that the request's body sets too. One that they set differently is refused."""
        sent = {name: getattr(body, name) for name in type(self).model_fields if name in body.model_fields_set}
        sent = {name: value for name, value in sent.items() if value is not None}
        for name in self.model_fields_set & sent.keys():
            if getattr(self, name) != sent[name]:
                raise InputError(
                    f"`{name}` is {quote(getattr(self, name))} in the query and {quote(sent[name])} in the body. "
                    "Give it once.",
                    fields=[name],
                )
        return self.model_copy(update=sent)

    def unknown_fields(self) -> list[str]:
        """List the dotted paths of the unknown fields that `read` kept, at any depth, each once."""
        found = list(self.model_extra or {})
        for name, field in type(self).model_fields.items():
            value = getattr(self, name)
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, Document):
                    found += [f"{field.alias or name}.{path}" for path in child.unknown_fields()]
        return list(dict.fromkeys(found))


def optional(**constraints: Any) -> Any:
    """Declare a field that is None by default, and is left out of the JSON while it is None."""
    return Field(default=None, exclude_if=lambda value: value is None, **constraints)


def refusal(errors: Sequence[Mapping[str, Any]]) -> InputError:
    """Turn pydantic's first few errors into one `InputError`, with a sentence for each that names its field."""
    mistakes, fields = [], []
    for error in errors[:5]:
        place = ".".join(str(part) for part in error["loc"] if part not in ("body", "query"))
        cause = error.get("ctx", {}).get("error")
        message = str(cause if isinstance(cause, ValueError) else error["msg"]).rstrip(".")
        if error["type"] not in ("value_error", "missing") and not isinstance(error["input"], dict | list):
            message += f", not {quote(error['input'])}"
        mistakes.append(Mistake(place, message + "." * (not message.endswith("?"))))
        within = cause.fields if isinstance(cause, FieldsError) else []
        fields += [place, *(f"{place}.{name}" if place else name for name in within)]
    sentences = (f"{path or 'The document'}: {message}" for path, message in mistakes)
    refused = InputError(" ".join(sentences), fields=dict.fromkeys(filter(None, fields)))
    refused.mistakes = mistakes
    return refused


def _check_values(value: Any, place: str) -> None:
    """Refuse NaN, infinity and text that no database stores, anywhere in parsed JSON. `place` is the value's path."""
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"{place} is NaN or infinite, which JSON does not allow. Send a finite number, or null.")
    if isinstance(value, str) and _UNSTORABLE.search(value):
        raise InputError(f"{place} holds a NUL or half of a surrogate pair: {quote(value)}. Remove it.")
    if isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            _check_values(key, f"A name in {place}")
            _check_values(child, f"{place}.{key}")


def once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Make a JSON object from its pairs, and refuse a name that comes twice, since one of its values would be lost."""
    if len(fields := dict(pairs)) < len(pairs):
        ((twice, _),) = Counter(name for name, _ in pairs).most_common(1)
        raise InputError(f"This JSON has the name {quote(twice)} twice in one object. Give each name once.")
    return fields


def parse_json(data: bytes) -> Any:
    """Parse JSON that a user sent. NaN, infinity, repeated names and text that no database stores are refused."""
    try:
        value = json.loads(data, object_pairs_hook=once_each)
        _check_values(value, "$")
    except (ValueError, RecursionError) as error:
        raise InputError(f"This is not valid JSON: {error}.") from None
    return value
