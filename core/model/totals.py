"""Forecast a total: the sum of a path over its first steps, over groups of series, or both."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from ergocert.core.arrays import Integers
from ergocert.core.errors import InputError, quote, suggest
from ergocert.core.intervals.quantiles import Forecasts
from ergocert.core.intervals.state import IntervalState, TotalState
from ergocert.core.intervals.totals import Groups, added, groups_of
from ergocert.core.model.bands import QUANTILE, tracker_of
from ergocert.core.model.draws import Model
from ergocert.core.model.forecast import (
    Forecast,
    ForecastOptions,
    Skipped,
    answer_of,
    ended_series,
    origins_of,
    page_of,
    path_of,
    rows_ahead,
)
from ergocert.core.model.path_table import path_predictions
from ergocert.core.model.predict import Prediction, add_bands
from ergocert.core.origins.points import Points
from ergocert.core.tables.table import Table
from ergocert.core.wording import counted


class _Holes(NamedTuple):
    """This says what a total lacks."""

    reasons: dict[tuple[int, int], Prediction]  # by group and step, the first part for want of which it has no value
    left_out: list[Skipped]  # the series that it goes without, since they have ended or are too short


def check_total(names: Collection[str], options: ForecastOptions) -> None:
    """Raise an InputError if the options name a total that is not among these, or ask to explain one."""
    if options.total is not None and options.total not in names:
        known = suggest(options.total, names) if names else "Fit with `totals` in the spec."
        raise InputError(f"This fit has no total named {quote(options.total)}. {known}", fields=["total"])
    if options.total is not None and options.explain:
        raise InputError("`explain` is for each step of each series. Leave `total` out.", fields=["explain", "total"])


def _find(model: Model, state: IntervalState | None, options: ForecastOptions) -> TotalState:
    """Find the total that the options name, or raise an InputError if the fit has none such or they do not suit it."""
    totals = {one.total.name: one for one in state.quantiles.totals} if state and state.quantiles else {}
    check_total(totals, options)
    if options.predictor not in (None, model.leading):
        raise InputError(f"Totals add up the `{model.leading}` predictor. Leave `predictor` out.", fields=["predictor"])
    return totals[str(options.total)]


def _holes(
    model: Model, table: Table, last: Integers, state: TotalState, groups: Groups, lacking: Points, shifts: Integers
) -> _Holes:
    """Explain the `lacking` points, which have no forecast. `shifts` is how far each series' origin is behind."""
    holes, count = _Holes({}, []), model.encoding.steps or 1
    series_ids, left_out = np.unique(lacking.series_ids), set()
    path = path_of(model, model.leading, table, last, series_ids, None) if len(lacking) else []
    places = np.searchsorted(series_ids, lacking.series_ids) * count + lacking.steps - 1
    for place, series_id in zip(places.tolist(), lacking.series_ids.tolist(), strict=True):
        entry = path[place]
        if state.total.by is None or table.panel is None or entry.get("lacks") != "history":
            step = state.total.steps or entry["step"] - int(shifts[series_id])
            holes.reasons.setdefault((int(groups.of_series[series_id]), step), entry)
        elif series_id not in left_out:
            left_out.add(series_id)
            holes.left_out.append({"series": entry["series"], "reason": str(entry["reason"])})
    return holes


def _entries(table: Table, totals: Forecasts, times: Integers, groups: Groups) -> list[Prediction]:
    """Make an entry for each total, with its value, its time and its group."""
    shown = table.clock.show(times) if table.clock.columns else [None] * len(times)
    entries = [
        Prediction(time=time, value=None, probabilities=None, spread=None, reason=None, step=step)
        for time, step in zip(shown, totals.steps.tolist(), strict=True)
    ]
    for entry, group in zip(entries, totals.series_ids.tolist(), strict=True):
        entry.update({"series": groups.panel.named(group)} if groups.panel else {})
    return entries


