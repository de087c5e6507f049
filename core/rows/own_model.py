"""From a table and a spec to the rows of a user's own model, with its predictions."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.errors import InputError, quote
from ergocert.core.metrics.predictions import lacking
from ergocert.core.rows.baselines import BaselineFit
from ergocert.core.rows.leaks import prediction_giveaways
from ergocert.core.rows.metric_options import MetricSettler
from ergocert.core.rows.outside import outside_predictions, predicted_classes, source_lags
from ergocert.core.rows.resolve import choose_rows, resolve_certificate, resolve_seasons
from ergocert.core.rows.series import Series, join_lags
from ergocert.core.rows.split import Rows
from ergocert.core.rows.spoilers import row_warnings, uneven_losses
from ergocert.core.rows.target import Notes, TargetRows, column_lags, take_target
from ergocert.core.spec import ExternalSpec
from ergocert.core.tables.columns import Column
from ergocert.core.tables.table import Table


class OwnModel(NamedTuple):
    rows: TargetRows
    predictions: Floats
    latest_rows: Table  # all that the lags of later rows can reach


def _notes(table: Table, spec: ExternalSpec, rows: Rows, predictions: Floats, has_horizon: bool) -> Notes:
    target, source, notes = table.columns[spec.target], spec.source, Notes([], [], [])
    for one in filter(None, (source, spec.baseline)):
        if target.type == "category" and one.column and table.columns[one.column].type == "number":
            notes.warnings.append(f"{quote(one.column)} is read as the probability of {quote(target.labels[1])}.")
    if source and source.column:
        outcomes = rows.series.values[spec.target][0]
        notes.alerts.extend(prediction_giveaways(source.column, predictions, outcomes, spec.is_of_classes))
    if not has_horizon and not (source and source.lag):
        notes.remarks.append(
            "No `horizon` was given, so it is assumed that each prediction was made 1 step ahead, with every earlier "
            "outcome known. If they were made further ahead, give `horizon`: these bounds may be too tight."
        )
    return notes


def _latest_rows(table: Table, spec: ExternalSpec, series: Series) -> Table:
    """A prediction of one of two classes is held as a probability, so that later rows may give either."""
    latest, name = (
        table.latest(series.longest_lag, spec.targets, list(series.columns)),
        spec.source.column if spec.source else None,
    )
    if name is None or not spec.is_of_classes:
        return latest
    target = latest.columns[spec.target]
    held = Column(name=name, type="number") if len(target.labels) == 2 else target.model_copy(update={"name": name})
    values = predicted_classes(latest, latest.columns[name], target, "prediction")
    return replace(latest, columns=latest.columns | {name: held}, values=latest.values | {name: values})


def _predictions(table: Table, spec: ExternalSpec) -> Floats:
    """Where no metric reads any, they are all alike."""
    if (source := spec.source) is None:
        classes = len(table.columns[spec.target].labels)
        return np.zeros((len(table), classes) if spec.is_of_classes and classes > 2 else len(table))
    if source.lag is not None and source.lag < spec.horizon:
        raise InputError(f"The target at lag {source.lag} is not known {spec.horizon} steps ahead. Use a longer lag.")
    return outside_predictions(table, spec.target, spec.is_of_classes, source, table.ticks, "prediction")


def prepare_own_model(table: Table, spec: ExternalSpec, baseline_fit: BaselineFit | None = None) -> OwnModel:
    has_horizon = "horizon" in spec.model_fields_set
    table, with_future, whole = choose_rows(table, spec)
    spec = resolve_certificate(table, spec)
    predictions = _predictions(table, spec)
    lags = join_lags(source_lags(spec.source, spec.target) if spec.source else {}, column_lags(spec.metric))
    series = Series.of(table, join_lags({spec.target: [0]}, lags))
    complete = series.complete() & ~lacking(predictions)
    series, predictions = series.take(complete), predictions[complete]
    if len(series) < spec.horizon:
        raise InputError(
            f"Too few rows: of {len(table):,} in the table, {len(series):,} have both the target and a prediction, "
            f"and a certificate needs at least {spec.horizon:,}."
        )
    rows = Rows(series, 0, len(table) - len(series))
    notes = _notes(table, spec, rows, predictions, has_horizon)
    notes.alerts.extend(uneven_losses(table, series))
    spec = resolve_seasons(series, spec, notes.warnings)
    notes.warnings.extend(row_warnings(table, rows, spec.target, lags))
    settler = MetricSettler(table, spec, rows, table.columns[spec.target], spec.output_bound, lambda: predictions)
    return OwnModel(
        take_target(settler, whole, notes, baseline_fit), predictions, _latest_rows(with_future, spec, series)
    )
