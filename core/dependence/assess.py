"""This module assesses dependence on the basis that the user chose."""

from ergocert.core.dependence.curve import estimate_curve
from ergocert.core.dependence.declared import from_declaration
from ergocert.core.dependence.estimated import from_estimates
from ergocert.core.dependence.finite_state import from_counts
from ergocert.core.dependence.result import CurvePoint, Dependence, DependenceReport
from ergocert.core.dependence.series_gap import own_gap
from ergocert.core.dependence.spells import unless_refuted
from ergocert.core.dependence.trajectory import Trajectory
from ergocert.core.preparation.columns import ColumnRows
from ergocert.core.spec import DependenceSpec


def assess(trajectory: Trajectory, spec: DependenceSpec, delta: float) -> Dependence:
    """Assess how strongly a trajectory's rows depend on each other, on the basis that `spec` names.

    `delta` is the chance that a `finite_state` guarantee may fail. The result holds the spacings that a long-run bound
    may use. If the data allow none, its report says why.
    """
    curve = estimate_curve(trajectory)
    points = [CurvePoint(lag=lag, rho=rho) for lag, rho in zip(curve.lags.tolist(), curve.rhos.tolist(), strict=True)]
    report = DependenceReport(
        basis=spec.basis,
        status="withheld",
        longest_lag=trajectory.steps_spanned,
        curve=points,
        seasons=trajectory.seasons,
    )
    if spec.basis == "declared":
        dependence = from_declaration(trajectory, curve, report, spec)
    elif spec.basis == "finite_state":
        dependence = from_counts(trajectory, curve, report, spec.order or 1, delta)
    else:
        dependence = from_estimates(trajectory, curve, report)
    return unless_refuted(trajectory.metrics.values(), dependence)


def assess_columns(rows: ColumnRows) -> DependenceReport:
    """Report how strongly the rows of some columns depend on each other, with no model."""
    spec = rows.spec
    report = assess(Trajectory(rows.points, spec.seasons or [], rows.states), spec.dependence, spec.delta).report
    if report.gamma_ps is not None:
        return report
    return report.model_copy(update={"gamma_ps": own_gap(Trajectory(rows.points, spec.seasons or []))})
