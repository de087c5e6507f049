"""This measures a subject's metric on the blocks of a schedule and on its latest origins, and records the results."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Floats, Integers, with_nulls
from ergocert.core.certificate.bounds.losses import Subject
from ergocert.core.certificate.bounds.needed_sides import Question
from ergocert.core.certificate.next_period.ends import on_scale
from ergocert.core.certificate.next_period.schedule import Schedule, steady_from, time_at
from ergocert.core.certificate.records.period import Events, FreshBreak, PeriodFacts, Stretch

_LATEST_SHARES = (1 / 2, 1 / 4, 1 / 8)  # of a block
_LEAST_LATEST = 3  # origins
# Deviations from the earlier stretches' mean. Being the worst is not enough: one healthy model in 20 is so by chance.
_PLAINLY = 2.5
_LEAST_YEARS, _LEAST_BLOCKS_A_YEAR = 1.5, 2.5  # for the blocks to show a yearly wave
_MOST_HOLES = 0.05  # of the counted span. More would put the wave out of step
_LEAST_EARLIER = 2  # stretches, for a deviation


class Measured(NamedTuple):
    """This holds the metric on each of some stretches, with NaN where it is undefined, and any baseline's."""

    values: Floats
    baselines: Floats | None


def measure(subject: Subject, starts: Integers) -> Measured:
    """Measure the metric with no cap on stretches of the counted outcomes. Each runs up to the next of `starts`."""
    scored, metric, counts = subject.scored, subject.measure.metric, np.diff(starts, append=len(subject.counted))

    def means(values: Floats) -> Floats:
        return np.asarray(np.add.reduceat(values[subject.counted], starts) / counts)

    if metric.definition.ratio or metric.definition.statistic:
        return Measured(subject.by_stretch(starts), None)
    return Measured(means(scored.parts["metric"].uncapped), None if scored.baseline is None else means(scored.baseline))


def _origins(subject: Subject) -> Integers:
    """Give each counted outcome's origin, with no pass over the outcomes of other groups."""
    return np.repeat(subject.origins, np.diff(subject.starts, append=len(subject.counted)))


def on_schedule(subject: Subject, schedule: Schedule) -> tuple[Subject, Integers]:
    """Keep the subject's outcomes that lie in the schedule's blocks, and give the row at which each block begins.

    A group keeps only the latest blocks that all hold about as many of its outcomes.
    """
    origins, edges = _origins(subject), schedule.edges
    if subject.group is not None:
        counts = np.diff(np.searchsorted(origins, edges), append=len(origins)) / np.diff(
            edges, append=schedule.last + 1
        )
        edges = edges[steady_from(counts if subject.rows.points.panel else np.sign(counts)) :]
    kept = replace(subject, counted=subject.counted[origins >= edges[0]] if len(edges) else subject.counted[:0])
    return kept, np.searchsorted(kept.origins, edges)


def _stretches(subject: Subject, rows: Integers) -> list[Stretch]:
    """Record the stretches that begin at these rows, each running up to the next."""
    points, starts = subject.rows.points, subject.starts[rows]
    values, baselines = measure(subject, starts)
    columns = {
        "from": points.clock.show(np.minimum.reduceat(points.times[subject.counted], starts)),
        "origins": np.diff(rows, append=len(subject.starts)).tolist(),
        "value": with_nulls(values),
        **({} if baselines is None else {"baseline": baselines.tolist()}),
    }
    return [Stretch.parse(dict(zip(columns, one, strict=True))) for one in zip(*columns.values(), strict=True)]


def latest_lengths(origins: int, blocks: int) -> list[int]:
    """List the lengths, in origins, of the latest stretches in which a fresh break is looked for."""
    return sorted({max(_LEAST_LATEST, round(share * origins / blocks)) for share in _LATEST_SHARES})


