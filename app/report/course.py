"""This module plots a `next_period` entry over time: the past errors, the promised range, and what has come since."""

from collections.abc import Iterator, Sequence

from ergocert.app.report.chart import Axis, Chart, Trace
from ergocert.app.report.sentences import Sentences
from ergocert.core.certificate.records.entry import Entry, RequirementResult
from ergocert.core.certificate.records.period import PeriodFacts
from ergocert.core.metrics.metric import Metric
from ergocert.core.monitor.promise_status import PromiseStatus


def _uncapped(metric: Metric) -> tuple[str, dict[str, object]]:
    """Give a metric's name with its options other than caps, which is all that a promise depends on."""
    return metric.definition.name, {name: one for name, one in metric.parameters.options.items() if "cap" not in name}


def is_on_the_headlines_plot(says: Sentences, result: RequirementResult) -> bool:
    """Say whether a requirement limits the very figure that the headline is about."""
    is_same = _uncapped(says.figures(result).metric) == _uncapped(says.figures().metric)
    return is_same and result.better_than_baseline_by is None and result.target == says.view.headline.target


def _limits(says: Sentences, entry: Entry) -> list[float]:
    """List the limits to draw across an entry's plot: those that are required, or else the monitor's if it is given."""
    if isinstance(entry, RequirementResult):
        asked = [entry]
    else:
        asked = [one for one in says.view.requirements if is_on_the_headlines_plot(says, one)]
    if limits := [end for one in asked for end in (one.at_least, one.at_most) if end is not None]:
        return sorted(set(limits))
    if (limit := says.view.resolved_spec.limit) is None or asked:
        return []
    return [-limit, limit] if says.view.metric.definition.better == "zero" else [limit]


def _steps(label: str, edges: Sequence[float], values: Sequence[float | None]) -> Iterator[Trace]:
    """Draw each value level from its own edge to the next, with a gap wherever one is undefined."""
    x: list[float] = []
    y: list[float] = []
    for place, value in enumerate([*values, None]):
        if value is not None:
            x, y = [*x, *edges[place : place + 2]], [*y, value, value]
        elif x:
            yield Trace(label, "line", "plain", x, y)
            x, y = [], []


def _shares(facts: PeriodFacts) -> list[float | None]:
    """Give each block's error in percent of the baseline's, or None where the baseline made none."""
    return [100 * one.value / one.baseline if one.baseline and one.value is not None else None for one in facts.blocks]


def _since(says: Sentences, promises: Sequence[PromiseStatus]) -> Iterator[Trace]:
    """Draw what each promise's period has measured, as its average so far. A renewal's range is drawn too."""
    figures, places, label = says.figures(), says.dates.places, "the period so far"
    for promise in promises:
        ends = places([promise.start, promise.end])
        if promise.certificate != says.view.id:
            least, most = figures.scaled(promise.lower), figures.scaled(promise.bound)
            yield Trace.between("promised", ends, [least] * 2, [most] * 2)
        if promise.measured is None:
            continue
        times = places([one.to for one in promise.course]) or ends
        values = [figures.scaled(one.measured) for one in promise.course] or [figures.scaled(promise.measured)] * 2
        yield Trace.along(label, "dark", times, values)
        yield Trace(label, "marks", "dark", times[-1:], values[-1:])


def course(says: Sentences, entry: Entry, promises: Sequence[PromiseStatus] = ()) -> Chart | None:
    """Plot what an entry's past measured, stretch by stretch, with its range ahead and any limit across both.

    `promises` has the monitor's check of this entry, and of its renewals. A comparison is drawn in percent of the
    baseline's error. An entry with no stretches gives None.
    """
    if (facts := entry.period) is None or entry.start is None or entry.end is None:
        return None
    figures, places = says.figures(entry), says.dates.places
    edges = places([*(one.start for one in facts.blocks), facts.counted_to])
    ends = [entry.lower, entry.bound] if says.tells(entry) else []
    if entry.baseline is None:
        title, rule = figures.axis_title, "limit"
        values = [None if one.value is None else figures.scaled(one.value) for one in facts.blocks]
        promised = [figures.scaled(end) for end in ends if end is not None]
        limits = [figures.scaled(limit) for limit in _limits(says, entry)]
    else:
        weight = says.weight(entry)
        title, rule = f"{figures.title}, in percent of the baseline's", "limit" if weight < 1 else "the baseline"
        values, limits = _shares(facts), [100 * weight]
        promised = [100 * (end + weight) for end in ends if end is not None]
    traces = list(_steps("back-test" if entry.folds else "measured", edges, values))
    if not traces:
        return None
    last = promises[-1].end if promises else entry.end if len(promised) == 2 else facts.counted_to
    axis = Axis.of_span(facts.blocks[0].start, last, says.dates)
    traces += _since(says, promises)
    if len(promised) == 2:
        least, most = promised
        traces.insert(0, Trace.between("promised", places([entry.start, entry.end]), [least] * 2, [most] * 2))
    traces += [Trace(rule, "dashes", "warm", [axis.low, axis.high], [limit] * 2) for limit in limits]
    return Chart.of(axis, title, traces)
