"""From a table to the rows of some columns, to measure their dependence with no model."""

from dataclasses import replace
from typing import NamedTuple

from ergocert.core.errors import InputError
from ergocert.core.limits import Limits
from ergocert.core.rows.inputs import check_size
from ergocert.core.rows.resolve import keep_period, resolve_seasons
from ergocert.core.rows.series import Series
from ergocert.core.rows.states import StatePath, find_states
from ergocert.core.spec import DependenceQuestion
from ergocert.core.tables.table import Table

_LEAST_ROWS = 30


class ColumnRows(NamedTuple):
    spec: DependenceQuestion  # resolved
    series: Series
    states: StatePath | None


def prepare_columns(table: Table, spec: DependenceQuestion, limits: Limits) -> ColumnRows:
    if table.panel:
        raise InputError("Dependence is measured on one series. Upload it alone, picked with `series`.")
    table = keep_period(replace(table, cutoffs=None), spec)
    lags = {table.column(name, "columns").name: [0] for name in spec.columns or table.columns}
    check_size(table, lags, limits)
    series = Series.of(table, lags)
    if len(series := series.take(series.complete())) < _LEAST_ROWS:
        raise InputError(
            f"Too few rows: {len(series)} have a value in every one of these columns, and {_LEAST_ROWS} are needed."
        )
    spec = resolve_seasons(series, spec, [])
    return ColumnRows(spec, series, find_states(table, lags, spec.dependence))
