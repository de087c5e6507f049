"""This cuts the counted origins into blocks, and places the period after them. It reads times and never a value."""

import math
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Floats, Integers
from ergocert.core.certificate.bounds.losses import Subject
from ergocert.core.certificate.bounds.one_sided import Refusal
from ergocert.core.origins.period import steps_in

LEAST_BLOCKS, MOST_BLOCKS = 6, 12
LONGEST_PERIOD = 0.25  # of the counted span. At the whole of it, growing errors passed the bound in a third of runs
_SAME_MIX = 2  # the most by which the outcomes of an origin may differ between blocks


class Schedule(NamedTuple):
    """A schedule says where the blocks of the past begin, and where the period lies. All ticks are of origins."""

    edges: Integers  # the tick at which each block begins
    last: int  # the last counted origin
    first: int  # the period's first origin
    steps: int  # the period's length
    spacing: float  # the usual steps from one counted origin to the next
    every: int

    @property
    def final(self) -> int:
        """Give the period's last origin."""
        return self.first + (self.steps - 1) // self.every * self.every


def steady_from(counts: Floats) -> int:
    """Find the first block from which on all hold outcomes, and as many as each other within a factor of two."""
    latest = counts[::-1]
    is_steady = (np.maximum.accumulate(latest) <= _SAME_MIX * np.minimum.accumulate(latest)) & (latest > 0)
    return len(counts) - int(is_steady.sum())


def _block_starts(origins: Integers, season: int) -> Integers:
    """Give the place of each block's first origin. Blocks are whole seasons if there are enough of those."""
    seasons = np.flatnonzero(np.diff((origins[-1] - origins) // season, prepend=-1))
    # The oldest season may be cut short, so it joins the next.
    seasons = np.delete(seasons, 1) if len(seasons) > MOST_BLOCKS else seasons
    units = seasons if len(seasons) >= MOST_BLOCKS else np.arange(len(origins))
    count = min(MOST_BLOCKS, len(units))
    return np.asarray(units[np.arange(count) * len(units) // count])


def _same_mix(origins: Integers, counts: Integers, season: int) -> Integers:
    """Keep the latest origins over which the blocks hold about as many outcomes for each origin."""
    while len(origins) >= LEAST_BLOCKS:
        starts = _block_starts(origins, season)
        if not (first := steady_from(np.add.reduceat(counts, starts) / np.diff(starts, append=len(origins)))):
            break
        origins, counts = origins[starts[first] :], counts[starts[first] :]
    return origins


def time_at(subject: Subject, tick: int) -> int:
    """Give the time of a tick that is near or after the subject's last outcome."""
    points, last = subject.rows.points, subject.counted[-1]
    return points.clock.advance(int(points.times[last]), tick - int(points.ticks[last]))


def _too_few(subject: Subject, steady: int) -> Refusal:
    """Say that there are too few origins, or too few with the same series as now."""
    needs = f"A promise about the next period needs forecasts from {LEAST_BLOCKS} origins"
    if steady < len(subject.starts):
        return Refusal(f"{needs} with about as many series as the latest, and there are {steady}.")
    remedy = "Send more of them." if subject.predictor == "external" else "Send more rows, or lower `every`."
    return Refusal(f"{needs}, and there {'is' if steady == 1 else 'are'} {steady}. {remedy}")


def _too_old(subject: Subject, missed: int) -> Refusal:
    """Say that the counted forecasts stop `missed` steps before the outcomes do, which is too long to bridge."""
    clock, lacks = subject.rows.points.clock, "a prediction" if subject.predictor == "external" else "an input"
    lacks += " or the baseline's" * (subject.measure.baseline is not None)
    return Refusal(
        f"The data's last {clock.dates.span(missed)} could not be scored, so the errors are too old to promise from. "
        f"Fill in the rows that lack {lacks}."
    )


def schedule_of(subject: Subject) -> Schedule | Refusal:
    """Cut a subject's origins into blocks and place the spec's period after them, or say why that cannot be done."""
    spec, clock, every = subject.rows.spec, subject.rows.points.clock, subject.rows.layout.every
    origins, season = subject.origins, math.lcm(clock.season(), every)
    if subject.rows.points.panel:
        origins = _same_mix(origins, np.diff(subject.starts, append=len(subject.counted)), season)
    if len(origins) < LEAST_BLOCKS:
        return _too_few(subject, len(origins))
    starts = _block_starts(origins, season)
    # The median is not misled by one long hole in the data.
    spacing = float(
        np.median(np.diff(origins[starts], append=origins[-1] + every) / np.diff(starts, append=len(origins)))
    )
    longest = int(LONGEST_PERIOD * min(len(origins) * spacing, int(np.ptp(origins)) + every))
    # Where the forecasts stop before the outcomes do, the period must still begin after the data.
    missed = max(subject.rows.layout.last_outcome - spec.furthest - int(origins[-1]), 0) // every * every
    if missed > longest:
        return _too_old(subject, missed)
    first = int(origins[-1]) + missed + -(-spec.furthest // every) * every
    if spec.period is None:
        steps = longest // season * season or longest // every * every or longest
    else:
        steps = steps_in(spec.period, clock, time_at(subject, first + spec.horizon))
    if not 1 <= steps <= longest:
        return Refusal(
            f"A promise can look a quarter as far ahead as the counted rows reach back, which is "
            f"{clock.dates.span(longest)}, and `period` is {clock.dates.span(steps)}. Shorten it, or send more rows."
        )
    return Schedule(origins[starts], int(origins[-1]), first, steps, spacing, every)
