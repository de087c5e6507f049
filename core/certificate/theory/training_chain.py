"""This finds what the oracle bound needs to know of a fit's training rows: how many they count as, and their γ_ps.

With paths or many series, the training loss is a weighted mean over series and times. Hölder's inequality joins the
series, so they may depend on each other in any way, and each needs only to be a chain with the gap on its own.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ergocert.core.dependence.assess import assess
from ergocert.core.dependence.curve import estimate_curve
from ergocert.core.dependence.result import Dependence, DependenceReport, Spacing
from ergocert.core.dependence.series_gap import LEAST_ROWS, consistent_spacings, sampled_series
from ergocert.core.dependence.trajectory import Trajectory
from ergocert.core.errors import InputError
from ergocert.core.evidence.states import StatePath
from ergocert.core.origins.cycles import covered_seasons
from ergocert.core.origins.points import Points
from ergocert.core.preparation.fit import FitRows
from ergocert.core.tables.columns import Column
from ergocert.core.wording import counted

_SEEN = {
    "trend": "they have a trend",
    "level_shift": "their level shifts",
    "cycle": "they have a cycle that `seasons` does not name",
    "random_walk": "they wander like a random walk",
    "too_few_rows": "they are too few to show that their dependence fades",
    "contradicted": "they contradict the `dependence` that was given",
}


class TrainingChain(NamedTuple):
    """This describes the training rows as the chain that the theorem speaks of."""

    rows: float  # n, for each series
    gamma_ps: float  # of the rows, lags included
    assumptions: list[str]


def has_plain_rows(rows: FitRows) -> bool:
    """Say whether the training rows are the papers' own: one step of one series, from named lags."""
    return not (rows.spec.is_automatic or rows.layout.is_pooled or rows.layout.every > 1)


def rows_per_series(examples: Points) -> float:
    """Count the rows that each series' examples are worth: all of them, over the most that share any one time."""
    stride = int(examples.ticks.max()) + 1
    keys, counts = np.unique(examples.series_ids * stride + examples.ticks, return_counts=True)
    firsts = np.unique(keys // stride, return_index=True)[1]
    return len(examples) / int(np.maximum.reduceat(counts, firsts).sum())


def _no_gap(report: DependenceReport) -> InputError:
    """Make the error that says in one sentence why these rows have no gap."""
    seen = _SEEN.get(report.cause or "", "their dependence is not seen to fade")
    return InputError(f"The training rows give no γ_ps that the theorem can rest on, because {seen}.")


def _states(rows: FitRows) -> StatePath | None:
    """Give the states up to the last training outcome, if the basis is `finite_state`."""
    states = rows.targets[0].main.states
    return states and states.until(int(rows.points.ticks[rows.training].max()))


def _whole_rows(rows: FitRows, delta: float) -> Dependence:
    """Assess plain training rows, with every lag that they hold."""
    points, spec = rows.points.take(rows.training), rows.spec
    seasons = covered_seasons(spec.seasons or [], len(points))
    return assess(Trajectory(points, seasons, _states(rows), target=spec.targets[0]), spec.dependence, delta)


def _series(rows: FitRows) -> Iterator[Trajectory]:
    """Yield each sampled series as the network sees it: its scaled target, and one input for each other column."""
    examples, encoding, spec = rows.examples, rows.encoding, rows.spec
    others = {
        one.name: place
        for place, one in reversed(list(enumerate(encoding.network_inputs)))
        if one.reads_column and one.column not in (*spec.targets, *spec.known_ahead)
    }
    for places in sampled_series(examples.ticks, examples.series_ids):
        inputs, ticks, ones = examples.inputs[places], examples.ticks[places], np.ones(len(places), np.int64)
        columns = {name: inputs[:, place] for name, place in others.items()}
        columns[spec.targets[0]] = encoding.scale_targets(examples.outcomes[places], inputs)[:, 0]
        points = replace(
            Points(
                rows.points.clock, ticks, rows.table.times[np.searchsorted(rows.table.ticks, ticks)], 0 * ones, ones
            ),
            columns={name: Column(name=name, type="number") for name in columns},
            values={name: {0: values} for name, values in columns.items()},
        )
        seasons = covered_seasons(spec.seasons or [], len(places))
        yield Trajectory(points, seasons, _states(rows), target=spec.targets[0])


def _through_series(rows: FitRows, delta: float) -> TrainingChain:
    """Find the rows' gap from each sampled series' own, and the span of a row. Many series take the least of them."""
    spec, span, gaps, found = rows.spec, rows.points.longest_lag, [], list[Dependence]()
    for series in _series(rows):
        found.append(dependence := assess(series, spec.dependence, delta))
        if not dependence.spacings and spec.dependence.basis == "estimated":
            # Some of many series always look unsettled. Each still counts, with the gap that it shows.
            dependence = replace(dependence, spacings=consistent_spacings(estimate_curve(series)))
        gaps.append(
            replace(dependence, spacings=[Spacing(span + lag, rho) for lag, rho in dependence.spacings]).rows_gap
        )
    if not found:
        raise InputError(f"The training rows give no γ_ps, because no series has {LEAST_ROWS} of them.")
    unsettled = [one.report for one in found if not one.spacings]
    if 2 * len(unsettled) > len(found) or not all(gaps):
        raise _no_gap(unsettled[0])
    given = f", given the calendar{' and the columns that are known ahead' * bool(spec.known_ahead)}"
    units = "measured against its own level and scale" if rows.encoding.level_places else "with its inputs"
    assumptions = [
        *next(one.report.assumptions for one in found if one.spacings),
        f"{'Each' if rows.points.panel else 'The'} series, {units}, is stationary{given}.",
        f"A row spans {counted(span, 'step')}, which the gap allows for.",
    ]
    if rows.points.panel:
        assumptions.append(
            f"No series mixes more slowly than the slowest of a fixed sample of {len(found)}, of which "
            f"{len(unsettled)} did not clearly settle. The series may depend on each other in any way."
        )
    return TrainingChain(rows_per_series(rows.examples.offered), min(filter(None, gaps)), assumptions)


def training_chain(rows: FitRows, delta: float) -> TrainingChain:
    """Describe a fit's training rows as a chain. `delta` is the chance that a `finite_state` guarantee may fail.

    Raises:
        InputError: The rows give no gap.
    """
    if not has_plain_rows(rows):
        return _through_series(rows, delta)
    whole = _whole_rows(rows, delta)
    if gap := whole.rows_gap:
        stationary = "The series is stationary, with no seasons."
        return TrainingChain(rows.training_count, gap, [*whole.report.assumptions, stationary])
    if whole.report.cause == "too_few_rows" and rows.spec.dependence.basis == "estimated":
        return _through_series(rows, delta)  # which needs no rows for the lags
    raise _no_gap(whole.report)
