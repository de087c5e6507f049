"""This module prepares a fit's forecast from its latest rows for the report. Of many series, it shows one."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR
from typing import NamedTuple

import numpy as np

from ergocert.app.report.chart import Axis, Chart, Trace, fan
from ergocert.app.report.figures import percentage, to_decimals
from ergocert.app.report.plots import MOST_POINTS
from ergocert.app.report.sentences import Sentences
from ergocert.core import wording
from ergocert.core.certificate.assembly.plot_data import HeldOutRows
from ergocert.core.certified import CertifiedModel
from ergocert.core.errors import InputError
from ergocert.core.model.forecast import Forecast, ForecastOptions
from ergocert.core.model.predict import Prediction
from ergocert.core.model.start import Start
from ergocert.core.spec import Spec
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.spoken import Time

_MOST_DECIMALS = 12
_MOST_LISTED = 14
_MOST_LEVELS = 5
_MOST_GROUPS = 10
_MOST_SUMMED = 50_000  # forecasts in all the totals of series, since a report is made afresh for each reader
_LEAST_PAST = 30


class Outlook(NamedTuple):
    """Holds a forecast or a total as the report shows it: its origin, its series, a chart and a table."""

    made_at: str
    series: str
    chart: Chart | None
    heads: list[str]
    lines: list[list[str]]  # of a short path
    remarks: list[str]  # why some steps have no forecast, or what a total leaves out
    contributions: list[tuple[str, str, str]]  # a column, its part of the first step, and its mean part of them all


class Forecasts(NamedTuple):
    """Holds the forecast that a report shows, with the spec's totals. One that is too much work for it is None."""

    path: Forecast
    totals: dict[str, Forecast | None]
    history: Table  # which has the latest rows of the path's series


def _totals(model: CertifiedModel, start: Start, place: int) -> Iterator[tuple[str, Forecast | None]]:
    """Forecast each total: over the steps of the series at `place`, or for the first few groups of series."""
    spec, budget = model.certificate.resolved_spec, _MOST_SUMMED
    for total in spec.totals or [] if isinstance(spec, Spec) else []:
        page = {"cursor": place, "limit": 1} if total.by is None else {"limit": _MOST_GROUPS if total.steps else 1}
        budget -= 0 if total.by is None else len(start.table.panel or ()) * spec.path_steps
        found = None
        with suppress(InputError):
            if budget >= 0 or total.by is None:
                found = model.forecast(start, ForecastOptions.parse({"total": total.name, **page}))
        yield total.name, found


def forecasts_of(model: CertifiedModel, start: Start) -> Forecasts | None:
    """Forecast the one series that the report shows, and the totals, or return None if that cannot be done.

    It is the series whose held-out rows are plotted too: the last of those that go on the longest.
    """
    spec = model.certificate.resolved_spec
    last = start.table.last_outcomes(spec.targets)
    place = int(np.argmax(last[last >= 0])) if (last >= 0).any() else 0
    explain = bool(model.model.importance) and len(spec.targets) == 1 and not spec.is_of_classes
    with suppress(InputError):
        path = model.forecast(start, ForecastOptions(cursor=place, limit=1, explain=explain))
        (part,) = replace(start, intervals=None).parts(model.model, np.array([last.argmax()]))
        return Forecasts(path, dict(_totals(model, start, place)), part.table)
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


