"""This bounds the mean of a sequence in [0, 1] from above, under either the observed or the long-run claim.

It decides which rows each claim counts, and how many nats it pays.
"""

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
from ergocert.core.wording import counted, counted_are

# H₀: its square bounds the χ² information between states that are a lag apart.
INFORMATION_BOUND = 1000.0
# A declared gap takes the worst of the lags that it allows. Past this many, the variance bound would take minutes.
_MOST_LAGS_FOR_VARIANCE = 64


class Rehearsal(NamedTuple):
    """This holds a held-out bound's sequence as measured on the training rows, which may pick its tilt at no cost."""

    metrics: Floats
    rho: Callable[[], float]


class Sample(NamedTuple):
    """This holds a sequence whose mean is to be bounded from above, and the nats owed for having seen the data."""

    metrics: Floats
    is_binary: bool = False
    sampler: float = 0.0
    choices: float = 0.0
    follows_training: bool = False
    has_even_tilts: bool = False  # as it must where its count of rows was not fixed beforehand
    rehearsal: Rehearsal | None = None
    least_nats: float = 0.0  # K is topped up to this, by giving up some of δ


class BoundPlan(NamedTuple):
    """This holds all that a bound needs apart from the losses: its rows, blocks, lag, method and part of δ."""

    rows: slice
    blocks: float  # whole, but where an observed bound keeps every row
    spacing: Spacing
    method: Method
    grid: float  # nats, beside the tilt's
    delta: float


class OneSidedBound(NamedTuple):
    """This holds an upper bound on a mean in [0, 1], with all that it was made from."""

    bound: Bound
    plan: BoundPlan
    statistics: Floats | Histogram  # G at each tilt, for the two-state bound
    mean: float
    complexity: Complexity
    tilt_centre: float | None
    is_tilt_picked: bool

    def blocks_to_reach(self, level: float) -> float:
        """Project the total count of blocks of rows that would bring the bound down to `level`, or infinity if none.

        It assumes that further rows have the same losses and dependence, and that the complexity term stays the same.
        """
        level, rho = min(max(level, 0.0), 1.0), self.plan.spacing.rho
        if isinstance(self.statistics, Histogram):
            rate = variance.rates(self.statistics, level, rho).max()
        else:
            rate = two_state.rates(self.statistics, level, rho).max()
        return self.complexity.total / rate if rate > 0 else math.inf


class Refusal(NamedTuple):
    """This says why no bound is given."""

    reason: str
    is_vacuous: bool = False  # nothing is wrong, but these rows give no bound under 1
    is_contradicted: bool = False  # by the data, so that more rows would not help


def rows_in_flight(ticks: Integers, steps: int) -> int:
    """Convert a horizon from steps to rows: the most of the sorted `ticks` that fall in any `steps` steps in a row."""
    return int((np.searchsorted(ticks, ticks + steps) - np.arange(len(ticks))).max(initial=1))


def method_for(is_binary: bool, rho: float, open_lags: int = 1) -> Method:
    """Choose between the two-state bound and the variance bound, without looking at which comes out lower.

    The variance bound is for correlated losses that are not binary, unless too many lags must be tried. With no
    correlation, the two are the same.
    """
    return "two_state" if is_binary or rho == 0 or open_lags > _MOST_LAGS_FOR_VARIANCE else "variance"


def evaluate(statistics: Floats | Histogram, nats: float | Floats, blocks: float, rho: float) -> Bound:
    """Compute an upper bound on a mean from the rows' statistics. Every certified number comes from this function.

    A histogram gives the variance bound, and growths at each tilt give the two-state bound. `nats` is one number, or
    one for each tilt. `rho` bounds the correlation between rows that are a lag apart.
    """
    if isinstance(statistics, Histogram):
        return variance.bound(statistics, nats, blocks, rho)
    return two_state.bound_from_growths(statistics, nats, blocks, rho)


def _statistics(metrics: Floats, method: Method) -> Floats | Histogram:
    """Reduce losses to what a method needs: a histogram for the variance bound, or else the growth at each tilt."""
    return Histogram.of(metrics) if method == "variance" else two_state.growths(metrics)


def work(sample: Sample, plan: BoundPlan, statistics: Floats | Histogram | None = None) -> OneSidedBound:
    """Compute a sample's bound under a plan, paying for its choices, its tilt and δ.

    Pass `statistics` if they have already been computed for the plan's rows.
    """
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


def observed_plan(count: int, horizon: int, delta: float, keeps_every_row: bool = False) -> BoundPlan:
    """Plan an observed bound on `count` rows, in whole blocks of `horizon` rows. Any last rows are left out.

    Origins of paths are too few for that, so `keeps_every_row` counts a last, partial block for its share. Each
    interleaved sequence has its own martingale, and nothing needs them to be equally long.
    """
    rows = count if keeps_every_row else count - count % horizon
    blocks = rows / horizon if rows % horizon else rows // horizon
    return BoundPlan(slice(0, rows), blocks, Spacing(horizon, 0.0), "two_state", math.log(horizon), delta)


def observed(sample: Sample, horizon: int, delta: float, keeps_every_row: bool = False) -> OneSidedBound | Refusal:
    """Bound a sample's expected mean on its own rows, or refuse if it has fewer than `horizon` rows."""
    if (count := len(sample.metrics)) < horizon:
        return Refusal(f"This needs at least {counted(horizon, 'row')}, and has {count:,}. Send more rows.")
    if sample.rehearsal:
        sample = sample._replace(rehearsal=sample.rehearsal._replace(rho=lambda: 0.0))
    return work(sample, observed_plan(count, horizon, delta, keeps_every_row))


def blocks_and_delta(count: int, follows_training: bool, spacing: Spacing, delta: float) -> tuple[int, float]:
    """Count the blocks that a long-run bound may use, and give what is left of its δ.

    Held-out rows depend on the training rows, so the first are skipped, and δ pays for the dependence that remains.
    """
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
    """Make the refusal for a sample that is too short for its dependence, with the rows needed where that is known."""
    count = len(sample.metrics)
    if dependence.only_one_holds:
        return Refusal(
            f"{counted_are(count, 'row')} too few for a series that mixes as slowly as was declared.", is_vacuous=True
        )
    least = min(lag * max(dependence.least_blocks / (1 - rho), 1) for lag, rho in dependence.spacings)
    if sample.follows_training:
        least = max(least / 0.9, 10 * dependence.spacings[0].lag)
    remedy = "Send more rows, test a larger share of them," if sample.follows_training else "Send more rows,"
    return Refusal(
        f"These {count:,} rows depend too much on each other to speak for the long run; that takes about "
        f"{float(f'{least:.2g}'):,.0f}. {remedy} or use shorter lags."
    )


def long_run(sample: Sample, dependence: Dependence, delta: float) -> OneSidedBound | Refusal:
    """Bound a sample's long-run mean under a dependence, or refuse if that is withheld or the rows are too few.

    It takes the best of the dependence's lags, or the worst where one of them holds but it is not known which.
    """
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
