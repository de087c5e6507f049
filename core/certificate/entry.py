"""One bound, as a certificate holds it."""

from typing import Literal

from pydantic import Field

from ergocert.core.documents import Document

PredictorName = Literal["mean", "network", "external"]
Evidence = Literal["pac_bayes", "holdout"]
Claim = Literal["observed", "long_run"]
Status = Literal["certified", "declared", "conditional", "vacuous", "withheld"]


class Complexity(Document):
    """The terms of K, in nats."""

    sampler: float
    choices: float
    grid: float
    confidence: float

    @property
    def total(self) -> float:
        return self.sampler + self.choices + self.grid + self.confidence


class Advice(Document):
    dominant: Literal["sampler", "choices", "grid", "confidence", "dependence", "rows"]
    level: float | None = Field(
        default=None, description="A bound to aim for: `limit`, or halfway to the measured loss."
    )
    rows: int | None = Field(default=None, description="About how many counted rows would reach `level`.")
    text: str


class Entry(Document):
    """One bound. `bound` and `empirical` are in the user's units, in which the metric lies in [0, `range`]."""

    target: str
    range: float
    predictor: PredictorName
    evidence: Evidence
    claim: Claim
    status: Status
    bound: float | None
    empirical: float | None
    rows: int
    start: str | int | None = Field(default=None, alias="from")
    end: str | int | None = Field(default=None, alias="to")
    at_cap: float | None = Field(default=None, description="The fraction of these rows whose error reached the cap.")
    blocks: int | None = None
    lag: int | None = None
    rho: float | None = None
    tilt: float | None = None
    growth: float | None = None
    complexity: Complexity | None = None
    bernstein: float | None = Field(
        default=None, description="What Paulin's inequality would give. For comparison only."
    )
    group: str | None = None
    baseline: str | None = Field(default=None, description="If set, this bounds the model's loss less the baseline's.")
    better: bool | None = Field(default=None, description="Whether the model is certified better than the baseline.")
    statement: str = ""
    assumptions: list[str] = []
    reason: str | None = None
    advice: Advice | None = None

    @property
    def stands(self) -> bool:
        return self.status not in ("vacuous", "withheld")
