"""A test that restarts, so that a healthy year cannot hide a bad month.

For a level μ and a stake λ < 1/μ, the product of 1 + λ·(ℓ − μ) is the `observed` claim's martingale. A stretch starts
at every B-th unit. The alarm is raised when the log of that product, from the start where it was least, passes h·K,
with K = log(J·h·starts/δ). So a new unit costs the same however many came before.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Floats, Integers
from ergocert.core.certificate.schedule import Schedule
from ergocert.core.documents import Document

STAKES = (0.04, 0.12, 0.3, 0.6, 0.9)  # λ·μ, one for each tilt
RANK_STAKES = (0.4, 0.95)
_KEPT_EPISODES = 20
_LEAST_LEVEL = 1e-12


class Episode(Document):
    """From `since` to `until`, the expected value was at least `lower`. All are times, and a fraction of the range."""

    since: int
    raised_at: int
    until: int
    lower: float
    cleared_at: int | None = None


class Test(NamedTuple):
    level: float
    schedule: Schedule
    delta: float
    stakes: tuple[float, ...] = STAKES
    of_units: Callable[[Floats], Floats] = np.asarray  # such as their ranks

    @property
    def threshold(self) -> float:
        horizon = self.schedule.horizon
        return horizon * math.log(len(self.stakes) * horizon * self.schedule.starts / self.delta)


class Sums(Document):
    """All that one test remembers. The lists are by tilt."""

    units: int = 0
    unfinished: list[tuple[float, int, int]] = []  # the rows of a block so far, with their first and last times
    logs: list[float] = []  # since the best start
    starts: list[tuple[int, int]] = []  # its unit and its time. Unit −1 waits for the next start
    raised_by: int = 0
    standing: float = 0.0  # the evidence that is left, once it is raised. At 0 it is cleared
    episodes: list[Episode] = []

    @property
    def open(self) -> Episode | None:
        return self.episodes[-1] if self.episodes and self.episodes[-1].cleared_at is None else None


def _units(
    sums: Sums, block: int, values: Floats, firsts: Integers, lasts: Integers
) -> tuple[Floats, list[int], list[int], list[tuple[float, int, int]]]:
    rows = [*sums.unfinished, *zip(values.tolist(), firsts.tolist(), lasts.tolist(), strict=True)]
    whole = len(rows) // block * block
    means = np.array([row[0] for row in rows[:whole]]).reshape(-1, block).mean(axis=1)
    return (
        means,
        [row[1] for row in rows[:whole:block]],
        [row[2] for row in rows[block - 1 : whole : block]],
        rows[whole:],
    )


def extend(sums: Sums, test: Test, values: Floats, firsts: Integers, lasts: Integers) -> Sums:
    """Take in more rows' values, in [0, 1], with the times of each one's first and last outcome."""
    level, schedule, threshold = max(test.level, _LEAST_LEVEL), test.schedule, test.threshold
    means, begins, ends, unfinished = _units(sums, schedule.block, values, firsts, lasts)
    gains = np.log1p(np.outer(test.of_units(means) / level - 1, test.stakes)).tolist()
    tilts, episodes, raised_by, standing = range(len(test.stakes)), list(sums.episodes), sums.raised_by, sums.standing
    logs, starts = list(sums.logs) or [0.0 for _ in tilts], list(sums.starts) or [(-1, 0) for _ in tilts]
    is_raised = sums.open is not None
    for unit, (gain, begin, end) in enumerate(zip(gains, begins, ends, strict=True), sums.units):
        for tilt in tilts:
            if unit % schedule.spacing == 0 and (logs[tilt] <= 0 or starts[tilt][0] < 0):
                logs[tilt], starts[tilt] = 0.0, (unit, begin)
            if starts[tilt][0] >= 0:
                logs[tilt] += gain[tilt]
        standing = min(standing + gain[raised_by], threshold) if is_raised else standing
        if is_raised and standing <= 0:
            episodes[-1], is_raised = episodes[-1].model_copy(update={"cleared_at": end}), False
            logs, starts = [0.0 for _ in tilts], [(-1, 0) for _ in tilts]
        best = raised_by if is_raised else logs.index(max(logs))
        if (unit + 1) % schedule.horizon or logs[best] < threshold:
            continue
        first, since = starts[best]
        lower = level * (1 + math.expm1((logs[best] - threshold) / (unit + 1 - first)) / test.stakes[best])
        if not is_raised:
            episodes.append(Episode(since=since, raised_at=end, until=end, lower=lower))
            is_raised, raised_by, standing = True, best, threshold
        elif since == episodes[-1].since:
            episodes[-1] = episodes[-1].model_copy(update={"until": end, "lower": lower})
    return Sums(
        units=sums.units + len(means),
        unfinished=unfinished,
        logs=logs,
        starts=starts,
        raised_by=raised_by,
        standing=standing,
        episodes=episodes[-_KEPT_EPISODES:],
    )
