"""This module finds why a series does not forget its past. It is a diagnosis for people; no bound rests on it.

A cause is named only where `patterns.py` finds it, and where the year cannot explain it. A remedy is given only after
it has been tried on these rows.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.dependence.features import ranks, standardise
from ergocert.core.dependence.patterns import Peak, drift_in, is_walk, peak_in
from ergocert.core.dependence.result import Cause
from ergocert.core.dependence.trajectory import Trajectory
from ergocert.core.errors import quote
from ergocert.core.origins.cycles import LEAST_CYCLES, LEAST_CYCLES_OF_ERRORS, covered_seasons
from ergocert.core.wording import about

# It says whether some rows, with their seasons, would get a long-run bound.
Trial = Callable[[Trajectory], bool]

_LEAST_ROWS = 100
_SEEN_TWICE = 2 / 3  # of the rows, as in a year and a half
_PLAIN_MOVE = 0.4  # in standard deviations
_MOST_NAMED = 12
_NEAR_A_SEASON = 0.15  # of its length
_THE_SAME_SEASON = 0.004  # of its length: a season whose shape changes has its peak this far off
_HIGHEST_HARMONIC = 12  # higher ones lie so close together that any short cycle is near one
_HIGHEST_CALENDAR_HARMONIC = 3


class Diagnosis(NamedTuple):
    """Holds a likely cause of lasting dependence, with the sentence that tells it to a user."""

    explained: float  # the fraction of the variance
    cause: Cause
    text: str
    season: float | None = None  # in steps: one that the spec lacks, and that these rows are long enough to remove


def _may_be_the_year(trajectory: Trajectory) -> bool:
    """Say whether the rows have dates, yet repeat too few months to tell a lasting change from the time of year."""
    clock = trajectory.points.clock
    if "year" not in clock.named_cycles():
        return False
    local = clock.local(trajectory.points.times)
    months = np.asarray(local.year * 12 + local.month)
    years = np.bincount(np.unique(months) % 12, minlength=12)
    return bool(np.mean(years[months % 12] > 1) < _SEEN_TWICE)


def caveat_of_the_year(trajectory: Trajectory) -> str:
    """Return a caveat, with a space before it, if the rows are too short to rule out a yearly cycle, and else ""."""
    if not _may_be_the_year(trajectory):
        return ""
    return " These rows hold too little of a second year to tell a yearly cycle from a lasting change."


def _describe_cycle(name: str, peak: Peak, trajectory: Trajectory, least_cycles: int) -> Diagnosis:
    """Diagnose a peak in the spectrum of `name` as a calendar's cycle, a part of a named season, or another cycle.

    `least_cycles` is how many whole cycles the rows must hold for one to be removed.
    """
    every = trajectory.every  # a spec counts steps, not rows
    length, span, longest_removable = every * peak.length, every * peak.span, every * len(trajectory) / least_cycles

    def is_part_of(season: float, highest: int) -> bool:
        """Say whether the peak is a harmonic of `season`, up to the `highest`."""
        # The spectrum cannot tell apart two cycles that differ by less than half a turn over all the rows.
        harmonic = round(season / length)
        return 1 <= harmonic <= highest and span * abs(1 / length - harmonic / season) < 0.5

    def said(text: str, season: float | None = None) -> Diagnosis:
        """Make the diagnosis of a cycle, whose sentence is the name followed by `text`."""
        return Diagnosis(peak.explained, "cycle", f"{name} {text}", season)

    named = sorted(season * every for season in trajectory.seasons)
    too_few = f"and these rows hold too few of them to remove it: that takes {least_cycles}."
    for title, season in trajectory.points.clock.named_cycles().items():
        if is_part_of(season, _HIGHEST_CALENDAR_HARMONIC) and season <= span:
            if season > longest_removable:
                return said(f"has a cycle that repeats each {title}, {too_few}")
            if not np.isclose(season, named).any():
                return said(f"has a cycle that repeats each {title}, which `seasons` does not name.", season)
    dates = trajectory.points.clock.dates
    cycle = f"has a cycle of about {dates.span(round(length, 1 if length < 100 else 0))}"
    for season in named:
        is_part, is_near = is_part_of(season, _HIGHEST_HARMONIC), abs(length - season) <= _NEAR_A_SEASON * season
        if (is_near or is_part) and season > longest_removable:
            return said(f"follows its season of {dates.span(season)}, {too_few}")
        if is_part or abs(length - season) <= _THE_SAME_SEASON * season:
            return said(
                f"keeps part of its season of {dates.span(season)}, whose shape is too sharp for these rows, or "
                "changes."
            )
        if is_near:
            return said(f"{cycle}, though `seasons` names {dates.span(season)}.", length)
    if length > longest_removable:
        return said(f"{cycle}, {too_few}")
    return said(f"{cycle} that `seasons` does not name.", length)


def _with_remedy(diagnosis: Diagnosis, trajectory: Trajectory, gives_bound: Trial | None) -> Diagnosis:
    """Advise the season that is lacking, with the fewest digits that give a bound. If none does, advise nothing."""
    if (season := diagnosis.season) is None or gives_bound is None:
        return diagnosis
    every, is_of_calendar = trajectory.every, season in trajectory.points.clock.cycles()
    for length in [season] if is_of_calendar else dict.fromkeys(round(season, digits) for digits in (0, 1, 3)):
        lengths = sorted(float(f"{one:g}") for one in (length, *(named * every for named in trajectory.seasons)))
        if lengths[0] >= 2 * every and gives_bound(replace(trajectory, seasons=[one / every for one in lengths])):
            remedy = f"set `seasons` to [{', '.join(f'{one:g}' for one in lengths)}], which removes it."
            lead = "For a bound," if is_of_calendar else "If you know its length to be fixed,"
            return diagnosis._replace(text=f"{diagnosis.text} {lead} {remedy}")
    return diagnosis


def _lasting_change(name: str, raw: Floats, trajectory: Trajectory) -> Diagnosis | None:
    """Find a trend, a level shift or a random walk, once the seasons and the calendar's cycles are removed."""
    series = trajectory.points
    cycles = [length / trajectory.every for length in series.clock.cycles() if length >= 2 * trajectory.every]
    seasons = covered_seasons(sorted({*trajectory.seasons, *cycles}), len(raw))
    for values in standardise([ranks(raw)], series.ticks, seasons).T:
        if drift := drift_in(values, series.ticks, seasons):
            if drift.cut is None:
                return Diagnosis(drift.explained, "trend", f"{name} has a trend.")
            time = series.clock.when(series.times[drift.cut])
            return Diagnosis(drift.explained, "level_shift", f"{name} has a level shift near {time}.")
    for values in standardise([raw], series.ticks, seasons).T:
        if is_walk(values):
            text = f"{name} wanders like a random walk, and does not settle at one level in these rows."
            return Diagnosis(float(values.var()), "random_walk", text)
    return None


