"""Why a series does not forget its past. This is a diagnosis for people; no bound rests on it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy  # its parts load on first use

from ergocert.core.arrays import Floats
from ergocert.core.dependence.features import ranks, standardise
from ergocert.core.dependence.result import Cause
from ergocert.core.dependence.trajectory import Trajectory
from ergocert.core.errors import quote
from ergocert.core.origins.cycles import LEAST_CYCLES, LEAST_CYCLES_OF_ERRORS, covered_seasons
from ergocert.core.wording import about, day

_LEAST_ROWS = 100
_BATCHES = 50
_SIGNIFICANT = 25.0
_SHARP_PEAK = 25.0
_PERSISTENT = 0.35
_OVERSAMPLING = 8
_PLAIN_MOVE = 0.4  # of the deviation
_MOST_NAMED = 12
_NEAR_A_SEASON = 0.15  # of its length
_HIGHEST_HARMONIC = 12  # higher ones lie so close together that any short cycle is near one


class Diagnosis(NamedTuple):
    explained: float  # the fraction of the variance
    cause: Cause
    text: str


def _persistence(values: Floats) -> float:
    """The correlation of rows that are a hundredth of the series apart, and at least five rows."""
    lag = max(5, len(values) // 100)
    return float(values[:-lag] @ values[lag:]) / max(float(values @ values), 1e-12)


def _describe_cycle(length: float, span: int, seasons: Sequence[float], longest_removable: float) -> str:
    """To ask for a season that would not help sends the user round in circles."""
    cycle = f"has a cycle of about {length:.4g} steps" if length < 1000 else f"has a cycle of about {length:.0f} steps"
    for season in sorted(seasons):
        harmonic = round(season / length)
        is_near = abs(length - season) <= _NEAR_A_SEASON * season
        # The spectrum cannot tell apart two cycles that differ by less than half a turn over all the rows.
        is_part = 1 < harmonic <= _HIGHEST_HARMONIC and span * abs(1 / length - harmonic / season) < 0.5
        if (is_near or is_part) and season > longest_removable:
            return f"follows its season of {season:g} steps, and these rows hold too few of them to remove it."
        if is_part:
            return f"keeps part of its season of {season:g} steps, whose shape is too sharp for these rows, or changes."
        if is_near:
            return (
                f"{cycle}, though `seasons` names {season:g}. Unless that length is a little off, the cycle's length "
                "or shape changes, and no season can remove it."
            )
    advice = " If its length is fixed, add that to `seasons`." if length <= longest_removable else ""
    return f"{cycle} that `seasons` does not name.{advice}"


def _cycle(name: str, values: Floats, trajectory: Trajectory, least_cycles: int) -> Iterator[Diagnosis]:
    """The highest peak of the spectrum among cycles seen three times, if it towers over its neighbours."""
    ticks = trajectory.points.ticks
    places = ticks - ticks[0] if ticks[-1] - ticks[0] < 4 * len(ticks) else np.arange(len(ticks))
    span = int(places[-1]) + 1
    size = scipy.fft.next_fast_len(span * (_OVERSAMPLING if span < 2**20 else 1))
    power, per_cycle = np.abs(scipy.fft.rfft(np.bincount(places, values), size)) ** 2, size / span
    lowest = int(2.8 * per_cycle)
    peak = lowest + int(np.argmax(power[lowest:]))
    reach = int(min(peak - per_cycle, 20 * per_cycle))
    if power[peak] > _SHARP_PEAK * np.median(power[peak - reach : peak + max(reach, int(6 * per_cycle))]):
        every = trajectory.every  # a spec counts steps, not rows
        seasons = [season * every for season in trajectory.seasons]
        text = _describe_cycle(every * size / peak, every * span, seasons, every * len(values) / least_cycles)
        yield Diagnosis(2 * power[peak] / len(values) ** 2, "cycle", f"{name} {text}")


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
        text = f"{name} wanders like a random walk, or keeps to slow regimes, and does not come back to one level."
        yield Diagnosis(max(share, _persistence(values) * float(values.var())), "random_walk", text)
    elif share * _BATCHES > _SIGNIFICANT * np.var([batch.mean() for batch in np.array_split(rest, _BATCHES)]):
        if rest is line:
            yield Diagnosis(share, "trend", f"{name} has a trend.")
        else:
            time = trajectory.points.clock.show_one(trajectory.points.times[cut])
            yield Diagnosis(share, "level_shift", f"{name} has a level shift near {day(time)}.")


def _diagnose(name: str, raw: Floats, trajectory: Trajectory, least_cycles: int) -> Diagnosis | None:
    """What explains the largest share of one sequence."""
    ticks, found = trajectory.points.ticks, list[Diagnosis]()
    for values in standardise([ranks(raw)], ticks, covered_seasons(trajectory.seasons, len(raw), least_cycles)).T:
        cycles, drifts = list(_cycle(name, values, trajectory, least_cycles)), list(_drift(name, values, trajectory))
        # A long cycle looks persistent too.
        is_long_cycle = any(cycle.explained > 0.5 * drift.explained for cycle in cycles for drift in drifts)
        found += cycles if is_long_cycle else cycles + drifts
    return max(found, default=None)


def _movement(trajectory: Trajectory, diagnosis: Diagnosis) -> str:
    """How the target's level moves, where that is plain to see."""
    name, series = trajectory.target, trajectory.points
    if name is None or series.columns[name].type != "number" or diagnosis.cause == "cycle":
        return ""
    values = series.values[name][0]
    first, *_, last = (float(quarter.mean()) for quarter in np.array_split(values, 4))
    if abs(last - first) < _PLAIN_MOVE * values.std():
        return ""
    return (
        f" The level of {quote(name)} {'grows' if last > first else 'falls'}, from {about(first)} on average in the "
        f"first quarter of the rows to {about(last)} in the last."
    )


def likely_cause(trajectory: Trajectory, of_errors: bool = False) -> Diagnosis | None:
    """The target and the errors come first. Where they are unsteady, no choice of inputs can help."""
    if len(trajectory) < _LEAST_ROWS:
        return None
    least_cycles = LEAST_CYCLES_OF_ERRORS if of_errors else LEAST_CYCLES

    def diagnoses(suspects: dict[str, Floats]) -> dict[str, Diagnosis]:
        found = {name: _diagnose(name, values, trajectory, least_cycles) for name, values in suspects.items()}
        return {name: diagnosis for name, diagnosis in found.items() if diagnosis}

    columns = {} if of_errors else trajectory.suspects()
    target = {name: values for name, values in columns.items() if name == quote(trajectory.target)}
    if chief := max(diagnoses(target | trajectory.metrics).values(), default=None):
        return chief._replace(text=chief.text + _movement(trajectory, chief))
    if not (found := diagnoses({name: values for name, values in columns.items() if name not in target})):
        return None
    chief = found.pop(max(found, key=found.__getitem__))
    return (
        chief._replace(text=f"{chief.text} Also unsteady: {', '.join(list(found)[:_MOST_NAMED])}.") if found else chief
    )
