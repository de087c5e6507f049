"""Forecast a total: the sum of a path over its first steps, over groups of series, or both."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from ergocert.core.arrays import Integers
from ergocert.core.errors import InputError, quote, suggest
from ergocert.core.intervals.multiplier import WIDEST
from ergocert.core.intervals.quantiles import Forecasts
from ergocert.core.intervals.state import IntervalState, TotalState
from ergocert.core.intervals.totals import Groups, added, groups_of
from ergocert.core.intervals.tracker import Tracker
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
from ergocert.core.model.new_items import new_paths
from ergocert.core.model.path_table import paths_by_part
from ergocert.core.model.predict import Prediction, add_bands
from ergocert.core.model.start import Start
from ergocert.core.origins.points import Points
from ergocert.core.tables.panel import Panel
from ergocert.core.tables.table import Table
from ergocert.core.wording import counted

_NEW_ERROR = 0.4  # the expected error of a new item, as a share of its mean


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


def _holes(model: Model, start: Start, state: TotalState, groups: Groups, lacking: Points, shifts: Integers) -> _Holes:
    """Explain the `lacking` points, which have no forecast. `shifts` is how far each series' origin is behind."""
    holes, count = _Holes({}, []), model.encoding.steps or 1
    series_ids, left_out = np.unique(lacking.series_ids), set()
    path = path_of(model, model.leading, replace(start, intervals=None), series_ids) if len(lacking) else []
    places = np.searchsorted(series_ids, lacking.series_ids) * count + lacking.steps - 1
    for place, series_id in zip(places.tolist(), lacking.series_ids.tolist(), strict=True):
        entry = path[place]
        if state.total.by is None or start.table.panel is None or entry.get("lacks") != "history":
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


def _new_items(model: Model, start: Start, state: IntervalState, found: TotalState) -> Forecasts:
    """Give the parts that new items add to a total, with their origins and ticks counted from the latest outcome."""
    count = found.total.steps or state.steps
    path = [one for one in new_paths(model, model.leading, start, []) if one["step"] <= count]
    series_ids = (start.table.panel or Panel([], [])).places([tuple(one["series"].values()) for one in path])
    steps, means = np.array([one["step"] for one in path], np.int64), np.array([one.get("mean") for one in path], float)
    # Its size is a guess, and so is wrong in the same way at every step.
    together = count / (1 + found.correlation * (count - 1)) if found.total.steps else 1
    limits = np.tile([0.0 if state.negative_since is None else -WIDEST, WIDEST], (len(path), 1))
    places = 0 * steps, state.horizon + steps - 1, steps, series_ids
    return Forecasts(
        *places, means, _NEW_ERROR * np.abs(means) * together**0.5 / found.factor, limits[:, :0], limits, means
    )


def _summed(parts: Forecasts, found: TotalState, groups: Groups) -> Forecasts:
    """Add up parts, group by group, passing over those with no mean. The result's `outcomes` count those summed."""
    is_made = ~np.isnan(parts.centres)
    zeroed = {name: np.where(is_made, getattr(parts, name), 0.0) for name in ("centres", "scales")}
    parts = parts._replace(limits=parts.limits * is_made[:, None], outcomes=is_made.astype(float), **zeroed)
    totals = added(parts, found, groups)
    return totals.take(np.lexsort((totals.steps, totals.series_ids)))


def _explain(entry: Prediction, cause: Prediction | None, summed: int, due: int, new: int) -> None:
    """Say in a total's entry why it has no value, or that of the `due` forecasts it lacks some or guesses `new`."""
    if cause:
        is_other = cause.get("series") != entry.get("series")
        whose = f"{quote(', '.join(cause['series'].values()))}: " if is_other else ""
        entry.update({"reason": f"{whose}{cause['reason']}", "lacks": cause.get("lacks", "history")})
    elif not summed:
        entry.update({"reason": "None of its series has a forecast.", "lacks": "history"})
    elif summed < due or new:
        lacks = (
            f"It leaves out {due - summed:,} of its {counted(due, 'forecast')}, of series that are too short or late."
        )
        guesses = f"It takes in {counted(new, 'new item')}, forecast from like series. The back-test had none."
        entry["note"] = " ".join([lacks] * (summed < due) + [guesses] * bool(new))


