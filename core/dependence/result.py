"""These records are what every basis tells the certificate about dependence."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pydantic import Field

from ergocert.core.documents import Document, optional
from ergocert.core.spec import DependenceOf

Cause = Literal[
    "trend",
    "level_shift",
    "cycle",
    "random_walk",
    "unexplained",
    "long_memory",  # only in older certificates
    "too_few_rows",
    "contradicted",
    "many_series",
    "recent_change",
]
MORE_ROWS = "More rows will give a bound, unless the series keeps changing."
BasisStatus = Literal["certified", "declared", "conditional"]


class Spacing(NamedTuple):
    """States that rows `lag` steps apart have a maximal correlation of at most `rho`."""

    lag: int
    rho: float

    def gap(self, shift: int = 0) -> float:
        """Return the lower bound that this gives on the pseudo-spectral gap γ_ps of the rows.

        With `shift`, the longest lag among the rows' inputs, it is that of the series itself.
        """
        return (1 - self.rho**2) / (self.lag - shift)


class CurvePoint(Document):
    """The estimated maximal correlation `rho` between rows that are `lag` apart."""

    lag: int
    rho: float


class WindowPoint(Document):
    """How many times dependence raises the variance of the mean of so many neighbouring rows."""

    rows: int
    inflation: float


class DependenceReport(Document):
    """How strongly rows depend on each other and what that rests on, or why it is withheld."""

    basis: Literal["estimated", "declared", "finite_state"]
    of: DependenceOf = Field(default="state", description="What was measured: the whole state, or the errors alone.")
    status: BasisStatus | Literal["withheld"]
    gamma_ps: float | None = Field(
        default=None,
        description="The pseudo-spectral gap of the series, or of its errors, whether or not a bound stands. For many "
        "series, the median over a fixed sample.",
    )
    gamma_ps_range: tuple[float, float] | None = optional(description="The least and the greatest in that sample.")
    series_sampled: int | None = optional(description="How many series that sample holds.")
    gamma_ps_rows: float | None = Field(default=None, description="That of the rows with their lags.")
    gamma_ps_lower: float | None = Field(
        default=None, description="finite_state: a guaranteed lower bound on `gamma_ps`."
    )
    lag: int | None = Field(
        default=None, description="The lag between rows that gives the gap. Each bound names its own."
    )
    rho: float | None = None
    inflation: float | None = optional(description="errors: τ, the rows that are worth one independent row.")
    windows: list[WindowPoint] | None = optional(description="errors: τ as it shows in the means of so many rows.")
    longest_lag: int = 0
    network_lag: int | None = optional(
        description="The longest lag that the single network and its metric read, if that differs. The `pac_bayes` "
        "bound pays for this one, and `lag`, `rho`, `curve` and `gamma_ps_rows` are then of such rows."
    )
    curve: list[CurvePoint] = Field(
        default=[], description="The estimated maximal correlation by lag, whatever the basis. Empty for errors."
    )
    seasons: list[float] = []
    states: int | None = None
    assumptions: list[str] = []
    cause: Cause | None = None
    reason: str | None = None

    def lag_paid(self, is_trained: bool) -> int:
        """Give the longest lag that a bound pays for. On the training rows, that is the single network's own."""
        return self.network_lag if is_trained and self.network_lag is not None else self.longest_lag


@dataclass(frozen=True)
class Dependence:
    """Holds the spacings that a long-run bound may use and how it must choose among them, with the user's report."""

    report: DependenceReport
    spacings: Sequence[Spacing] = field(default_factory=list)  # none, when `long_run` is withheld
    lags_tried: int = 1  # J, how many the data pick among, which the bound pays for
    only_one_holds: bool = False  # then the worst of them counts, not the best
    least_blocks: float = 0.0  # the least m·(1 − ρ) that a spacing must leave, for m blocks

    @property
    def rows_gap(self) -> float | None:
        """Return the rows' pseudo-spectral gap that a theorem may rest on, or None if there is no spacing."""
        return (min if self.only_one_holds else max)((spacing.gap() for spacing in self.spacings), default=None)


def withhold(report: DependenceReport, cause: Cause, reason: str) -> Dependence:
    """Return a dependence with no spacings, so that no long-run bound is given, and put the reason in its report."""
    return Dependence(report.model_copy(update={"status": "withheld", "cause": cause, "reason": reason}))
