"""From a table and a spec to the rows of a user's own model, with its predictions."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.errors import InputError, quote
from ergocert.core.metrics.predictions import lacking, likeliest
from ergocert.core.rows.caps import AutomaticCap, cap_of_predictions, settle_metric
from ergocert.core.rows.outside import outside_predictions, predicted_classes, source_lags
from ergocert.core.rows.resolve import keep_period, resolve_certificate
from ergocert.core.rows.series import Series, join_lags
from ergocert.core.rows.split import Rows
from ergocert.core.rows.spoilers import own_model_warnings
from ergocert.core.rows.target import TargetRows, take_target
from ergocert.core.spec import ExternalSpec
from ergocert.core.tables.columns import Column
from ergocert.core.tables.table import Table


class OwnModel(NamedTuple):
    rows: TargetRows
    predictions: Floats
    latest_rows: Table  # all that the lags of later rows can reach


def _warnings(table: Table, spec: ExternalSpec, predictions: Floats, outcomes: Floats) -> Iterator[str]:
    target = table.columns[spec.target]
    for source in filter(None, (spec.source, spec.baseline)):
        if target.type == "category" and source.column and table.columns[source.column].type == "number":
            yield f"{quote(source.column)} is read as the probability of {quote(target.labels[1])}."
    if np.array_equal(likeliest(predictions) if spec.is_of_classes else predictions, outcomes):
        yield "Every prediction is right. If they were made with sight of the outcomes, this certificate is void."


def _latest_rows(table: Table, spec: ExternalSpec, series: Series) -> Table:
    """A prediction of one of two classes is held as a probability, so that later rows may give either."""
    latest, name = table.latest(series.longest_lag, list(series.columns)), spec.source.column
    if name is None or not spec.is_of_classes:
        return latest
    target = latest.columns[spec.target]
    held = Column(name=name, type="number") if len(target.labels) == 2 else target.model_copy(update={"name": name})
    values = predicted_classes(latest, latest.columns[name], target, "prediction")
    return replace(latest, columns=latest.columns | {name: held}, values=latest.values | {name: values})


def prepare_own_model(table: Table, spec: ExternalSpec) -> OwnModel:
    table = keep_period(table, spec)
    warnings: list[str] = []
    spec = resolve_certificate(table, spec, warnings)
    if spec.source.lag is not None and spec.source.lag < spec.horizon:
        raise InputError(
            f"The target at lag {spec.source.lag} is not known {spec.horizon} steps ahead. Use a longer lag."
        )
    predictions = outside_predictions(table, spec.target, spec.is_of_classes, spec.source, table.ticks, "prediction")
    lags = source_lags(spec.source, spec.target)
    series = Series.of(table, join_lags({spec.target: [0]}, lags))
    complete = series.complete() & ~lacking(predictions)
    series, predictions = series.take(complete), predictions[complete]
    if len(series) < spec.horizon:
        raise InputError(
            f"Too few rows: of {len(table):,} in the table, {len(series):,} have both the target and a prediction, "
            f"and a certificate needs at least {spec.horizon:,}."
        )
    rows, outcomes = Rows(series, 0, len(table) - len(series)), series.values[spec.target][0]

    def automatic_cap() -> AutomaticCap:
        rivals = [predictions]
        if spec.baseline:
            rivals.append(outside_predictions(table, spec.target, False, spec.baseline, series.ticks, "baseline"))
        return cap_of_predictions(rivals, outcomes)

    metric = settle_metric(spec, table.columns[spec.target], spec.output_bound, automatic_cap)
    target = take_target(table, spec, rows, spec.target, metric, warnings)
    warnings += [*own_model_warnings(table, rows, spec.target, lags), *_warnings(table, spec, predictions, outcomes)]
    return OwnModel(target, predictions, _latest_rows(table, spec, series))
