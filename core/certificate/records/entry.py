"""These records hold one bound of a certificate, and the requirements, verdict and scores that go with the bounds."""

from typing import Literal

from pydantic import Field

from ergocert.core.certificate.records.period import PeriodFacts
from ergocert.core.documents import Document, optional
from ergocert.core.errors import quote
from ergocert.core.metrics.metric import MetricFacts, PartName
from ergocert.core.spec import Claim, DependenceOf, PredictorName
from ergocert.core.tables.time.clock import Cycle

EvidenceKind = Literal["pac_bayes", "holdout"]
Method = Literal["two_state", "variance"]
Side = Literal["upper", "lower"]
State = Literal["passed", "failed", "undecided"]
Doubt = Literal["leak", "skipped_rows", "missing_code"]
Obstacle = Literal["cap", "partial"] | Doubt
Status = Literal["certified", "declared", "conditional", "vacuous", "withheld"]

PREDICTORS = {"mean": "the averaged model", "network": "the single network", "external": "your model"}


class Complexity(Document):
    """These are the nats that a bound pays, by what they pay for. Their total is the K of the bound's formula."""

    sampler: float
    choices: float
    grid: float
    confidence: float

    @property
    def total(self) -> float:
        return self.sampler + self.choices + self.grid + self.confidence


class Advice(Document):
    """This says what most limits a bound and what would tighten it. It is a rough projection, not a guarantee."""

    dominant: Literal["sampler", "choices", "grid", "confidence", "dependence", "rows"]
    level: float | None = Field(
        default=None, description="A bound to aim for: `limit`, or halfway to the measured loss."
    )
    rows: int | None = Field(default=None, description="About how many counted rows would reach `level`.")
    text: str


class HistogramFacts(Document):
    """This histogram of the rows' losses is all that the variance bound needs to know of them."""

    nodes: list[float]
    weights: list[float]


class Derivation(Document):
    """This holds a one-sided bound on one mean, with all that is needed to compute it again.

    `value` is in the user's units. The other figures treat each row as a fraction of that mean's range, and for a lower
    bound, as 1 minus that fraction.
    """

    of: PartName
    side: Side
    value: float
    delta: float = Field(description="Its part of δ.")
    method: Method
    mean: float
    blocks: int | float = Field(description="Its rows over its lag. A last, partial block of origins counts in part.")
    lag: int
    rho: float
    tilt: float
    growth: float
    complexity: Complexity
    tilt_centre: float | None = Field(description="Around which the tilts are weighted. Null where all weigh the same.")
    is_tilt_picked: bool = Field(description="Whether the training rows picked that centre.")
    histogram: HistogramFacts | None = optional()
    weight: float | None = optional(
        description="The rows' mean weight, where they hold unequal counts of predictions. The bound is divided by it."
    )


class Overall(Document):
    """This measures the metric with no cap, on every row that an entry is about. Its bound may skip some of them."""

    rows: int
    value: float | None = Field(description="Null for a ratio with nothing in it, such as a recall with no positives.")
    luck: tuple[float, float] = Field(
        default=(0.0, 0.0), description="How far down and up luck could move the part of it that the cap hides."
    )
    model: float | None = optional(description="In a comparison, what the model measured.")
    baseline: float | None = optional(description="In a comparison, what the baseline measured.")


