"""A spec may name a column in another case, or with padding. It is echoed with the table's own names."""

from typing import Any, TypeVar

from ergocert.core.errors import InputError, quote
from ergocert.core.spec import Source, Stretch
from ergocert.core.tables.table import Table
from ergocert.core.tables.text import match_name

AnyStretch = TypeVar("AnyStretch", bound=Stretch)

_NAMING_FIELDS = ("target", "inputs", "known_ahead", "ranges", "by", "baseline", "prediction", "columns")


def _renamed(value: Any, names: list[str]) -> Any:
    if isinstance(value, str):
        return match_name(value, names)
    if isinstance(value, list):
        return [_renamed(item, names) for item in value]
    if isinstance(value, Source):
        return value.model_copy(update={"column": _renamed(value.column, names)})
    if not isinstance(value, dict):
        return value
    renamed = {}
    for given, item in value.items():
        if (name := match_name(given, names)) in renamed:
            raise InputError(f"The spec names the column {quote(name)} twice in one field. Name it once.")
        renamed[name] = item
    return renamed


def with_own_names(table: Table, spec: AnyStretch) -> AnyStretch:
    names = list(table.columns)
    return spec.model_copy(update={field: _renamed(value, names) for field, value in spec if field in _NAMING_FIELDS})
