"""This module writes records as CSV that is safe to open in a spreadsheet, and that reads back the same.

Text that a spreadsheet would run as a formula gets an apostrophe before it, which is called its guard here. So does
such text that has apostrophes before it already, so that taking one off always gives the text back.
"""

import csv
import io
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

_NEEDS_GUARD = re.compile(r"'*[=+\-@\t\r]")


def guarded(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula. Other values stay as they are."""
    return f"'{value}" if isinstance(value, str) and _NEEDS_GUARD.match(value) else value


def without_guards(texts: Collection[str]) -> dict[str, str]:
    """Map each guarded text of one column to the text without its guard.

    Where any text lacks a guard that it needs, the column was never guarded. Its apostrophes are then its own, and
    the result is empty.
    """
    risky = [text for text in texts if _NEEDS_GUARD.match(text)]
    return {text: text[1:] for text in risky} if all(text.startswith("'") for text in risky) else {}


def as_csv(records: Sequence[Mapping[str, object]]) -> str:
    """Write records as CSV, with a column for every name in any of them."""
    names = dict.fromkeys(name for record in records for name in record)
    return columns_as_csv({name: [record.get(name) for record in records] for name in names})


def columns_as_csv(columns: Mapping[str, Sequence[object]]) -> str:
    """Write columns of equal length as CSV, under their names. Text that looks like a formula is guarded."""
    (writer := csv.writer(text := io.StringIO())).writerow(map(guarded, columns))
    writer.writerows(zip(*(map(guarded, values) for values in columns.values()), strict=True))
    return text.getvalue()


def flattened(record: Mapping[str, Any]) -> dict[str, object]:
    """Flatten a record for CSV, with its series' columns first, and other mappings as in `probabilities.yes`."""
    fields = {name: value for name, value in record.items() if name != "series"}
    flat: dict[str, object] = {
        f"series.{name}" if name in fields else name: value for name, value in record.get("series", {}).items()
    }
    for name, value in fields.items():
        flat |= {f"{name}.{key}": part for key, part in value.items()} if isinstance(value, dict) else {name: value}
    return flat
