"""The certificate as it is stored and sent. Stored ones never change, so a new field needs a default."""

from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any, Literal, Self

from pydantic import Field

from ergocert.core.dependence.result import DependenceReport
from ergocert.core.documents import Document
from ergocert.core.errors import InputError
from ergocert.core.metrics.metric import Metric
from ergocert.core.spec import MetricName

CERTIFICATE_FORMAT = 1

PredictorName = Literal["mean", "network", "external"]
Evidence = Literal["pac_bayes", "holdout"]
Claim = Literal["observed", "long_run"]
Status = Literal["certified", "declared", "conditional", "vacuous", "withheld"]
Scores = dict[str, dict[str, dict[str, float]]]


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
    at_cap: float | None = Field(default=None, description="The share of these rows whose error reached the cap.")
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


class Headline(Document):
    target: str
    predictor: PredictorName
    evidence: Evidence
    claim: Claim
    status: Status
    bound: float | None
    forward_looking: bool


class MetricFacts(Document):
    name: MetricName
    range: float
    cap: float | None = None
    tolerance: float | None = None
    output_bound: float
    classes: int = Field(default=2, description="For a metric of classes.")

    @classmethod
    def of(cls, metric: Metric) -> Self:
        return cls(**{name: getattr(metric, name) for name in cls.model_fields})

    def to_metric(self) -> Metric:
        return Metric(self.name, self.output_bound, self.cap, self.tolerance, classes=self.classes)


class Remainder(Document):
    size: int
    remainder: float
    zero_one_remainder: float | None = Field(description="For two classes: its part in the excess error rate.")
    vacuous: bool
    rows_needed: int | None = Field(description="Training rows at which the remainder would fall to `level`.")


class Oracle(Document):
    applies: bool
    gamma_ps: float | None = None
    temperature: float | None = None
    remainders: list[Remainder] = []
    vacuous: bool = True
    trivial_bound: float | None = None
    level: float | None = None
    statement: str
    assumptions: list[str] = []


class Minimiser(Document):
    """Theorem 2.1 of Zhang, Shi and Zhou, for the erm estimator."""

    applies: bool
    remainder: float | None = None
    zero_one_remainder: float | None = None
    vacuous: bool = True
    level: float | None = None
    rows_needed: int | None = None
    statement: str
    assumptions: list[str] = []


class Rates(Document):
    """Orders of growth for a smoothness class, with every constant taken as 1. They are no guarantees."""

    assumed: dict[str, Any]
    excess: str = Field(description="The loss whose excess the rate is of.")
    theory_shape: dict[str, float | None] = Field(description="Null where the theorem leaves it open, or it overflows.")
    used_shape: dict[str, int | float | None]
    rate: str
    rate_exponent: float
    rate_at_these_rows: float
    error_rate_exponent: float | None
    floor_exponent: float | None
    floor_at_these_rows: float | None
    statement: str


class TargetFindings(Document):
    """What is found of one target, its bounds aside."""

    metric: MetricFacts
    summary: str
    headline: Headline
    dependence: DependenceReport
    scores: Scores
    naive: str = Field(description="What the `naive` of `scores` predicts.")
    naive_loss: float | None = Field(
        default=None, description="What it measured by `metric`, held out if any rows are."
    )


class Findings(TargetFindings):
    """All that follows from the table, the spec and the draws.

    With several targets, `summary` and the lists of bounds cover them all, and the rest is of the first.
    """

    delta: float
    shares: int = Field(description="Into how many equal parts δ is split.")
    warnings: list[str]
    rows: dict[str, int]
    bounds: list[Entry]
    comparisons: list[Entry] = []
    groups: list[Entry] = []
    targets: list[TargetFindings] = Field(default=[], description="One for each target, where there are several.")
    oracle: Oracle | None = None
    minimiser: Minimiser | None = None
    smoothness: Rates | None = None
    spec: dict[str, Any]
    draws_sha256: str | None = None

    def by_target(self) -> list[Self]:
        """For each target, these findings as if it were the only one. δ is still shared among them all."""
        views = []
        for section in self.targets:
            name = section.headline.target
            own = {
                kind: [one for one in getattr(self, kind) if one.target == name]
                for kind in ("bounds", "comparisons", "groups")
            }
            views.append(
                self.model_copy(update=dict(section) | own | {"targets": [], "spec": self.spec | {"target": name}})
            )
        return views or [self]

    def with_warnings(self, earlier: list[str]) -> Self:
        return self.model_copy(update={"warnings": list(dict.fromkeys([*earlier, *self.warnings]))})

    @property
    def default_predictor(self) -> Literal["mean", "network"]:
        """For a fit's predictions."""
        return "network" if self.headline.predictor == "network" else "mean"


class DatasetFacts(Document):
    id: str | None
    name: str | None = None
    sha256: str
    upload: dict[str, Any]


class Certificate(Findings):
    id: str
    format: int = CERTIFICATE_FORMAT
    fit: str | None
    dataset: DatasetFacts
    issued_at: datetime
    software: str
    ordinal: int = Field(description="Of the certificates issued for this team, file and target.")

    @classmethod
    def from_stored(cls, data: Any) -> Self:
        if isinstance(data, dict) and isinstance(found := data.get("format"), int) and found > CERTIFICATE_FORMAT:
            raise InputError(f"This certificate has format {found}, which needs a newer Ergocert.")
        try:
            return cls.parse(data)
        except InputError as error:
            raise InputError(f"This is not a whole certificate. {error}") from None


def ordinal_warning(ordinal: int, delta: float) -> str:
    return (
        f"This is certificate number {ordinal:,} for this file and target. Picking the best of them multiplies δ: "
        f"the chance that the one you pick is wrong can be up to {min(1.0, ordinal * delta):.3g}, not {delta:g}."
    )


def issue(findings: Findings, certificate_id: str, fit: str | None, dataset: DatasetFacts, ordinal: int) -> Certificate:
    fields = findings.to_dict()
    if ordinal > 1:
        warning = ordinal_warning(ordinal, findings.delta)
        fields |= {"summary": f"{findings.summary} {warning}", "warnings": [*findings.warnings, warning]}
    origin = {"id": certificate_id, "fit": fit, "dataset": dataset, "ordinal": ordinal}
    return Certificate.model_validate(
        fields | origin | {"issued_at": datetime.now(UTC), "software": version("ergocert")}
    )
