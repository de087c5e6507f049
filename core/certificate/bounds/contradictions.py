"""These functions check a long-run bound against the latest rows. A bound that those rows contradict is withheld."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ergocert.core.alarms.recent_change import recent_extreme, recent_rise
from ergocert.core.arrays import Integers
from ergocert.core.certificate.bounds.dependence import oriented
from ergocert.core.certificate.bounds.losses import Subject, weighted
from ergocert.core.certificate.bounds.needed_sides import OTHER, Need
from ergocert.core.certificate.bounds.one_sided import Refusal
from ergocert.core.certificate.bounds.two_sided import TwoSidedBound
from ergocert.core.dependence.result import withhold
from ergocert.core.origins.points import row_means
from ergocert.core.wording import about, lower, upper

_LOOSEST = 1.15  # times the mean: the highest level that a rise is tested against
_MOSTLY = 0.5  # of a stretch's predictions, for an earlier year to count as holding the same dates


def _plain(interval: TwoSidedBound, subject: Subject, places: Integers) -> float:
    """Measure the entry's metric with no cap, on the outcomes at these places."""
    parts, needs = subject.scored.parts, interval.question.needs("upper")
    return interval.question.combine([float(parts[name].uncapped[places].mean()) for name, _ in needs])


def _earlier_years(subject: Subject, stretch: Integers) -> Iterator[Integers]:
    """Give the outcomes on a stretch's dates in each earlier year that holds them, training rows included."""
    points = subject.rows.points
    first, last = points.ticks[stretch].min(), points.ticks[stretch].max()
    if (year := points.clock.named_cycles().get("year")) is None or last - first >= year:
        return
    for back in range(1, int((last - points.ticks.min()) / year) + 1):
        moved = points.ticks + round(back * year)
        places = np.flatnonzero(subject.measure.known & (moved >= first) & (moved <= last))
        if len(places) > _MOSTLY * len(stretch):
            yield places


def _first_changed_row(interval: TwoSidedBound, subject: Subject, need: Need) -> int | None:
    """Find the row from which the subject's errors have stayed past a one-sided bound, or give None.

    Where that bound is withheld, the rows are compared with their own mean.
    """
    part, weights = subject.scored.parts[need[0]], subject.weights
    means = oriented(subject.row_means(need[0]), need[1])
    plain = row_means((part.uncapped[subject.counted] - part.units.low) / part.units.width, subject.starts)
    plain = oriented(plain, need[1])
    bound = mean = float(np.average(means, weights=weights))
    if need in interval.workings:
        bound = float(oriented(np.array(part.units.to_fraction(interval.value(need))), need[1]))
    # A break loosens the bound itself, and on few rows it would then hide under it.
    level = min(bound, _LOOSEST * mean)
    found = recent_rise(weighted(means, weights, level), level), recent_extreme(weights * (plain - mean))
    return next((row for row in found if row and np.average(plain[row:], weights=weights[row:]) > bound), None)


def _change_in(interval: TwoSidedBound, subject: Subject, need: Need) -> str | None:
    """Describe a recent, lasting move of the subject's rows past a one-sided bound, if there is one."""
    if (row := _first_changed_row(interval, subject, need)) is None:
        return None
    points, first = subject.rows.points, int(subject.starts[row])
    date = points.clock.when(points.times[subject.counted[first]])
    before, after = (_plain(interval, subject, places) for places in np.split(subject.counted, [first]))
    usual = [_plain(interval, subject, places) for places in _earlier_years(subject, subject.counted[first:])]
    if usual and abs(np.mean(usual) - after) < abs(np.mean(usual) - before):
        return None  # it is the time of year, which the bound allows for
    caveat = " No earlier year shows whether that is only the time of year." * (not usual and points.clock.has_calendar)
    what = interval.question.metric.definition.title + " less the baseline's" * (interval.question.weight is not None)
    return (
        f"Since about {date}, the {what} has measured {about(after)}, against {about(before)} before, and it has "
        f"not come back. An average of all the rows would be no guide to what comes next.{caveat}"
    )


def recent_change(interval: TwoSidedBound, latest: Subject) -> str | None:
    """Describe a recent change in a model's errors, or return None if there is none.

    `latest` holds the model's latest rows, which the bound may not count.
    """
    question = interval.question
    if not len(latest.counted):
        return None
    needs = [need for end in question.leading for need in question.needs(end)]
    return next(filter(None, (_change_in(interval, latest, need) for need in needs)), None)


def without_outdated_ends(interval: TwoSidedBound, latest: Subject) -> TwoSidedBound:
    """Drop the other end of a long-run bound where the latest rows are past it, as those of a mended model are.

    That end could fail a requirement, or call the model worse, for errors that it no longer makes.
    """
    question = interval.question
    others = [need for end in OTHER if end not in question.leading for need in question.needs(end)]
    outdated = [need for need in others if need in interval.workings and _change_in(interval, latest, need)]
    return replace(interval, workings={need: one for need, one in interval.workings.items() if need not in outdated})


def broken_when_held_out(interval: TwoSidedBound, latest: Subject) -> str | None:
    """Describe how the held-out rows broke a bound made on the training rows, or return None if they did not."""
    if interval.refusal or interval.subject.evidence == latest.evidence or not len(latest.counted):
        return None
    question, ends = interval.question, interval.ends
    found = question.combine([latest.capped(name) for name, _ in question.needs("upper")])
    if "upper" in question.leading and found > ends.upper:
        said = f"at most {upper(ends.upper)}"
    elif "lower" in question.leading and found < ends.lower:
        said = f"at least {lower(ends.lower)}"
    else:
        return None
    return f"The training rows gave a long-run bound of {said}, but the held-out rows then measured {about(found)}."


def withheld_for(interval: TwoSidedBound, reason: str) -> TwoSidedBound:
    """Return a long-run bound as withheld for `reason`. If it already had a cause, both reasons are kept."""
    # More rows are no remedy for a break, so that advice is not kept.
    if interval.refusal and interval.dependence and interval.dependence.report.cause not in (None, "too_few_rows"):
        return replace(interval, refusal=Refusal(f"{interval.refusal.reason} {reason}", is_contradicted=True))
    dependence = interval.dependence
    if dependence and dependence.report.of == "errors":
        dependence = withhold(dependence.report, "recent_change", reason)
    return replace(interval, workings={}, dependence=dependence, refusal=Refusal(reason, is_contradicted=True))
