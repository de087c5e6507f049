"""Forecast by reading a column of predictions that a user made elsewhere."""

from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.errors import InputError, quote
from ergocert.core.forecasters.forecaster import Method, Task
from ergocert.core.metrics.predictions import logits_of_places
from ergocert.core.origins.points import Lags, Points
from ergocert.core.tables.columns import Column, label_places
from ergocert.core.tables.table import Table


def predicted_classes(table: Table, column: Column, target: Column, field: str) -> Floats:
    """Read a column of predicted classes as places among the target's labels, or as the second of two's probability."""
    values, classes = table.values[column.name], " and ".join(map(quote, target.labels))
    if column.type == "number" and len(target.labels) > 2:
        raise InputError(
            f"`{field}` names {quote(column.name)}, which holds numbers. With more than two classes it must hold the "
            f"target's labels, {classes}. If it does, upload it in `categories`.",
            fields=[field, "categories"],
        )
    if column.type == "number" and len(bad := np.flatnonzero((values < 0) | (values > 1))):
        raise InputError(
            f"`{field}` names {quote(column.name)}, which is {values[bad[0]]:g} at "
            f"{table.clock.stamp(table.times[bad[0]])}. "
            f"It must hold probabilities in [0, 1], or the target's labels, {classes}.",
            fields=[field],
        )
    if column.type == "number":
        return values
    places = label_places(target)
    if unknown := [label for label in column.labels if label.lower() not in places]:
        raise InputError(
            f"`{field}` names {quote(column.name)}, which has the label {quote(unknown[0])}. "
            f"The target {quote(target.name)} has only {classes}.",
            fields=[field],
        )
    by_place = np.array([*(places[label.lower()] for label in column.labels), np.nan])
    return np.asarray(by_place[np.nan_to_num(values, nan=-1).astype(int)])


class FromColumn(NamedTuple):
    """This forecaster reads each point's prediction from the file, as it was made at that point's own origin."""

    column: str
    task: Task
    reach: int = 0
    cost: float = 0.0

    @property
    def lags(self) -> Lags:
        """Name the column of predictions, at lag 0."""
        return {self.column: [0]}

    def predict(self, table: Table, points: Points) -> Floats:
        """Read each point's prediction, as logits for classes. A column that does not suit raises an InputError."""
        (name, is_of_classes, _, field), filed = self.task, table.as_filed
        target, column = table.columns[name], table.column(self.column, field)
        if column.name == target.name:
            raise InputError(
                f"`{field}` names the target itself. To predict it by its own past, give a `lag`.", fields=[field]
            )
        if column.absent and field == "prediction":
            raise InputError(
                f"The steps with no row were given 0 for {quote(column.name)}, which the model never predicted. "
                "Upload the file with `absent` set to gap, or with a row for every prediction.",
                fields=["absent"],
            )
        if not is_of_classes and column.type == "category":
            raise InputError(
                f"`{field}` names {quote(column.name)}, which holds labels, but the target holds numbers.",
                fields=[field],
            )
        whole = predicted_classes(filed, column, target, field) if is_of_classes else filed.values[column.name]
        values = np.append(whole, np.nan)[points.filed_places(table)]
        return logits_of_places(values, len(target.labels)) if is_of_classes else values


class NoPredictions(NamedTuple):
    """This stands in for the model where a user's own intervals or values are certified, and no metric reads it."""

    task: Task
    reach: int = 0
    cost: float = 0.0

    @property
    def lags(self) -> Lags:
        """Name no columns, since it reads none."""
        return {}

    def predict(self, table: Table, points: Points) -> Floats:
        """Give zeros in the shape that predictions of the target would have."""
        classes = len(table.columns[self.task.target].labels)
        return np.zeros((len(points), classes) if self.task.is_of_classes and classes > 2 else len(points))


COLUMN = Method(
    "column",
    str,
    "A column of numbers, of labels, or of the second of two classes' probabilities.",
    describe=lambda name, _: f"the column {quote(name)}",
    fit=FromColumn,
)
