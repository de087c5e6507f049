"""These plots show how a model did on one target. A function that has nothing to show returns None."""

import numpy as np

from ergocert.app.report.chart import Axis, Chart, Trace
from ergocert.app.report.sentences import Sentences
from ergocert.core.arrays import Floats
from ergocert.core.certificate.assembly.plot_data import HeldOutRows
from ergocert.core.certificate.records.entry import PREDICTORS
from ergocert.core.errors import quote
from ergocert.core.metrics.predictions import class_chances
from ergocert.core.monitor.state import MonitorState
from ergocert.core.monitor.status import MonitorStatus
from ergocert.core.monitor.watches import monitored_metric
from ergocert.core.tables.time.instants import SECOND
from ergocert.core.wording import percent

MOST_POINTS = 120  # more, and a daily cycle is a solid block on a phone
_MOST_SPELLS = 50
_ROWS_PER_SPELL = 10


def _spell_means(values: Floats) -> list[float]:
    """Cut the values into at most 50 consecutive stretches of about equal length, and return each one's mean."""
    spells = int(np.clip(len(values) // _ROWS_PER_SPELL, min(2, len(values)), _MOST_SPELLS))
    return [spell.mean() for spell in np.array_split(values, spells)]


def _classes(says: Sentences, held_out: HeldOutRows) -> Chart:
    """Plot over time how often a class was expected, against how often it happened.

    With two classes it is the second one, and with more it is whichever was likeliest in each row.
    """
    axis, times = Axis.of_times(held_out["time"], says.dates)
    predictor, outcomes = says.view.headline.predictor, np.array(held_out["outcome"])
    chances = class_chances(np.array(held_out[predictor]))
    if chances.shape[1] == 2:
        title, shown = f"percent of rows that are {quote(held_out['labels'][1])}", np.ones(len(outcomes), int)
    else:
        title, shown = "percent of rows where the likeliest class came true", chances.argmax(axis=1)
    middles, expected = _spell_means(times), _spell_means(100 * chances[np.arange(len(shown)), shown])
    traces = [
        Trace.along(f"expected by {PREDICTORS[predictor]}", "main", middles, expected),
        Trace("happened", "marks", "plain", middles, _spell_means(100.0 * (outcomes == shown))),
    ]
    return Chart.of(axis, title, traces, 0, 100)


def is_sampled(says: Sentences, held_out: HeldOutRows) -> bool:
    """Say whether the held-out rows skip time steps, so that a line through them would show a false beat."""
    if len(times := held_out["time"]) <= MOST_POINTS:
        return False
    clock, places = says.clock, np.array(says.dates.places(times))
    instants = (places * (SECOND if isinstance(times[0], str) else 1)).astype(np.int64)
    return bool(np.median(clock.steps_between(instants)) > 1.5)


def _against_outcomes(says: Sentences, held_out: HeldOutRows) -> Chart:
    """Plot each held-out prediction against its outcome, with the diagonal of perfect predictions."""
    top = says.view.headline
    outcomes, predicted = held_out["outcome"], held_out[top.predictor]
    axis = Axis.linear(f"outcome of {top.target}", outcomes)
    traces = [
        Trace("one row", "dots", "main", outcomes, predicted),
        Trace("a perfect prediction", "dashes", "plain", [axis.low, axis.high], [axis.low, axis.high]),
    ]
    return Chart.of(axis, f"prediction of {top.target}", traces)


def predictions(says: Sentences, held_out: HeldOutRows) -> Chart | None:
    """Plot the held-out predictions beside their outcomes.

    Numbers are shown as the latest few over time or, if the rows are a sample, as a scatter of them all.
    """
    if not held_out["time"]:
        return None
    if says.view.resolved_spec.is_of_classes:
        return _classes(says, held_out)
    if is_sampled(says, held_out):
        return _against_outcomes(says, held_out)
    top, latest = says.view.headline, slice(-MOST_POINTS, None)
    axis, times = Axis.of_times(held_out["time"][latest], says.dates)
    traces = [
        Trace.along(PREDICTORS[top.predictor], "main", times, held_out[top.predictor][latest]),
        Trace("outcome", "dots", "plain", times, held_out["outcome"][latest]),
    ]
    lower, upper = np.array([held_out.get("lower", [])[latest], held_out.get("upper", [])[latest]], float)
    if says.view.interval and (known := ~np.isnan(lower)).any():
        label = f"{percent(says.view.interval.level)} interval"
        traces.insert(0, Trace.between(label, times[known], lower[known], upper[known]))
    return Chart.of(axis, top.target, traces)


def errors_over_time(says: Sentences, held_out: HeldOutRows) -> Chart | None:
    """Plot the mean absolute error through the whole held-out period, where that is too long for `predictions`."""
    if len(held_out["time"]) <= MOST_POINTS or says.view.resolved_spec.is_of_classes or says.view.exceptions:
        return None
    top, (axis, times) = says.view.headline, Axis.of_times(held_out["time"], says.dates)
    errors = np.abs(np.array(held_out[top.predictor]) - held_out["outcome"])
    trace = Trace.along(PREDICTORS[top.predictor], "main", _spell_means(times), _spell_means(errors))
    return Chart.of(axis, f"absolute error, in the units of {top.target}", [trace], 0)


def _ahead(says: Sentences) -> tuple[Axis, list[int]]:
    """Make an axis for how far ahead each step of a forecast lies, and return it with those distances."""
    (size, noun), horizon = says.dates.unit, says.view.resolved_spec.horizon
    distances = [size * (horizon + one["step"] - 1) for one in says.view.scores["by_step"]]
    return Axis.linear(f"{noun}s ahead", distances, least_step=1), distances


def errors_by_step(says: Sentences) -> Chart | None:
    """Plot the error at each step ahead, for the model and for repeating the last season."""
    if len(scores := says.view.scores.get("by_step", [])) < 2:
        return None
    (axis, distances), target = _ahead(says), says.view.headline.target
    if says.view.resolved_spec.is_of_classes:
        title = "error rate, in percent"
        ours, theirs = np.array([(one["error_rate"], one["seasonal_naive"]["error_rate"]) for one in scores]).T * 100
    else:
        title = f"absolute error, in the units of {target}"
        ours, theirs = np.array([(one["mae"], one["seasonal_naive"]["mae"]) for one in scores]).T
    traces = [
        Trace("the model", "line", "main", distances, ours),
        Trace("repeating the last season", "dashes", "plain", distances, theirs),
    ]
    return Chart.of(axis, title, traces, 0)


def coverage_by_step(says: Sentences) -> Chart | None:
    """Plot the share of outcomes that the intervals held at each step ahead, against the level aimed at."""
    scores, interval = says.view.scores.get("by_step", []), says.view.interval
    if interval is None or len(scores) < 2 or not all("interval" in one for one in scores):
        return None
    (axis, distances), level = _ahead(says), 100 * interval.level
    traces = [
        Trace("held", "line", "main", distances, [100 * (1 - one["interval"]["miss_rate"]) for one in scores]),
        Trace("aimed at", "dashes", "warm", [distances[0], distances[-1]], [level] * 2),
    ]
    return Chart.of(axis, "percent of outcomes inside the interval", traces, level - 10, 100)


def _limits(says: Sentences, status: MonitorStatus, ends: list[float]) -> list[Trace]:
    """Make dashed lines between the two `ends` at the monitor's limit, on both sides if zero is the best value."""
    figures = says.figures()
    signs = {"limit": 1, "lower limit": -1} if figures.metric.definition.better == "zero" else {"limit": 1}
    return [
        Trace(name, "dashes", "warm", ends, [sign * figures.scaled(status.limit)] * 2) for name, sign in signs.items()
    ]


def recent_spells(says: Sentences, status: MonitorStatus) -> Chart | None:
    """Plot what the monitor measured in each recent stretch of rows, with its limit and when an alarm was raised."""
    if len(spells := status.history) < 2:
        return None
    figures, (axis, times) = says.figures(), Axis.of_times([one.to for one in spells], says.dates)
    traces = [Trace("measured in each spell", "line", "main", times, [figures.scaled(one.empirical) for one in spells])]
    if (raised := status.alarm.raised_at) is not None and axis.low <= (
        at := says.dates.places([raised])[0]
    ) <= axis.high:
        traces.append(Trace("raised", "marks", "warm", [at], [np.interp(at, times, np.asarray(traces[0].y))]))
    return Chart.of(axis, figures.axis_title, [*traces, *_limits(says, status, [axis.low, axis.high])], 0)


def running_average(says: Sentences, state: MonitorState, status: MonitorStatus) -> Chart | None:
    """Plot the monitored metric's average so far and its bounds, against the rows since the certificate."""
    if not status.rows or says.view.metric.definition.statistic:
        return None
    figures = says.figures()
    moments = np.array([*state.history, (status.rows, state.empirical, state.lower, state.upper)])
    rows, units = moments[:, 0], monitored_metric(says.view).units
    measured, lower, upper = figures.scaled(1.0) * (units.low + units.width * moments[:, 1:].T)
    traces = [
        Trace.between("bounds", rows, lower, upper),
        Trace("average so far", "line" if rows[0] < rows[-1] else "marks", "main", rows, measured),
        *_limits(says, status, [0, max(rows[-1], 5)]),
    ]
    return Chart.of(Axis.linear("rows since the certificate", [0, 5], rows), figures.axis_title, traces, 0)
