"""The `finite_state` basis counts the transitions of a chain whose states can be listed.

The point estimate is Wolfer and Kontorovich's. The guarantee is by contraction: if any two states lead, j steps
on, to distributions within κ of each other in total variation, then ρ_j ≤ √κ.
"""

import math

import numpy as np
import scipy  # its parts load on first use

from ergocert.core.arrays import Flags, Floats
from ergocert.core.dependence.curve import Curve, lag_grid
from ergocert.core.dependence.estimated import after_contradiction
from ergocert.core.dependence.result import Dependence, DependenceReport, Spacing, withhold
from ergocert.core.dependence.trajectory import Trajectory
from ergocert.core.errors import quote
from ergocert.core.evidence.states import StatePath
from ergocert.core.wording import counted

_EVERY_STEP_UP_TO = 32


def estimate_rho(counts: Floats) -> float:
    """Estimate the maximal correlation from transition counts [states, states], as a second singular value."""
    smoothed = counts + 1 / len(counts)
    scaled = smoothed / np.sqrt(np.outer(smoothed.sum(axis=1), smoothed.sum(axis=0)))
    return min(1.0, float(np.linalg.svd(scaled, compute_uv=False)[1])) if len(counts) > 1 else 0.0


def guarantee_rho(counts: Floats, left: Flags, log_union: float) -> float:
    """Bound the maximal correlation from above by √κ, with high probability, from counts [states, states].

    Only the states flagged in `left`, which the chain was seen to leave, are compared. `log_union` is log(J/δ'), for J
    steps tried and a chance δ' of failing.
    """
    size, visits = len(counts), counts[left].sum(axis=1)
    if not len(visits) or not visits.all():
        return 1.0
    errors = np.sqrt((size * math.log(2) + math.log(size * visits.sum()) + log_union) / (2 * visits))
    first, second = np.triu_indices(len(visits), 1)
    distances = (
        scipy.spatial.distance.pdist(counts[left] / visits[:, None], "cityblock") / 2 + errors[first] + errors[second]
    )
    # With one state seen, all that is known is how seldom it is left.
    return math.sqrt(min(1.0, float(distances.max(initial=2 * errors.min()))))


def _point_estimates(path: StatePath, grid: list[int]) -> list[Spacing]:
    """Estimate the correlation at growing steps j, until 1/j, the most that j can give, is below the best gap."""
    estimates: list[Spacing] = []
    for step in sorted({*grid, *range(1, min(grid[-1], _EVERY_STEP_UP_TO))}):
        if estimates and 1 / step < max(map(Spacing.gap, estimates)):
            break
        estimates.append(Spacing(step, estimate_rho(path.transitions(step))))
    return estimates


def _assumptions(trajectory: Trajectory, order: int, unseen: int) -> list[str]:
    """Write the sentences that a finite chain's guarantee assumes. `unseen` counts the states never left."""
    names = ", ".join(map(quote, trajectory.points.lags))
    assumptions = [
        f"The last {'value' if order == 1 else f'{order} values'} of {names} form a Markov chain that never changes "
        "with time, and take no labels but those seen."
    ]
    if unseen:
        assumptions.append(
            f"The {counted(unseen, 'combination')} of labels that the series was never seen to leave cannot occur."
        )
    return assumptions


def from_counts(trajectory: Trajectory, curve: Curve, report: DependenceReport, order: int, delta: float) -> Dependence:
    """Guarantee spacings from the transition counts of a Markov chain of this `order`, with failure chance `delta`.

    They are withheld if the rows are too few, or if `curve` shows more dependence than such a chain allows.
    """
    path = trajectory.states
    assert path is not None
    shift, grid = max(0, trajectory.longest_lag - order + 1), lag_grid(len(path.states) // 10)
    too_few = (
        f"{len(path.states):,} rows are too few to guarantee a gap for a chain of {path.size} states: some state is "
        "left too seldom. More rows, fewer columns or a lower order would each give a state more visits."
    )
    if not grid:
        return withhold(report, "too_few_rows", too_few)

    left = path.transitions(1).sum(axis=1) > 0
    estimates, log_union = _point_estimates(path, grid), math.log(len(grid) / delta)
    guarantees = [Spacing(step, guarantee_rho(path.transitions(step, disjoint=True), left, log_union)) for step in grid]
    spacings = [Spacing(shift + step, rho) for step, rho in guarantees if rho < 1]
    best = max((Spacing(shift + step, rho) for step, rho in estimates), key=Spacing.gap)
    facts = {
        "status": "certified" if left.all() else "conditional",
        "gamma_ps": max(map(Spacing.gap, estimates)),
        "gamma_ps_rows": best.gap(),
        "gamma_ps_lower": max(map(Spacing.gap, guarantees)),
        "states": path.size,
        "assumptions": _assumptions(trajectory, order, int((~left).sum())),
    }
    report = report.model_copy(update=facts | best._asdict())

    for step, rho in [*estimates, *guarantees]:
        if (place := curve.contradiction(step, rho, shift)) is not None:
            reason = (
                f"The series is no Markov chain of order {order}: rows {trajectory.apart(int(curve.lags[place]))} "
                f"apart have a correlation of about {curve.rhos[place]:.2f}, more than its transitions allow."
                + after_contradiction(trajectory, curve)
            )
            return withhold(report.model_copy(update={"gamma_ps_lower": None}), "contradicted", reason)
    return Dependence(report, spacings, len(grid)) if spacings else withhold(report, "too_few_rows", too_few)
