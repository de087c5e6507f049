"""The `estimated` basis takes the estimated correlations as true wherever they fade as a Markov chain's must."""

from ergocert.core.dependence.causes import caveat_of_the_year, likely_cause
from ergocert.core.dependence.curve import Curve, estimate_curve
from ergocert.core.dependence.result import MORE_ROWS, Dependence, DependenceReport, Spacing, withhold
from ergocert.core.dependence.spells import unless_refuted
from ergocert.core.dependence.trajectory import Trajectory
from ergocert.core.wording import counted

# Without this many nearly independent blocks, a random walk would pass the check.
LEAST_BLOCKS = 30

_ASSUMPTIONS = [
    "The columns in use are a function of a Markov chain, which may change with the seasons but not otherwise.",
    "The estimate of how strongly rows depend on each other is right. It comes from this one series, and can miss "
    "regimes that are slow or faint.",
]


def _spacings(curve: Curve) -> list[Spacing]:
    """Turn each point of the curve into a spacing."""
    return [Spacing(int(lag), float(rho)) for lag, rho in zip(curve.lags, curve.rhos, strict=True)]


def _ample(curve: Curve, count: int) -> list[Spacing]:
    """Keep the spacings that leave enough nearly independent blocks in `count` rows."""
    return [spacing for spacing in _spacings(curve) if count // spacing.lag * (1 - spacing.rho) >= LEAST_BLOCKS]


def _usable(curve: Curve, count: int) -> list[Spacing]:
    """Keep the spacings that leave enough blocks in `count` rows, and that the curve does not contradict."""
    return [spacing for spacing in _ample(curve, count) if curve.contradiction(*spacing) is None]


def gives_bound(trajectory: Trajectory, curve: Curve | None = None) -> bool:
    """Say whether the `estimated` basis would allow a long-run bound. `curve` is the trajectory's, if it is known."""
    report = DependenceReport(basis="estimated", status="conditional", seasons=trajectory.seasons)
    found = Dependence(report, _usable(curve or estimate_curve(trajectory), len(trajectory)))
    return bool(unless_refuted(trajectory.metrics.values(), found).spacings)


def after_contradiction(trajectory: Trajectory, curve: Curve) -> str:
    """Return what can be said once another basis is refuted: a cause, or a remedy that works, with a space before."""
    if diagnosis := likely_cause(trajectory):
        return f" It seems that {diagnosis.text}"
    remedy = ' With `dependence` set to {"of": "state"}, it is estimated instead, and these rows allow that.'
    return remedy if gives_bound(trajectory, curve) else ""


def _refuse(trajectory: Trajectory, curve: Curve, report: DependenceReport) -> Dependence:
    """Withhold the long-run bound, giving as the reason a diagnosed cause, too few rows, or a lasting correlation."""
    lead, count = "Dependence between rows is not seen to fade", len(trajectory)
    if diagnosis := likely_cause(trajectory, gives_bound=gives_bound):
        return withhold(report, diagnosis.cause, f"{lead}: {diagnosis.text}")
    if not (ample := _ample(curve, count)) or count < 50 * len(trajectory.everything()):
        lags = f" with lags of up to {trajectory.longest_lag:,}" if trajectory.longest_lag else ""
        least = LEAST_BLOCKS * (trajectory.longest_lag + 1)
        remedy = f"That takes at least {least:,} rows{' at these lags' * bool(lags)}." if count < least else MORE_ROWS
        rows = f"{counted(count, 'row')}{lags} {'is' if count == 1 else 'are'}"
        reason = f"{rows} too few to measure how fast their dependence fades. {remedy}"
        return withhold(report, "too_few_rows", reason)
    place = curve.contradiction(*max(ample, key=Spacing.gap)) or 0
    reason = (
        f"{lead} fast enough: rows {trajectory.apart(int(curve.lags[place]))} apart still have a correlation "
        f"of about {curve.rhos[place]:.2f}.{caveat_of_the_year(trajectory)}"
    )
    return withhold(report, "unexplained", reason)


def from_estimates(trajectory: Trajectory, curve: Curve, report: DependenceReport) -> Dependence:
    """Return the estimated spacings that a long-run bound may choose among, or withhold it if none is usable."""
    if not (usable := _usable(curve, len(trajectory))):
        return _refuse(trajectory, curve, report)
    best = max(usable, key=Spacing.gap)
    facts = {
        "status": "conditional",
        "gamma_ps": max(spacing.gap(trajectory.longest_lag) for spacing in usable),
        "gamma_ps_rows": best.gap(),
        "assumptions": _ASSUMPTIONS,
    }
    return Dependence(
        report.model_copy(update=facts | best._asdict()), usable, len(curve.lags), least_blocks=LEAST_BLOCKS
    )
