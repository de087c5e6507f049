"""From a table and a spec to the rows of a fit, or to the reason why there can be no fit."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.errors import InputError, quote
from ergocert.core.limits import Limits
from ergocert.core.metrics import Metric
from ergocert.core.network import Network
from ergocert.core.rows.encoding import Encoding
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
    outcomes: Floats  # in the user's units; 0 or 1 for classes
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
    metric: Metric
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
    if np.ptp(outcomes) == 0:
        labels = table.columns[spec.target].labels
        only = quote(labels[int(outcomes[0])]) if labels else f"{outcomes[0]:g}"
        raise InputError(
            f"The target {quote(spec.target)} has only one value, {only}, in the "
            "training rows, so there is nothing to learn."
        )


def _scales(table: Table, spec: Spec, inputs: list[Input], values: Floats, outcomes: Floats) -> dict[str, Scale]:
    scales = {}
    for name in dict.fromkeys([spec.target, *(spec.inputs or {})]):
        if table.columns[name].type != "number":
            continue
        own = outcomes if name == spec.target else values[:, [item.column == name for item in inputs]]
        scales[name] = scale_from_range(*spec.ranges[name]) if name in spec.ranges else scale_from_data(own)
    return scales


def _metric(spec: Spec, encoding: Encoding, network: Network, rows: Rows) -> Metric:
    """An automatic cap is the power of two nearest three times the RMS error of a linear fit."""
    assert spec.metric is not None
    name, cap, cost = spec.metric.name, spec.metric.cap, 0.0
    if cap is None and name in CAPPED_METRICS:
        if encoding.target_range:
            cap = encoding.target_range[1] - encoding.target_range[0]
        else:
            design = np.column_stack([rows.inputs[rows.training], np.ones(rows.training_count)])
            targets = encoding.scale_targets(rows.outcomes[rows.training])
            residuals = targets - design @ np.linalg.lstsq(design, targets)[0]
            exponent = nearest_exponent(max(3 * math.sqrt(np.mean(residuals**2)), 2.0**_LEAST_CAP_EXPONENT))
            cap, cost = encoding.target_scale.divisor * 2.0**exponent, integer_cost(exponent)
    return Metric(name, network.output_bound, cap, spec.metric.tolerance, cost)


def prepare(table: Table, spec: Spec, limits: Limits) -> Problem:
    table = keep_stretch(table, spec)
    warnings: list[str] = []
    spec = resolve(table, spec, warnings)
    assert spec.inputs is not None
    assert spec.loss is not None
    check_size(table, spec.inputs, limits)
    inputs = list_inputs(table, spec.inputs, spec.calendar)
    spec, shapes, shape_cost = list_shapes(spec, len(inputs), limits)
    network = shapes[0]

    values, outcomes = input_values(table, inputs, table.ticks, table.times), table.values[spec.target]
    complete = ~(np.isnan(values).any(axis=1) | np.isnan(outcomes))
    values, outcomes = values[complete], outcomes[complete]
    count = len(outcomes) - math.ceil(Fraction(str(spec.holdout)) * len(outcomes))
    _check_training_rows(table, spec, outcomes[:count], len(outcomes))

    encoding = Encoding(
        clock=table.clock,
        horizon=spec.horizon,
        loss=spec.loss,
        target=table.columns[spec.target],
        target_range=spec.ranges.get(spec.target) if spec.loss == "square" else None,
        columns=[table.columns[name] for name in spec.inputs or {}],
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
    warnings += fit_warnings(table, spec.target, spec.inputs or {}, ticks, count)
    metric = _metric(spec, encoding, network, rows)
    return Problem(spec, table, rows, encoding, network, shapes, shape_cost, metric, ignored, warnings)
