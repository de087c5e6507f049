"""These plots show validators how a bound came about. A function that has nothing to show returns None."""

import numpy as np

from ergocert.app.report.chart import Axis, Chart, Trace
from ergocert.app.report.sentences import Sentences
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.certificate.records.entry import Entry
from ergocert.core.certificate.theory.what_if import bound_if_declared
from ergocert.core.fitting.result import TemperatureEstimate

_LEAST_GAP = 0.001


def dependence(view: Certificate, forward: Entry) -> Chart | None:
    """Plot the estimated maximal correlation by lag, and mark the point that the long-run bound `forward` uses."""
    if not view.dependence.curve:
        return None
    lags, rhos = [point.lag for point in view.dependence.curve], [point.rho for point in view.dependence.curve]
    traces = [Trace.along("estimated", "main", lags, rhos)]
    if forward.lag is not None and forward.rho is not None and forward.dependence_of != "errors":
        traces.append(Trace("what the long-run bound uses", "marks", "warm", [forward.lag], [forward.rho]))
    axis = Axis.logarithmic("rows apart", [*lags, forward.lag or lags[0]])
    return Chart.of(axis, "maximal correlation ρ", traces, 0, 1)


def windows(view: Certificate) -> Chart | None:
    """Plot the errors' variance inflation τ against the number of rows averaged, with the τ that the bound uses."""
    if not (report := view.error_dependence) or not report.windows:
        return None
    rows, taus = [point.rows for point in report.windows], [point.inflation for point in report.windows]
    traces = [Trace.along("measured", "main", rows, taus)]
    if report.rho is not None and report.inflation:
        traces.append(
            Trace("what the long-run bound uses", "dashes", "warm", [min(rows), max(rows)], [report.inflation] * 2)
        )
    return Chart.of(
        Axis.logarithmic("neighbouring rows that are averaged", rows), "rows per independent row, τ", traces, 0
    )


def what_if(says: Sentences, forward: Entry) -> Chart | None:
    """Plot what the long-run bound `forward` would be for each pseudo-spectral gap that a user might declare."""
    view, figures = says.view, says.figures()
    if forward.bound is None or forward.empirical is None or forward.complexity is None:
        return None
    if view.metric.least or view.metric.definition.ratio:
        return None
    report = view.error_dependence if forward.dependence_of == "errors" else view.dependence
    stated = (report and report.gamma_ps) or 1.0
    gaps = np.geomspace(min(max(stated / 30, _LEAST_GAP), 0.05), 1, 24).tolist()
    declared = [figures.scaled(bound_if_declared(view, forward, gap)) for gap in gaps]
    traces = [
        Trace("if declared", "dashes", "main", gaps, declared),
        Trace("measured", "line", "plain", [gaps[0], 1], [figures.scaled(forward.empirical)] * 2),
        Trace("this certificate", "marks", "warm", [stated], [figures.scaled(forward.bound)]),
    ]
    return Chart.of(Axis.logarithmic("gap (1 for independent rows)", [*gaps, stated]), figures.axis_title, traces, 0)


def temperature_path(says: Sentences, path: list[TemperatureEstimate], used: float | None) -> Chart | None:
    """Plot the bound that the trial search estimated at each temperature, and mark the temperature that was used.

    With several targets there is no plot, since the trial search has no bound in any one target's units.
    """
    figures = says.figures()
    if not (bounds := [figures.scaled(point.bound) for point in path if point.bound is not None]):
        return None
    temperatures = [point.temperature for point in path]
    traces = [Trace("estimated beforehand", "dashes", "main", temperatures, bounds)]
    traces.append(Trace("temperature used", "line", "warm", [used or 0] * 2, [0, max(bounds)]))
    return Chart.of(Axis.logarithmic("temperature λ", temperatures), figures.axis_title, traces, 0)
