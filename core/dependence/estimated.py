"""The `estimated` basis: take the estimates as true wherever they fade as a Markov chain's must."""

from ergocert.core.dependence.causes import likely_cause
from ergocert.core.dependence.curve import Curve
from ergocert.core.dependence.result import Dependence, DependenceReport, Spacing, withhold
from ergocert.core.dependence.trajectory import Trajectory

# Without this many nearly independent blocks, a random walk would pass the check.
LEAST_BLOCKS = 30

_ASSUMPTIONS = [
    "The columns in use are a function of a Markov chain, which may change with the seasons but not otherwise.",
    "The estimate of how strongly rows depend on each other is right. It comes from this one series, and can miss "
    "regimes that are slow or faint.",
]


def _refuse(trajectory: Trajectory, report: DependenceReport, fades: bool) -> Dependence:
    if diagnosis := likely_cause(trajectory):
        return withhold(report, diagnosis.cause, f"Dependence between rows does not fade: {diagnosis.text}")
    lags = f" with lags of up to {trajectory.longest_lag:,}" if trajectory.longest_lag else ""
    if fades or len(trajectory) < 50 * len(trajectory.everything()):
        reason = (
            f"{len(trajectory):,} rows{lags} are too few to measure how fast dependence fades. Send a longer series, "
            "use fewer inputs and shorter lags, or declare the dependence."
        )
        return withhold(report, "too_few_rows", reason)
    reason = (
        "Dependence between rows fades more slowly than a Markov chain's would, as with slow regimes or a cycle whose "
        "shape changes."
    )
    return withhold(report, "long_memory", reason)


def from_estimates(trajectory: Trajectory, curve: Curve, report: DependenceReport) -> Dependence:
    spacings = [Spacing(int(lag), float(rho)) for lag, rho in zip(curve.lags, curve.rhos, strict=True)]
    ample = [spacing for spacing in spacings if len(trajectory) // spacing.lag * (1 - spacing.rho) >= LEAST_BLOCKS]
    usable = [spacing for spacing in ample if curve.contradiction(*spacing) is None]
    if not usable:
        return _refuse(trajectory, report, fades=not ample)
    best = max(usable, key=Spacing.gap)
    facts = {
        "status": "conditional",
        "gamma_ps": max(spacing.gap(trajectory.longest_lag) for spacing in usable),
        "gamma_ps_rows": best.gap(),
        "assumptions": _ASSUMPTIONS,
    }
    return Dependence(
        report.model_copy(update=facts | best._asdict()), usable, len(spacings), least_blocks=LEAST_BLOCKS
    )
