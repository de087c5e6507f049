"""Respell the columns in a spec with the table's own names, since a user may give another case, or padding."""

from collections.abc import Callable
from typing import Any, TypeVar

from ergocert.core.errors import InputError, quote
from ergocert.core.forecasters.source import Source
from ergocert.core.metrics.catalogue import MetricSpec
from ergocert.core.spec import Requirement, SeriesSpec
from ergocert.core.tables.table import Table
from ergocert.core.tables.text import name_matcher

AnySeriesSpec = TypeVar("AnySeriesSpec", bound=SeriesSpec)

_NAMING_FIELDS = (
    "target",
    "inputs",
    "known_ahead",
    "ranges",
    "by",
    "baseline",
    "prediction",
    "columns",
    "metric",
    "requirements",
)


def _renamed(value: Any, match: Callable[[str], str]) -> Any:
    """Copy the value of a spec's field, passing each column name in it through `match`."""
    if isinstance(value, str):
        return match(value)
    if isinstance(value, list):
        return [_renamed(item, match) for item in value]
    if isinstance(value, Source):
        return value.model_copy(update={"column": _renamed(value.column, match)})
    if isinstance(value, MetricSpec):
        return value.model_copy(update={option: match(name) for option, name in value.columns.items()})
    if isinstance(value, Requirement):
        return value.model_copy(update={name: _renamed(getattr(value, name), match) for name in ("metric", "target")})
    if not isinstance(value, dict):
        return value
    renamed = {}
    for given, item in value.items():
        if (name := match(given)) in renamed:
            raise InputError(f"The spec names the column {quote(name)} twice in one field. Name it once.")
        renamed[name] = item
    return renamed


def with_table_names(table: Table, spec: AnySeriesSpec) -> AnySeriesSpec:
    """Copy the spec with each column spelt as in the table. Two keys for one column raise an InputError."""
    match = name_matcher(table.columns)
    named = {field: value for field, value in spec if field in _NAMING_FIELDS and (field, value) != ("inputs", "auto")}
    return spec.model_copy(update={field: _renamed(value, match) for field, value in named.items()})