def _cells(says: Sentences, forecast: Forecast, entry: Prediction, decimals: int) -> dict[str, str]:
    """Write one step of a forecast as a table's row, by the heads of its columns."""
    spec, target = says.view.resolved_spec, says.view.headline.target
    when = says.dates.when(entry["time"]) or f"{says.dates.span(spec.horizon + entry['step'] - 1)} ahead"
    value, lower, upper = _value(entry, target), entry.get("lower"), entry.get("upper")
    if chances := entry["probabilities"]:
        return {"When": when, "Forecast": str(value), "Its chance, not certified": percentage(max(chances.values()))}
    cells = {"When": when, "Forecast": to_decimals(float(value or 0), decimals)}
    if _sums_steps(says, forecast):
        cells["When"] = ", ".join([*entry.get("series", {}).values(), f"up to {when}"])
    if lower is not None and upper is not None:
        ends = f"{to_decimals(lower, decimals, ROUND_FLOOR)} to {to_decimals(upper, decimals, ROUND_CEILING)}"
        cells[f"{wording.percent(forecast['level'])} interval"] = ends
    quantiles = list(entry.get("quantiles", {}).items())
    for level, one in quantiles[:: -(-len(quantiles) // _MOST_LEVELS) or 1]:
        cells[f"{wording.percent(float(level))} quantile"] = "" if one is None else to_decimals(one, decimals)
    return cells


def _sums_steps(says: Sentences, forecast: Forecast) -> bool:
    """Say whether a forecast is a total over steps, whose entries are series or groups, and no path."""
    spec = says.view.resolved_spec
    return isinstance(spec, Spec) and any(one.steps for one in spec.totals or [] if one.name == forecast.get("total"))


def _contributions(says: Sentences, path: list[Prediction], decimals: int) -> list[tuple[str, str, str]]:
    """List what each column adds to the first step and to the mean step, the series' own past first."""
    if not (parts := [found for entry in path if (found := entry.get("contributions"))]):
        return []
    target, means = says.view.headline.target, {name: float(np.mean([one[name] for one in parts])) for name in parts[0]}
    return [
        ("Its own past" if name == target else name, to_decimals(parts[0][name], decimals), to_decimals(mean, decimals))
        for name, mean in sorted(means.items(), key=lambda pair: (pair[0] != target, -abs(pair[1])))
    ]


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
    """Plot the recent outcomes, followed by the forecast with its quantiles or else its interval as bands."""
    target, origin = says.view.headline.target, forecast["data_through"]
    later = [
        int(origin) + forecast["horizon"] + one["step"] - 1 if one["time"] is None else one["time"] for one in path
    ]
    axis, times = Axis.of_times([*past, *later], says.dates)
    ahead = times[len(past) :]
    traces = [Trace.along("outcome", "plain", times[: len(past)], list(past.values()))] if past else []
    traces.append(Trace.along("forecast", "main", ahead, [float(_value(one, target) or 0) for one in path]))
    lower, upper = np.array([(one.get("lower"), one.get("upper")) for one in path], float).T
    levels = path[0].get("quantiles", {})
    quantiles = np.array([[one["quantiles"][level] for one in path] for level in levels], float)
    if levels and (known := ~np.isnan(quantiles).any(axis=0)).any():
        traces = [*fan(ahead[known], dict(zip(map(float, levels), quantiles[:, known], strict=True))), *traces]
    elif (known := ~np.isnan(lower)).any():
        label = f"{wording.percent(forecast['level'])} interval"
        traces.insert(0, Trace.between(label, ahead[known], lower[known], upper[known]))
    return Chart.of(axis, target, traces)


def outlook(says: Sentences, forecast: Forecast, latest: Table, held_out: HeldOutRows | None) -> Outlook:
    """Prepare a forecast or a total: a chart if it is a path of numbers, and a table if it is short or has no chart."""
    path, is_total = [entry for entry in forecast["path"] if entry["value"] is not None], "total" in forecast
    is_drawn = path and not (says.view.resolved_spec.is_of_classes or _sums_steps(says, forecast))
    past = _past(says, forecast, latest, held_out) if is_drawn and not is_total else {}
    chart = _fan(says, forecast, path, past) if past or (is_drawn and len(path) > 1) else None
    decimals = _decimals(path[0], says.view.headline.target) if path else 0
    lines = [_cells(says, forecast, one, decimals) for one in path] if len(path) <= _MOST_LISTED or not chart else []
    heads = list(dict.fromkeys(head for line in lines for head in line))
    reason = next((entry["reason"] for entry in forecast["path"] if entry["reason"]), None)
    note = next((entry["note"] for entry in path if "note" in entry), None) if is_total else None
    return Outlook(
        made_at=says.dates.when(forecast["data_through"]),
        series="" if _sums_steps(says, forecast) else ", ".join(forecast.get("series", {}).values()),
        chart=chart,
        heads=heads,
        lines=[[line.get(head, "") for head in heads] for line in lines],
        remarks=[one for one in (reason, note) if one],
        contributions=_contributions(says, path, decimals),
    )
