"""Dependence on the basis that the user chose."""

import numpy as np

from ergocert.core.dependence.curve import estimate_curve
from ergocert.core.dependence.declared import from_declaration
from ergocert.core.dependence.estimated import from_estimates
from ergocert.core.dependence.finite_state import from_counts
from ergocert.core.dependence.result import CurvePoint, Dependence, DependenceReport
from ergocert.core.dependence.spells import unless_refuted
from ergocert.core.errors import InputError
from ergocert.core.limits import Limits
from ergocert.core.rows.inputs import check_size
from ergocert.core.rows.resolve import keep_stretch, resolve_stretch
from ergocert.core.rows.series import Series
from ergocert.core.spec import DependenceQuestion, DependenceSpec
from ergocert.core.tables.table import Table

_LEAST_ROWS = 30


def assess(series: Series, spec: DependenceSpec, delta: float) -> Dependence:
    """`delta` is the chance that a `finite_state` guarantee may fail."""
    curve = estimate_curve(series)
    points = [CurvePoint(lag=lag, rho=rho) for lag, rho in zip(curve.lags.tolist(), curve.rhos.tolist(), strict=True)]
    report = DependenceReport(
        basis=spec.basis, status="withheld", longest_lag=series.longest_lag, curve=points, seasons=series.seasons
    )
    if spec.basis == "declared":
        dependence = from_declaration(series, curve, report, spec)
    elif spec.basis == "finite_state":
        dependence = from_counts(series, curve, report, spec.order or 1, delta)
    else:
        dependence = from_estimates(series, curve, report)
    return unless_refuted(series, dependence)


def assess_columns(table: Table, question: DependenceQuestion, limits: Limits) -> DependenceReport:
    """The dependence of some columns, with no model."""
    table = keep_stretch(table, question)
    question = resolve_stretch(table, question, [])
    lags = {table.column(name, "`columns`").name: [0] for name in question.columns or table.columns}
    check_size(table, lags, limits)
    complete = ~np.any([np.isnan(table.values[name]) for name in lags], axis=0)
    if complete.sum() < _LEAST_ROWS:
        raise InputError(
            f"Too few rows: {complete.sum()} have a value in every one of these columns, and {_LEAST_ROWS} are needed."
        )
    series = Series(table, lags, table.ticks[complete], question.seasons or [])
    return assess(series, question.dependence, question.delta).report
