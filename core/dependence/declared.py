"""The `declared` basis takes the user's word about the chain's whole state, unless the data clearly refute it."""

import math

from ergocert.core.dependence.curve import Curve
from ergocert.core.dependence.estimated import after_contradiction
from ergocert.core.dependence.result import Dependence, DependenceReport, Spacing, withhold
from ergocert.core.dependence.trajectory import Trajectory
from ergocert.core.spec import DependenceSpec
from ergocert.core.tables.time.spoken import Dates
from ergocert.core.wording import number

# Past this many, a step that is too long for any bound stands for the rest.
_MOST_STEPS = 100_000


def declared_spacings(spec: DependenceSpec, rows: int) -> list[Spacing]:
    """List spacings of the series itself, in steps, of which at least one holds if the declaration is true."""
    if spec.independent:
        return [Spacing(1, 0.0)]
    if spec.lag is not None and spec.rho is not None:
        return [Spacing(spec.lag, spec.rho)]
    gap = _declared_gap(spec)
    if (longest := 1 / gap + 1e-9) > min(rows, _MOST_STEPS):
        return [Spacing(1, math.sqrt(1 - gap)), Spacing(rows + 1, 0.0)]
    return [Spacing(step, math.sqrt(max(0.0, 1 - step * gap))) for step in range(1, int(longest) + 1)]


def _declared_gap(spec: DependenceSpec) -> float:
    """Return the pseudo-spectral gap that follows from the declaration, whichever form that takes."""
    if spec.mixing_time:
        return 1 / (2 * spec.mixing_time)
    return spec.gamma_ps or Spacing(spec.lag or 1, spec.rho or 0.0).gap()


def _assumptions(spec: DependenceSpec, dates: Dates) -> list[str]:
    """Write the sentences that tell what the user declared, and what else a bound then assumes."""
    if spec.independent:
        return ["You declared that the series' values at different times are independent."]
    if spec.mixing_time:
        time = dates.span(spec.mixing_time)
        fact = f"comes within 1/4 of its steady state, in total variation, in {time} from any start"
    elif spec.gamma_ps:
        fact = f"has a pseudo-spectral gap of at least {number(spec.gamma_ps)}"
    else:
        fact = f"has a maximal correlation of at most {spec.rho:g} at lag {spec.lag}"
    assumptions = [
        "You declared that the columns in use are a function of a Markov chain whose whole state, hidden parts "
        f"included, {fact}. A small autocorrelation is not enough for that."
    ]
    return assumptions if spec.mixing_time else [*assumptions, "The series is in its steady state, seasons aside."]


def from_declaration(
    trajectory: Trajectory, curve: Curve, report: DependenceReport, spec: DependenceSpec
) -> Dependence:
    """Turn the user's declaration into spacings between rows, or withhold them if `curve` contradicts them all."""
    shift, every = trajectory.longest_lag, trajectory.every
    # Of the lags that come to one number of rows, the shortest has the most correlation.
    in_rows = {-(-lag // every): rho for lag, rho in reversed(declared_spacings(spec, len(trajectory) * every))}
    declared = [Spacing(*pair) for pair in reversed(in_rows.items())]
    spacings = [Spacing(shift + step, rho) for step, rho in declared]
    gap = _declared_gap(spec)
    facts = {
        "status": "declared",
        "gamma_ps": gap,
        "gamma_ps_rows": gap * declared[0].lag / spacings[0].lag,
        "assumptions": _assumptions(spec, trajectory.points.clock.dates),
    }
    report = report.model_copy(update=facts | (spacings[0]._asdict() if len(declared) == 1 else {}))
    if any(curve.contradiction(step, rho, shift) is None for step, rho in declared):
        return Dependence(report, spacings, only_one_holds=True)

    place = curve.contradiction(*declared[0], shift) or 0
    reason = (
        "The data contradict the declared dependence: "
        f"rows {trajectory.apart(int(curve.lags[place]))} apart have a correlation of "
        f"about {curve.rhos[place]:.2f}.{after_contradiction(trajectory, curve)}"
    )
    return withhold(report, "contradicted", reason)
