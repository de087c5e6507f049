"""This module thins one column of one series for a plot, so that neither a spike nor a gap is lost."""

import numpy as np
import pandas as pd

from ergocert.app.http.pool import Context
from ergocert.app.previews.schemas import Point, Values, ValuesQuery
from ergocert.core.errors import InputError, quote
from ergocert.core.tables.table import Table
from ergocert.store import datasets


def _column(table: Table, name: str | None) -> str:
    """Return the name of the column to plot: the one asked for, or else the first of numbers that varies."""
    if name is not None:
        if (column := table.column(name, "column")).type == "category":
            raise InputError(
                f"`column` names {quote(column.name)}, which holds labels, not numbers.", fields=["column"]
            )
        return column.name
    if not (columns := [one for one in table.columns.values() if one.type != "category"]):
        raise InputError("This data set has no column of numbers.", fields=["column"])
    return max(columns, key=lambda one: (pd.Series(table.values[one.name]).nunique() > 1, one.type == "number")).name


def _member(table: Table, picks: list[str]) -> int:
    """Return the index of the first series that matches the COLUMN=VALUE `picks`, or 0 for a table of one series."""
    if table.panel is None and picks:
        raise InputError("`series` picks among many series, and this data set is of one.", fields=["series"])
    return int(np.argmax(table.panel.matching(picks))) if table.panel else 0


def _steps_per_point(span: int, points: int, season: int) -> int:
    """Choose how many steps each plotted point covers, so that `span` steps fit in `points` points.

    A long span gets whole seasons, since means over parts of one would show a beat that the series does not have.
    """
    least = -(-span // points)
    return least if least == 1 or span < 40 * season else -(-least // season) * season


def thinned(table: Table, query: ValuesQuery) -> Values:
    """Summarise one column of one series as points with a least, mean and greatest value. A null point marks a gap."""
    name, series_id = _column(table, query.column), _member(table, query.series)
    rows = np.flatnonzero((table.series_ids == series_id) & ~np.isnan(table.values[name]))[
        -(query.last or len(table)) :
    ]
    answer = Values(
        column=name, series=table.panel.named(series_id) if table.panel else {}, steps_per_point=1, points=[]
    )
    if not len(rows):
        return answer
    ticks, values = table.ticks[rows] - table.ticks[rows[0]], table.values[name][rows]
    answer.steps_per_point = size = _steps_per_point(int(ticks[-1]) + 1, query.points, table.clock.season())
    spells, starts = np.unique(ticks // size, return_index=True)
    times = table.times[rows]
    for place, spell in enumerate(np.split(values, starts[1:])):
        if place and spells[place] > spells[place - 1] + 1:
            gap = table.clock.advance(int(times[starts[place] - 1]), 1)
            answer.points.append(Point(time=table.clock.show_one(gap), low=None, mean=None, high=None))
        time = table.clock.show_one(times[starts[place]])
        answer.points.append(Point(time=time, low=spell.min(), mean=spell.mean(), high=spell.max()))
    return answer


def values(context: Context, team: str, dataset_id: str, query: ValuesQuery) -> Values:
    """Return one column of one of a data set's series, thinned for a plot. Only that series' shard is read."""
    with context.database.read() as session:
        shards = datasets.open_shards(session, team, dataset_id)
        table = shards.load(int(np.searchsorted(shards.edges, _member(shards.outline, query.series), "right")) - 1)
    return thinned(table, query)
