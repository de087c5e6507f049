"""Records as CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _cell(value: object) -> object:
    """Users' text must not run as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def as_csv(records: Sequence[Mapping[str, object]]) -> str:
    names, text = list(dict.fromkeys(name for record in records for name in record)), io.StringIO()
    (writer := csv.writer(text)).writerow(map(_cell, names))
    writer.writerows([_cell(record.get(name)) for name in names] for record in records)
    return text.getvalue()


def flattened(record: Mapping[str, Any]) -> dict[str, object]:
    """With a series' own columns first, and each other mapping as columns such as `probabilities.yes`."""
    fields = {name: value for name, value in record.items() if name != "series"}
    flat: dict[str, object] = {
        f"series.{name}" if name in fields else name: value for name, value in record.get("series", {}).items()
    }
    for name, value in fields.items():
        flat |= {f"{name}.{key}": part for key, part in value.items()} if isinstance(value, dict) else {name: value}
    return flat
