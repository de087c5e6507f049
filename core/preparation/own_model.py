"""Turn a table and a spec into the rows of a user's own model, with its predictions."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Flags, Floats
from ergocert.core.checks.horizon import check_one_step
from ergocert.core.checks.leakage import prediction_leaks
from ergocert.core.checks.lost_rows import row_warnings, unevenly_lost_rows
from ergocert.core.checks.quantile_side import wrong_side
from ergocert.core.checks.skipped_predictions import skipped_hard_rows
from ergocert.core.checks.surprises import Surprises
from ergocert.core.errors import InputError, quote
from ergocert.core.evidence.divisors import Divisors, naive_divisors
from ergocert.core.evidence.metric_resolver import MetricResolver
from ergocert.core.evidence.table import Evidence
from ergocert.core.evidence.targets import Notes, TargetRows, column_lags, kept_history, take_target, watched_columns
from ergocert.core.forecasters.earlier_fit import BaselineFit
from ergocert.core.forecasters.methods.column import predicted_classes
from ergocert.core.metrics.catalogue import default_metric
from ergocert.core.metrics.predictions import lacking
from ergocert.core.origins.cycles import Coverage
from ergocert.core.origins.paths import FAR, Origins, at_steps
from ergocert.core.origins.points import Points, join_lags
from ergocert.core.origins.split import Layout, Rows
from ergocert.core.preparation.defaults import choose_rows, resolve_certificate, resolve_seasons
from ergocert.core.preparation.in_flight import with_events_in_flight
from ergocert.core.spec import ExternalSpec
from ergocert.core.tables.columns import Column
from ergocert.core.tables.shards import Shards
from ergocert.core.tables.table import Table
from ergocert.core.wording import counted


class OwnModel(NamedTuple):
    """This is a user's own model, checked against its table and ready to certify."""

    evidence: Evidence
    table: Table
    latest_rows: Table  # all that the lags of later rows can reach


def _notes(
    table: Table, spec: ExternalSpec, rows: Rows, predictions: Floats, has_horizon: bool, past: Callable[[], Surprises]
) -> Notes:
    """Write the first notes on a user's own model: how probabilities are read, any leak, and an assumed horizon."""
    target, source, notes = table.columns[spec.target], spec.source, Notes([], [], [], [])
    for one in filter(None, (source, spec.baseline)):
        if target.type == "category" and one.column and table.columns[one.column].type == "number":
            notes.warnings.append(f"{quote(one.column)} is read as the probability of {quote(target.labels[1])}.")
    if source and source.column and not spec.not_leaked:
        outcomes = rows.points.values[spec.target][0]
        notes.leaks.extend(prediction_leaks(source.column, predictions, outcomes, spec.is_of_classes, past()))
    notes.alerts.extend(wrong_side(spec, predictions, rows.points.values[spec.target][0]))
    if not has_horizon and (source is None or source.column):
        notes.remarks.append(
            f"No `horizon` was given, so it is assumed that each prediction was made {table.clock.dates.span(1)} "
            "ahead, with every earlier outcome known. If they were made further ahead, give `horizon`: these bounds "
            "may be too tight."
        )
    return notes


def _latest_rows(table: Table, spec: ExternalSpec, points: Points) -> Table:
    """Keep the last rows of each series, which the lags of later rows can reach.

    A prediction of one of two classes is held as a probability, so that later rows may give a label or a probability.
    """
    latest, name = (
        table.latest(
            kept_history(table, spec, points.longest_lag),
            spec.targets,
            list(dict.fromkeys([*points.columns, *watched_columns(spec)])),
        ),
        spec.source.column if spec.source else None,
    )
    if name is None or not spec.is_of_classes:
        return latest
    target = latest.columns[spec.target]
    held = Column(name=name, type="number") if len(target.labels) == 2 else target.model_copy(update={"name": name})
    values = predicted_classes(latest, latest.columns[name], target, "prediction")
    return replace(latest, columns=latest.columns | {name: held}, values=latest.values | {name: values})


def _with_cutoffs(table: Table, spec: ExternalSpec) -> ExternalSpec:
    """Fill in `horizon`, `steps` and `every` from the file's cutoffs, which say when each prediction was made.

    A spec that contradicts them raises an InputError. With no cutoffs, the spec is returned as it is.
    """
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
            "Leave `horizon` and `steps` out.",
            fields=["horizon", "steps"],
        )
    found = {
        "horizon": horizon,
        "steps": spec.steps or furthest - horizon + 1,
        "every": max(1, int(np.gcd.reduce(np.diff(origins)))),
    }
    if len(origins) > 1 and spec.every not in (None, found["every"]):
        raise InputError(
            f"The file's cutoffs are {counted(found['every'], 'step')} apart. Leave `every` out.", fields=["every"]
        )
    return ExternalSpec.parse(spec.model_dump(mode="json", exclude_unset=True) | found)


