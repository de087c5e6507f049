"""This is a sequential test that restarts, so that a healthy year cannot hide a bad month.

For a level μ and a stake λ < 1/μ, the product of 1 + λ·(ℓ − μ) is the `observed` claim's martingale. A stretch starts
at every B-th unit. The alarm is raised when the log of that product, from the start where it was least, passes h·K,
with K = log(J·h·starts/δ). So a new unit costs the same however many came before.

A row that holds only a part of a full origin's outcomes has a weight w under 1, and its factor is 1 + λ·w·(ℓ − μ). The
test is then of the mean over the outcomes, in which one long series cannot decide for many short ones.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ergocert.core.alarms.schedule import Schedule
from ergocert.core.arrays import Floats, Integers
from ergocert.core.documents import Document

STAKES = (0.04, 0.12, 0.3, 0.6, 0.9)  # λ·μ, one for each tilt
RANK_STAKES = (0.4, 0.95)
_KEPT_EPISODES = 20
_LEAST_LEVEL = 1e-12
_LEAST_CALM_ROWS = 30


class Episode(Document):
    """This records one alarm, which says that from `since` to `until` the expected value was at least `lower`.

    `lower` is a fraction of the metric's range, and the other fields are times.
    """

    since: int
    raised_at: int
    until: int
    lower: float
    cleared_at: int | None = None


class SequentialTest(NamedTuple):
    """This holds the settings of one test of whether the expected value has risen above `level`."""

    level: float
    schedule: Schedule
    delta: float
    stakes: tuple[float, ...] = STAKES
    of_units: Callable[[Floats], Floats] = np.asarray  # such as their ranks

    @property
    def threshold(self) -> float:
        """Give the evidence, in nats, that a stretch must gather to raise the alarm."""
        horizon = self.schedule.horizon
        return horizon * math.log(len(self.stakes) * horizon * self.schedule.starts / self.delta)


class Row(NamedTuple):
    """This is one row as the test takes it. Its values are fractions of the metric's range."""

    value: float
    first: int  # the time of its first outcome
    last: int
    size: float  # its count of outcomes, over a count that was fixed beforehand
    uncapped: float


@dataclass(slots=True)
class Stretch:
    """The units since a start, with their sums for one tilt. It changes in place, since every row adds to each."""

    first: int = -1  # its first unit, or −1 while it waits for the next start
    since: int = 0
    log: float = 0.0
    weight: float = 0.0
    excess: float = 0.0  # over the level, with no cap


class AlarmSums(Document):
    """This holds all that one sequential test remembers of the rows so far."""

    units: int = 0
    unfinished: list[Row] = []  # the rows of a block so far
    stretches: list[Stretch] = []  # for each tilt, the one from its best start
    raised_by: int = 0
    standing: float = 0.0  # the evidence that is left, once it is raised. At 0 it is cleared
    units_to_raise: int = 0
    calm: tuple[int, float] = (0, 0.0)  # the latest units that have averaged within the level, and their excess
    episodes: list[Episode] = []

    @property
    def open(self) -> Episode | None:
        """Return the alarm that has been raised and not yet cleared, or None if there is none."""
        return self.episodes[-1] if self.episodes and self.episodes[-1].cleared_at is None else None


def _units(rows: list[Row], test: SequentialTest, level: float) -> Iterator[tuple[int, int, list[float], float, float]]:
    """Give each whole block's first and last time, its log factor at each tilt, its weight and its excess."""
    block = test.schedule.block
    figures = np.array([(row.value, row.size, row.uncapped) for row in rows]).reshape(-1, block, 3)
    values, sizes, uncapped = figures.transpose(2, 0, 1)
    weights = np.minimum(sizes, 1)
    means = test.of_units((weights * values).sum(axis=1) / weights.sum(axis=1))
    gains = np.log1p(np.outer(weights.mean(axis=1) * (means / level - 1), test.stakes))
    excesses = sizes.mean(axis=1) * (test.of_units((sizes * uncapped).sum(axis=1) / sizes.sum(axis=1)) - level)
    return zip(
        [row.first for row in rows[::block]],
        [row.last for row in rows[block - 1 :: block]],
        gains.tolist(),
        weights.mean(axis=1).tolist(),
        excesses.tolist(),
        strict=True,
    )