def _fresh_breaks(subject: Subject, question: Question, blocks: int) -> Iterator[FreshBreak]:
    """Find where the latest origins measured plainly worse than every earlier stretch of their length.

    A break that young hides inside the last block, and would nearly always pass the end.
    """
    count = len(subject.starts)
    for length in latest_lengths(count, blocks):
        rows = np.arange(count % length, count, length)
        z = on_scale(question.metric, *measure(subject, subject.starts[rows]))
        if len(earlier := z[:-1][~np.isnan(z[:-1])]) < _LEAST_EARLIER:
            continue
        deviation = float(earlier.std(ddof=1))
        for side in question.leading:
            sign = 1 if side == "upper" else -1
            if sign * z[-1] > max((sign * earlier).max(), sign * earlier.mean() + _PLAINLY * deviation):
                latest = _stretches(subject, rows[-1:])[0].to_dict()
                yield FreshBreak.parse(latest | {"side": side, "deviation": deviation})


def _seasonal_shift(subject: Subject, schedule: Schedule) -> float:
    """Work out how far a last part of a season moves the period's mean, going by that part of the earlier seasons.

    Blocks that are shorter than a season show its swings themselves, and need no shift.
    """
    points, steps = subject.rows.points, schedule.final + schedule.every - schedule.first
    season = math.lcm(points.clock.season(), schedule.every)
    is_alike = (_origins(subject) - schedule.first) % season < steps % season
    if not is_alike.any() or np.diff(schedule.edges).mean() < season:
        return 0.0
    parts = subject, replace(subject, counted=subject.counted[is_alike])
    usual, alike = (on_scale(subject.measure.metric, *measure(one, np.zeros(1, np.int64)))[0] for one in parts)
    return float(np.nan_to_num(alike - usual)) * (steps % season) / steps


def year_in_origins(subject: Subject, blocks: int, spacing: float) -> float | None:
    """Count the origins in a year, or give None unless the blocks are such as to show a yearly wave."""
    year, span = subject.rows.points.clock.named_cycles().get("year"), len(subject.starts) * spacing
    if year is None or not _LEAST_YEARS <= span / year <= blocks / _LEAST_BLOCKS_A_YEAR:
        return None
    return year / spacing if np.ptp(subject.origins) <= (1 + _MOST_HOLES) * span else None


def _events(subject: Subject, share_ahead: float) -> Events | None:
    """Count a rate's events and trials. The trials of a precision or a recall are its hits and its mistakes."""
    metric, scored = subject.measure.metric, subject.scored
    if not metric.definition.is_binary or scored.baseline is not None:
        return None
    sums = [round(float(scored.parts[name].uncapped[subject.counted].sum())) for name in metric.parts]
    trials = sum(sums) if metric.definition.ratio else len(subject.counted)
    return Events(count=sums[0], trials=trials, trials_ahead=max(1, round(trials * share_ahead)))


def facts_of(subject: Subject, rows: Integers, question: Question, schedule: Schedule) -> PeriodFacts:
    """Record all that an entry's ends are made from. `subject` and `rows` are what `on_schedule` gives."""
    points, count, every = subject.rows.points, len(subject.starts), schedule.every
    spacing = schedule.spacing
    if subject.group is not None:
        spacing = (schedule.last + every - int(schedule.edges[-len(rows)])) / count
    origins = (schedule.final + every - schedule.first) / spacing
    return PeriodFacts(
        steps=schedule.steps,
        first_origin=points.clock.show_one(time_at(subject, schedule.first)),
        origins=origins,
        gap=(schedule.first - every - schedule.last) / spacing,
        counted_to=points.clock.show_one(int(points.times[subject.counted].max())),
        blocks=_stretches(subject, rows),
        breaks=list(_fresh_breaks(subject, question, len(rows))),
        year=year_in_origins(subject, len(rows), spacing),
        seasonal_shift=_seasonal_shift(subject, schedule),
        events=_events(subject, origins / count),
    )
