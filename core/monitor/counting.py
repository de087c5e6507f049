"""How rows advance a monitor. In one piece or in many, they lead to the same state."""

import numpy as np

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.certificate import alarm
from ergocert.core.certificate.document import Certificate
from ergocert.core.certificate.schedule import Schedule
from ergocert.core.metrics.metric import Metric, PartName
from ergocert.core.model.draws import Model
from ergocert.core.monitor.interval import Intervals, Totals, extend
from ergocert.core.monitor.state import Moment, MonitorState, Spell, rows_in_flight
from ergocert.core.monitor.stream import Due, Stream
from ergocert.core.monitor.watches import Watch, allowed, delta_of, watches_of
from ergocert.core.rows.series import Series, row_means
from ergocert.core.rows.target import kept_history
from ergocert.core.tables.table import Table

_KEPT_MOMENTS, _KEPT_SPELLS = 128, 120


def _extended(
    metric: Metric, state: MonitorState, rows: dict[PartName, Floats], horizon: int, delta: float
) -> tuple[dict[str, Totals], Intervals]:
    """The totals of each part, by their field, and the metric's intervals. `rows` are fractions of each range."""
    parts, before = metric.parts, {"totals": state.totals, "denominator": state.denominator or Totals()}
    totals, each = {}, []
    for field, name in zip(before, parts, strict=False):
        totals[field], intervals = extend(before[field], rows[name], horizon, delta / len(parts))
        each.append(intervals)
    if (ratio := metric.definition.ratio) is None:
        return totals, each[0]
    (top, bottom), (over, under) = each, (units.high for units in parts.values())
    pairs = ((top.empirical, bottom.empirical), (top.lower, bottom.upper), (top.upper, bottom.lower))
    return totals, Intervals(top.counts, *(ratio.combine(over * a, under * b) / ratio.largest for a, b in pairs))


