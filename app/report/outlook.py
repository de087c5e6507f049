"""This module prepares a fit's forecast from its latest rows for the report. Of many series, it shows one."""

import math
from contextlib import suppress
from decimal import ROUND_CEILING, ROUND_FLOOR
from typing import NamedTuple

import numpy as np

from ergocert.app.report.chart import Axis, Chart, Trace
from ergocert.app.report.figures import percentage, to_decimals
from ergocert.app.report.plots import MOST_POINTS
from ergocert.app.report.sentences import Sentences
from ergocert.core import wording
from ergocert.core.certificate.assembly.plot_data import HeldOutRows
from ergocert.core.certified import CertifiedModel
from ergocert.core.errors import InputError
from ergocert.core.model.forecast import Forecast, ForecastOptions
from ergocert.core.model.predict import Prediction
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.spoken import Time

_MOST_DECIMALS = 12
_MOST_LISTED = 14
_LEAST_PAST = 30


class Line(NamedTuple):
    """Holds one step of a forecast as the text of a table's row."""

    when: str
    value: str
    around: str  # its interval, or its chance


class Outlook(NamedTuple):
    """Holds the report's section on the forecast: its origin, its series, a chart and a table."""

    made_at: str
    series: str
    chart: Chart | None
    lines: list[Line]  # of a short path
    reason: str | None  # why some steps have no forecast


def forecast_of(model: CertifiedModel, latest: Table) -> Forecast | None:
    """Forecast the one series that the report shows, or return None if that cannot be done.

    It is the series whose held-out rows are plotted too: the last of those that go on the longest.
    """
    last = latest.last_outcomes(model.certificate.resolved_spec.targets)
    place = int(np.argmax(last[last >= 0])) if (last >= 0).any() else 0
    with suppress(InputError):
        return model.forecast(latest, ForecastOptions(cursor=place, limit=1))
    return None


def _value(entry: Prediction, target: str) -> float | str | None:
    """Return the value that a prediction gives for `target`, which may be one of several."""
    return value[target] if isinstance(value := entry["value"], dict) else value


def _decimals(entry: Prediction, target: str) -> int:
    """Choose the decimals that show three digits of a prediction's interval width, or with none, four of its value."""
    if entry["probabilities"]:
        return 0
    size = (entry.get("upper") or 0) - (entry.get("lower") or 0) or abs(float(_value(entry, target) or 0)) / 10 or 1
    return min(max(2 - math.floor(math.log10(size)), 0), _MOST_DECIMALS)


def _line(says: Sentences, entry: Prediction, decimals: int) -> Line:
    """Write one step of a forecast as a table's row: its time, its value, and its interval or its probability."""
    when = (
        says.dates.when(entry["time"])
        or f"{says.dates.span(says.view.resolved_spec.horizon + entry['step'] - 1)} ahead"
    )
    value, lower, upper = _value(entry, says.view.headline.target), entry.get("lower"), entry.get("upper")
    if chances := entry["probabilities"]:
        return Line(when, str(value), percentage(max(chances.values())))
    around = ""
    if lower is not None and upper is not None:
        around = f"{to_decimals(lower, decimals, ROUND_FLOOR)} to {to_decimals(upper, decimals, ROUND_CEILING)}"
    return Line(when, to_decimals(float(value or 0), decimals), around)


def _past(says: Sentences, forecast: Forecast, latest: Table, held_out: HeldOutRows | None) -> dict[Time, float]:
    """Collect the outcomes of a few paths' length before the forecast, in order of time.

    Held-out rows are used too, since the latest rows alone may be very few.
    """
    values, series = latest.values[says.view.headline.target], tuple(forecast.get("series", {}).values())
    rows = np.flatnonzero(
        ~np.isnan(values) & (latest.series_ids == (latest.panel.places([series])[0] if latest.panel else 0))
    )
    known: dict[Time, float] = dict(zip(latest.clock.show(latest.times[rows]), values[rows], strict=True))
    if held_out and held_out.get("series", "") == ", ".join(series):
        known |= zip(held_out["time"], held_out["outcome"], strict=True)
    steps = int(np.clip(3 * len(forecast["path"]), _LEAST_PAST, MOST_POINTS))
    first = latest.clock.show_one(latest.clock.advance(int(latest.times[rows[-1]]), -steps))
    (earliest,) = says.dates.places([first])
    placed = sorted(zip(says.dates.places(list(known)), known, strict=True))
    return {time: known[time] for place, time in placed if place >= earliest}


def _fan(says: Sentences, forecast: Forecast, path: list[Prediction], past: dict[Time, float]) -> Chart:
    """Plot the recent outcomes, followed by the forecast with its interval as a band."""
    target, origin = says.view.headline.target, forecast["data_through"]
    later = [
        int(origin) + forecast["horizon"] + one["step"] - 1 if one["time"] is None else one["time"] for one in path
    ]
    axis, times = Axis.of_times([*past, *later], says.dates)
    traces = [
        Trace.along("outcome", "plain", times[: len(past)], list(past.values())),
        Trace.along("forecast", "main", times[len(past) :], [float(_value(one, target) or 0) for one in path]),
    ]
    lower, upper = np.array([(one.get("lower"), one.get("upper")) for one in path], float).T
    if (known := ~np.isnan(lower)).any():
        label = f"{wording.percent(forecast['level'])} interval"
        traces.insert(0, Trace.between(label, times[len(past) :][known], lower[known], upper[known]))
    return Chart.of(axis, target, traces)


def outlook(says: Sentences, forecast: Forecast, latest: Table, held_out: HeldOutRows | None) -> Outlook:
    """Prepare a forecast for the report: a chart if it is of numbers, and a table if it is short or has no chart."""
    path = [entry for entry in forecast["path"] if entry["value"] is not None]
    is_drawn = path and not says.view.resolved_spec.is_of_classes
    past = _past(says, forecast, latest, held_out) if is_drawn else {}
    decimals = _decimals(path[0], says.view.headline.target) if path else 0
    return Outlook(
        made_at=says.dates.when(forecast["data_through"]),
        series=", ".join(forecast.get("series", {}).values()),
        chart=_fan(says, forecast, path, past) if past else None,
        lines=[_line(says, entry, decimals) for entry in path] if len(path) <= _MOST_LISTED or not past else [],
        reason=next((entry["reason"] for entry in forecast["path"] if entry["reason"]), None),
    )
