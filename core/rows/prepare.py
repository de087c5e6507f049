"""From a table and a spec to the rows of a fit, or to the reason why there can be no fit."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.errors import InputError, quote
from ergocert.core.limits import Limits
from ergocert.core.metrics.metric import Metric
from ergocert.core.network import Network
from ergocert.core.rows.encoding import Encoding, count_outputs
from ergocert.core.rows.inputs import Input, check_size, input_values, list_inputs
from ergocert.core.rows.resolve import keep_stretch, resolve
from ergocert.core.rows.scaling import Scale, integer_cost, nearest_exponent, scale_from_data, scale_from_range
from ergocert.core.rows.shapes import list_shapes
from ergocert.core.rows.spoilers import fit_warnings
from ergocert.core.spec import CAPPED_METRICS, Spec
from ergocert.core.tables.table import Table

LEAST_TRAINING_ROWS = 30

# An exact linear fit leaves only rounding, which no sampled network could match.
_LEAST_CAP_EXPONENT = -10


@dataclass(frozen=True)
class Rows:
    """The complete rows, in time order. The first `training_count` of them train."""

    inputs: Floats  # scaled
    outcomes: Floats  # in the user's units, or places among the labels; [rows, targets] in a Problem
    ticks: Integers
    times: Integers
    training_count: int
    left_out: int

    def __len__(self) -> int:
        return len(self.outcomes)

    @property
    def training(self) -> slice:
        return slice(0, self.training_count)

    @property
    def held_out(self) -> slice:
        return slice(self.training_count, len(self))

    def counts(self) -> dict[str, int]:
        held_out = len(self) - self.training_count
        return {"total": len(self), "training": self.training_count, "holdout": held_out, "left_out": self.left_out}


@dataclass(frozen=True)
class Problem:
    spec: Spec  # resolved
    table: Table
    rows: Rows
    encoding: Encoding
    network: Network  # the first of `shapes`, until the pilot has picked one
    shapes: list[Network]
    shape_cost: float
    metrics: list[Metric]  # by target
    ignored_inputs: Flags
    warnings: list[str]


def _check_training_rows(table: Table, spec: Spec, outcomes: Floats, complete: int) -> None:
    if len(outcomes) < max(LEAST_TRAINING_ROWS, spec.horizon):
        raise InputError(
            f"Too few rows: of {len(table):,} in the table, {complete:,} have the target and every input at its "
            f"lag, which leaves {len(outcomes):,} to train on. A fit needs at least "
            f"{max(LEAST_TRAINING_ROWS, spec.horizon)}. "
            "Send more rows, or use shorter lags and columns with fewer gaps."
        )
    for name, own in zip(spec.targets, outcomes.T, strict=True):
        if np.ptp(own) == 0:
            only = quote(labels[int(own[0])]) if (labels := table.columns[name].labels) else f"{own[0]:g}"
            raise InputError(
                f"The target {quote(name)} has only one value, {only}, in the training rows, so there is nothing "
                "to learn."
            )


def _scales(table: Table, spec: Spec, inputs: list[Input], values: Floats, outcomes: Floats) -> dict[str, Scale]:
    scales, targets = {}, dict(zip(spec.targets, outcomes.T, strict=True))
    for name in dict.fromkeys([*targets, *(spec.inputs or {})]):
        if table.columns[name].type != "number":
            continue
        own = targets[name] if name in targets else values[:, [item.column == name for item in inputs]]
        scales[name] = scale_from_range(*spec.ranges[name]) if name in spec.ranges else scale_from_data(own)
    return scales


def _metric(spec: Spec, encoding: Encoding, network: Network, rows: Rows, place: int) -> Metric:
    """Of one target. An automatic cap is the power of two nearest three times the RMS error of a linear fit."""
    assert spec.metric is not None
    name, cap, cost, target = spec.metric.name, spec.metric.cap, 0.0, encoding.targets[place]
    if cap is None and name in CAPPED_METRICS:
        if target.name in encoding.ranges:
            cap = encoding.ranges[target.name][1] - encoding.ranges[target.name][0]
        else:
            scale = encoding.scale_of(target.name)
            design = np.column_stack([rows.inputs[rows.training], np.ones(rows.training_count)])
            scaled = scale.apply(rows.outcomes[rows.training, place])
            residuals = scaled - design @ np.linalg.lstsq(design, scaled)[0]
            exponent = nearest_exponent(max(3 * math.sqrt(np.mean(residuals**2)), 2.0**_LEAST_CAP_EXPONENT))
            cap, cost = scale.divisor * 2.0**exponent, integer_cost(exponent)
    return Metric(name, network.output_bound, cap, spec.metric.tolerance, cost, max(2, len(target.labels)))


def prepare(table: Table, spec: Spec, limits: Limits) -> Problem:
    table = keep_stretch(table, spec)
    warnings: list[str] = []
    spec = resolve(table, spec, warnings)
    lags, loss, targets = spec.inputs or {}, spec.loss, [table.columns[name] for name in spec.targets]
    assert loss is not None
    check_size(table, lags, limits)
    inputs = list_inputs(table, lags, spec.calendar)

    values = input_values(table, inputs, table.ticks, table.times)
    outcomes = np.column_stack([table.values[name] for name in spec.targets])
    complete = ~(np.isnan(values).any(axis=1) | np.isnan(outcomes).any(axis=1))
    values, outcomes = values[complete], outcomes[complete]
    count = len(outcomes) - math.ceil(Fraction(str(spec.holdout)) * len(outcomes))
    _check_training_rows(table, spec, outcomes[:count], len(outcomes))
    spec, shapes, shape_cost = list_shapes(spec, len(inputs), count_outputs(loss, targets), count, limits)

    encoding = Encoding(
        clock=table.clock,
        horizon=spec.horizon,
        loss=loss,
        targets=targets,
        ranges={name: own for name, own in spec.ranges.items() if name in spec.targets and loss == "square"},
        columns=[table.columns[name] for name in lags],
        inputs=inputs,
        scales=_scales(table, spec, inputs, values[:count], outcomes[:count]),
    )
    ticks, times = table.ticks[complete], table.times[complete]
    rows = Rows(encoding.scale_inputs(values), outcomes, ticks, times, count, len(table) - len(outcomes))
    ignored = np.ptp(values[:count], axis=0) == 0
    for item in (item for item, constant in zip(inputs, ignored, strict=True) if constant):
        which = f" ({quote(item.label)})" if item.label else ""
        warnings.append(
            f"{quote(item.column)}{which} at lag {item.lag} is constant in the training rows, and is ignored."
        )
    warnings += dict.fromkeys(line for name in spec.targets for line in fit_warnings(table, name, lags, ticks, count))
    metrics = [_metric(spec, encoding, shapes[0], rows, place) for place in range(len(targets))]
    return Problem(spec, table, rows, encoding, shapes[0], shapes, shape_cost, metrics, ignored, warnings)
