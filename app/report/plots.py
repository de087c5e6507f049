"""The report's line plots, each for one target. One that has nothing to show is None."""

import numpy as np

from ergocert.app.report.chart import Axis, Chart, Trace
from ergocert.core.certificate.details import HeldOutRows
from ergocert.core.certificate.document import Certificate
from ergocert.core.certificate.entry import PREDICTORS, Entry
from ergocert.core.certificate.what_if import bound_if_declared
from ergocert.core.errors import quote
from ergocert.core.fitting.result import TemperatureEstimate
from ergocert.core.metrics.predictions import class_chances
from ergocert.core.monitor.state import MonitorState
from ergocert.core.monitor.status import MonitorStatus

_MOST_SPELLS = 50
_ROWS_PER_SPELL = 10
_LEAST_GAP = 0.001


def predictions(view: Certificate, held_out: HeldOutRows) -> Chart | None:
    if not held_out["time"]:
        return None
    axis, times = Axis.of_times(held_out["time"])
    outcomes, predicted = np.array(held_out["outcome"]), np.array(held_out[view.headline.predictor])
    name = PREDICTORS[view.headline.predictor]
    if not view.resolved_spec.is_of_classes:
        traces = [Trace(name, "line", "main", times, predicted), Trace("outcome", "dots", "plain", times, outcomes)]
        ends = np.array([held_out.get("lower", []), held_out.get("upper", [])], float)
        if (known := ~np.isnan(ends[0])).any():
            edge = [*ends[0, known], *ends[1, known][::-1]]
            traces.insert(0, Trace("interval", "band", "main", [*times[known], *times[known][::-1]], edge))
        return Chart.of(axis, view.headline.target, traces)

    chances = class_chances(predicted)
    if chances.shape[1] == 2:
        title, shown = f"share of rows that are {quote(held_out['labels'][1])}", np.ones(len(outcomes), int)
    else:
        title, shown = "share of rows where the likeliest class came true", chances.argmax(axis=1)
    spells = int(np.clip(len(times) // _ROWS_PER_SPELL, min(2, len(times)), _MOST_SPELLS))
    middles, expected, happened = (
        [spell.mean() for spell in np.array_split(values, spells)]
        for values in (times, chances[np.arange(len(shown)), shown], outcomes == shown)
    )
    traces = [
        Trace(f"expected by {name}", "line", "main", middles, expected),
        Trace("happened", "marks", "plain", middles, happened),
    ]
    return Chart.of(axis, title, traces, 0, 1)


def by_step(view: Certificate) -> Chart | None:
    if len(scores := view.scores.get("by_step", [])) < 2 or view.resolved_spec.is_of_classes:
        return None
    steps = [one["step"] for one in scores]
    traces = [
        Trace(PREDICTORS[view.headline.predictor], "line", "main", steps, [one["mae"] for one in scores]),
        Trace("seasonal naive", "dashes", "plain", steps, [one["seasonal_naive"]["mae"] for one in scores]),
    ]
    return Chart.of(Axis.linear("step", steps), "mean absolute error", traces, 0)


def dependence(view: Certificate, forward: Entry) -> Chart | None:
    if not view.dependence.curve:
        return None
    lags, rhos = [point.lag for point in view.dependence.curve], [point.rho for point in view.dependence.curve]
    traces = [Trace("estimated", "line" if len(lags) > 1 else "marks", "main", lags, rhos)]
    if forward.lag is not None and forward.rho is not None and forward.dependence_of != "errors":
        traces.append(Trace("what the long-run bound uses", "marks", "warm", [forward.lag], [forward.rho]))
    axis = Axis.logarithmic("steps between rows", [*lags, forward.lag or lags[0]])
    return Chart.of(axis, "maximal correlation ρ", traces, 0, 1)


def windows(view: Certificate) -> Chart | None:
    if not (report := view.error_dependence) or not report.windows:
        return None
    rows, taus = [point.rows for point in report.windows], [point.inflation for point in report.windows]
    traces = [Trace("measured", "line" if len(rows) > 1 else "marks", "main", rows, taus)]
    if report.rho is not None and report.inflation:
        traces.append(Trace("what the long-run bound uses", "dashes", "warm", [1, max(rows)], [report.inflation] * 2))
    return Chart.of(
        Axis.logarithmic("neighbouring rows that are averaged", rows), "rows per independent row, τ", traces, 0
    )


def what_if(view: Certificate, forward: Entry) -> Chart | None:
    if forward.bound is None or forward.empirical is None or forward.complexity is None:
        return None
    if view.metric.least or view.metric.definition.ratio:
        return None
    report = view.error_dependence if forward.dependence_of == "errors" else view.dependence
    stated = (report and report.gamma_ps) or 1.0
    gaps = np.geomspace(min(max(stated / 30, _LEAST_GAP), 0.05), 1, 24).tolist()
    traces = [
        Trace("if declared", "dashes", "main", gaps, [bound_if_declared(view, forward, gap) for gap in gaps]),
        Trace("measured", "line", "plain", [gaps[0], 1], [forward.empirical] * 2),
        Trace("this certificate", "marks", "warm", [stated], [forward.bound]),
    ]
    axis = Axis.logarithmic("gap (1 for independent rows)", [*gaps, stated])
    return Chart.of(axis, view.metric.definition.title, traces, 0)


def temperature_path(view: Certificate, path: list[TemperatureEstimate], used: float | None) -> Chart | None:
    """With several targets, the pilot has no bound in any one's units."""
    if not (bounds := [point.bound for point in path if point.bound is not None]):
        return None
    temperatures = [point.temperature for point in path]
    traces = [Trace("the pilot's estimate", "dashes", "main", temperatures, bounds)]
    traces.append(Trace("temperature used", "line", "warm", [used or 0] * 2, [0, max(bounds)]))
    return Chart.of(Axis.logarithmic("temperature λ", temperatures), view.metric.definition.title, traces, 0)


def monitor(view: Certificate, state: MonitorState, status: MonitorStatus) -> Chart | None:
    if not status.rows:
        return None
    units = view.metric.to_metric().units
    moments = np.array([*state.history, (status.rows, state.empirical, state.lower, state.upper)])
    rows, (measured, lower, upper) = moments[:, 0], units.low + units.width * moments[:, 1:].T
    traces = [
        Trace("interval", "band", "main", [*rows, *rows[::-1]], [*lower, *upper[::-1]]),
        Trace("measured so far", "line" if rows[0] < rows[-1] else "marks", "main", rows, measured),
        Trace("limit", "dashes", "warm", [0, max(rows[-1], 5)], [status.limit] * 2),
    ]
    axis = Axis.linear("rows since the certificate", [0, 5], rows)
    return Chart.of(axis, view.metric.definition.title, traces, 0)