def forecast_total(model: Model, table: Table, state: IntervalState | None, options: ForecastOptions) -> Forecast:
    """Forecast the total that `options` name, for the groups that they choose.

    A total of several series starts after the latest outcome of any. It goes without a series that has ended or is too
    short, and says so, but has no value where a future input is missing.

    Raises:
        InputError: The fit has no such total, or no chosen series has an outcome.
    """
    found, (last, series_ids, _) = _find(model, state, options), origins_of(model, table, ForecastOptions())
    assert state is not None
    assert state.quantiles is not None
    total, groups, count = found.total, groups_of(found, table), found.total.steps or state.steps
    page, cursor = page_of(groups.panel, np.unique(groups.of_series[series_ids]), options)
    series_ids = series_ids[np.isin(groups.of_series[series_ids], page)]
    rows = rows_ahead(model, table, last[series_ids])
    (predictions,) = path_predictions(model, {model.leading}, table, last, series_ids)[model.leading]
    shifts = (table.ticks[last.max()] - table.ticks[last]) * (total.by is not None)
    is_part = np.isin(rows.steps - shifts[rows.series_ids], np.arange(count) + 1)
    # A series that is a whole path behind has no part, and is named with those that have ended.
    is_missed = np.isnan(predictions) & (is_part | (shifts[rows.series_ids] >= state.steps))
    holes = _holes(model, table, last, found, groups, rows.take(is_missed), shifts)

    tracker, is_made = tracker_of(model, state, table), is_part & ~np.isnan(predictions)
    parts = tracker.bands(rows.take(is_part), np.nan_to_num(predictions[is_part])).parts
    assert parts is not None
    behind, made = shifts[parts.series_ids], is_made[is_part]
    zeroed = {name: getattr(parts, name) * made for name in ("centres", "scales")}
    # Their outcomes are not known, so that field counts the parts that are summed.
    parts = parts._replace(
        origins=parts.origins + behind, steps=parts.steps - behind, outcomes=made.astype(float), **zeroed
    )
    totals = added(parts._replace(limits=parts.limits * made[:, None]), total, groups, found.correlation)
    if not len(totals.ticks):
        raise InputError("Every series of this total has ended, so there is nothing to forecast.", fields=["series"])
    totals = totals.take(np.lexsort((totals.steps, totals.series_ids)))

    # The series that ends last has every time of the path.
    rows = rows if total.by is None else rows_ahead(model, table, last.max(keepdims=True))
    ticks, firsts = np.unique(tracker.record.moved(replace(rows, values={})).ticks, return_index=True)
    path = _entries(table, totals, rows.times[firsts][np.searchsorted(ticks, totals.ticks)], groups)
    columns = {"value": totals.centres, "mean": totals.centres}
    if ladder := tracker.ladders.get(total.name):
        quantiles = ladder.issue(totals, tracker.is_whole).T
        columns |= {f"{QUANTILE}{level}": one for level, one in zip(state.quantiles.levels, quantiles, strict=True)}
    keys = list(zip(totals.series_ids.tolist(), totals.steps.tolist(), strict=True))
    is_blank = np.array([key in holes.reasons for key in keys]) | (totals.outcomes == 0)
    add_bands(path, {name: np.where(is_blank, np.nan, values) for name, values in columns.items()})

    is_going = ~ended_series(model, table, last) & (last >= 0)
    wanted = np.bincount(groups.of_series, is_going)[totals.series_ids] * (total.steps or 1)
    for entry, key, summed, due in zip(path, keys, totals.outcomes.tolist(), wanted.tolist(), strict=True):
        if cause := holes.reasons.get(key):
            whose = (
                f"{quote(', '.join(cause['series'].values()))}: " if total.by is not None and "series" in cause else ""
            )
            entry.update({"reason": f"{whose}{cause['reason']}", "lacks": cause.get("lacks", "history")})
        elif not summed:
            entry.update({"reason": "None of its series has a forecast.", "lacks": "history"})
        elif summed < due:
            entry["note"] = (
                f"It leaves out {due - summed:,.0f} of its {counted(int(due), 'forecast')}, of series that are too "
                "short or whose latest outcomes are missing."
            )
    answer = answer_of(model, model.leading, table, path, last[series_ids].max()) | {"total": total.name}
    if table.panel:
        blank = [
            {"series": one["series"], "reason": one["reason"]} for one in path if one["reason"] and total.by is None
        ]
        answer |= {"skipped": holes.left_out + blank, "next": cursor}
    return cast(Forecast, answer)
