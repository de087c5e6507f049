"""This estimates a series' own pseudo-spectral gap γ_ps, which is reported whether or not a bound stands.

It reads the target alone, so it does not depend on how far back a model's inputs reach.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ergocert.core.arrays import Integers
from ergocert.core.dependence.curve import Curve, estimate_curve
from ergocert.core.dependence.result import DependenceReport, Spacing
from ergocert.core.dependence.trajectory import Trajectory
from ergocert.core.origins.cycles import covered_seasons
from ergocert.core.origins.points import Points

LEAST_ROWS = 20
_MOST_SERIES = 25


def consistent_spacings(curve: Curve) -> list[Spacing]:
    """List the lags whose estimate no longer lag contradicts. The longest lag is always one of them."""
    spacings = map(Spacing, curve.lags.tolist(), curve.rhos.tolist())
    return [one for one in spacings if curve.contradiction(*one) is None]


def own_gap(series: Trajectory) -> float:
    """Estimate the gap of a series that has no lags. It is never under 1/n, the least that n rows can show."""
    return max([1 / len(series), *map(Spacing.gap, consistent_spacings(estimate_curve(series)))])


def sampled_series(ticks: Integers, series_ids: Integers) -> Iterator[Integers]:
    """For a fixed sample of the series that are long enough, yield the places of each one's outcomes, in order of time.

    The points must be in the order of their origins. An outcome that several forecast is taken from the latest.
    """
    stride = int(ticks.max()) + 1
    keys, from_end = np.unique((series_ids * stride + ticks)[::-1], return_index=True)
    _, firsts, counts = np.unique(keys // stride, return_index=True, return_counts=True)
    enough = np.flatnonzero(counts >= LEAST_ROWS)
    for one in enough[np.linspace(0, len(enough) - 1, min(len(enough), _MOST_SERIES)).astype(int)]:
        yield len(ticks) - 1 - from_end[firsts[one] : firsts[one] + counts[one]]


def _gaps(points: Points, target: str, seasons: list[float], every: int) -> Iterator[float]:
    """Estimate the gap of each sampled series that varies, in steps, from its outcomes that lie `every` steps apart."""
    outcomes = replace(points, values={target: {0: points.values[target][0]}}, reach=0)
    outcomes = outcomes.take(points.steps == 1) if every > 1 else outcomes
    for places in sampled_series(outcomes.ticks, outcomes.series_ids):
        series = outcomes.take(places)
        if np.ptp(series.values[target][0]):
            series = replace(series, ticks=series.ticks // every, steps=np.ones(len(series), np.int64))
            cycles = covered_seasons((season / every for season in seasons if season >= 2 * every), len(series))
            yield own_gap(Trajectory(series, cycles)) / every


def with_series_gap(
    report: DependenceReport, points: Points, target: str, seasons: list[float], every: int = 1
) -> DependenceReport:
    """Put the target's own gap in a report. For many series, that is the median over a fixed sample, with its range.

    `every` is the steps between the outcomes that `points` hold. The gap is None if no series is long enough.
    """
    gaps = list(_gaps(points, target, seasons, every))
    facts: dict[str, object] = {"gamma_ps": float(np.median(gaps)) if gaps else None}
    if gaps and points.panel:
        facts |= {"gamma_ps_range": (min(gaps), max(gaps)), "series_sampled": len(gaps)}
    return report.model_copy(update=facts)
