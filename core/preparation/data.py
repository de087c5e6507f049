"""Settle the data of a fit: its columns, its period, and the series that a network trains on."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ergocert.core.errors import InputError, quote
from ergocert.core.limits import Limits
from ergocert.core.origins.cycles import Coverage
from ergocert.core.preparation import outline
from ergocert.core.preparation.defaults import choose_rows
from ergocert.core.preparation.future_inputs import with_future_inputs
from ergocert.core.preparation.in_flight import with_events_in_flight
from ergocert.core.spec import Spec
from ergocert.core.tables.conform import recoded
from ergocert.core.tables.shards import Shards
from ergocert.core.tables.table import Table
from ergocert.core.tables.text import match_name


class FitData(NamedTuple):
    """This holds the rows in a spec's period, with their columns as the fit reads them."""

    trained: Table  # up to each series' last outcome. Of a large panel, it has a sample of the series
    past: Shards  # likewise, but with every series. All three share the ticks of its outline
    with_future: Shards
    rows: int  # in `past`
    whole: Coverage  # of the data set, before `from` and `to`


def _without_cutoffs(table: Table, spec: Spec) -> Table:
    """Drop a table's cutoffs, since a fit has origins of its own.

    Each time keeps its latest forecast, which those origins may not know yet. So it raises an InputError if the fit
    would read ahead in a column that differs from cutoff to cutoff.
    """
    if (cutoffs := table.cutoffs) is None:
        return table
    early = [name for name, lags in spec.lags.items() if min(lags, default=spec.furthest) < spec.furthest]
    named = [*spec.known_ahead, *early, spec.baseline and spec.baseline.column, spec.by]
    for name in (match_name(str(name), table.columns) for name in filter(None, named)):
        if name in table.columns and cutoffs.differs_by_origin(name):
            raise InputError(
                f"{quote(name)} has a value for each cutoff, so a fit cannot tell which was known at its own origins. "
                "Leave it out, or upload the series with one row for each time."
            )
    return replace(table, cutoffs=None)


def is_read_in_shards(spec: Spec, series: int) -> bool:
    """Say whether a fit to so many series can read them a few at a time. With a `holdout`, it trains on them all."""
    return series > 1 and spec.holdout is None


def _like(shard: Table, settled: Table, spec: Spec) -> Table:
    """Cut a shard to the spec's period, and give it the columns that were settled on the outline."""
    period = outline.in_period(shard, spec)
    values = {name: recoded(period, name, column) for name, column in settled.columns.items()}
    return replace(period, columns=settled.columns, values=values)


def fit_data(
    data: Table | Shards, spec: Spec, limits: Limits, warnings: list[str], is_fold: bool
) -> tuple[FitData, Spec]:
    """Make a fit's data ready, and give its spec with the horizon of any events. A fold's columns are ready already.

    Raises:
        InputError: The columns or the period do not suit the spec, or there are too many rows to hold at once.
    """
    shards = Shards.of(data)
    if shards.outline.cutoffs:
        shards = Shards.of(_without_cutoffs(shards.outline, spec))
    is_large = is_read_in_shards(spec, len(shards)) and shards.rows > outline.SAMPLE_ROWS
    found = outline.outline_of(shards, spec) if is_large else None
    limits.check_whole(found.rows_at_once if found else shards.rows)
    table = found.table if found else shards.whole()
    if not is_fold:
        table, spec = with_events_in_flight(table, spec, warnings)
        table = with_future_inputs(table, spec, warnings)
    table, with_future, whole = choose_rows(table, spec)
    if found is None:
        return FitData(table, Shards.of(table).on_one_clock(), Shards.of(with_future), len(table), whole), spec
    targets = [table.column(name, "target").name for name in spec.targets]

    def up_to_last_outcome(shard: Table) -> Table:
        is_past = np.arange(len(shard)) <= shard.last_outcomes(targets)[shard.series_ids]
        return shard if is_past.all() else shard.take(is_past)

    every = shards.map(lambda shard: _like(shard, table, spec), table.take(slice(0)))
    past = every.map(up_to_last_outcome, table).on_one_clock()
    return FitData(table.only_series(found.is_sampled), past, every, int(found.counts.sum()), whole), spec
