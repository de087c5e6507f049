"""Gather all that one target's bounds need of a table. It is taken, and checked, before any model is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.checks.intervals import interval_warnings
from ergocert.core.errors import InputError, quote
from ergocert.core.evidence.baselines import Baseline, for_metric, take_baseline
from ergocert.core.evidence.divisors import Divisors
from ergocert.core.evidence.groups import Groups, find_groups
from ergocert.core.evidence.metric_resolver import MetricResolver
from ergocert.core.evidence.naive import NaiveForecast, naive_forecast, seasonal_naive
from ergocert.core.evidence.states import StatePath, find_states
from ergocert.core.forecasters.earlier_fit import BaselineFit
from ergocert.core.metrics.catalogue import MetricSpec, guiding_metric
from ergocert.core.metrics.metric import Metric
from ergocert.core.metrics.predictions import lacking
from ergocert.core.origins.cycles import Coverage
from ergocert.core.origins.points import Lags, Points, join_lags
from ergocert.core.origins.series_shards import reading
from ergocert.core.origins.split import Rows
from ergocert.core.spec import AnySpec, Requirement
from ergocert.core.tables.codes import code_warnings
from ergocert.core.tables.columns import Column
from ergocert.core.tables.table import Table

_LEAST_PATIENCE = 8


@dataclass(frozen=True, eq=False)
class Measure:
    """A measure is a quantity to bound: the model's metric, less `weight` times the baseline's if there is one."""

    metric: Metric
    points: Points  # all that the model, the metric and the baseline read
    states: StatePath | None
    known: Flags  # the rows that lack none of it
    baseline: Baseline | None = None
    weight: float = 1.0

    @cached_property
    def _unknown(self) -> Integers:
        """List the places of the points that lack a value which this measure needs."""
        return np.flatnonzero(~self.known)

    def lacking_from(self, first: int) -> int:
        """Count the points, from the place `first` on, that lack a value which this measure needs."""
        return len(self._unknown) - int(np.searchsorted(self._unknown, first))


class Notes(NamedTuple):
    """These are the sentences that the data checks leave for a certificate, sorted by how they are used."""

    warnings: list[str]
    alerts: list[str]  # warnings that the summary must carry
    remarks: list[str]  # for the summary, or for the warnings if it has no room
    leaks: list[str]  # signs that the outcomes were seen, unless the user has given their word
    codes: Sequence[str] = ()  # signs that a column which is scored holds a code for missing values
    skips: Sequence[str] = ()  # signs that a user's own model has no prediction for the hard rows

    @property
    def doubt(self) -> Literal["missing_code", "leak", "skipped_rows"] | None:
        """Name the gravest reason why the rows may not be what they seem, if there is one."""
        return "missing_code" if self.codes else "leak" if self.leaks else "skipped_rows" if self.skips else None


@dataclass(frozen=True)
class TargetRows(Rows):
    """This holds one target's forecast points, with the metrics, baselines and groups that its bounds need."""

    spec: AnySpec  # resolved
    target: Column
    main: Measure
    guide: Metric  # what a fit seeks and models are ranked by: the main metric, or its stand-in if that is no loss
    rival: Baseline | None  # as it was given
    comparison: Measure | None
    requirements: list[tuple[Requirement, Measure]]
    groups: Groups | None  # of the held-out rows
    naive: NaiveForecast
    seasonal_naive: NaiveForecast
    divisors: Divisors | None  # of many series' scaled errors
    whole: Coverage  # of the data set, before `from` and `to`
    notes: Notes

    @property
    def metric(self) -> Metric:
        """Give the spec's main metric, with every option filled in."""
        return self.main.metric

    @property
    def measures(self) -> list[Measure]:
        """List the main measure, and then those of the requirements."""
        return [self.main, *(measure for _, measure in self.requirements)]

    @property
    def has_predictions(self) -> bool:
        """Say whether there is a model's prediction to score. A user's own intervals or values may come with none."""
        return self.training_count > 0 or self.spec.source is not None

    @property
    def warm_up(self) -> int:
        """Count the held-out outcomes that a scaled error skips, because its divisor was measured on them."""
        columns = (one.metric.parameters.columns for one in self.measures)
        if (divisors := next((one["divisor"] for one in columns if "divisor" in one), None)) is None:
            return 0
        series_ids, is_skipped = self.points.series_ids[self.held_out], np.isnan(divisors[self.held_out])
        return int((is_skipped & np.isin(series_ids, series_ids[~is_skipped])).sum())

    @property
    def outcomes(self) -> Floats:
        """Give the target's value at each point: in the user's units, or for classes as a place among the labels."""
        return self.points.values[self.target.name][0]

    @property
    def early_inputs(self) -> list[str]:
        """List the input columns that are read at a time after the origin, and so must be known ahead."""
        spec = self.spec
        early = [name for name, lags in spec.lags.items() if min(lags) < spec.furthest and name not in spec.targets]
        early = [name for name in early if min(spec.lags[name]) < spec.horizon or name in spec.known_ahead]
        return spec.known_ahead if spec.is_automatic else early