class Entry(Document):
    """An entry is a confidence interval for one expected value, in the user's units. `bound` is its upper end.

    The fields from `blocks` to `complexity` repeat those of the first of its `derivations`.

    Under `next_period` it is about the value that will be measured, with no cap. `from` and `to` are then the period's,
    and a comparison's figures are shares of the baseline's error, so that −0.2 means 20% lower.
    """

    target: str
    candidate: str | None = optional(description="Of a leaderboard.")
    range: float
    predictor: PredictorName
    evidence: EvidenceKind
    claim: Claim
    folds: Literal["all", "last"] | None = optional(
        description="In a back-test: whether it counts every fold's model, or the last one's. It is not the served one."
    )
    status: Status
    bound: float | None
    lower: float | None = None
    empirical: float | None
    uncapped: float | None = Field(default=None, description="What the same rows measured with no cap.")
    overall: Overall | None = optional()
    doubt: Doubt | None = optional(
        description="Why its rows may not be what they seem. A model that seems to have seen the outcomes, or that "
        "skips hard rows, cannot pass. Where a column seems to hold a code for missing values, nothing is "
        "concluded."
    )
    metric: MetricFacts | None = optional(description="Where it is not the certificate's own.")
    rows: int
    predictions: int | None = optional(description="Behind the rows, where each is a mean over steps or series.")
    series: int | None = optional(description="How many are counted, of a data set that has many.")
    start: str | int | None = Field(default=None, alias="from")
    end: str | int | None = Field(default=None, alias="to")
    at_cap: float | None = Field(default=None, description="The fraction of these rows whose error reached the cap.")
    silent_about: Cycle | None = optional(description="Looking forward: the longest cycle that its rows do not cover.")
    is_partial: bool = Field(
        default=False,
        description="The data set covers a cycle that these rows do not, so this passes no requirement.",
    )
    delta: float | None = Field(default=None, description="Its part of δ. Under next_period, a whole δ of its own.")
    period: PeriodFacts | None = optional(description="next_period: its length, and the past that the ends come from.")
    method: Method | None = None
    dependence_of: DependenceOf | None = Field(default=None, description="long_run: whose dependence it rests on.")
    blocks: int | float | None = None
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
    worse: bool | None = Field(default=None, description="Whether it is certified worse.")
    skill: float | None = Field(
        default=None, description="The share of the baseline's loss by which it is certified better."
    )
    model_empirical: float | None = optional(description="What the model measured on the rows that are compared.")
    baseline_empirical: float | None = optional(description="What the baseline measured on them.")
    derivations: list[Derivation] = []
    statement: str = ""
    ground: str | None = Field(default=None, description="What it stands on, in plain words.")
    assumptions: list[str] = []
    reason: str | None = None
    advice: Advice | None = None

    @property
    def stands(self) -> bool:
        """Say whether the entry gives a useful bound, which is one that is neither vacuous nor withheld."""
        return self.status not in ("vacuous", "withheld")

    @property
    def is_derived(self) -> bool:
        """Say whether its ends were worked out from the rows, and are not just the ends of the metric's range."""
        return bool(self.derivations) or (self.period is not None and self.lower is not None)

    @property
    def is_of_own_model(self) -> bool:
        """Say whether the entry is about a user's own model, which has no training rows here."""
        return self.predictor == "external"

    @property
    def model_words(self) -> str:
        """Name the model that the entry is about, which in a back-test is not the one that is served."""
        name = PREDICTORS[self.predictor] if self.candidate is None else quote(self.candidate)
        if self.folds == "last":
            return f"{name} of the back-test's last fold"
        # The next period is the served model's, as the back-test foretells it.
        return f"{name} as refitted for each fold" if self.folds and self.claim in ("observed", "long_run") else name

    @property
    def measured(self) -> float | None:
        """Return the measured metric, with no cap and on all the entry's rows where it records that.

        Format 2 has no `overall`, so it gives `uncapped`. Format 1 has neither, so it gives the capped `empirical`.
        """
        if self.overall:
            return self.overall.value
        return self.empirical if self.uncapped is None else self.uncapped

    @property
    def both_measured(self) -> tuple[float, float] | None:
        """Return what the model and the baseline measured, uncapped if that is recorded, or None if no comparison."""
        plain = self.overall
        ours, theirs = (plain.model, plain.baseline) if plain else (self.model_empirical, self.baseline_empirical)
        return None if ours is None or theirs is None else (ours, theirs)


class RequirementResult(Entry):
    """This says whether one requirement passed, failed or is undecided, and holds the bound that decides it.

    With a `better_than_baseline_by` of s, its figures are of the model's loss minus (1 − s) times the baseline's.
    """

    name: str
    state: State
    upper: float | None
    at_least: float | None = optional()
    at_most: float | None = optional()
    better_than_baseline_by: float | None = optional()
    obstacle: Obstacle | None = optional(
        description="What keeps it undecided, if not a lack of rows: large errors that the cap hides, rows that cover "
        "only a part of a cycle, or its `doubt`."
    )
    rows_needed: int | None = Field(description="If undecided: about how many rows like these would decide it.")
    past: State | None = optional(description="Its state under `observed`. One that has failed there has failed.")
    past_entry: Entry | None = optional(description="The bound that decides `past`, where the claim looks forward.")

    @property
    def deciding(self) -> Entry:
        """Give the bound that its state rests on: that of the past rows if it failed there, or else its own."""
        return self.past_entry if self.past_entry and self.past == "failed" else self


class SeriesScores(Document):
    """This holds what one of many series measured on its held-out rows. For bounds on each series, use `by`."""

    series: dict[str, str]
    predictions: int
    empirical: float | None = Field(description="By the certificate's metric, capped.")
    uncapped: float | None = optional(description="By the certificate's metric, with no cap.")
    mae: float | None = None
    mase: float | None = None
    smape: float | None = None
    miss_rate: float | None = optional(description="Of its intervals.")
    divisor: float | None = optional(description="Of its scaled error.")
    reason: str | None = optional(description="Why it is not certified.")

    @property
    def measured(self) -> float | None:
        """Return the series' metric with no cap, or the capped one in format 2, which has no `uncapped`."""
        return self.empirical if self.uncapped is None else self.uncapped


class IntervalFindings(Document):
    """This reports on the prediction intervals. `promise` is about the future, and `entry` about the held-out rows."""

    level: float
    miss_rate: float | None
    bound: float | None = Field(description="On the expected miss rate of those rows.")
    learning_rate: float = Field(description="η, of the first step.")
    promise: str
    condition: str
    entry: Entry


class Verdict(Document):
    """The verdict says whether the model meets all the spec's requirements, and lists the result of each."""

    state: State = Field(description="failed if any requirement failed, passed if all passed, and else undecided.")
    status: Status = Field(description="The weakest of the bounds that the state rests on.")
    statement: str
    requirements: list[RequirementResult]
