"""All that one target's bounds need of a table. It is taken, and checked, before any model is fitted."""

from dataclasses import dataclass
from typing import NamedTuple

from ergocert.core.arrays import Floats
from ergocert.core.errors import InputError
from ergocert.core.metrics.metric import Metric
from ergocert.core.metrics.predictions import lacking
from ergocert.core.rows.groups import Groups, find_groups
from ergocert.core.rows.naive import NaiveForecast, naive_forecast
from ergocert.core.rows.outside import outside_predictions, source_lags
from ergocert.core.rows.series import Series
from ergocert.core.rows.split import Rows
from ergocert.core.rows.states import StatePath, find_states
from ergocert.core.spec import AnySpec, Spec
from ergocert.core.tables.columns import Column
from ergocert.core.tables.table import Table


class Baseline(NamedTuple):
    """It can reach further back than the model, so it has a series and states of its own."""

    name: str
    predictions: Floats  # NaN where there is none
    series: Series
    states: StatePath | None


@dataclass(frozen=True)
class TargetRows(Rows):
    spec: AnySpec  # resolved
    target: Column
    metric: Metric
    states: StatePath | None
    baseline: Baseline | None
    groups: Groups | None  # of the held-out rows
    naive: NaiveForecast
    warnings: list[str]

    @property
    def outcomes(self) -> Floats:
        """In the user's units, or places among the labels."""
        return self.series.values[self.target.name][0]

    @property
    def is_sampled(self) -> bool:
        """Then there are two predictors, and the training rows count for one of them."""
        return isinstance(self.spec, Spec) and self.spec.estimator == "gibbs"

    @property
    def early_inputs(self) -> list[str]:
        """The columns that are read at a lag under the horizon."""
        lags = (self.spec.inputs or {}) if isinstance(self.spec, Spec) else {}
        return [name for name in lags if min(lags[name]) < self.spec.horizon]


def _baseline(table: Table, spec: AnySpec, rows: Rows, target: str) -> Baseline | None:
    if spec.baseline is None:
        return None
    series = rows.series
    predictions = outside_predictions(table, target, spec.is_of_classes, spec.baseline, series.ticks, "baseline")
    if lacking(predictions[rows.held_out]).all():
        raise InputError(f"`baseline` is {spec.baseline.describe()}, which has no value in any of the counted rows.")
    series = series.beside(Series.of(table, source_lags(spec.baseline, target), series.ticks, series.times))
    return Baseline(spec.baseline.describe(), predictions, series, find_states(table, series.columns, spec.dependence))


def take_target(
    table: Table, spec: AnySpec, rows: Rows, target: str, metric: Metric, warnings: list[str]
) -> TargetRows:
    held_out = rows.series.take(rows.held_out)
    if not len(held_out) and (spec.baseline or spec.by is not None):
        raise InputError("`baseline` and `by` are certified on held-out rows, so `holdout` must be above 0.")
    return TargetRows(
        rows.series,
        rows.training_count,
        rows.left_out,
        spec,
        table.columns[target],
        metric,
        baseline=_baseline(table, spec, rows, target),
        groups=None if spec.by is None else find_groups(table, spec.by, target, held_out.ticks, held_out.times),
        states=find_states(table, rows.series.columns, spec.dependence),
        naive=naive_forecast(table, rows, target, metric, spec.horizon, spec.seasons or []),
        warnings=warnings,
    )
