"""Take the rows of some columns from a table, to measure their dependence with no model."""

from dataclasses import replace
from typing import NamedTuple

from ergocert.core.errors import InputError
from ergocert.core.evidence.states import StatePath, find_states
from ergocert.core.limits import Limits
from ergocert.core.origins.points import Points
from ergocert.core.preparation.defaults import keep_period, resolve_seasons
from ergocert.core.preparation.size_limits import check_size
from ergocert.core.spec import DependenceQuestion
from ergocert.core.tables.table import Table

_LEAST_ROWS = 30


class ColumnRows(NamedTuple):
    """This holds the complete rows of some columns, ready for their dependence to be measured."""

    spec: DependenceQuestion  # resolved
    points: Points
    states: StatePath | None


def prepare_columns(table: Table, spec: DependenceQuestion, limits: Limits) -> ColumnRows:
    """Take the rows in the spec's period that have a value in every column that it names, and fill in its seasons.

    Raises:
        InputError: The table holds many series, has too few such rows, or is past a limit.
    """
    if table.panel:
        raise InputError(
            "Dependence is measured on one series. Upload it alone, picked with `series`.", fields=["series"]
        )
    table = keep_period(replace(table, cutoffs=None), spec)
    lags = {table.column(name, "columns").name: [0] for name in spec.columns or table.columns}
    check_size(table, len(table), lags, limits)
    points = Points.of(table, lags)
    if len(points := points.take(points.complete())) < _LEAST_ROWS:
        raise InputError(
            f"Too few rows: {len(points)} have a value in every one of these columns, and {_LEAST_ROWS} are needed."
        )
    spec = resolve_seasons(points, spec, [])
    return ColumnRows(spec, points, find_states(table, lags, spec.dependence))