def kept_history(table: Table, spec: AnySpec, longest_lag: int) -> int:
    """Count the steps before a series' last outcome that must be kept for later forecasts and the monitor to read."""
    if spec.baseline and not spec.baseline.fit:
        baseline = spec.baseline.forecaster(spec.task(spec.targets[0], "baseline"))
        longest_lag = max(longest_lag, baseline.reach, *map(max, baseline.lags.values()))
    return longest_lag + spec.furthest * (spec.path_steps > 1) + patience(table, spec)


def watched_columns(spec: AnySpec) -> list[str]:
    """List the columns that requirements read: those of their metrics, and the baseline's if one compares with it."""
    names = [name for one in spec.requirements if one.metric for name in one.metric.columns.values()]
    is_compared = any(one.better_than_baseline_by is not None for one in spec.requirements)
    return [*names, *([spec.baseline.column] if is_compared and spec.baseline and spec.baseline.column else [])]


def patience(table: Table, spec: AnySpec) -> int:
    """Count the steps that the monitor waits for a series that is behind the others, or for an event's outcome."""
    if table.clock.kind == "events":
        return spec.horizon
    return max(spec.furthest, 2 * table.clock.season(), _LEAST_PATIENCE) if table.panel else 0


def column_lags(metric: MetricSpec | None) -> Lags:
    """List the columns that a metric's options name, each at lag 0."""
    return {name: [0] for name in metric.columns.values()} if metric else {}


def _measure(resolver: MetricResolver, asked: MetricSpec, metric: Metric, baseline: Baseline | None = None) -> Measure:
    """Make the measure of a metric and any baseline: read their columns, and flag the points that lack nothing."""
    table, rows, points = resolver.table, resolver.rows, resolver.rows.points
    lags = join_lags(column_lags(asked), baseline.lags if baseline else {})
    points, known = reading(resolver.shards, points, lags), np.ones(len(rows), bool)
    for values in metric.parameters.columns.values():
        known &= ~np.isnan(values)
    if baseline:
        points = replace(points, reach=max(points.reach, baseline.reach))
        baseline = for_metric(baseline, metric, rows, points.values[resolver.target.name][0])
        known &= ~lacking(baseline.predictions)
    return Measure(metric, points, find_states(table, points.columns, resolver.spec.dependence), known, baseline)


def _comparison(resolver: MetricResolver, asked: MetricSpec, baseline: Baseline) -> Measure:
    """Make the measure of the model's metric less the baseline's, under a cap that suits them both."""
    return _measure(resolver, asked, resolver.resolve_beside(asked, baseline.predictions), baseline)