def _history(state: MonitorState, intervals: Intervals, horizon: int) -> list[Moment]:
    """The spacing doubles as rows come, so what is kept does not depend on how they were sent."""
    rows = state.totals.rows + intervals.counts
    spacing = horizon * 2 ** (int(rows[-1]) // horizon // _KEPT_MOMENTS).bit_length()
    later = zip(*(values[rows % spacing == 0].tolist() for values in (rows, *intervals[1:])), strict=True)
    return [*(moment for moment in state.history if moment[0] % spacing == 0), *later]


def _spells(state: MonitorState, size: int, capped: Floats, ends: Integers) -> list[Spell]:
    """`capped` is [rows, parts]."""
    spells = list(state.spells)
    cuts = np.arange(-state.totals.rows % size, len(ends), size)
    for rows in [part for part in np.split(np.arange(len(ends)), cuts) if len(part)][-_KEPT_SPELLS:]:
        is_going_on = rows[0] == 0 and state.totals.rows % size and spells
        before = spells.pop() if is_going_on else Spell(to=0, rows=0, sums=[0.0])
        sums = (capped[rows].sum(axis=0) + before.sums).tolist()
        spells.append(Spell(to=int(ends[rows[-1]]), rows=before.rows + len(rows), sums=sums))
    return spells[-_KEPT_SPELLS:]


def _measured(state: MonitorState, due: Due, schedule: Schedule, delta: float) -> dict[str, object]:
    """By the certificate's own metric, for forecasts that lack nothing."""
    metric, horizon, starts = due.reading(due.view.metric.to_metric()), rows_in_flight(due.view), due.rows.row_starts()
    parts, ends = metric.uncapped(due.predictions, due.outcomes), np.maximum.reduceat(due.rows.times, starts)
    fractions = {name: row_means(units.fractions(parts[name]), starts) for name, units in metric.parts.items()}
    capped = np.column_stack([units.low + units.width * fractions[name] for name, units in metric.parts.items()])
    first, units = next(iter(parts.values())), next(iter(metric.parts.values()))
    totals, intervals = _extended(metric, state, fractions, horizon, delta)
    uncapped = np.array([row_means(values, starts).sum() for values in parts.values()]) + (state.uncapped_sums or 0.0)
    facts: dict[str, object] = {
        **totals,
        "last_counted": int(ends[-1]),
        "uncapped_sums": uncapped.tolist(),
        "at_cap_sum": state.at_cap_sum + float(row_means((np.abs(first) >= units.high).astype(float), starts).sum()),
        "spells": _spells(state, schedule.block * schedule.spacing, capped, ends),
    }
    if len(intervals.counts):
        facts |= {name: float(getattr(intervals, name)[-1]) for name in ("empirical", "lower", "upper")}
        facts["history"] = _history(state, intervals, horizon)
    least, most = map(metric.units.to_fraction, allowed(due.view))
    above = intervals.counts[(intervals.lower > most) | (intervals.upper < least)]
    if state.first_exceeded_at is None and len(above):
        facts["first_exceeded_at"] = due.rows.clock.show_one(ends[above[0] - 1])
    return facts


def _by_row(rows: Series, values: Floats, starts: Integers) -> tuple[Floats, Integers, Integers]:
    return row_means(values, starts), np.minimum.reduceat(rows.times, starts), np.maximum.reduceat(rows.times, starts)


def _watched(watch: Watch, due: Due) -> tuple[Floats, Integers, Integers] | None:
    if watch.objection or not len((due := due.take(due.known(watch.metric, watch.weight is not None))).rows):
        return None
    baseline = None if watch.weight is None else due.baseline()
    values = watch.fractions(due.reading(watch.metric), due.predictions, due.outcomes, baseline)
    return _by_row(due.rows, values, due.rows.row_starts())


def _missed(rows: Series, missed: Flags) -> tuple[Floats, Integers, Integers] | None:
    """An interval is judged when its outcome comes, so here a row is an outcome's time."""
    if not len(rows):
        return None
    rows = rows.take(order := np.argsort(rows.times, kind="stable"))
    return _by_row(rows, missed[order].astype(float), np.flatnonzero(np.diff(rows.times, prepend=rows.times[0] - 1)))


def _count(stream: Stream, view: Certificate, state: MonitorState, delta: float) -> MonitorState:
    """For one target."""
    spec, clock, due, watches = view.resolved_spec, stream.table.clock, stream.paths(view), watches_of(view)
    schedule, known = Schedule.of(clock, spec.furthest, spec.origin_spacing), due.known(view.metric.to_metric())
    hole, alarms = stream.last_hole(view.headline.target), dict(state.alarms)
    facts: dict[str, object] = {
        "left_out": state.left_out + int((~known).sum()),
        "last_hole": state.last_hole if hole is None else hole,
        "alarms": alarms,
    }
    facts |= _measured(state, due.take(known), schedule, delta) if known.any() else {}
    for watch in watches:
        test = alarm.Test(watch.level, schedule, delta_of(watch, watches, delta))
        if watch.kind == "interval" and (intervals := state.intervals or (stream.model and stream.model.intervals)):
            facts["intervals"], judged, missed = stream.moved_on(intervals)
            rows, test = _missed(judged, missed), test._replace(schedule=Schedule.of(clock, spec.furthest, 1))
        else:
            rows = _watched(watch, due)
        if watch.kind == "warning" and view.usual_errors:
            test = test._replace(level=watch.limit, stakes=alarm.RANK_STAKES, of_units=view.usual_errors.ranks)
        if rows:
            alarms[watch.key] = alarm.extend(alarms.get(watch.key, alarm.Sums()), test, *rows)
    return state.model_copy(update=facts)


def history_of(certificate: Certificate, table: Table) -> int:
    """The steps before a time that counting it may read."""
    return kept_history(table, certificate.resolved_spec, certificate.dependence.longest_lag)


def advance(
    certificate: Certificate, model: Model | None, state: MonitorState, latest: Table, new: Table
) -> tuple[MonitorState, Table]:
    """Count what `new` completes, whose lags reach back into `latest`. Also gives the latest rows for next time."""
    views, targets, table = certificate.by_target(), certificate.resolved_spec.targets, latest.followed_by(new)
    counted = int(latest.past(targets).times[-1]) if state.counted_through is None else state.counted_through
    stream, states = Stream(certificate, model, table, counted), state.by_target(len(views))
    if stream.is_new.any():
        states = [_count(stream, *pair, certificate.delta / len(views)) for pair in zip(views, states, strict=True)]
    posted = max(
        [*map(int, new.times[-1:]), *([] if state.posted_through is None else [state.posted_through])], default=None
    )
    through = {"data_through": None if posted is None else table.clock.show_one(posted)}
    is_pending = (table.times > stream.complete_through) & (table.times <= (counted if posted is None else posted))
    facts = {
        "others": [other.model_copy(update=through) for other in states[1:]],
        "counted_through": stream.complete_through,
        "posted_through": posted,
        "pending": int((is_pending & table.are_later(table, targets)).sum()),
    }
    return states[0].model_copy(update=facts | through), table.latest(history_of(certificate, table), targets)
