"""What any basis tells the certificate about dependence."""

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
    """Rows `lag` steps apart have a maximal correlation of at most `rho`."""

    lag: int
    rho: float

    def gap(self, shift: int = 0) -> float:
        """The lower bound on γ_ps that follows: of the rows, or with their `shift`, of the series itself."""
        return (1 - self.rho**2) / (self.lag - shift)


class CurvePoint(Document):
    lag: int
    rho: float


class WindowPoint(Document):
    rows: int
    inflation: float


class DependenceReport(Document):
    basis: Literal["estimated", "declared", "finite_state"]
    of: DependenceOf = Field(default="state", description="What was measured: the whole state, or the errors alone.")
    status: BasisStatus | Literal["withheld"]
    gamma_ps: float | None = Field(default=None, description="The pseudo-spectral gap of the series, or of its errors.")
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
    curve: list[CurvePoint] = Field(
        default=[], description="The estimated maximal correlation by lag, whatever the basis. Empty for errors."
    )
    seasons: list[float] = []
    states: int | None = None
    assumptions: list[str] = []
    cause: Cause | None = None
    reason: str | None = None


@dataclass(frozen=True)
class Dependence:
    report: DependenceReport
    spacings: Sequence[Spacing] = field(default_factory=list)  # none, when `long_run` is withheld
    lags_tried: int = 1  # J, where the data pick among the spacings
    only_one_holds: bool = False  # then the worst of them counts, not the best
    least_blocks: float = 0.0  # of m·(1 − ρ)

    @property
    def rows_gap(self) -> float | None:
        """The γ_ps of the rows that a theorem may rest on."""
        return (min if self.only_one_holds else max)((spacing.gap() for spacing in self.spacings), default=None)


def withhold(report: DependenceReport, cause: Cause, reason: str) -> Dependence:
    return Dependence(report.model_copy(update={"status": "withheld", "cause": cause, "reason": reason}))
