"""This module reads JSON: a list of records or JSON Lines one record at a time, or a small document with a table."""

import json
import re
from collections.abc import Iterator
from itertools import chain, zip_longest
from typing import Any

from ergocert.core.documents import once_each
from ergocert.core.errors import InputError, quote
from ergocert.core.limits import Limits
from ergocert.core.tables.grid import Grid, collect, make_grid
from ergocert.core.tables.options import ReadOptions

_LARGEST_VALUE, LONGEST_LINE = 2**24, 2**20
# It matches under a comment or a code fence too, so that such a file is refused as JSON and not read as CSV.
_START = re.compile(rb'\s*((```|//|#).{0,200}\s+){0,3}(\{\s*["}]|\[\s*([\[\]{]|-?[0-9.]+\s*,))')
_NEXT_VALUE = re.compile(r"[^\s,]")
_BETWEEN_RECORDS = re.compile(r'\}[\s,]{1,99}\{\s{0,99}"')
_SEND = 'Send a list of records, as [{"date": "2024-01-31", "rain": 1.5}], or one record on each line.'
# Numbers stay as they were written.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, object_pairs_hook=once_each)


def _invalid(text: str, place: int, cause: str) -> InputError:
    """Make the error for invalid JSON, which gives the line and the text at offset `place`."""
    line = text.count("\n", 0, place) + 1
    return InputError(f"This is not valid JSON, at line {line}, before {quote(text[place : place + 30])}: {cause}.")


def is_json(data: bytes) -> bool:
    """Say whether this UTF-8 text starts as JSON does."""
    return bool(_START.match(data))


def is_json_lines(text: str) -> bool:
    """Say whether the JSON object that this text starts with is followed by another."""
    try:
        head = text[:LONGEST_LINE].lstrip()
        following = _NEXT_VALUE.search(head, _DECODER.raw_decode(head)[1])
    except (ValueError, RecursionError):
        return False
    return bool(following and following[0] == "{")


def _values(text: str) -> Iterator[Any]:
    """Parse the items of a list, or values that follow one another, one at a time.

    The decoder sees only a window of the text, since no one call keeps memory in bounds. `json.loads` takes 790 MB for
    100 MB of records, and 25 times its size for a file of empty lists. ijson takes 2 GB for 30,000 opening brackets,
    and refuses the NaN that Python writes.
    """
    place = len(text) - len(text.lstrip())
    in_list = text.startswith("[", place)
    place, window, offset = place + in_list, "", -_LARGEST_VALUE
    while found := _NEXT_VALUE.search(text, place):
        if in_list and found[0] == "]" and not _NEXT_VALUE.search(text, found.end()):
            return
        if (place := found.start()) - offset >= _LARGEST_VALUE:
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
        place = offset + end
    if in_list:
        raise _invalid(text, place, "the list is cut short")


def _unwrap(document: dict[str, Any], warnings: list[str]) -> Iterator[Any]:
    """Find the records inside one JSON object, in any of the shapes that pandas and web services write."""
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
    """Turn a record into flat text cells. A record within it gives names such as wind.speed, and a list is refused."""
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
    """Read the cells of a JSON file. Numbers stay as the text that they were written as."""
    if between := _BETWEEN_RECORDS.search(text, 0, 2**16):
        limits.check_table(text.count(between[0]), 0)  # far sooner than by parsing them
    records = _values(text)
    if re.match(r"\s*\{", text) and not is_json_lines(text):
        records = chain(_unwrap(next(records), warnings), records)
    try:
        columns = collect((_flatten(record, number) for number, record in enumerate(records, 1)), limits)
    except UnicodeEncodeError as error:
        raise InputError(f"The value {quote(error.object)} holds half of a surrogate pair. Remove it.") from None
    return make_grid(list(columns), list(columns.values()), None, options, limits, warnings)