def _for_requirement(
    resolver: MetricResolver, asked: Requirement, main: Measure, baseline: Baseline | None, comparison: Measure | None
) -> Measure:
    """Make the measure that decides one requirement, reusing the main one or the comparison where it can."""
    assert resolver.spec.metric is not None
    if asked.better_than_baseline_by is not None:
        assert comparison is not None
        if asked.metric is not None:
            assert baseline is not None
            comparison = _comparison(resolver, asked.metric, baseline)
        if asked.better_than_baseline_by and comparison.metric.units.low < 0:
            raise InputError(f"{quote(asked.name)} asks for a share of an error that can be below 0. Ask for 0.")
        return replace(comparison, weight=1 - asked.better_than_baseline_by)
    reach = 2 * max(abs(limit) for limit in (asked.at_least, asked.at_most) if limit is not None)
    metric = resolver.resolve(metric_spec := asked.metric or resolver.spec.metric, reach)
    is_main = (metric.name, metric.parameters.options) == (main.metric.name, main.metric.parameters.options)
    return main if is_main and metric.cost == main.metric.cost else _measure(resolver, metric_spec, metric)


def _missing_codes(table: Table, spec: AnySpec, target: str) -> list[str]:
    """Warn of a number such as −999 in the columns that are scored. A declared range vouches for a column's values."""
    sources = [spec.baseline, spec.source]
    names = [target, *(one.column for one in sources if one and one.column)]
    return code_warnings(table.as_filed, [name for name in names if name not in spec.ranges], only_usual=True)


def take_target(
    resolver: MetricResolver, whole: Coverage, notes: Notes, fit: BaselineFit | None, like: TargetRows | None = None
) -> TargetRows:
    """Gather the measures, baseline, groups and naive forecasts for the resolver's target.

    `whole` is the coverage of the whole data set, `notes` holds what the data checks found, and `fit` is the earlier
    fit that the spec's baseline may name. `like` is of another model on the same rows, whose groups and naive forecasts
    then serve.

    Raises:
        InputError: A metric, a requirement, the baseline or `by` does not suit the rows.
    """
    table, spec, rows, target = resolver.table, resolver.spec, resolver.rows, resolver.target
    assert spec.metric is not None
    shards, held_out = resolver.shards, rows.points.take(rows.held_out)
    if not len(held_out) and (spec.baseline or spec.by is not None):
        raise InputError(
            "`baseline` and `by` are certified on held-out rows, so `holdout` must be above 0.",
            fields=["baseline", "by", "holdout"],
        )
    main = _measure(resolver, spec.metric, resolver.resolve(spec.metric))
    guiding = guiding_metric(spec.metric, spec.is_of_classes)
    guide = main.metric if guiding is spec.metric else resolver.resolve(guiding)
    baseline = take_baseline(shards, spec, rows, target.name, fit)
    comparison = baseline and _comparison(resolver, guiding, baseline)
    own = None if rows.training_count else resolver.predict()
    requirements = [
        (one, _for_requirement(resolver, one, main, baseline, comparison))
        for one in spec.requirements
        if one.target in (None, target.name)
    ]
    seasons = (measure.metric.parameters.options.get("season") for measure in (main, *(one for _, one in requirements)))
    crossed = (interval_warnings(one.points, one.metric) for one in (main, *(one for _, one in requirements)))
    notes.warnings.extend(dict.fromkeys(line for lines in crossed for line in lines))
    for_naive = shards, rows, target.name, guide, spec.horizon
    return TargetRows(
        rows.points,
        rows.training_count,
        rows.left_out,
        rows.layout._replace(last_outcome=int(table.ticks[-1])),
        spec,
        target,
        main,
        guide,
        baseline,
        comparison,
        requirements,
        groups=like.groups if like else None if spec.by is None else find_groups(shards, spec, target.name, held_out),
        naive=like.naive if like else naive_forecast(*for_naive, spec.seasons or []).beside(own),
        seasonal_naive=like.seasonal_naive if like else seasonal_naive(*for_naive).beside(own),
        divisors=resolver.divisors(next(filter(None, seasons), None))
        if table.panel and not spec.is_of_classes
        else None,
        whole=whole,
        notes=notes._replace(codes=_missing_codes(table, spec, target.name)),
    )
