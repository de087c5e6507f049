"""This defines the certificate as it is stored and sent. Stored ones never change, so a new field needs a default."""

import json
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import Field

from ergocert.core.alarms.course import WarningLevels
from ergocert.core.alarms.schedule import UsualErrors
from ergocert.core.certificate.records.backtest import FoldFacts
from ergocert.core.certificate.records.entry import (
    Entry,
    EvidenceKind,
    IntervalFindings,
    RequirementResult,
    SeriesScores,
    Status,
    Verdict,
)
from ergocert.core.certificate.records.theory import Minimiser, Oracle, Rates
from ergocert.core.certificate.records.validation import ClassicalTest, Exceptions, Ranking, ReliabilityBin, Standing
from ergocert.core.dependence.result import DependenceReport
from ergocert.core.documents import Document, optional
from ergocert.core.errors import InputError
from ergocert.core.evidence.listing import EvidenceLayout
from ergocert.core.forecasters.earlier_fit import BaselineFitFacts
from ergocert.core.metrics.metric import Metric, MetricFacts
from ergocert.core.metrics.scores import Scores
from ergocert.core.origins.split import RowCounts
from ergocert.core.spec import AnySpec, Claim, ExternalSpec, PredictorName
from ergocert.core.tables.options import ReadOptions

CERTIFICATE_FORMAT = 3


class Headline(Document):
    """This identifies the bound that leads the certificate, and repeats its status and its ends."""

    target: str
    candidate: str | None = optional()
    predictor: PredictorName
    evidence: EvidenceKind
    claim: Claim
    status: Status
    bound: float | None
    lower: float | None = None
    forward_looking: bool

    @classmethod
    def of(cls, entry: Entry) -> Self:
        """Make the headline that points at an entry."""
        shared = {name: getattr(entry, name) for name in cls.model_fields.keys() - {"forward_looking"}}
        return cls(**shared, forward_looking=entry.claim != "observed" and entry.stands)


class TargetFindings(Document):
    """This holds what a certificate says of one target, apart from its lists of bounds."""

    metric: MetricFacts
    summary: str
    headline: Headline
    dependence: DependenceReport = Field(
        description="That of the state, if any bound rests on it, or else of the errors."
    )
    error_dependence: DependenceReport | None = Field(
        default=None, description="That of the held-out errors. For a fit, of the `mean` predictor's."
    )
    scores: Scores
    naive: str = Field(description="What the `naive` of `scores` predicts.")
    naive_loss: float | None = Field(
        default=None, description="What it measured by `metric`, on the rows of the `observed` bound."
    )
    naive_uncapped: float | None = optional(description="What it measured with no cap, on all that bound's rows.")
    recent_change: str | None = optional(description="Since when the errors have been past their earlier level.")
    usual_errors: UsualErrors | None = optional(description="For the monitor's early warning.")
    warning_levels: WarningLevels | None = optional(description="For the monitor's check of the promise.")
    tests: list[ClassicalTest] = Field(default=[], description="Those that apply. They never decide a verdict.")
    exceptions: Exceptions | None = optional(description="Of an `exceedance_rate`.")
    reliability: list[ReliabilityBin] | None = optional(description="Of the second of two classes' probabilities.")


class Renewed(Document):
    """This links a certificate that renews a promise to those before it."""

    certificate: str = Field(description="The one whose promise it follows.")
    monitor: str = Field(description="The first of the line, whose monitor takes the observations of them all.")
    fit: str | None = Field(description="Whose forecasts it is about, unless they are your own model's.")


class CandidateFindings(TargetFindings):
    """This holds what a certificate says of one of several candidates, apart from its lists of bounds and tests."""

    shares: int
    warnings: list[str]
    verdict: Verdict | None


