"""From a table and a spec to the rows of a fit, or to the reason why there can be no fit."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

import numpy as np

from ergocert.core.arrays import Flags, Floats
from ergocert.core.errors import InputError, quote
from ergocert.core.limits import Limits
from ergocert.core.network import Network
from ergocert.core.rows.baselines import BaselineFit
from ergocert.core.rows.caps import linear_predictions
from ergocert.core.rows.encoding import Encoding, count_outputs
from ergocert.core.rows.inputs import Input, check_size, input_values, list_inputs
from ergocert.core.rows.leaks import giveaways
from ergocert.core.rows.metric_options import MetricSettler
from ergocert.core.rows.resolve import choose_rows, resolve, resolve_seasons
from ergocert.core.rows.scaling import Scale, scale_from_data, scale_from_range
from ergocert.core.rows.series import Series, join_lags
from ergocert.core.rows.shapes import list_shapes
from ergocert.core.rows.split import Rows
from ergocert.core.rows.spoilers import row_warnings, uneven_losses
from ergocert.core.rows.target import Notes, TargetRows, take_target
from ergocert.core.spec import Spec
from ergocert.core.tables.table import Table

LEAST_TRAINING_ROWS = 30


@dataclass(frozen=True)
class FitRows(Rows):
    spec: Spec  # resolved
    inputs: Floats  # scaled
    targets: list[TargetRows]
    encoding: Encoding
    shapes: list[Network]  # among which the pilot picks
    shape_cost: float
    ignored_inputs: Flags
    latest_rows: Table  # all that a forecast, or the lags of later rows, can reach
    warnings: list[str]

    @property
    def outcomes(self) -> Floats:
        """[rows, targets]."""
        return np.column_stack([target.outcomes for target in self.targets])


def _split(table: Table, spec: Spec) -> Rows:
    series = Series.of(table, join_lags({name: [0] for name in spec.targets}, spec.inputs or {}))
    series = series.take(series.complete())
    count = len(series) - math.ceil(Fraction(str(spec.holdout)) * len(series))
    if count < (least := max(LEAST_TRAINING_ROWS, spec.horizon)):
        raise InputError(
            f"Too few rows: of {len(table):,} in the table, {len(series):,} have the target and every input at its "
            f"lag, which leaves {count:,} to train on. A fit needs at least {least}. "
            "Send more rows, or use shorter lags and columns with fewer gaps."
        )
    for name in spec.targets:
        if np.ptp(outcomes := series.values[name][0][:count]) == 0:
            only = quote(labels[int(outcomes[0])]) if (labels := series.columns[name].labels) else f"{outcomes[0]:g}"
            raise InputError(
                f"The target {quote(name)} has only one value, {only}, in the training rows, so there is nothing "
                "to learn."
            )
    return Rows(series, count, len(table) - len(series))


def _scales(spec: Spec, rows: Rows, inputs: list[Input], values: Floats) -> Iterator[tuple[str, Scale]]:
    for name in (name for name, column in rows.series.columns.items() if column.type == "number"):
        if name in spec.ranges:
            yield name, scale_from_range(*spec.ranges[name])
        elif name in spec.targets:
            yield name, scale_from_data(rows.series.values[name][0][rows.training])
        else:
            yield name, scale_from_data(values[rows.training, [item.column == name for item in inputs]])


def _constant_warnings(inputs: list[Input], ignored: Flags) -> Iterator[str]:
    for item in (item for item, is_constant in zip(inputs, ignored, strict=True) if is_constant):
        which = f" ({quote(item.label)})" if item.label else ""
        yield f"{quote(item.column)}{which} at lag {item.lag} is constant in the training rows, and is ignored."


def prepare(table: Table, spec: Spec, limits: Limits, baseline_fit: BaselineFit | None = None) -> FitRows:
    table, with_future, whole = choose_rows(table, spec)
    warnings: list[str] = []
    spec = resolve(table, spec, warnings)
    lags, loss, columns = spec.inputs or {}, spec.loss, [table.columns[name] for name in spec.targets]
    assert loss is not None
    check_size(table, lags, limits)
    rows = _split(table, spec)
    series, training = rows.series, rows.training
    spec = resolve_seasons(series, spec, warnings)
    inputs = list_inputs(series, lags, spec.calendar)
    spec, shapes, shape_cost = list_shapes(spec, len(inputs), count_outputs(loss, columns), rows.training_count, limits)

    values = input_values(series, inputs)
    encoding = Encoding(
        clock=series.clock,
        horizon=spec.horizon,
        loss=loss,
        targets=columns,
        ranges={name: ends for name, ends in spec.ranges.items() if name in spec.targets and not spec.is_of_classes},
        columns=[series.columns[name] for name in lags],
        inputs=inputs,
        scales=dict(_scales(spec, rows, inputs, values)),
    )
    scaled, ignored = encoding.scale_inputs(values), np.ptp(values[training], axis=0) == 0
    warnings += _constant_warnings(inputs, ignored)
    uneven = uneven_losses(table, series)
    alerts = {name: [*giveaways(series, name, lags), *uneven] for name in spec.targets}
    found = (line for name in spec.targets for line in (*alerts[name], *row_warnings(table, rows, name, lags)))
    warnings += dict.fromkeys(found)

    targets = []
    for column in columns:
        outcomes, scale = series.values[column.name][0][training], encoding.scale_of(column.name)
        linear = partial(linear_predictions, scaled[training], outcomes, scale)
        settler = MetricSettler(table, spec, rows, column, shapes[0].output_bound, linear, scale.divisor)
        targets.append(take_target(settler, whole, Notes(warnings, alerts[column.name], []), baseline_fit))
    return FitRows(
        series,
        rows.training_count,
        rows.left_out,
        spec,
        scaled,
        targets,
        encoding,
        shapes,
        shape_cost,
        ignored,
        latest_rows=with_future.latest(series.longest_lag, spec.targets, list(series.columns)),
        warnings=warnings,
    )
