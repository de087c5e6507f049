"""This module estimates the errors' own dependence, for a predictor that was fixed before its rows.

Only the bounded sequence matters then, so a drifting input or a long lag costs nothing. τ is the factor by which
dependence raises the variance of long sums, and ρ = (τ − 1)/(τ + 1) is that of a Markov chain with the same τ. This is
no maximal correlation, and the coverage study is its only warrant.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Floats, Integers
from ergocert.core.dependence.causes import caveat_of_the_year, likely_cause
from ergocert.core.dependence.features import standardise
from ergocert.core.dependence.result import MORE_ROWS, Dependence, DependenceReport, Spacing, WindowPoint, withhold
from ergocert.core.dependence.spells import unless_refuted
from ergocert.core.dependence.trajectory import Trajectory
from ergocert.core.origins.cycles import LEAST_CYCLES_OF_ERRORS, covered_seasons
from ergocert.core.wording import about, counted_are

LEAST_SPELLS = 20  # the least n/τ, which is how many independent rows the errors are worth
# τ is only an estimate. Under long memory, bounds whose K was less than this above log(1/δ) missed too often.
SPARE_NATS = 4.0

_WINDOWS = 12  # the longest window fits this many times in the rows
_LEAST_FOR_GAP = 2 * _WINDOWS  # with fewer rows no window holds two, and none shows any dependence
_NOISE = 1.65
_MOST_GROWTH = 3.0  # a drift makes it 4

_ASSUMPTION = (
    "Sums of these errors stray from their mean no more than in a Markov chain with the estimated correlation, and "
    "earlier rows do not tell which way. The estimate comes from these errors alone, and cannot see a bad spell that "
    "is rarer than they are long."
)


class Inflation(NamedTuple):
    """Holds an estimate of τ, the factor by which dependence raises the variance of long sums."""

    windows: list[WindowPoint]  # the longest first
    growth: float  # of τ, over the last two doublings of the window
    value: float  # τ, with room for its noise and its growth

    @property
    def rho(self) -> float:
        """Return the correlation of a Markov chain that has this τ."""
        return (self.value - 1) / (self.value + 1)


def inflation_of(values: Floats, ticks: Integers, seasons: Sequence[float]) -> Inflation:
    """Estimate τ from the sums of windows of `values`, once their seasons are removed.

    It is relative to the whole variance, the seasons' part included, since the bound sees all of it.
    """
    count = len(values)
    rest = standardise([values], ticks, covered_seasons(seasons, count, LEAST_CYCLES_OF_ERRORS)).sum(axis=1)
    sums, longest = np.concatenate([[0.0], np.cumsum(rest - rest.mean())]), max(1, count // _WINDOWS)
    widths = np.array([longest >> halvings for halvings in range(longest.bit_length())])
    taus = np.array([np.mean((sums[width:] - sums[:-width]) ** 2) for width in widths])
    taus *= count / widths / np.maximum(count - widths, 1)
    raised = taus * (1 + _NOISE * np.sqrt(4 * widths / (3 * count)))
    # Sums that cancel, as over a cycle, must not make their next rise look like growth.
    growth = float(taus[0] / max(taus[min(2, len(taus) - 1)], taus[-1], 1e-9))
    windows = [
        WindowPoint(rows=width, inflation=tau) for width, tau in zip(widths.tolist(), taus.tolist(), strict=True)
    ]
    return Inflation(windows, growth, float(max(1, raised.max(), growth * raised[0])))


def _is_settled(inflation: Inflation, count: int) -> bool:
    """Say whether τ grows slowly enough with the window, and `count` rows are worth enough independent ones."""
    return inflation.growth <= _MOST_GROWTH and count >= LEAST_SPELLS * inflation.value


def _unexplained(trajectory: Trajectory, inflation: Inflation, report: DependenceReport) -> Dependence:
    """Withhold the long-run bound where the errors show no plain cause, saying they move slowly or are too few."""
    count, longest = len(trajectory), inflation.windows[0]
    is_growing = inflation.growth > _MOST_GROWTH
    if is_growing and count >= _WINDOWS * LEAST_SPELLS:
        reason = (
            "The errors' level moves too slowly for these rows to show where it settles: the means of "
            f"{longest.rows:,} neighbouring rows have {about(longest.inflation, 2)} times the variance that "
            f"independent errors would give.{caveat_of_the_year(trajectory)}"
        )
        return withhold(report, "unexplained", reason)
    if count < LEAST_SPELLS:
        seen = f"it takes at least {LEAST_SPELLS}"
    elif count < LEAST_SPELLS * inflation.value:
        seen = (
            f"allowing for their dependence, their errors may be worth as few as {int(count / inflation.value)} "
            f"independent ones, and it takes {LEAST_SPELLS}"
        )
    else:
        seen = "the mean of their errors is not yet seen to settle"
    reason = f"{counted_are(count, 'row')} too few to speak for the long run: {seen}. {MORE_ROWS}"
    return withhold(report, "too_few_rows", reason)


def _with_inflation(trajectory: Trajectory) -> tuple[Inflation, Dependence]:
    """Estimate the errors' τ, and the dependence that follows. If they do not settle, it has no spacing or reason."""
    (values,), count = trajectory.metrics.values(), len(trajectory)
    inflation = inflation_of(values, trajectory.points.ticks, trajectory.seasons)
    report = DependenceReport(
        basis="estimated",
        of="errors",
        status="withheld",
        inflation=inflation.value,
        windows=inflation.windows,
        longest_lag=trajectory.steps_spanned,
        seasons=covered_seasons(trajectory.seasons, count, LEAST_CYCLES_OF_ERRORS),
    )
    spacing = Spacing(1, inflation.rho)
    if not _is_settled(inflation, count):
        gap = spacing.gap() if count >= _LEAST_FOR_GAP else None
        return inflation, Dependence(report.model_copy(update={"gamma_ps": gap}))
    facts = {"status": "conditional", "gamma_ps": spacing.gap(), "gamma_ps_rows": spacing.gap()}
    report = report.model_copy(update=facts | spacing._asdict() | {"assumptions": [_ASSUMPTION]})
    return inflation, unless_refuted([values], Dependence(report, [spacing]))


def from_errors(trajectory: Trajectory) -> Dependence:
    """Estimate the dependence of the trajectory's one metric, which must vary, or withhold it with a reason."""
    inflation, dependence = _with_inflation(trajectory)
    if dependence.spacings:
        return dependence
    if found := likely_cause(
        trajectory, of_errors=True, gives_bound=lambda one: bool(_with_inflation(one)[1].spacings)
    ):
        lead = "The errors are not seen to settle" if found.cause == "cycle" else "The errors themselves drift"
        return withhold(dependence.report, found.cause, f"{lead}: {found.text}")
    return dependence if dependence.report.reason else _unexplained(trajectory, inflation, dependence.report)