def _cutoff_paths(table: Table, spec: ExternalSpec) -> tuple[Points, Layout]:
    """List the forecasts of a file with cutoffs as points, at the steps that the spec asks for, with their layout."""
    cutoffs = table.cutoffs
    assert cutoffs is not None
    rows, steps = Points.of(table, {}, spec.horizon), cutoffs.distances - spec.horizon + 1
    firsts = np.searchsorted(table.times, cutoffs.times).clip(max=len(table) - 1)
    places = np.where(table.times[firsts] == cutoffs.times, table.places(table.ticks[firsts], cutoffs.series_ids), -1)
    if not (kept := (places >= 0) & (steps >= 1) & (steps <= spec.path_steps)).any():
        raise InputError("No forecast of the file is left at these steps.")
    points = at_steps(rows, places[kept], steps[kept])
    return points, _layout(table, spec, points)


def _layout(table: Table, spec: ExternalSpec, points: Points) -> Layout:
    """Record how these points of a user's own model make a bound's rows, and when their last path ends."""
    end, every = (
        table.clock.advance(int(points.times[-1]), spec.path_steps - int(points.steps[-1])),
        spec.origin_spacing,
    )
    return Layout(len(table), spec.path_steps > 1 or table.panel is not None, every, every, end)


def _paths(table: Table, spec: ExternalSpec) -> tuple[Points, Layout]:
    """List the forecast points of a file with no cutoffs, with their layout.

    A column of predictions holds whole paths back to back, from the first row that has a prediction.
    """
    rows, (length, every) = Points.of(table, {}, spec.horizon), (spec.path_steps, spec.origin_spacing)
    if length * every == 1:
        return rows, Layout(len(table), is_pooled=table.panel is not None)
    if length > 1 and every != length and (spec.source is None or spec.source.column):
        raise InputError(
            f"One column holds one prediction for each row, so paths of {length:,} steps can only lie back to back. "
            f"Set `every` to {length:,}.",
            fields=["every"],
        )
    predicted = ~lacking(spec.forecaster().predict(table, rows))
    firsts, lasts = np.full(table.series_count, FAR), np.full(table.series_count, -FAR)
    np.minimum.at(firsts, rows.series_ids[predicted], rows.ticks[predicted])
    np.maximum.at(lasts, rows.series_ids, rows.ticks)
    first = firsts[rows.series_ids] - spec.horizon
    points = Origins(length, every, first, first, lasts[rows.series_ids] - spec.furthest).paths(rows)
    if not len(points):
        raise InputError(f"Too few rows: the {len(table):,} in the table hold no whole path of {length:,} steps.")
    return points, _layout(table, spec, points)


def _with_usable_default(table: Table, spec: ExternalSpec, rows: Rows, notes: Notes) -> ExternalSpec:
    """Change the default metric to the absolute error, with an alert, if no series has earlier rows to scale by.

    Many series default to the scaled error, but a file of one forecast each has no such rows.
    """
    if not table.panel or spec.is_of_classes:
        return spec
    if not np.isnan(naive_divisors(Shards.single(table), rows, spec.target, table.clock.season()).by_outcome).all():
        return spec
    notes.alerts.append("No series has earlier rows that give it a scale, so the metric is the plain absolute error.")
    return spec.model_copy(update={"metric": default_metric(is_of_classes=False)})


@dataclass(frozen=True)
class Candidates:
    """This holds the rows that all of a user's models predict, and what was found about those rows.

    A spec with one `prediction` has one candidate, whose name is empty.
    """

    table: Table
    with_future: Table
    whole: Coverage
    spec: ExternalSpec  # resolved
    rows: Rows
    notes: Notes
    has_horizon: bool
    predictions: dict[str, Floats]
    removed: dict[str, int]  # the outcomes that each lacks, and that another candidate predicted
    baseline_fit: BaselineFit | None
    _divisors: dict[int, Divisors] = field(default_factory=dict)

    @cached_property
    def _surprises(self) -> Surprises:
        """Work out what the past could not foresee of the outcomes, which every candidate's check for leaks needs."""
        return Surprises.of(self.rows.points, self.rows.points.values[self.spec.target][0], self.spec.is_of_classes)

    def model(self, name: str, like: TargetRows | None = None) -> OwnModel:
        """Check one candidate's predictions, and gather its evidence. Errors that call for a `horizon` are refused.

        With `like`, the rows of another candidate, it borrows that one's groups and naive forecasts.
        """
        table, predictions = self.table, self.predictions[name]
        spec = self.spec.of_candidate(name) if self.spec.candidates else self.spec
        forecaster = spec.forecaster()
        points = replace(self.rows.points.reading(table, forecaster.lags), reach=forecaster.reach)
        rows = replace(self.rows, points=points)
        notes = _notes(table, spec, rows, predictions, self.has_horizon, lambda: self._surprises)
        notes = notes._replace(skips=self.notes.skips)
        if not notes.leaks:  # a copy of the outcomes has errors that say nothing of a horizon
            check_one_step(points, predictions, spec)
        notes.alerts.extend(self.notes.alerts)
        lags = join_lags(forecaster.lags, column_lags(spec.metric))
        notes.warnings.extend([*self.notes.warnings, *row_warnings(table, rows, spec.target, lags)])
        given = Shards.single(table), spec, rows, table.columns[spec.target], spec.output_bound
        resolver = MetricResolver(*given, lambda: predictions, known_divisors=self._divisors)
        evidence = Evidence(
            take_target(resolver, self.whole, notes, self.baseline_fit, like), {"external": predictions}
        )
        return OwnModel(evidence, table, _latest_rows(self.with_future, spec, points))


