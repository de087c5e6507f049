"""This advances a monitor's state by new rows. They lead to the same state whether sent in one piece or in many."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ergocert.core.alarms import sequential_test
from ergocert.core.alarms.schedule import Schedule
from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.evidence.caps import capped_means, share_at_cap
from ergocert.core.evidence.targets import kept_history
from ergocert.core.metrics.metric import Metric, PartName
from ergocert.core.metrics.probabilities import tallied
from ergocert.core.model.draws import Model
from ergocert.core.monitor.forecasted import Forecasted, forecast_posted
from ergocert.core.monitor.interval import Intervals, Totals, extend
from ergocert.core.monitor.promise import PeriodSums, of_certified_series, promises_of, with_rows
from ergocert.core.monitor.state import Moment, MonitorState, RecentRow, Spell, rows_in_flight
from ergocert.core.monitor.stream import Due, NewRows
from ergocert.core.monitor.watches import Watch, allowed, delta_of, monitored_metric, watches_of
from ergocert.core.origins.points import Points, row_means
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.clock import Clock

_KEPT_MOMENTS, _KEPT_SPELLS = 128, 120
_LEAST_RECENT, _MOST_RECENT, _RECENT_WITHOUT_DATES = 12, 168, 100  # rows
_MONTHS = 12


class _Watched(NamedTuple):
    """This holds one watch's new rows, as the arguments that `sequential_test.extend` takes, in order."""

    values: Floats
    firsts: Integers
    lasts: Integers
    sizes: Floats
    uncapped: Floats


def _recent_rows(clock: Clock, every: int) -> int:
    """Count the rows that speak for the present: a month's worth, but neither a handful nor a great many."""
    if not clock.has_calendar:
        return _RECENT_WITHOUT_DATES
    return min(max(round(clock.named_cycles().get("year", 1) / _MONTHS / every), _LEAST_RECENT), _MOST_RECENT)


def _series_count(view: Certificate) -> int:
    """Count the series that were certified. That was fixed before any later row came, as a row's weight needs."""
    return max(sum(one.predictions > 0 for one in view.series or []), 1)


def _sizes(due: Due, starts: Integers) -> Floats:
    """Give each row's count of outcomes, over that of a row that has every step of every certified series."""
    return np.diff(starts, append=len(due.rows)) / (_series_count(due.view) * due.view.resolved_spec.path_steps)


def _extended(
    metric: Metric, state: MonitorState, rows: dict[PartName, Floats], sizes: Floats, horizon: int, delta: float
) -> tuple[dict[str, Totals], Intervals]:
    """Add new rows to the running totals of each part of a metric, and bound the metric after each whole block.

    `rows` holds fractions of each part's range. The totals are returned under the names of the state's fields.
    """
    parts, before = metric.parts, {"totals": state.totals, "denominator": state.denominator or Totals()}
    totals, each = {}, []
    for field, name in zip(before, parts, strict=False):
        totals[field], intervals = extend(before[field], rows[name], horizon, delta / len(parts), sizes)
        each.append(intervals)
    if (ratio := metric.definition.ratio) is None:
        return totals, each[0]
    (top, bottom), (over, under) = each, (units.high for units in parts.values())
    pairs = ((top.empirical, bottom.empirical), (top.lower, bottom.upper), (top.upper, bottom.lower))
    return totals, Intervals(top.counts, *(ratio.combine(over * a, under * b) / ratio.largest for a, b in pairs))