def _movement(trajectory: Trajectory, diagnosis: Diagnosis) -> str:
    """Return a sentence, with a space before it, on how the target's level moves if that is plain, and else ""."""
    name, series = trajectory.target, trajectory.points
    if name is None or series.columns[name].type != "number" or diagnosis.cause == "cycle" or series.panel:
        return ""
    values = series.values[name][0]
    first, *_, last = (float(quarter.mean()) for quarter in np.array_split(values, 4))
    if abs(last - first) < _PLAIN_MOVE * values.std():
        return ""
    return (
        f" The level of {quote(name)} {'grows' if last > first else 'falls'}, from {about(first)} on average in the "
        f"first quarter of the rows to {about(last)} in the last."
    )


def _explained(diagnosis: Diagnosis) -> float:
    return diagnosis.explained


def likely_cause(trajectory: Trajectory, of_errors: bool = False, gives_bound: Trial | None = None) -> Diagnosis | None:
    """Return the plainest reason why these rows' dependence does not fade, such as a trend or a cycle, or None.

    With `of_errors`, only the metrics are examined. A season is advised only if `gives_bound` accepts it.

    The target and the errors come first. Where they are unsteady, no choice of inputs can help.
    """
    if len(trajectory) < _LEAST_ROWS:
        return None
    least_cycles, ticks = LEAST_CYCLES_OF_ERRORS if of_errors else LEAST_CYCLES, trajectory.points.ticks
    removed, may_be_the_year = (
        covered_seasons(trajectory.seasons, len(trajectory), least_cycles),
        _may_be_the_year(trajectory),
    )

    def diagnose(name: str, raw: Floats) -> Diagnosis | None:
        """Return the cycle or lasting change that explains most of these values' variance, or None."""
        peaks = (peak_in(values, ticks) for values in standardise([ranks(raw)], ticks, removed).T)
        cycles = [_describe_cycle(name, peak, trajectory, least_cycles) for peak in peaks if peak]
        change = None if may_be_the_year else _lasting_change(name, raw, trajectory)
        return max(filter(None, [*cycles, change]), key=_explained, default=None)

    def diagnoses(suspects: dict[str, Floats]) -> dict[str, Diagnosis]:
        """Diagnose each named sequence, and keep those in which a cause is found."""
        return {name: found for name, values in suspects.items() if (found := diagnose(name, values))}

    columns = {} if of_errors else trajectory.suspects()
    target = {name: values for name, values in columns.items() if name == quote(trajectory.target)}
    if chief := max(diagnoses(target | trajectory.metrics).values(), key=_explained, default=None):
        return _with_remedy(chief._replace(text=chief.text + _movement(trajectory, chief)), trajectory, gives_bound)
    if not (found := diagnoses({name: values for name, values in columns.items() if name not in target})):
        return None
    chief = _with_remedy(found.pop(max(found, key=lambda name: found[name].explained)), trajectory, gives_bound)
    return (
        chief._replace(text=f"{chief.text} Also unsteady: {', '.join(list(found)[:_MOST_NAMED])}.") if found else chief
    )