class Findings(TargetFindings):
    """This holds all that a certificate says which follows from the table, the spec and the draws.

    With several targets, `summary` and the lists of bounds cover them all, and the rest is of the first. With
    several candidates, those lists and `tests` cover them all, and the rest is of the one that measured best.
    """

    delta: float
    shares: int = Field(description="Into how many parts δ is split. In format 1 they are equal.")
    warnings: list[str]
    verdict: Verdict | None = Field(default=None, description="Null with no requirements.")
    rows: RowCounts
    backtest: list[FoldFacts] | None = optional(description="Its folds, oldest first.")
    bounds: list[Entry]
    comparisons: list[Entry] = []
    groups: list[Entry] = []
    targets: list[TargetFindings] = Field(default=[], description="One for each target, where there are several.")
    leaderboard: list[Standing] | None = optional(description="Of a list of predictions, the best first.")
    ranking: Ranking | None = optional()
    candidates: list[CandidateFindings] | None = optional(description="In the leaderboard's order.")
    interval: IntervalFindings | None = optional()
    last_path_end: str | int | None = optional(description="Later origins keep to the beat of this path's.")
    series: list[SeriesScores] | None = optional(description="Of a data set that has many, the worst first.")
    oracle: Oracle | None = None
    minimiser: Minimiser | None = None
    smoothness: Rates | None = None
    resolved_spec: AnySpec = Field(alias="spec")
    draws_sha256: str | None = None
    renews: Renewed | None = optional()
    evidence_sha256: str | None = optional(description="Of the CSV file that lists every counted prediction.")
    evidence_layout: EvidenceLayout | None = optional()
    baseline_fit: BaselineFitFacts | None = optional()

    @property
    def spec(self) -> dict[str, Any]:
        """Return the resolved spec as a dictionary, as it appears in the certificate's JSON."""
        return self.resolved_spec.model_dump(mode="json", exclude_unset=True)

    @property
    def entries(self) -> list[Entry]:
        """List the entries of the bounds, the comparisons and the groups, in that order."""
        return [*self.bounds, *self.comparisons, *self.groups]

    @property
    def requirements(self) -> list[RequirementResult]:
        """List the result of each requirement. With no verdict, the list is empty."""
        return self.verdict.requirements if self.verdict else []

    @property
    def leading(self) -> Entry:
        """Find the entry that the headline names. With several targets, it is the first target's."""
        key = ("target", "predictor", "evidence", "claim")
        return next(
            one for one in self.bounds if all(getattr(one, name) == getattr(self.headline, name) for name in key)
        )

    def metric_of(self, entry: Entry) -> Metric:
        """Return the metric that an entry of the first target uses: its own, or else the certificate's."""
        return (entry.metric or self.metric).to_metric()

    def _of_candidate(self, section: CandidateFindings) -> Self:
        """Copy the findings with only one candidate's entries and tests, and with a spec that puts it first."""
        name, spec = section.headline.candidate, self.resolved_spec
        lists = {
            kind: [one for one in getattr(self, kind) if one.candidate == name]
            for kind in ("bounds", "comparisons", "groups", "tests")
        }
        own = {} if name == self.headline.candidate else dict(section) | {"series": None}
        spec = spec.of_candidate(name) if isinstance(spec, ExternalSpec) and name else spec
        return self.model_copy(
            update=own | lists | {"shares": section.shares, "resolved_spec": spec, "candidates": None}
        )

    def by_candidate(self) -> list[Self]:
        """Split the findings into one copy for each candidate, the best first. With one model, that is themselves."""
        return [self._of_candidate(section) for section in self.candidates or []] or [self]

    def by_target(self) -> list[Self]:
        """Split the findings into one copy for each target. δ and the verdict still cover all the targets.

        Several candidates have one target, and its copy is that of the one that measured best.
        """
        if self.candidates:
            return [self._of_candidate(self.candidates[0])]
        views = []
        for section in self.targets:
            name = section.headline.target
            entries = {
                kind: [one for one in getattr(self, kind) if one.target == name]
                for kind in ("bounds", "comparisons", "groups")
            }
            alone = {"resolved_spec": self.resolved_spec.model_copy(update={"target": name})}
            views.append(self.model_copy(update=dict(section) | entries | alone | {"targets": []}))
        return views or [self]

    def with_warnings(self, earlier: list[str]) -> Self:
        """Return a copy with the `earlier` warnings put before its own, and with repeats dropped."""
        return self.model_copy(update={"warnings": list(dict.fromkeys([*earlier, *self.warnings]))})

    @property
    def default_predictor(self) -> Literal["mean", "network"]:
        """Name the predictor that a fit uses by default: `network` if the headline is about it, or else `mean`."""
        return "network" if self.headline.predictor == "network" else "mean"


class DatasetFacts(Document):
    """This identifies the data set that a certificate was issued for, and says how its file was read."""

    id: str | None
    name: str | None = None
    sha256: str = Field(description="Of its file, or where it has a `parent`, of its table's contents.")
    parent: str | None = optional()
    read_options: ReadOptions = Field(alias="upload")

    @property
    def upload(self) -> dict[str, Any]:
        """Return the options that the file was read with, as they appear in the certificate's JSON."""
        return self.read_options.model_dump(mode="json", exclude_unset=True)


class Certificate(Findings):
    """A certificate bounds a model's average error, and records the data, spec and software behind its bounds."""

    id: str
    format: int = CERTIFICATE_FORMAT
    fit: str | None
    dataset: DatasetFacts
    issued_at: datetime
    software: str
    ordinal: int = Field(description="Of this team's certificates whose targets share rows with this one's.")

    def to_dict(self) -> dict[str, Any]:
        """Return the certificate as it was issued, with any fields unknown to this version and none added since."""
        return self.model_dump(mode="json", exclude_unset=True)

    @property
    def why_no_evidence(self) -> str:
        """Say why a certificate that has no evidence has none, and how to get one that does."""
        if not self.rows["holdout"]:
            return "This fit held no rows out, so its certificate has no evidence. Fit again without `holdout`."
        return "This certificate was issued before evidence was kept, so it has none. Certify the model again."

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2)

    @classmethod
    def from_stored(cls, data: Any) -> Self:
        """Read a certificate from parsed JSON. Raise `InputError` if it is incomplete or its format is too new."""
        if isinstance(data, dict) and isinstance(found := data.get("format"), int) and found > CERTIFICATE_FORMAT:
            raise InputError(f"This certificate has format {found}, which needs a newer Ergocert.")
        try:
            return cls.read(data)
        except InputError as error:
            raise InputError(f"This is not a whole certificate. {error}") from None
