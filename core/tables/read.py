"""From a file's bytes to a table: find the time, type the columns, and put the rows in order."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ergocert.core.errors import InputError, quote, suggest
from ergocert.core.limits import Limits
from ergocert.core.tables.cells import read_cells
from ergocert.core.tables.clock import Clock, find_clock
from ergocert.core.tables.columns import Column, read_column
from ergocert.core.tables.options import Duplicates, ReadOptions
from ergocert.core.tables.table import Table
from ergocert.core.tables.times import WHOLE_NUMBERS, find_format, is_plainly_time, join_date_and_hour, parse_times


def _time_columns(cells: pd.DataFrame, option: str | None) -> list[str]:
    if option is None:
        found = [name for name in cells.columns if is_plainly_time(name, cells[name])]
        if len(found) > 1:
            raise InputError(
                f"{' and '.join(map(quote, found[:5]))} all look like time. Set `time` to one, or to none."
            )
        return found
    if option.lower() == "none":
        return []
    names = [option] if option in cells.columns else [name.strip() for name in option.split(",")]
    for name in names:
        if name not in cells.columns:
            raise InputError(f"`time` names {quote(name)}, but there is no such column. {suggest(name, cells.columns)}")
    if len(names) > 2:
        raise InputError("`time` takes one column, or a date column and an hour column.")
    return names


def time_cells(cells: pd.DataFrame, names: Sequence[str]) -> "pd.Series[str]":
    return cells[names[0]] if len(names) == 1 else join_date_and_hour(cells[names[0]], cells[names[1]])


def _merge_repeats(
    frame: pd.DataFrame, columns: dict[str, Column], policy: Duplicates, clock: Clock, warnings: list[str]
) -> pd.DataFrame:
    """`frame` is indexed by time, and sorted."""
    if frame.index.is_unique:
        return frame
    copies = frame.set_axis(range(frame.shape[1]), axis=1).reset_index().duplicated().to_numpy()
    if copies.any():
        warnings.append(f"{copies.sum():,} rows were exact copies of others, and were merged.")
        frame = frame[~copies]
    repeats = frame.index.duplicated()
    if not repeats.any():
        return frame
    if policy == "refuse":
        examples = ", ".join(map(str, clock.show(frame.index[repeats].unique()[:3].to_numpy())))
        raise InputError(
            f"{repeats.sum():,} rows have a repeated time, such as {examples}. Set `duplicates` to first, last or "
            "mean. If the file holds several series, send one; if the hour has its own column, name both in `time`."
        )
    warnings.append(f"{repeats.sum():,} rows had a repeated time, and were merged by taking the {policy}.")
    kept = frame[~frame.index.duplicated("last" if policy == "last" else "first")]
    if policy == "mean":
        numbers = [name for name, column in columns.items() if column.type == "number"]
        kept[numbers] = frame[numbers].groupby(level=0).mean()
    return kept


def read_table(data: bytes, options: ReadOptions, limits: Limits) -> tuple[Table, list[str]]:
    """The table, and warnings about what was done to it."""
    cells = read_cells(data, limits)
    filled = (cells != "").any(axis=1)
    if not filled.any():
        raise InputError("The file has no rows of data.")
    time_names = _time_columns(cells[filled], options.time)
    # With no time column, an empty row between others is a step whose values are missing.
    cells = cells[filled if time_names else filled.cummax() & filled[::-1].cummax()]

    columns, values = {}, {}
    for name in cells.columns.drop(time_names):
        columns[name], values[name] = read_column(name, cells[name], options.missing)
    if not columns:
        raise InputError("The file has only its time column. Are its fields separated by commas, semicolons or tabs?")
    if not time_names:
        warnings = (
            [] if options.time else ["No column is plainly time, so the rows are taken as evenly spaced, oldest first."]
        )
        return Table(Clock(), np.arange(1, len(cells) + 1), columns, values), warnings

    name, text, warnings = ",".join(time_names), time_cells(cells, time_names), []
    time_format = find_format(name, text, options.day_first)
    frame = pd.DataFrame(values, parse_times(name, text, time_format, options.timezone)).sort_index(kind="stable")
    shown_as = Clock(kind="index" if time_format == WHOLE_NUMBERS else "duration")
    frame = _merge_repeats(frame, columns, options.duplicates, shown_as, warnings)
    times = frame.index.to_numpy()
    clock = find_clock(times, time_names, time_format, options.timezone)
    return Table(clock, times, columns, {name: frame[name].to_numpy() for name in columns}), warnings