def _history(state: MonitorState, intervals: Intervals, horizon: int) -> list[Moment]:
    """Add new intervals to the history that the report plots, and thin it.

    The spacing doubles as rows come, so what is kept does not depend on how they were sent.
    """
    rows = state.totals.rows + intervals.counts
    spacing = horizon * 2 ** (int(rows[-1]) // horizon // _KEPT_MOMENTS).bit_length()
    later = zip(*(values[rows % spacing == 0].tolist() for values in (rows, *intervals[1:])), strict=True)
    return [*(moment for moment in state.history if moment[0] % spacing == 0), *later]


def _spells(state: MonitorState, length: int, capped: Floats, sizes: Floats, ends: Integers) -> list[Spell]:
    """Add new rows to the latest spells, which sum runs of `length` rows. `capped` is [rows, parts]."""
    spells = list(state.spells)
    cuts = np.arange(-state.totals.rows % length, len(ends), length)
    for rows in [part for part in np.split(np.arange(len(ends)), cuts) if len(part)][-_KEPT_SPELLS:]:
        is_going_on = rows[0] == 0 and state.totals.rows % length and spells
        before = spells.pop() if is_going_on else Spell(to=0, rows=0, sums=[0.0])
        sums = (sizes[rows] @ capped[rows] + before.sums).tolist()
        size = before.size + sizes[rows].sum()
        spells.append(Spell(to=int(ends[rows[-1]]), rows=before.rows + len(rows), size=size, sums=sums))
    return spells[-_KEPT_SPELLS:]


def _measured(state: MonitorState, due: Due, schedule: Schedule, delta: float) -> tuple[dict[str, object], int | None]:
    """Measure forecasts that lack nothing by the monitor's metric.

    Give the fields of the state that change, and the first new time at which all the rows so far were past the limit.
    """
    view, starts = due.view, due.rows.row_starts()
    metric, horizon, sizes = due.reading(monitored_metric(view)), rows_in_flight(view), _sizes(due, starts)
    if metric.definition.statistic:
        cells = tallied(np.reshape(state.cells, (-1, 3)), due.predictions, due.outcomes).tolist()
        counts = state.totals.model_copy(update={"rows": state.totals.rows + len(starts)})
        return {"totals": counts, "cells": cells, "last_counted": int(due.rows.times.max())}, None
    parts, (firsts, ends) = metric.uncapped(due.predictions, due.outcomes), _times(due.rows, starts)
    fractions = {name: capped_means(metric, units, parts[name], starts) for name, units in metric.parts.items()}
    capped = np.column_stack([units.low + units.width * fractions[name] for name, units in metric.parts.items()])
    uncapped = np.column_stack([row_means(values, starts) for values in parts.values()])
    uncapped_sums = np.cumsum(sizes[:, None] * uncapped, axis=0) + (state.uncapped_sums or 0.0)
    first, units = next(iter(parts.values())), next(iter(metric.parts.values()))
    totals, intervals = _extended(metric, state, fractions, sizes, horizon, delta)
    kept = slice(-_recent_rows(due.rows.clock, view.resolved_spec.origin_spacing), None)
    recent = map(RecentRow, *(values[kept].tolist() for values in (firsts, sizes, uncapped)))
    facts: dict[str, object] = {
        **totals,
        "last_counted": int(ends[-1]),
        "uncapped_sums": uncapped_sums[-1].tolist(),
        "at_cap_sum": state.at_cap_sum + float(sizes @ share_at_cap(metric, units, first, starts)),
        "spells": _spells(state, schedule.block * schedule.spacing, capped, sizes, ends),
        "recent": [*state.recent, *recent][kept],
    }
    if len(intervals.counts):
        facts |= {name: float(getattr(intervals, name)[-1]) for name in ("empirical", "lower", "upper")}
        facts["history"] = _history(state, intervals, horizon)
    limits, means = allowed(view), uncapped_sums / (state.totals.size + np.cumsum(sizes))[:, None]
    least, most = map(metric.units.to_fraction, limits)
    shown_past = intervals.counts[(intervals.lower > most) | (intervals.upper < least)] - 1
    return facts, next(
        (int(ends[row]) for row in shown_past if not limits.low <= metric.combine(means[row]) <= limits.high), None
    )


def _times(rows: Points, starts: Integers) -> tuple[Integers, Integers]:
    """Give the times of each row's first and last outcome."""
    return np.minimum.reduceat(rows.times, starts), np.maximum.reduceat(rows.times, starts)


def _watched(watch: Watch, due: Due) -> _Watched | None:
    """Measure the due forecasts for one watch, row by row, or return None if it can judge none of them."""
    if watch.objection or not len((due := due.take(due.known(watch.metric, watch.weight is not None))).rows):
        return None
    baseline, starts = None if watch.weight is None else due.baseline, due.rows.row_starts()
    values, uncapped = watch.fractions(due.reading(watch.metric), due.predictions, due.outcomes, baseline, starts)
    # The early warning ranks among errors that were capped.
    uncapped = values if watch.kind == "warning" else uncapped
    return _Watched(values, *_times(due.rows, starts), _sizes(due, starts), uncapped)


def _missed(view: Certificate, rows: Points, missed: Flags) -> _Watched | None:
    """Turn the misses of prediction intervals into rows for the sequential test, or None if there are none to judge.

    An interval is judged when its outcome comes, so here a row is an outcome's time, weighed by its count of series.
    """
    if not len(rows):
        return None
    rows = rows.take(order := np.lexsort((rows.series_ids, rows.times)))
    is_new_time = np.diff(rows.times, prepend=rows.times[0] - 1) > 0
    starts, is_new_outcome = np.flatnonzero(is_new_time), is_new_time | (np.diff(rows.series_ids, prepend=-1) != 0)
    rates, counts = row_means(missed[order].astype(float), starts), np.add.reduceat(is_new_outcome * 1.0, starts)
    return _Watched(rates, *_times(rows, starts), counts / _series_count(view), rates)


def _periods(state: MonitorState, due: Due, complete_through: int) -> dict[str, PeriodSums]:
    """Add forecasts that lack nothing to the period of each of one target's promises."""
    return {
        one.certificate: with_rows(state.periods.get(one.certificate, PeriodSums()), one, due, complete_through)
        for one in promises_of(due.view, state.renewals)
    }


def _count(stream: NewRows, view: Certificate, state: MonitorState, delta: float) -> MonitorState:
    """Return one target's state after the stream's new rows are measured and given to each of its watches."""
    spec, clock, due, watches = view.resolved_spec, stream.table.clock, stream.paths(view), watches_of(view)
    schedule, known = Schedule.of(clock, spec.furthest, spec.origin_spacing), due.known(view.metric.to_metric())
    hole, alarms, excesses = stream.last_hole(view.headline.target), dict(state.alarms), dict(state.recent_excesses)
    facts, average_past_at = _measured(state, due.take(known), schedule, delta) if known.any() else ({}, None)
    facts |= {
        "left_out": state.left_out + int((~known).sum()),
        "last_hole": state.last_hole if hole is None else hole,
        "alarms": alarms,
        "recent_excesses": excesses,
        "periods": _periods(state, of_certified_series(due.take(known)), stream.complete_through),
    }
    if intervals := state.intervals:
        facts["intervals"], judged, missed = stream.moved_on(intervals)
    past_at = [] if average_past_at is None else [average_past_at]
    for watch in watches:
        test, every = (
            sequential_test.SequentialTest(watch.level, schedule, delta_of(watch, watches, delta)),
            spec.origin_spacing,
        )
        if watch.kind == "interval" and intervals:
            rows, every = _missed(view, judged, missed), 1
            test = test._replace(schedule=Schedule.of(clock, spec.furthest, every))
        else:
            rows = _watched(watch, due)
        if watch.kind == "warning" and view.usual_errors:
            test = test._replace(
                level=watch.limit, stakes=sequential_test.RANK_STAKES, of_units=view.usual_errors.ranks
            )
        if rows:
            alarms[watch.key] = sequential_test.extend(alarms.get(watch.key, sequential_test.AlarmSums()), test, *rows)
        if rows and watch.kind != "warning":
            later = (rows.sizes * (rows.uncapped - test.level)).tolist()
            excesses[watch.key] = [*excesses.get(watch.key, []), *later][-_recent_rows(clock, every) :]
            past_at += [episode.raised_at for episode in alarms[watch.key].episodes]
    if state.first_exceeded_at is None and past_at:
        facts["first_exceeded_at"] = clock.show_one(min(past_at))
    return state.model_copy(update=facts)


def history_of(certificate: Certificate, table: Table) -> int:
    """Count the steps of earlier rows that the monitor must keep in order to count a new time."""
    return kept_history(table, certificate.resolved_spec, certificate.dependence.longest_lag)


def count(
    certificate: Certificate, state: MonitorState, table: Table, parts: Sequence[Forecasted], posted: int | None
) -> MonitorState:
    """Count the forecasts that a table's rows complete, and return the new state, whose intervals have no record.

    The table must have each series' last outcome, and every row after the state's `counted_through`. `parts` hold what
    `forecast_posted` gave for each shard. `posted` is the time of the latest row that is new to the state.
    """
    views, targets, counted = certificate.by_target(), certificate.resolved_spec.targets, state.counted_through
    assert counted is not None
    state = state.model_copy(update={"intervals": state.intervals and state.intervals.with_record(b"")})
    states, complete = state.by_target(len(views)), counted
    if parts and (stream := NewRows(certificate, table, counted, Forecasted.joined(parts, table))).is_new.any():
        states = [_count(stream, *pair, certificate.delta / len(views)) for pair in zip(views, states, strict=True)]
        complete = stream.complete_through
    posted = max((time for time in (posted, state.posted_through) if time is not None), default=None)
    through = {
        "data_through": None if posted is None else table.clock.show_one(posted),
        "timezone": table.clock.timezone,
    }
    is_pending = (table.times > complete) & (table.times <= (counted if posted is None else posted))
    facts = {
        "others": [other.model_copy(update=through | {"renewals": []}) for other in states[1:]],
        "counted_through": complete,
        "uncounted_through": None,
        "posted_through": posted,
        "pending": int((is_pending & (table.are_later(table, targets) | (table.clock.kind == "events"))).sum()),
    }
    return states[0].model_copy(update=facts | through)


def advance(
    certificate: Certificate, model: Model | None, state: MonitorState, latest: Table, new: Table
) -> tuple[MonitorState, Table]:
    """Count the forecasts that the `new` rows complete, and return the new state and the latest rows for next time.

    This takes all the series at once. `latest` holds the rows before `new`, into which its lags reach back. `model` is
    None for a user's own model.
    """
    targets, table = certificate.resolved_spec.targets, latest.followed_by(new)
    since = int(latest.past(targets).times[-1]) if state.counted_through is None else state.counted_through
    # A fit's monitor starts with the intervals and quantiles in its draws.
    intervals = state.intervals or (model and model.intervals)
    state = state.model_copy(update={"counted_through": since, "intervals": intervals})
    parts, record = [], state.intervals.record_parquet if state.intervals else b""
    if len(new):
        found, record = forecast_posted(certificate, model, state.intervals, table, since)
        parts = [found]
    state = count(certificate, state, table, parts, int(new.times[-1]) if len(new) else None)
    state = state.model_copy(update={"intervals": state.intervals and state.intervals.with_record(record)})
    return state, table.latest(history_of(certificate, table), targets)