def _means(model: Model, start: Start, series_ids: Integers) -> tuple[Forecasts, Tracker]:
    """Forecast the mean of each step of these series, with NaN where there is none. Also give a tracker of them."""
    found = []
    for part, rows, paths in paths_by_part(model, {model.leading}, start, series_ids):
        assert part.intervals is not None
        tracker = tracker_of(model, part.intervals, part.table)
        means = tracker.bands(rows, paths[model.leading][0]).parts
        assert means is not None
        found.append(means._replace(features=means.features[:, :0]))
    return Forecasts.joined(found), tracker


def forecast_total(model: Model, start: Start, options: ForecastOptions) -> Forecast:
    """Forecast the total that `options` name, for the groups that they choose.

    A total of several series starts after the latest outcome of any. It goes without a series that has ended or is too
    short, and says so, but has no value where a future input is missing.

    Raises:
        InputError: The fit has no such total, or no chosen series has an outcome.
    """
    table, state = start.table, start.intervals
    found, (last, series_ids, _) = _find(model, state, options), origins_of(model, table, ForecastOptions())
    assert state is not None
    assert state.quantiles is not None
    total, groups, new = found.total, groups_of(found, table), _new_items(model, start, state, found)
    page, cursor = page_of(groups.panel, np.unique(groups.of_series[np.append(series_ids, new.series_ids)]), options)
    is_chosen = np.isin(groups.of_series, page)
    series_ids, new = series_ids[is_chosen[series_ids]], new.take(is_chosen[new.series_ids])
    # The series that ends last has every time of the path, so it is always forecast, though perhaps not summed.
    series_ids = np.union1d(series_ids, [last.argmax()])
    rows, latest = rows_ahead(model, table, last[series_ids]), int(table.ticks[last.max()])
    parts, tracker = _means(model, start, series_ids)
    shifts = (latest - table.ticks[last]) * (total.by is not None)
    steps, is_theirs = rows.steps - shifts[rows.series_ids], is_chosen[rows.series_ids]
    is_part = is_theirs & (steps >= 1) & (steps <= (total.steps or state.steps))
    # A series that is a whole path behind has no part, and is named with those that have ended.
    is_missed = np.isnan(parts.centres) & (is_part | (is_theirs & (shifts[rows.series_ids] >= state.steps)))
    holes = _holes(model, start, found, groups, rows.take(is_missed), shifts)

    offset = tracker.record.table.tick_of(int(table.times[last.max()])) - latest
    origins, ticks = rows.origins + rows.steps - steps + offset, rows.ticks + offset
    parts = parts._replace(origins=origins, ticks=ticks, steps=steps, series_ids=rows.series_ids)
    new = new._replace(origins=new.origins + latest + offset, ticks=new.ticks + latest + offset)
    if not (is_part.any() or len(new.steps)):
        raise InputError("Every series of this total has ended, so there is nothing to forecast.", fields=["series"])
    totals = _summed(Forecasts.joined([parts.take(is_part), new]), found, groups)

    ticks, firsts = np.unique(ticks, return_index=True)
    path = _entries(table, totals, rows.times[firsts][np.searchsorted(ticks, totals.ticks)], groups)
    news = np.bincount(groups.of_series[np.unique(new.series_ids)], minlength=len(last))
    going = np.bincount(groups.of_series, ~ended_series(model, table, last) & (last >= 0), len(last)) + news
    for entry, group, summed in zip(path, totals.series_ids.tolist(), totals.outcomes.tolist(), strict=True):
        due = int(going[group]) * (total.steps or 1)
        _explain(entry, holes.reasons.get((group, entry["step"])), int(summed), due, int(news[group]))
    columns, is_blank = {"value": totals.centres, "mean": totals.centres}, [bool(entry["reason"]) for entry in path]
    if ladder := tracker.ladders.get(total.name):
        quantiles = ladder.issue(totals, tracker.is_whole).T
        columns |= {f"{QUANTILE}{level}": one for level, one in zip(state.quantiles.levels, quantiles, strict=True)}
    add_bands(path, {name: np.where(is_blank, np.nan, values) for name, values in columns.items()})

    answer = answer_of(model, model.leading, table, path, last.max()) | {"total": total.name}
    if table.panel:
        blank = [one for one in path if one["reason"] and total.by is None]
        skipped = [*holes.left_out, *({"series": one["series"], "reason": one["reason"]} for one in blank)]
        answer |= {"skipped": skipped, "next": cursor}
    return cast(Forecast, answer)
