"""The monitor's state, and how new rows advance it."""

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.certificate.document import Certificate
from ergocert.core.documents import Document, optional
from ergocert.core.intervals.state import IntervalState
from ergocert.core.metrics.metric import Metric, PartName, Units
from ergocert.core.metrics.predictions import lacking
from ergocert.core.model import Model
from ergocert.core.monitor.interval import Intervals, Totals, extend
from ergocert.core.monitor.stream import Due, Stream
from ergocert.core.rows.series import row_means
from ergocert.core.rows.target import kept_history
from ergocert.core.tables.table import Table

_KEPT_MOMENTS = 128

Moment = tuple[int, float, float, float]  # rows, empirical, lower, upper


class MonitorState(Document):
    """What is stored between posts. Losses are fractions of the metric's range."""

    totals: Totals = Totals()
    denominator: Totals | None = optional()  # of a ratio, whose numerator has `totals`
    empirical: float | None = None
    lower: float = 0.0
    upper: float = 1.0
    left_out: int = 0
    first_exceeded_at: str | int | None = None
    data_through: str | int | None = None
    history: list[Moment] = []  # thinned, for the report
    counted_through: int | None = optional()  # the time at which the last counted path ends
    intervals: IntervalState | None = optional()  # a fit's start from those in its draws
    others: list["MonitorState"] = []  # of the targets after the first

    def by_target(self, count: int) -> list["MonitorState"]:
        return [self, *(self.others or [MonitorState()] * (count - 1))]


def limit_of(certificate: Certificate) -> float:
    """The most that is allowed: or where higher is better, the least, and for a bias, the most either way."""
    if (limit := certificate.resolved_spec.limit) is not None:
        return limit
    top, facts = certificate.headline, certificate.metric
    least, most = facts.least if top.lower is None else top.lower, facts.range if top.bound is None else top.bound
    return {"lower": most, "higher": least, "zero": max(-least, most)}[facts.definition.better]


def allowed(certificate: Certificate) -> Units:
    limit = limit_of(certificate)
    ends = {"lower": (-np.inf, limit), "higher": (limit, np.inf), "zero": (-limit, limit)}
    return Units(*ends[certificate.metric.definition.better])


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


def rows_in_flight(certificate: Certificate) -> int:
    """The horizon in rows."""
    spec = certificate.resolved_spec
    return -(-spec.furthest // spec.origin_spacing)


def _history(state: MonitorState, intervals: Intervals, horizon: int) -> list[Moment]:
    """The spacing doubles as rows come, so what is kept does not depend on how they were sent."""
    rows = state.totals.rows + intervals.counts
    spacing = horizon * 2 ** (int(rows[-1]) // horizon // _KEPT_MOMENTS).bit_length()
    later = zip(*(values[rows % spacing == 0].tolist() for values in (rows, *intervals[1:])), strict=True)
    return [*(moment for moment in state.history if moment[0] % spacing == 0), *later]


def _count(certificate: Certificate, state: MonitorState, due: Due, delta: float) -> MonitorState:
    """For one target."""
    horizon, series, predictions = rows_in_flight(certificate), due.rows, due.predictions
    outcomes = series.values[certificate.headline.target][0]
    counted = ~(lacking(predictions) | np.isnan([outcomes, *due.columns.values()]).any(axis=0))
    metric = certificate.metric.to_metric().reading(due.columns).on(np.flatnonzero(counted))
    facts: dict[str, object] = {"left_out": state.left_out + int((~counted).sum()) + due.late}
    if counted.any():
        starts = (series := series.take(counted)).row_starts()
        rows = {
            name: row_means(metric.parts[name].fractions(values), starts)
            for name, values in metric.uncapped(predictions[counted], outcomes[counted]).items()
        }
        totals, intervals = _extended(metric, state, rows, horizon, delta)
        facts |= totals
        if len(intervals.counts):
            facts |= {name: float(getattr(intervals, name)[-1]) for name in ("empirical", "lower", "upper")}
            facts["history"] = _history(state, intervals, horizon)
        least, most = map(metric.units.to_fraction, allowed(certificate))
        above = intervals.counts[(intervals.lower > most) | (intervals.upper < least)]
        if state.first_exceeded_at is None and len(above):
            facts["first_exceeded_at"] = series.clock.show_one(np.maximum.reduceat(series.times, starts)[above[0] - 1])
    return state.model_copy(update=facts)


def advance(
    certificate: Certificate, model: Model | None, state: MonitorState, latest: Table, new: Table
) -> tuple[MonitorState, Table]:
    """Count `new`, whose lags reach back into `latest`. Also gives the latest rows for next time."""
    stream = Stream.of(certificate, model, latest, new, state.counted_through)
    views, table = certificate.by_target(), stream.table
    facts = {"data_through": table.clock.show_one(table.times[-1]), "counted_through": stream.complete_through}
    first, *others = (
        _count(view, old, stream.due(view), certificate.delta / len(views)).model_copy(update=facts)
        for view, old in zip(views, state.by_target(len(views)), strict=True)
    )
    intervals = state.intervals or (model.intervals if model else None)
    state = first.model_copy(update={"others": others, "intervals": intervals and stream.moved_on(intervals)})
    spec = certificate.resolved_spec
    return state, table.latest(kept_history(table, spec, certificate.dependence.longest_lag), spec.targets)
