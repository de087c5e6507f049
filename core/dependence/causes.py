"""Why a series does not forget its past. This is a diagnosis for people; no bound rests on it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.fft import next_fast_len, rfft

from ergocert.core.arrays import Floats, Integers
from ergocert.core.dependence.features import ranks, standardise
from ergocert.core.dependence.result import Cause
from ergocert.core.dependence.trajectory import Trajectory
from ergocert.core.wording import day

_LEAST_ROWS = 100
_BATCHES = 50
_SIGNIFICANT = 25.0
_SHARP_PEAK = 25.0
_PERSISTENT = 0.35
_OVERSAMPLING = 8


class Diagnosis(NamedTuple):
    explained: float  # the fraction of the variance
    cause: Cause
    text: str


def _persistence(values: Floats) -> float:
    """The correlation of rows that are a hundredth of the series apart, and at least five rows."""
    lag = max(5, len(values) // 100)
    return float(values[:-lag] @ values[lag:]) / max(float(values @ values), 1e-12)


def _cycle(name: str, values: Floats, ticks: Integers) -> Iterator[Diagnosis]:
    """The highest peak of the spectrum among cycles seen three times, if it towers over its neighbours."""
    places = ticks - ticks[0] if ticks[-1] - ticks[0] < 4 * len(ticks) else np.arange(len(ticks))
    span = int(places[-1]) + 1
    size = next_fast_len(span * (_OVERSAMPLING if span < 2**20 else 1))
    power, per_cycle = np.abs(rfft(np.bincount(places, values), size)) ** 2, size / span
    lowest = int(2.8 * per_cycle)
    peak = lowest + int(np.argmax(power[lowest:]))
    reach = int(min(peak - per_cycle, 20 * per_cycle))
    if power[peak] > _SHARP_PEAK * np.median(power[peak - reach : peak + max(reach, int(6 * per_cycle))]):
        length = f"{size / peak:.4g}" if size / peak < 1000 else f"{size / peak:.0f}"
        text = (
            f"{name} has a cycle of about {length} steps that `seasons` does not "
            "name. Add its exact length to `seasons`."
        )
        yield Diagnosis(2 * power[peak] / len(values) ** 2, "cycle", text)


def _wandering(name: str, share: float) -> Diagnosis:
    text = (
        f"{name} wanders like a random walk, or keeps to slow regimes, and does not come back often enough to one "
        "level. Model its changes in place of its level, leave it out, or send a much longer series."
    )
    return Diagnosis(share, "random_walk", text)


def _drift(name: str, values: Floats, trajectory: Trajectory) -> Iterator[Diagnosis]:
    """A line or a single step, whichever fits better; or a random walk, if what is left still wanders."""
    count = len(values)
    before = np.arange(1, count)
    cut = 1 + int(np.argmax(np.cumsum(values)[:-1] ** 2 / (before * (count - before))))
    shapes = [np.arange(count) - (count - 1) / 2, (np.arange(count) >= cut) - (count - cut) / count]
    line, step = (values - shape * (shape @ values) / (shape @ shape) for shape in shapes)
    rest = min(line, step, key=lambda residuals: float(residuals.var()))
    share = float(values.var() - rest.var())
    if _persistence(rest) > _PERSISTENT and share < 0.98 * values.var():
        yield _wandering(name, max(share, _persistence(values) * float(values.var())))
    elif share * _BATCHES > _SIGNIFICANT * np.var([batch.mean() for batch in np.array_split(rest, _BATCHES)]):
        if rest is line:
            text = (
                f"{name} has a trend. "
                "Model its changes in place of its level, leave it out, or keep a steady stretch with `from` and `to`."
            )
            yield Diagnosis(share, "trend", text)
        else:
            time = trajectory.series.clock.show_one(trajectory.series.times[cut])
            yield Diagnosis(
                share,
                "level_shift",
                f"{name} has a level shift near {day(time)}. Keep the rows after it with `from`, or leave it out.",
            )


def likely_cause(trajectory: Trajectory) -> Diagnosis | None:
    """What explains the largest share of any one column, or of a metric."""
    diagnoses: list[Diagnosis] = []
    for name, raw in trajectory.suspects() if len(trajectory) >= _LEAST_ROWS else []:
        for values in standardise([ranks(raw)], trajectory.series.ticks, trajectory.seasons).T:
            cycles, drifts = list(_cycle(name, values, trajectory.series.ticks)), list(_drift(name, values, trajectory))
            # A long cycle looks persistent too.
            is_long_cycle = any(cycle.explained > 0.5 * drift.explained for cycle in cycles for drift in drifts)
            diagnoses += cycles if is_long_cycle else cycles + drifts
    return max(diagnoses, default=None)
