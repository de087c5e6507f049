"""These records hold what a validator looks for beside the bounds: classical tests, exceptions and a leaderboard."""

from typing import Literal

from pydantic import Field

from ergocert.core.certificate.records.entry import State
from ergocert.core.documents import Document, optional
from ergocert.core.metrics.classical import BaselZone
from ergocert.core.metrics.metric import MetricFacts
from ergocert.core.metrics.scores import PlainScores
from ergocert.core.spec import Claim


class Significance(Document):
    """This is a test's statistic, with the chance of one at least as extreme if its hypothesis were true."""

    statistic: float
    p_value: float


class ClassicalTest(Significance):
    """This is a classical test's result. It holds only under what it `assumes`, and never decides a verdict."""

    name: Literal["diebold_mariano", "kupiec", "christoffersen"]
    assumes: str
    candidate: str | None = optional()
    against: str | None = optional(description="diebold_mariano: the rival. A statistic below 0 favours the model.")
    conditional_coverage: Significance | None = optional(
        description="christoffersen, which tests independence alone: the joint test of that and of the rate."
    )


class Exceptions(Document):
    """This counts the outcomes that went past a predicted quantile, and places that count in the Basel zones."""

    count: int
    rows: int
    expected: float = Field(description="The mean count, if the quantile were right.")
    basel_zone: BaselZone


class ReliabilityBin(Document):
    """This compares the second class's mean probability with its share, on the rows in one tenth of the range."""

    low: float
    high: float
    rows: int
    predicted: float
    observed: float


class Place(Document):
    """This gives one candidate's place among the others, on some of the rows."""

    candidate: str
    empirical: float | None = Field(description="What the certificate's metric measured, with no cap.")
    ranking_value: float | None = optional(description="What the ranking's metric measured, where that is another.")
    contender: bool = Field(description="Whether no other candidate is shown to be better.")
    beaten_by: list[str]


class Standing(Place):
    """This is one candidate's row of the leaderboard. `lower` and `bound` are the ends of its own headline."""

    claim: Claim
    lower: float | None
    bound: float | None
    verdict: State | None = Field(description="Null with no requirements.")
    rows_removed: int = Field(description="The outcomes that another candidate predicted, and that this one did not.")
    scores: PlainScores
    blocks: list[float | None] = Field(description="What the ranking's metric measured on each of the blocks.")


class PartialLeaderboard(Document):
    """This ranks the candidates, best first, on one step, one series or one group. It has a δ of its own."""

    label: str
    predictions: int
    leaderboard: list[Place]


class RankingBlocks(Document):
    """This says how the counted origins were cut into blocks, and where the next period lies. It counts origins."""

    origins: list[int]
    gap: float
    ahead: float
    year: float | None = optional(description="Where the blocks can show a yearly wave.")


class Ranking(Document):
    """This says how a leaderboard was decided, and ranks the candidates again by step, by series and by group."""

    metric: MetricFacts = Field(description="The certificate's, unless a useless model could do well by that.")
    claim: Literal["next_period"]
    delta: float = Field(description="Of each comparison of two candidates.")
    statement: str
    reason: str | None = optional(description="Why no candidate could be shown to beat another.")
    blocks: RankingBlocks | None = optional()
    by_step: list[PartialLeaderboard] = []
    by_series: list[PartialLeaderboard] = []
    by_group: list[PartialLeaderboard] = []
