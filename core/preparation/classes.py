"""Settle a target's classes where its column alone does not: they are numbers, or a model predicts a further one."""

from dataclasses import replace

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.evidence.classes import predicting_columns
from ergocert.core.losses import loss_of
from ergocert.core.spec import MOST_OUTPUTS, AnySpec
from ergocert.core.tables.columns import Column, label_places
from ergocert.core.tables.table import Table
from ergocert.core.tables.text import fold


def _coded(table: Table, column: Column) -> tuple[list[str], Floats] | None:
    """Give a column's labels and each filed row's place among them, or None unless it holds labels or class numbers."""
    values = table.as_filed.values[column.name]
    return None if (values % 1 > 0).any() else table.as_filed.as_labels(column.name, MOST_OUTPUTS)


def _relabelled(table: Table, name: str, new: list[str], places: list[int]) -> Table:
    """Make a column a category with the `new` labels. `places` says which of those each old label or number becomes."""
    filed = table.as_filed.values[name]
    keys = np.arange(len(places)) if table.columns[name].labels else np.unique(filed[~np.isnan(filed)])

    def recoded(values: dict[str, Floats]) -> dict[str, Floats]:
        # NaN sorts after every key.
        return values | {name: np.array([*places, np.nan])[np.searchsorted(keys, values[name])]}

    return replace(
        table,
        columns=table.columns | {name: Column(name=name, type="category", labels=new)},
        values=recoded(table.values),
        cutoffs=table.cutoffs and replace(table.cutoffs, values=recoded(table.cutoffs.values)),
    )


def _with_predicted(table: Table, target: Column, column: Column) -> Table:
    """Read a column of predicted classes by the target's labels, and add to those any class that only it has.

    A column that mostly holds something else, such as scores or another spelling, is left for its reader to refuse.
    """
    values, known = table.as_filed.values[column.name], label_places(target)
    may_be_chances = len(target.labels) == 2 and column.type == "number" and not ((values < 0) | (values > 1)).any()
    if may_be_chances or column.name == target.name or (coded := _coded(table, column)) is None:
        return table
    labels, places = coded
    further = [label for label in labels if fold(label) not in known]
    is_further = np.isin(places, [labels.index(label) for label in further])
    if 2 * is_further.sum() >= (~np.isnan(places)).sum() or not (further or column.type == "number"):
        return table
    every = [*target.labels, *further]
    if further:
        table = _relabelled(table, target.name, every, list(range(len(target.labels))))
    moved = [every.index(label) if label in further else known[fold(label)] for label in labels]
    return _relabelled(table, column.name, every, moved)


def with_classes(table: Table, spec: AnySpec) -> Table:
    """Return the table with its target, and the columns that predict it, as classes of one list.

    Whole numbers become classes only where the spec's loss or metric is one of classes.
    """
    target = table.column(spec.targets[0], "target")
    by_metric = spec.metric.definition.is_of_classes if spec.metric else None
    wants_classes = loss_of(spec.loss).is_of_classes if spec.loss else by_metric
    if wants_classes is False or len(spec.targets) > 1:
        return table
    if wants_classes and target.type == "number" and (coded := _coded(table, target)):
        table = _relabelled(table, target.name, coded[0], list(range(len(coded[0]))))
    for name, field in predicting_columns(spec).items():
        if (target := table.columns[target.name]).labels:
            table = _with_predicted(table, target, table.column(name, field))
    return table
