"""This module handles the layouts of a file with many series: long, wide, and a cross-validation's output."""

from dataclasses import replace

import numpy as np

from ergocert.core.arrays import Integers
from ergocert.core.errors import InputError, quote
from ergocert.core.limits import Limits
from ergocert.core.tables.grid import Grid
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.panel import Panel
from ergocert.core.tables.table import Table
from ergocert.core.tables.text import find_names
from ergocert.core.tables.time.clock import Clock
from ergocert.core.tables.time.steps import finest_clock

# These are the columns' names that Nixtla's libraries write.
ID, TIME, TARGET, CUTOFF = "unique_id", "ds", "y", "cutoff"
WIDE_SERIES, WIDE_VALUE = "series", "value"


def series_columns(grid: Grid, options: ReadOptions) -> list[str]:
    """Name the columns that tell series apart: those in `series_by`, or else Nixtla's `unique_id`, or none."""
    if options.series_by and options.series_by.lower() != "none":
        return list(dict.fromkeys(find_names(options.series_by, grid.columns, "series_by")))
    if options.series_by or options.wide or not {ID, TIME} <= grid.columns.keys():
        return []
    # One series under such names is read as one.
    return [ID] if grid.text(ID).nunique() > 1 else []


def with_usual_time(grid: Grid, options: ReadOptions) -> ReadOptions:
    """Return the options with `time` set to `ds`, if it was not given and the file has Nixtla's column names."""
    is_usual = TIME in grid.columns and (ID in grid.columns or {TARGET, CUTOFF} <= grid.columns.keys())
    return options.model_copy(update={"time": TIME}) if is_usual and not options.time else options


def row_numbers(series_ids: Integers) -> Integers:
    """Number the rows of a file with no time column, so that each series is in order and all series end together."""
    order, counts = np.argsort(series_ids, kind="stable"), np.bincount(series_ids)
    times = np.empty(len(series_ids), np.int64)
    times[order] = np.arange(len(series_ids)) - np.repeat(np.cumsum(counts), counts) + counts.max() + 1
    return times


def from_wide(table: Table, limits: Limits) -> Table:
    """Turn a table with a column for each series into a long one. A series has no row where its cell is empty."""
    limits.check_series(len(table.columns))
    matrix = np.column_stack([table.values[name] for name in table.columns])
    rows, series_ids = np.nonzero(~np.isnan(matrix))
    limits.check_table(len(rows), 1)
    column = next(iter(table.columns.values())).model_copy(update={"name": WIDE_VALUE})
    panel = Panel([WIDE_SERIES], [(name,) for name in table.columns])
    return replace(
        table,
        times=table.times[rows],
        columns={WIDE_VALUE: column},
        values={WIDE_VALUE: matrix[rows, series_ids]},
        panel=panel,
        series_places=series_ids,
    )


def check_one_beat(table: Table) -> None:
    """Refuse a table whose series keep to different clocks, such as weeks that start on different days.

    The sign is that no series has two rows on neighbouring steps of the shared clock.
    """
    order = np.argsort(table.series_ids, kind="stable")
    moves = np.diff(table.ticks[order])[np.diff(table.series_ids[order]) == 0]
    if len(moves) > table.series_count and moves.min() > 1:
        raise InputError(
            f"The series keep to different beats: together they have a row every {table.clock.step_words}, but none "
            "has two that near. Give them the same times, such as each period's first day, or set `time` to none.",
            fields=["time"],
        )


def clock_of_windows(table: Table, cutoffs: Integers) -> Clock | None:
    """Return an even clock for a cross-validation whose windows all move in equal steps, and otherwise None.

    The gaps between such windows are no sign of closed hours or days.
    """
    order = np.lexsort((table.times, cutoffs, table.series_ids))
    times, origins, series_ids = table.times[order], cutoffs[order], table.series_ids[order]
    is_first = np.append(True, (np.diff(origins) != 0) | (np.diff(series_ids) != 0))
    moves = times - np.where(is_first, origins, np.roll(times, 1))
    is_even = all(len(np.unique(part)) <= 1 for part in (moves[is_first], moves[~is_first]))
    return finest_clock(np.union1d(times, origins), table.clock) if is_even and moves.min() > 0 else None


def by_cutoff(table: Table, cutoffs: Integers) -> Table:
    """Turn a table with a row for each forecast into one with a row for each time, which keeps them all in `cutoffs`.

    The table is already on its clock, and the argument `cutoffs` is the time of each row's origin.

    Raises:
        InputError: A row is not after its origin, or one forecast comes twice.
    """
    every = np.union1d(table.times, cutoffs)
    ticks = table.clock.ticks(every)
    distances = ticks[np.searchsorted(every, table.times)] - ticks[np.searchsorted(every, cutoffs)]
    if len(early := np.flatnonzero(distances < 1)):
        raise InputError(
            f"The row at {table.clock.stamp(table.times[early[0]])} is not after its {quote(CUTOFF)}, "
            "so it is no forecast."
        )
    table = table.with_cutoffs(distances)
    assert table.cutoffs is not None
    places = np.diff([table.cutoffs.times, table.cutoffs.series_ids, table.cutoffs.distances])
    if len(twice := np.flatnonzero(~places.any(axis=0))):
        raise InputError(
            f"The time {table.clock.stamp(table.cutoffs.times[twice[0]])} comes twice with one {quote(CUTOFF)}. "
            "If the file holds several series, set `series_by`.",
            fields=["series_by"],
        )
    return table