def extend(
    sums: AlarmSums,
    test: SequentialTest,
    values: Floats,
    firsts: Integers,
    lasts: Integers,
    sizes: Floats | None = None,
    uncapped: Floats | None = None,
) -> AlarmSums:
    """Take in more rows, and raise or clear the alarm as they come.

    An alarm is cleared by as much evidence as raised it. That evidence comes slowly where errors are only just within
    the level, so it is also cleared once they have averaged within it for as long as it took to raise.

    Args:
        sums: What the test remembers of the earlier rows.
        test: Its level, schedule and δ.
        values: [rows], each row's mean, as a fraction of the range, in [0, 1].
        firsts: [rows], the time of each row's first outcome.
        lasts: [rows], the time of its last.
        sizes: [rows], its count of outcomes over a count fixed beforehand. That is its weight, up to 1, the default.
        uncapped: [rows], `values` with no cap. No alarm is raised for a stretch on which these are within the level.
    """
    level, schedule, threshold = max(test.level, _LEAST_LEVEL), test.schedule, test.threshold
    sizes, uncapped = np.ones(len(values)) if sizes is None else sizes, values if uncapped is None else uncapped
    rows = [*sums.unfinished, *map(Row, *(one.tolist() for one in (values, firsts, lasts, sizes, uncapped)))]
    whole, episodes, is_raised = len(rows) // schedule.block * schedule.block, list(sums.episodes), bool(sums.open)
    stretches = [replace(one) for one in sums.stretches] or [Stretch() for _ in test.stakes]
    raised_by, standing, units_to_raise, calm = sums.raised_by, sums.standing, sums.units_to_raise, sums.calm
    for unit, (begin, end, gains, weight, excess) in enumerate(_units(rows[:whole], test, level), sums.units):
        is_start = unit % schedule.spacing == 0
        for one, gain in zip(stretches, gains, strict=True):
            if is_start and one.log <= 0:
                one.first, one.since, one.log, one.weight, one.excess = unit, begin, gain, weight, excess
            elif one.first >= 0:
                one.log, one.weight, one.excess = one.log + gain, one.weight + weight, one.excess + excess
        if is_raised:
            standing = min(standing + gains[raised_by], threshold)
            calm = (calm[0] + 1, calm[1] + excess) if calm[1] + excess <= 0 else (0, 0.0)
            if standing <= 0 or calm[0] >= max(units_to_raise, _LEAST_CALM_ROWS / schedule.block):
                episodes[-1], is_raised = episodes[-1].model_copy(update={"cleared_at": end}), False
                stretches = [Stretch() for _ in test.stakes]
        logs = [one.log if one.excess > 0 else 0.0 for one in stretches]
        best = raised_by if is_raised else logs.index(max(logs))
        if (unit + 1) % schedule.horizon or logs[best] < threshold:
            continue
        stretch, count = stretches[best], unit + 1 - stretches[best].first
        lower = level * (1 + math.expm1((stretch.log - threshold) / count) / test.stakes[best] * count / stretch.weight)
        if not is_raised:
            episodes.append(Episode(since=stretch.since, raised_at=end, until=end, lower=lower))
            is_raised, raised_by, standing, units_to_raise, calm = True, best, threshold, count, (0, 0.0)
        elif stretch.since == episodes[-1].since:
            episodes[-1] = episodes[-1].model_copy(update={"until": end, "lower": lower})
    return AlarmSums(
        units=sums.units + whole // schedule.block,
        unfinished=rows[whole:],
        stretches=stretches,
        raised_by=raised_by,
        standing=standing,
        units_to_raise=units_to_raise,
        calm=calm,
        episodes=episodes[-_KEPT_EPISODES:],
    )
