"""What a network is fitted to: rows parted into training and held out, with their inputs and the encoding."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Floats, Integers
from ergocert.core.errors import InputError, quote
from ergocert.core.rows.classes import decision_of
from ergocert.core.rows.encoding import Encoding
from ergocert.core.rows.inputs import Input
from ergocert.core.rows.scaling import Scale, scale_from_data, scale_from_range
from ergocert.core.rows.series import Series
from ergocert.core.rows.split import Rows
from ergocert.core.spec import Spec
from ergocert.core.tables.table import Table


class Examples(NamedTuple):
    """What the training loss is the mean over, oldest first."""

    inputs: Floats  # scaled
    outcomes: Floats  # [rows, targets]
    members: Integers
    distinct: int  # of the outcomes, each of which may be there at several steps


class Design(NamedTuple):
    spec: Spec  # with its seasons
    rows: Rows
    encoding: Encoding
    inputs: Floats  # of the rows, scaled
    examples: Examples
    cost: float = 0.0  # nats, for what the training rows chose of the inputs


def outcomes_of(series: Series, spec: Spec) -> Floats:
    return np.column_stack([series.values[name][0] for name in spec.targets])


def check_targets_vary(training: Series, spec: Spec) -> None:
    for name in spec.targets:
        if np.ptp(outcomes := training.values[name][0]) == 0:
            only = quote(labels[int(outcomes[0])]) if (labels := training.columns[name].labels) else f"{outcomes[0]:g}"
            raise InputError(
                f"The target {quote(name)} has only one value, {only}, in the training rows, so there is nothing "
                "to learn."
            )


def unscaled_encoding(table: Table, spec: Spec, inputs: list[Input], holidays: list[int] | None) -> Encoding:
    assert spec.loss is not None
    return Encoding(
        clock=table.clock,
        horizon=spec.horizon,
        loss=spec.loss,
        targets=[table.columns[name] for name in spec.targets],
        ranges={name: ends for name, ends in spec.ranges.items() if name in spec.targets and not spec.is_of_classes},
        columns=[table.columns[name] for name in dict.fromkeys(item.column for item in inputs if item.reads_column)],
        inputs=inputs,
        scales={},
        steps=spec.steps,
        known_ahead=(spec.steps and spec.known_ahead) or None,
        series_by=table.panel.by if table.panel else None,
        holidays=holidays,
        decision=None if (decision := decision_of(table, spec)).is_likeliest else decision,
    )


def _scales(encoding: Encoding, spec: Spec, training: Series, values: Floats) -> Iterator[tuple[str, Scale]]:
    columns = {column.name: column for column in (*encoding.targets, *encoding.columns)}
    for name in (name for name, column in columns.items() if column.type == "number" and name not in encoding.frames):
        if name in spec.ranges:
            yield name, scale_from_range(*spec.ranges[name])
        elif name in spec.targets:
            yield name, scale_from_data(training.values[name][0])
        else:
            yield name, scale_from_data(values[:, [item.column == name and not item.role for item in encoding.inputs]])


def with_scales(encoding: Encoding, spec: Spec, training: Series, values: Floats) -> Encoding:
    """`values` are the training rows' inputs."""
    return encoding.model_copy(update={"scales": dict(_scales(encoding, spec, training, values))})
