"""Predictions that were made elsewhere: a column of them, or the target at a lag."""

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.errors import InputError, quote
from ergocert.core.metrics.predictions import logits_of
from ergocert.core.rows.series import Series
from ergocert.core.spec import Source
from ergocert.core.tables.columns import Column, label_places
from ergocert.core.tables.table import Table


def source_lags(source: Source, target: str) -> dict[str, list[int]]:
    return {target: [source.lag or 0]} if source.column is None else {source.column: [0]}


def predicted_classes(table: Table, column: Column, target: Column, field: str) -> Floats:
    """For each row of the table, the place of its label among the target's. Of two, the second's probability too."""
    values, classes = table.values[column.name], " and ".join(map(quote, target.labels))
    if column.type == "number" and len(target.labels) > 2:
        raise InputError(
            f"`{field}` names {quote(column.name)}, which holds numbers. With more than two classes it must hold the "
            f"target's labels, {classes}. If it does, upload it in `categories`."
        )
    if column.type == "number" and len(bad := np.flatnonzero((values < 0) | (values > 1))):
        raise InputError(
            f"`{field}` names {quote(column.name)}, which is {values[bad[0]]:g} at "
            f"{table.clock.show_one(table.times[bad[0]])}. "
            f"It must hold probabilities in [0, 1], or the target's labels, {classes}."
        )
    if column.type == "number":
        return values
    places = label_places(target)
    if unknown := [label for label in column.labels if label.lower() not in places]:
        raise InputError(
            f"`{field}` names {quote(column.name)}, which has the label {quote(unknown[0])}. "
            f"The target {quote(target.name)} has only {classes}."
        )
    by_place = np.array([*(places[label.lower()] for label in column.labels), np.nan])
    return np.asarray(by_place[np.nan_to_num(values, nan=-1).astype(int)])


def outside_predictions(
    table: Table, target_name: str, is_of_classes: bool, source: Source, rows: Series, field: str
) -> Floats:
    """NaN where there is none. For classes they are logits, which are infinite for a label."""
    target = table.columns[target_name]
    if source.column is None:
        values = rows.lagged(table, target.name, source.lag or 0)
    else:
        column = table.column(source.column, field)
        if column.name == target.name:
            raise InputError(f"`{field}` names the target itself. To predict it by its own past, give a `lag`.")
        if not is_of_classes and column.type == "category":
            raise InputError(f"`{field}` names {quote(column.name)}, which holds labels, but the target holds numbers.")
        filed = table.as_filed
        whole = predicted_classes(filed, column, target, field) if is_of_classes else filed.values[column.name]
        values = np.append(whole, np.nan)[rows.filed_places(table)]
    if not is_of_classes:
        return values
    # A place is all on its own class, and a probability is divided between two.
    return logits_of(np.maximum(1 - np.abs(values[:, None] - np.arange(len(target.labels))), 0))
