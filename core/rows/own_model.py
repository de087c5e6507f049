"""From a table and a spec to the rows of a user's own model, with its predictions."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.errors import InputError, quote
from ergocert.core.metrics.catalogue import default_metric
from ergocert.core.metrics.predictions import lacking
from ergocert.core.rows.baselines import BaselineFit
from ergocert.core.rows.divisors import naive_divisors
from ergocert.core.rows.horizon import check_one_step
from ergocert.core.rows.leaks import prediction_giveaways
from ergocert.core.rows.metric_options import MetricSettler
from ergocert.core.rows.origins import FAR, Origins, at_steps
from ergocert.core.rows.outside import outside_predictions, predicted_classes, source_lags
from ergocert.core.rows.resolve import choose_rows, resolve_certificate, resolve_seasons
from ergocert.core.rows.series import Series, join_lags
from ergocert.core.rows.split import Layout, Rows
from ergocert.core.rows.spoilers import row_warnings, uneven_losses
from ergocert.core.rows.target import Notes, TargetRows, column_lags, kept_history, take_target, watched_columns
from ergocert.core.spec import ExternalSpec
from ergocert.core.tables.columns import Column
from ergocert.core.tables.table import Table


class OwnModel(NamedTuple):
    rows: TargetRows
    predictions: Floats
    table: Table
    latest_rows: Table  # all that the lags of later rows can reach


def _notes(table: Table, spec: ExternalSpec, rows: Rows, predictions: Floats, has_horizon: bool) -> Notes:
    target, source, notes = table.columns[spec.target], spec.source, Notes([], [], [], [])
    for one in filter(None, (source, spec.baseline)):
        if target.type == "category" and one.column and table.columns[one.column].type == "number":
            notes.warnings.append(f"{quote(one.column)} is read as the probability of {quote(target.labels[1])}.")
    if source and source.column and not spec.not_leaked:
        outcomes = rows.series.values[spec.target][0]
        notes.leaks.extend(prediction_giveaways(source.column, predictions, outcomes, spec.is_of_classes, rows.series))
    if not has_horizon and not (source and source.lag):
        notes.remarks.append(
            "No `horizon` was given, so it is assumed that each prediction was made 1 step ahead, with every earlier "
            "outcome known. If they were made further ahead, give `horizon`: these bounds may be too tight."
        )
    return notes


def _latest_rows(table: Table, spec: ExternalSpec, series: Series) -> Table:
    """A prediction of one of two classes is held as a probability, so that later rows may give either."""
    latest, name = (
        table.latest(
            kept_history(table, spec, series.longest_lag),
            spec.targets,
            list(dict.fromkeys([*series.columns, *watched_columns(spec)])),
        ),
        spec.source.column if spec.source else None,
    )
    if name is None or not spec.is_of_classes:
        return latest
    target = latest.columns[spec.target]
    held = Column(name=name, type="number") if len(target.labels) == 2 else target.model_copy(update={"name": name})
    values = predicted_classes(latest, latest.columns[name], target, "prediction")
    return replace(latest, columns=latest.columns | {name: held}, values=latest.values | {name: values})


def own_predictions(table: Table, rows: Series, spec: ExternalSpec) -> Floats:
    """Where no metric reads any, they are all alike."""
    if (source := spec.source) is None:
        classes = len(table.columns[spec.target].labels)
        return np.zeros((len(rows), classes) if spec.is_of_classes and classes > 2 else len(rows))
    if source.lag is not None and source.lag < spec.horizon:
        raise InputError(f"The target at lag {source.lag} is not known {spec.horizon} steps ahead. Use a longer lag.")
    return outside_predictions(table, spec.target, spec.is_of_classes, source, rows, "prediction")


def _with_cutoffs(table: Table, spec: ExternalSpec) -> ExternalSpec:
    """The file itself says how far ahead each prediction was made."""
    if (cutoffs := table.cutoffs) is None:
        return spec
    nearest, furthest = int(cutoffs.distances.min()), int(cutoffs.distances.max())
    origins = np.unique(
        table.ticks[np.searchsorted(table.times, cutoffs.times).clip(max=len(table) - 1)] - cutoffs.distances
    )
    horizon = spec.horizon if "horizon" in spec.model_fields_set else nearest
    if not nearest <= horizon <= horizon + spec.path_steps - 1 <= furthest:
        raise InputError(
            f"The file's forecasts are {nearest:,} to {furthest:,} steps past their cutoffs. "
            "Leave `horizon` and `steps` out."
        )
    found = {
        "horizon": horizon,
        "steps": spec.steps or furthest - horizon + 1,
        "every": max(1, int(np.gcd.reduce(np.diff(origins)))),
    }
    if len(origins) > 1 and spec.every not in (None, found["every"]):
        raise InputError(
            f"The file's cutoffs are {found['every']:,} step(s) apart. Leave `every` out.", fields=["every"]
        )
    return ExternalSpec.parse(spec.model_dump(mode="json", exclude_unset=True) | found)


def _cutoff_paths(table: Table, spec: ExternalSpec) -> tuple[Series, Layout]:
    cutoffs = table.cutoffs
    assert cutoffs is not None
    rows, steps = Series.of(table, {}, spec.horizon), cutoffs.distances - spec.horizon + 1
    firsts = np.searchsorted(table.times, cutoffs.times).clip(max=len(table) - 1)
    places = np.where(table.times[firsts] == cutoffs.times, table.places(table.ticks[firsts], cutoffs.members), -1)
    if not (kept := (places >= 0) & (steps >= 1) & (steps <= spec.path_steps)).any():
        raise InputError("No forecast of the file is left at these steps.")
    series = at_steps(rows, places[kept], steps[kept])
    return series, _layout(table, spec, series)


def _layout(table: Table, spec: ExternalSpec, series: Series) -> Layout:
    end, every = (
        table.clock.advance(int(series.times[-1]), spec.path_steps - int(series.steps[-1])),
        spec.origin_spacing,
    )
    return Layout(len(table), spec.path_steps > 1 or table.panel is not None, every, every, end)


def _paths(table: Table, spec: ExternalSpec) -> tuple[Series, Layout]:
    """A column holds whole paths back to back, from the first row that has a prediction."""
    rows, (length, every) = Series.of(table, {}, spec.horizon), (spec.path_steps, spec.origin_spacing)
    if length * every == 1:
        return rows, Layout(len(table), is_pooled=table.panel is not None)
    if length > 1 and every != length and not (spec.source and spec.source.lag):
        raise InputError(
            f"One column holds one prediction for each row, so paths of {length:,} steps can only lie back to back. "
            f"Set `every` to {length:,}."
        )
    predicted = ~lacking(own_predictions(table, rows, spec))
    firsts, lasts = np.full(table.series_count, FAR), np.full(table.series_count, -FAR)
    np.minimum.at(firsts, rows.members[predicted], rows.ticks[predicted])
    np.maximum.at(lasts, rows.members, rows.ticks)
    first = firsts[rows.members] - spec.horizon
    series = Origins(length, every, first, first, lasts[rows.members] - spec.furthest).paths(rows)
    if not len(series):
        raise InputError(f"Too few rows: the {len(table):,} in the table hold no whole path of {length:,} steps.")
    return series, _layout(table, spec, series)


def _with_usable_default(table: Table, spec: ExternalSpec, rows: Rows, notes: Notes) -> ExternalSpec:
    """Many series default to the scaled error, but a file of one forecast each has no earlier rows to scale by."""
    if not table.panel or spec.is_of_classes:
        return spec
    if not np.isnan(naive_divisors(table, rows, spec.target, table.clock.season()).by_outcome).all():
        return spec
    notes.alerts.append("No series has earlier rows that give it a scale, so the metric is the plain absolute error.")
    return spec.model_copy(update={"metric": default_metric(is_of_classes=False)})


def prepare_own_model(table: Table, spec: ExternalSpec, baseline_fit: BaselineFit | None = None) -> OwnModel:
    spec = _with_cutoffs(table, spec)
    has_horizon = "horizon" in spec.model_fields_set or spec.path_steps > 1
    table, with_future, whole = choose_rows(table, spec)
    warnings: list[str] = []
    has_metric, spec = spec.metric is not None, resolve_certificate(table, spec, warnings)
    series, layout = _cutoff_paths(table, spec) if table.cutoffs else _paths(table, spec)
    predictions = own_predictions(table, series, spec)
    lags = join_lags(source_lags(spec.source, spec.target) if spec.source else {}, column_lags(spec.metric))
    series = series.reading(table, join_lags({spec.target: [0]}, lags))
    complete = series.complete() & ~lacking(predictions)
    series, predictions = series.take(complete), predictions[complete]
    if len(series) < spec.horizon:
        raise InputError(
            f"Too few rows: of {len(table):,} in the table, {len(series):,} have both the target and a prediction, "
            f"and a certificate needs at least {spec.horizon:,}."
        )
    rows = Rows(series, 0, len(table) - len(np.unique(table.places(series.ticks, series.members))), layout)
    notes = _notes(table, spec, rows, predictions, has_horizon)
    notes.warnings.extend(warnings)
    if not notes.leaks:  # a copy of the outcomes has errors that say nothing of a horizon
        check_one_step(series, predictions, spec)
    notes.alerts.extend(uneven_losses(table, rows))
    spec = resolve_seasons(series, spec, notes.warnings)
    notes.warnings.extend(row_warnings(table, rows, spec.target, lags))
    spec = spec if has_metric else _with_usable_default(table, spec, rows, notes)
    settler = MetricSettler(table, spec, rows, table.columns[spec.target], spec.output_bound, lambda: predictions)
    return OwnModel(
        take_target(settler, whole, notes, baseline_fit), predictions, table, _latest_rows(with_future, spec, series)
    )
