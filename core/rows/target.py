"""What a certificate is about, checked before any model is fitted."""

from dataclasses import dataclass, replace

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.dependence.finite_state import find_path
from ergocert.core.errors import InputError
from ergocert.core.metrics.metric import Metric, lacking
from ergocert.core.rows.groups import Groups, find_groups
from ergocert.core.rows.outside import outside_predictions, source_lags
from ergocert.core.rows.prepare import Problem, Rows
from ergocert.core.rows.series import Series
from ergocert.core.spec import Question
from ergocert.core.tables.table import Table


def _join(first: dict[str, list[int]], second: dict[str, list[int]]) -> dict[str, list[int]]:
    return {name: sorted({*first.get(name, []), *second.get(name, [])}) for name in first | second}


@dataclass(frozen=True)
class Case:
    question: Question  # resolved
    rows: Rows  # an outside model has no training rows
    metric: Metric
    series: Series
    baseline: Floats | None  # NaN where there is none
    groups: Groups | None  # of the held-out rows
    warnings: list[str]
    is_sampled: bool = False  # then there are two predictors, and the training rows count for one
    targets: int = 1  # of the whole certificate
    early_inputs: tuple[str, ...] = ()  # columns that are read at a lag under the horizon

    @property
    def table(self) -> Table:
        return self.series.table

    @property
    def shares(self) -> int:
        """Into how many parts δ is split: one for each bound that is asked for, whether or not it will stand."""
        each = 2 + 2 * (self.baseline is not None) + (len(self.groups.labels) if self.groups else 0)
        held_out = (1 + self.is_sampled) * each if self.rows.training_count < len(self.rows) else 0
        return self.targets * (2 * self.is_sampled + held_out + (self.question.dependence.basis == "finite_state"))

    def latest_rows(self) -> Table:
        """All that a forecast, or the lags of later rows, can reach."""
        return self.table.latest(self.series.longest_lag, list(self.series.lags))

    def series_with_baseline(self) -> Series:
        assert self.question.baseline is not None
        lags = _join(self.series.lags, source_lags(self.question.baseline, self.question.target))
        return replace(self.series, lags=lags)


def make_case(
    table: Table, question: Question, lags: dict[str, list[int]], rows: Rows, metric: Metric, warnings: list[str]
) -> Case:
    """`lags` are those that the predictions are made from."""
    ticks, baseline, groups = rows.ticks[rows.held_out], None, None
    if not len(ticks) and (question.baseline or question.by is not None):
        raise InputError("`baseline` and `by` are certified on held-out rows, so `holdout` must be above 0.")
    if question.baseline:
        baseline = outside_predictions(table, question, question.baseline, rows.ticks, "`baseline`")
        if lacking(baseline[rows.held_out]).all():
            raise InputError(
                f"`baseline` is {question.baseline.describe()}, which has no value in any of the counted rows."
            )
    if question.by is not None:
        groups = find_groups(table, question.by, question.target, ticks, rows.times[rows.held_out])
    series = Series(table, _join({question.target: [0]}, lags), rows.ticks, question.seasons or [])
    case = Case(question, rows, metric, series, baseline, groups, warnings)
    if question.dependence.basis == "finite_state":
        widest = case.series_with_baseline() if question.baseline else series
        find_path(table, list(widest.lags), question.dependence.order or 1)
    return case


def cases_of(problem: Problem) -> list[Case]:
    """One for each target."""
    spec, cases = problem.spec, []
    lags = _join({name: [0] for name in spec.targets}, spec.inputs or {})
    early = tuple(name for name, own in (spec.inputs or {}).items() if min(own) < spec.horizon)
    for name, metric, outcomes in zip(spec.targets, problem.metrics, problem.rows.outcomes.T, strict=True):
        rows = replace(problem.rows, outcomes=np.ascontiguousarray(outcomes))
        case = make_case(problem.table, spec.question(name), lags, rows, metric, problem.warnings)
        cases.append(replace(case, is_sampled=spec.estimator == "gibbs", targets=len(spec.targets), early_inputs=early))
    return cases
