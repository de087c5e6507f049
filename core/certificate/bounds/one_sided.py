"""The two claims about one mean: which rows each counts, what it pays, and the bound that follows, all in [0, 1]."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Floats, Integers
from ergocert.core.bound import two_state, variance
from ergocert.core.bound.tilts import likely_tilt, tilt_costs
from ergocert.core.bound.two_state import TILTS, Bound
from ergocert.core.bound.variance import Histogram
from ergocert.core.certificate.records.entry import Complexity, Method
from ergocert.core.dependence.result import Dependence, Spacing

# H₀: its square bounds the χ² information between states that are a lag apart.
INFORMATION_BOUND = 1000.0
# A declared gap takes the worst of the lags that it allows. Past this many, the variance bound would take minutes.
_MOST_LAGS_FOR_VARIANCE = 64


class Rehearsal(NamedTuple):
    """The same sequence on the training rows, which may pick a tilt for nothing."""

    metrics: Floats
    rho: Callable[[], float]


class Sample(NamedTuple):
    """A sequence whose mean is bounded from above, and what it owes for having seen data."""

    metrics: Floats
    is_binary: bool = False
    sampler: float = 0.0
    choices: float = 0.0
    follows_training: bool = False
    has_even_tilts: bool = False  # as it must where its count of rows was not fixed beforehand
    rehearsal: Rehearsal | None = None
    least_nats: float = 0.0  # K is topped up to this, by giving up some of δ


class BoundPlan(NamedTuple):
    """All that a bound takes, but its metrics."""

    rows: slice
    blocks: int
    spacing: Spacing
    method: Method
    grid: float  # nats, beside the tilt's
    delta: float


class OneSidedBound(NamedTuple):
    """A bound, with all that it was made from."""

    bound: Bound
    plan: BoundPlan
    statistics: Floats | Histogram  # G at each tilt, for the two-state bound
    mean: float
    complexity: Complexity
    tilt_centre: float | None
    is_tilt_picked: bool

    def blocks_to_reach(self, level: float) -> float:
        """If further rows had the same metrics and dependence, and K stayed as it is."""
        level, rho = min(max(level, 0.0), 1.0), self.plan.spacing.rho
        if isinstance(self.statistics, Histogram):
            rate = variance.rates(self.statistics, level, rho).max()
        else:
            rate = two_state.rates(self.statistics, level, rho).max()
        return self.complexity.total / rate if rate > 0 else math.inf


class Refusal(NamedTuple):
    reason: str
    is_vacuous: bool = False  # nothing is wrong, but these rows give no bound under 1
    is_contradicted: bool = False  # by the data, so that more rows would not help


def rows_in_flight(ticks: Integers, steps: int) -> int:
    """A horizon in rows: the most of them that fall in so many neighbouring steps."""
    return int((np.searchsorted(ticks, ticks + steps) - np.arange(len(ticks))).max(initial=1))


def method_for(is_binary: bool, rho: float, open_lags: int = 1) -> Method:
    """It never rests on which comes out lower. With no correlation, the two are the same."""
    return "two_state" if is_binary or rho == 0 or open_lags > _MOST_LAGS_FOR_VARIANCE else "variance"


def evaluate(statistics: Floats | Histogram, nats: float | Floats, blocks: int, rho: float) -> Bound:
    """The one function that makes every certified number."""
    if isinstance(statistics, Histogram):
        return variance.bound(statistics, nats, blocks, rho)
    return two_state.bound_from_growths(statistics, nats, blocks, rho)


def _statistics(metrics: Floats, method: Method) -> Floats | Histogram:
    return Histogram.of(metrics) if method == "variance" else two_state.growths(metrics)


def work(sample: Sample, plan: BoundPlan, statistics: Floats | Histogram | None = None) -> OneSidedBound:
    metrics, confidence = sample.metrics[plan.rows], -math.log(plan.delta)
    nats = sample.sampler + sample.choices + plan.grid + confidence
    centre = None if sample.has_even_tilts else likely_tilt(plan.blocks, sample.is_binary)
    if rehearsal := sample.rehearsal:
        centre = evaluate(_statistics(rehearsal.metrics, plan.method), nats, plan.blocks, rehearsal.rho()).tilt
    costs = tilt_costs(centre, rehearsal is not None)
    top_up = max(0.0, sample.least_nats - nats - float(costs.min())) if sample.least_nats else 0.0
    nats, confidence = nats + top_up, confidence + top_up
    statistics = _statistics(metrics, plan.method) if statistics is None else statistics
    bound = evaluate(statistics, nats + costs, plan.blocks, plan.spacing.rho)
    grid = plan.grid + float(costs[bound.tilt == TILTS][0])
    complexity = Complexity(sampler=sample.sampler, choices=sample.choices, grid=grid, confidence=confidence)
    return OneSidedBound(bound, plan, statistics, float(metrics.mean()), complexity, centre, rehearsal is not None)


def observed_plan(count: int, horizon: int, delta: float) -> BoundPlan:
    """`horizon` is in rows."""
    blocks = count // horizon
    return BoundPlan(slice(0, horizon * blocks), blocks, Spacing(horizon, 0.0), "two_state", math.log(horizon), delta)


def observed(sample: Sample, horizon: int, delta: float) -> OneSidedBound | Refusal:
    if (count := len(sample.metrics)) < horizon:
        return Refusal(f"This needs at least {horizon:,} row(s), and has {count:,}. Send more rows.")
    if sample.rehearsal:
        sample = sample._replace(rehearsal=sample.rehearsal._replace(rho=lambda: 0.0))
    return work(sample, observed_plan(count, horizon, delta))


def blocks_and_delta(count: int, follows_training: bool, spacing: Spacing, delta: float) -> tuple[int, float]:
    """m, and what is left of δ'. Held-out rows depend on the training rows, so they skip some and pay for the rest."""
    lag, rho = spacing
    if not follows_training:
        return count // lag, delta
    if rho == 0:
        return max(0, count - lag + 1) // lag, delta
    if (skipped := -(-count // 10)) < lag:
        return 0, delta
    leak = INFORMATION_BOUND * rho ** (skipped // lag - 1)
    return (count - skipped) // lag, (2 * delta / (math.sqrt(leak**2 + 4 * delta) + leak)) ** 2


def _too_few(sample: Sample, dependence: Dependence) -> Refusal:
    count = len(sample.metrics)
    if dependence.only_one_holds:
        return Refusal(
            f"{count:,} rows are too few for a series that mixes as slowly as was declared.", is_vacuous=True
        )
    least = min(lag * max(dependence.least_blocks / (1 - rho), 1) for lag, rho in dependence.spacings)
    if sample.follows_training:
        least = max(least / 0.9, 10 * dependence.spacings[0].lag)
    remedy = "Send more rows, raise `holdout`," if sample.follows_training else "Send more rows,"
    return Refusal(
        f"These {count:,} rows depend too much on each other to speak for the long run; that takes about "
        f"{float(f'{least:.2g}'):,.0f}. {remedy} or use shorter lags."
    )


def long_run(sample: Sample, dependence: Dependence, delta: float) -> OneSidedBound | Refusal:
    if not dependence.spacings:
        return Refusal(str(dependence.report.reason))
    # The errors' assumption covers the training rows too. The state's lag and ρ come from the counted rows.
    is_of_errors = dependence.report.of == "errors"
    sample = sample._replace(follows_training=False) if is_of_errors else sample._replace(rehearsal=None)
    count, plans = len(sample.metrics), []
    open_lags = len(dependence.spacings) if dependence.only_one_holds else 1
    for spacing in dependence.spacings:
        blocks, left = blocks_and_delta(count, sample.follows_training, spacing, delta)
        if blocks and blocks * (1 - spacing.rho) >= dependence.least_blocks:
            rows, method = (
                slice(count - spacing.lag * blocks, count),
                method_for(sample.is_binary, spacing.rho, open_lags),
            )
            plans.append(BoundPlan(rows, blocks, spacing, method, math.log(dependence.lags_tried), left))
    if not plans or (dependence.only_one_holds and len(plans) < open_lags):
        return _too_few(sample, dependence)

    # Each lag keeps the last lag × blocks rows, so one pass gives G for them all.
    growths: dict[int, Floats] = {}
    if len(counts := np.unique([count - plan.rows.start for plan in plans if plan.method == "two_state"])) > 1:
        sums = two_state.running_sums(sample.metrics[::-1], counts)
        growths = dict(zip(counts.tolist(), sums / counts[:, None], strict=True))
    workings = (
        work(sample, plan, growths.get(count - plan.rows.start) if plan.method == "two_state" else None)
        for plan in plans
    )
    return (max if dependence.only_one_holds else min)(workings, key=lambda working: working.bound.value)