def _skips(table: Table, spec: ExternalSpec, points: Points, predicted: dict[str, Flags]) -> list[str]:
    """Warn of each column that has no prediction for hard rows. `predicted` flags the points that each one has."""
    if not (spec.source and spec.source.column) or spec.origin_spacing > spec.path_steps or table.cutoffs:
        return []
    # Columns with no gap among the points would all give the same answer, so the first speaks for them.
    suspects = {name: kept for place, (name, kept) in enumerate(predicted.items()) if not (place and kept.all())}
    return [
        warning
        for name, kept in suspects.items()
        for warning in skipped_hard_rows(
            table, points.take(kept), spec.target, name or spec.source.column, spec.is_of_classes
        )
    ]


def prepare_candidates(table: Table, spec: ExternalSpec, baseline_fit: BaselineFit | None = None) -> Candidates:
    """Check a spec against a table, and gather the outcomes that all its models predict, with their predictions.

    `baseline_fit` is the earlier fit that the spec's baseline may name.

    Raises:
        InputError: The spec does not suit the table, or there are too few rows.
    """
    spec = _with_cutoffs(table := table.made_ahead(spec.horizon), spec)
    notes = Notes([], [], [], [])
    table, spec = with_events_in_flight(table, spec, notes.warnings)
    has_horizon = "horizon" in spec.model_fields_set or spec.path_steps > 1
    table, with_future, whole = choose_rows(table, spec)
    has_metric, spec = spec.metric is not None, resolve_certificate(table, spec, notes.warnings)
    if twice := [name for name in spec.candidates if spec.candidates.count(name) > 1]:
        raise InputError(f"`prediction` names {quote(twice[0])} twice. Name it once.", fields=["prediction"])
    points, layout = _cutoff_paths(table, spec) if table.cutoffs else _paths(table, spec)
    points = points.reading(table, join_lags({spec.target: [0]}, column_lags(spec.metric)))
    points = points.take(points.complete())
    specs = {name: spec.of_candidate(name) for name in spec.candidates} or {"": spec}
    predictions = {name: one.forecaster().predict(table, points) for name, one in specs.items()}
    predicted = {name: ~lacking(values) for name, values in predictions.items()}
    by_all, by_any = np.all(list(predicted.values()), axis=0), np.any(list(predicted.values()), axis=0)
    if (count := int(by_all.sum())) < spec.horizon:
        sparsest = min(predicted, key=lambda name: predicted[name].sum())
        raise InputError(
            f"Too few rows: of {len(table):,} in the table, {count:,} have both the target and a prediction"
            f"{' from every candidate' * (len(specs) > 1)}, and a certificate needs at least {spec.horizon:,}."
            + f" {quote(sparsest)} predicts the fewest."
            * (len(specs) > 1)
        )
    notes = notes._replace(skips=_skips(table, spec, points, predicted))
    if not by_all.all():
        points, predictions = points.take(by_all), {name: values[by_all] for name, values in predictions.items()}
    counted_rows = np.count_nonzero(np.bincount(table.places(points.ticks, points.series_ids)))
    rows = Rows(points, 0, len(table) - int(counted_rows), layout)
    notes.alerts.extend(unevenly_lost_rows(Shards.single(table), rows))
    spec = resolve_seasons(points, spec, notes.warnings)
    spec = spec if has_metric else _with_usable_default(table, spec, rows, notes)
    removed = {name: int((by_any & ~kept).sum()) for name, kept in predicted.items()}
    return Candidates(table, with_future, whole, spec, rows, notes, has_horizon, predictions, removed, baseline_fit)


def prepare_own_model(table: Table, spec: ExternalSpec, baseline_fit: BaselineFit | None = None) -> OwnModel:
    """Gather the evidence of a user's own model, or of the first of several. It raises as `prepare_candidates` does."""
    candidates = prepare_candidates(table, spec, baseline_fit)
    return candidates.model(next(iter(candidates.predictions)))
