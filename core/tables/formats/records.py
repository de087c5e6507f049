"""JSON: a list of records or JSON Lines, one record at a time, or a small document that holds a table."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from typing import Any

from ergocert.core.documents import once_each
from ergocert.core.errors import InputError, quote
from ergocert.core.limits import Limits
from ergocert.core.tables.grid import Grid, collect, make_grid
from ergocert.core.tables.options import ReadOptions

# Parsed JSON takes many times its size, so only this much is parsed at once.
_LARGEST_VALUE = 2**24
_NOT_BLANK = re.compile(r"\S")
_BETWEEN_RECORDS = re.compile(r'\}[\s,]{1,99}\{\s{0,99}"')
_SEND = 'Send a list of records, as [{"date": "2024-01-31", "rain": 1.5}], or one record on each line.'
# Numbers stay as they were written.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, object_pairs_hook=once_each)


def _invalid(text: str, place: int, cause: str) -> InputError:
    line = text.count("\n", 0, place) + 1
    return InputError(f"This is not valid JSON, at line {line}, before {quote(text[place : place + 30])}: {cause}.")


def _past_blanks(text: str, place: int) -> int:
    return found.start() if (found := _NOT_BLANK.search(text, place)) else len(text)


def _values(text: str) -> Iterator[Any]:
    """The items of a list, or values that follow one another."""
    place = _past_blanks(text, 0)
    if in_list := text.startswith("[", place):
        place = _past_blanks(text, place + 1)
        if text.startswith("]", place):
            return
    window, offset = "", -_LARGEST_VALUE
    while place < len(text):
        if place - offset >= _LARGEST_VALUE:
            window, offset = text[place : place + 2 * _LARGEST_VALUE], place
        try:
            value, end = _DECODER.raw_decode(window, place - offset)
        except RecursionError:
            raise _invalid(text, place, "it is nested too deeply") from None
        except json.JSONDecodeError as error:
            if offset + error.pos - place > _LARGEST_VALUE:
                raise InputError(f"One JSON value is longer than {_LARGEST_VALUE:,} characters. {_SEND}") from None
            raise _invalid(text, offset + error.pos, error.msg.removesuffix(" at").lower()) from None
        yield value
        place = _past_blanks(text, offset + end)
        if in_list:
            mark, place = text[place : place + 1], _past_blanks(text, place + 1)
            if mark == "]" and place == len(text):
                return
            if mark != ",":
                raise _invalid(text, place, "expecting a comma, or the end of the list and of the file")
    if in_list:
        raise _invalid(text, place, "the list is cut short")


def _unwrap(document: dict[str, Any], warnings: list[str]) -> Iterator[Any]:
    """The records of a document, in the shapes that pandas and web services write."""
    values = list(document.values())
    if isinstance(names := document.get("columns"), list) and isinstance(rows := document.get("data"), list):
        if not all(isinstance(row, list) and len(row) == len(names) for row in rows):
            raise InputError(f"Each row of `data` must be a list of {len(names)} values, one for each of `columns`.")
        index = document["index"] if isinstance(document.get("index"), list) else []
        pairs = zip_longest(index[: len(rows)], rows)
        return (once_each([("", key), *zip(map(str, names), row, strict=True)]) for key, row in pairs)
    lists = [name for name, value in document.items() if isinstance(value, list) and value]
    if len(tables := [name for name in lists if isinstance(document[name][0], dict)]) > 1:
        raise InputError(f"{' and '.join(map(quote, tables[:3]))} each hold records. {_SEND}")
    if tables:
        warnings.append(f"The records are read from {quote(tables[0])}.")
        return (record for record in document[tables[0]])
    if values and all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return (dict(zip(document, row, strict=True)) for row in zip(*values, strict=True))
    if values and all(isinstance(value, dict) and value.keys() == values[0].keys() for value in values):
        if all(key[:1].isdigit() for key in values[0]):
            return ({"": key} | {name: column[key] for name, column in document.items()} for key in values[0])
        return ({"": key} | record for key, record in document.items())
    if len(values) > 1 and all(key[:1].isdigit() for key in document):
        return ({"": key, "value": value} for key, value in document.items())
    return iter([document])


def _flatten(record: Any, number: int, prefix: str = "") -> dict[str, str]:
    """A record within a record gives names such as wind.speed."""
    if not isinstance(record, dict):
        raise InputError(f"Item {number} is no record with names. {_SEND}")
    flat: list[tuple[str, str]] = []
    for name, value in record.items():
        if isinstance(value, str):
            flat.append((prefix + name, value))
        elif isinstance(value, dict) and len(prefix + name) < 200:
            flat += _flatten(value, number, f"{prefix}{name}.").items()
        elif isinstance(value, list | dict):
            raise InputError(f"{quote(prefix + name)} in record {number} holds a list, not one value. {_SEND}")
        else:
            flat.append((prefix + name, "" if value is None else str(value).lower()))
    return once_each(flat)


def read_records(text: str, options: ReadOptions, limits: Limits, warnings: list[str]) -> Grid:
    if between := _BETWEEN_RECORDS.search(text, 0, 2**16):
        limits.check_table(text.count(between[0]), 0)  # far sooner than by parsing them
    values = _values(text)
    first = list(islice(values, 2))
    is_document = len(first) == 1 and text.startswith("{", _past_blanks(text, 0))
    records = _unwrap(first[0], warnings) if is_document else chain(first, values)
    try:
        columns = collect((_flatten(record, number) for number, record in enumerate(records, 1)), limits)
    except UnicodeEncodeError as error:
        raise InputError(f"The value {quote(error.object)} holds half of a surrogate pair. Remove it.") from None
    return make_grid(list(columns), list(columns.values()), None, options, limits, warnings)
