"""Make the columns that are known ahead ready for a fit, and let no future value in a file be lost in silence."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ergocert.core.arrays import Flags, Floats
from ergocert.core.errors import InputError, listing, quote
from ergocert.core.features.automatic import objection_to
from ergocert.core.preparation.defaults import period_of
from ergocert.core.spec import Spec
from ergocert.core.tables.columns import Column, new_label_error
from ergocert.core.tables.table import Table

NO_EVENT = "(none)"

_SOME_BLANK, _MOSTLY_BLANK = 0.1, 0.5


def _for_events(table: Table, column: Column, is_past: Flags) -> Column | None:
    """Return the column with a value for its empty cells, if it is filled in only for events, and otherwise None.

    A column of numbers must be mostly empty, never 0, and filled in more than one stretch.
    """
    values = table.values[column.name][is_past]
    if not (is_blank := np.isnan(values)).any() or is_blank.all():
        return None
    if column.type == "category":
        is_of_events = len(column.labels) == 1 or is_blank.mean() > _SOME_BLANK
        filled = {"labels": [*column.labels, NO_EVENT], "blank": len(column.labels)}
        return column.model_copy(update=filled) if is_of_events else None
    order = np.argsort(table.series_ids[is_past], kind="stable")
    changes = (np.diff(is_blank[order]) & (np.diff(table.series_ids[is_past][order]) == 0)).sum()
    is_scattered = changes > len(np.unique(table.series_ids[is_past][~is_blank]))
    is_flag = column.type == "boolean" or np.ptp(values[~is_blank]) == 0
    is_sparse = is_blank.mean() > (_MOSTLY_BLANK if column.type == "boolean" or not is_flag else _SOME_BLANK)
    has_zeros = column.type == "number" and (values == 0).any()
    return column.model_copy(update={"blank": 0}) if is_scattered and is_sparse and not has_zeros else None


def _seen_only(table: Table, column: Column, is_past: Flags, is_read: Flags) -> tuple[Column, Floats]:
    """Drop the labels that no past row has, since their effect is unknown.

    Raises:
        InputError: The forecast would read such a label.
    """
    values = table.values[column.name]
    is_seen = np.isin(np.arange(len(column.labels)), values[is_past])
    if is_seen.all() or not is_seen.any():
        return column, values
    labels = [label for label, seen in zip(column.labels, is_seen, strict=True) if seen]
    if len(rows := np.flatnonzero(is_read & np.isin(values, np.flatnonzero(~is_seen)))):
        where = f"at {table.clock.stamp(table.times[rows[0]])}"
        raise new_label_error(column.name, column.labels[int(values[rows[0]])], where, labels)
    if column.type == "boolean":
        return column, values
    places = np.append(np.where(is_seen, np.cumsum(is_seen) - 1, np.nan), np.nan)
    blank = None if column.blank is None else places[int(column.blank)]
    return column.model_copy(update={"labels": labels, "blank": blank}), places[
        np.nan_to_num(values, nan=-1).astype(int)
    ]


def _unused(table: Table, names: list[str], is_future: Flags) -> Iterator[tuple[str, int]]:
    """Yield each of these columns that could be an input and has future values, with how many steps they cover."""
    for name in names:
        if not (ticks := table.ticks[is_future & ~np.isnan(table.values[name])]).size:
            continue
        is_of_events = _for_events(table, table.columns[name], ~is_future) is not None
        if is_of_events or (table.varies(name) and not objection_to(table, name)):
            yield name, len(np.unique(table.ticks[is_future] if is_of_events else ticks))


def with_future_inputs(table: Table, spec: Spec, warnings: list[str]) -> Table:
    """Return the table with its `known_ahead` columns ready, and warn of future values that the spec does not use.

    An empty cell in a column of events means that there is none.

    Raises:
        InputError: The forecast would read a label that no past row has. Or the spec asks for a path and says nothing
            of `known_ahead`, though the file holds other columns' values for all of that path.
    """
    targets = [table.column(name, "target").name for name in spec.targets]
    if spec.inputs in (None, "auto") and any(column.is_unbounded for column in table.columns.values()):
        table = table.take(slice(None), [name for name, column in table.columns.items() if not column.is_unbounded])
    if (lasts := table.last_outcomes(targets)).max() < 0:
        return table
    ahead = table.steps_ahead(targets)
    declared = [table.column(name, "known_ahead").name for name in spec.known_ahead]
    columns, values = dict(table.columns), dict(table.values)
    is_kept = table.times <= period_of(table.clock, spec.start, spec.end)[1]
    for name in (name for name in declared if name not in targets):
        if np.isnan(values[name][ahead <= 0]).all():
            raise InputError(
                f"{quote(name)} is empty in every past row, so its effect is unknown. Fill in its past, or leave it "
                "out of `known_ahead`.",
                fields=["known_ahead"],
            )
        if column := _for_events(table, columns[name], ahead <= 0):
            columns[name], values[name] = column, column.filled_in(values[name])
            warnings.append(f"An empty {quote(name)} is taken as {'no event' if column.labels else 0}.")
        filled = replace(table, values=values)
        columns[name], values[name] = _seen_only(filled, columns[name], ahead <= 0, (ahead <= spec.furthest) & is_kept)
    others = (
        [name for name in table.columns if name not in (*targets, *declared)] if spec.inputs in (None, "auto") else []
    )
    is_future = (table.times > table.times[lasts.max()]) & is_kept
    if unused := dict(_unused(table, others, is_future)):
        told = f"The file has future values of {listing(unused, 5)}"
        if spec.steps and "known_ahead" not in spec.model_fields_set and max(unused.values()) >= spec.furthest:
            raise InputError(
                f"{told}. To use them, list in `known_ahead` the columns that are always known that far ahead. "
                "To forecast without them, set it to an empty list, which is none in a command.",
                fields=["known_ahead"],
            )
        warnings.append(f"{told}, which are not used. If they are always known ahead, list them in `known_ahead`.")
    return replace(table, columns=columns, values=values) if declared else table
