"""Read what a spec says about a target's classes: the one that is looked for, their costs, and how one is picked."""

import numpy as np

from ergocert.core.errors import InputError, quote, suggest
from ergocert.core.metrics.decision import EVEN, Decision
from ergocert.core.spec import AnySpec
from ergocert.core.tables.columns import Column, label_places
from ergocert.core.tables.table import Table
from ergocert.core.tables.text import fold


def _place(target: Column, label: object, option: str) -> int:
    """Find a label's place among the target's labels, or raise an InputError that names the spec's `option`."""
    if (place := label_places(target).get(fold(str(label)))) is None:
        hint = suggest(str(label), target.labels)
        raise InputError(
            f"`{option}` names {quote(label)}, which is no label of {quote(target.name)}. {hint}", fields=[option]
        )
    return place


def positive_label(target: Column, given: object) -> str:
    """Give the target's label for the class that is looked for: the `given` one, or by default the second of two.

    An unknown label raises an InputError, and so does giving none where there are more than two classes.
    """
    if given is None and len(target.labels) > 2:
        raise InputError(
            f"Name the class that is looked for as `positive`. {suggest('', target.labels)}", fields=["metric.positive"]
        )
    return target.labels[1 if given is None else _place(target, given, "positive")]


def cost_table(target: Column, given: dict[str, dict[str, float]] | list[list[float]]) -> list[list[float]]:
    """Give the costs by true class and then by predicted class. By label, a right prediction may be left out."""
    size, labels = len(target.labels), ", ".join(map(quote, target.labels))
    if isinstance(given, list):
        if [len(row) for row in given] != [size] * size:
            raise InputError(
                f"`table` needs {size} rows of {size} costs, for {labels} in that order.", fields=["metric.table"]
            )
        costs = np.array(given, float)
    else:
        costs = np.where(np.eye(size), 0.0, np.nan)
        for true, row in given.items():
            for predicted, cost in row.items():
                costs[_place(target, true, "table"), _place(target, predicted, "table")] = cost
    if len(lacking := np.argwhere(np.isnan(costs))):
        true, predicted = (quote(target.labels[place]) for place in lacking[0])
        raise InputError(f"`table` has no cost for predicting {predicted} when it is {true}.", fields=["metric.table"])
    if not np.ptp(costs) > 1e-100:
        raise InputError("Every cost in `table` is the same, so there is nothing to bound.", fields=["metric.table"])
    return list(costs.tolist())


def predicting_columns(spec: AnySpec) -> dict[str, str]:
    """Map each column that holds a model's or the baseline's predictions to the spec's field that names it."""
    sources = {"baseline": spec.baseline, "prediction": spec.source}
    named = {one.column: field for field, one in sources.items() if one and one.column}
    return named | dict.fromkeys(spec.candidates, "prediction")


def _has_probabilities(table: Table, spec: AnySpec) -> bool:
    """Say whether any probabilities of classes are predicted, as against bare labels.

    A fit gives them. A user's own model and its baseline give them only as a column of numbers.
    """
    if "external" not in spec.held_out_predictors:
        return True
    columns = [table.column(name, field) for name, field in predicting_columns(spec).items()]
    return len(table.columns[spec.targets[0]].labels) == 2 and any(column.type == "number" for column in columns)


def _objection(table: Table, spec: AnySpec) -> str | None:
    """Say why no threshold can apply, if none can."""
    target = table.columns[spec.targets[0]]
    if not spec.is_of_classes:
        return f"{quote(target.name)} is predicted as a number. Leave it out."
    if len(target.labels) > 2:
        return f"{quote(target.name)} has {len(target.labels)}. To weigh their mistakes, give a `cost` table."
    if not _has_probabilities(table, spec):
        return "`prediction` holds no probabilities to cut. Name a column of them, or leave `threshold` out."
    return None


def decision_of(table: Table, spec: AnySpec) -> Decision:
    """Settle how a class is picked: by `threshold`, by the first `cost` table in the spec, or else at 0.5.

    A model has one rule, whichever metric scores it. The spec's loss and metric must be filled in.

    Raises:
        InputError: A `threshold` is given where none can apply.
    """
    if spec.threshold is not None:
        if objection := _objection(table, spec):
            raise InputError(f"`threshold` picks between two classes, and {objection}", fields=["threshold"])
        return Decision(threshold=spec.threshold)
    if not (spec.is_of_classes and _has_probabilities(table, spec)):
        return Decision()
    target, metrics = table.columns[spec.targets[0]], [spec.metric, *(one.metric for one in spec.requirements)]
    if tables := [one.options["table"] for one in metrics if one and "table" in one.options]:
        return Decision.cheapest(cost_table(target, tables[0]))
    return Decision(threshold=EVEN if len(target.labels) == 2 else None)
