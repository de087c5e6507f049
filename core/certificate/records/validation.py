"""These records hold what a validator looks for beside the bounds: classical tests, exceptions and a leaderboard."""

from typing import Literal

from pydantic import Field

from ergocert.core.documents import Document, optional
from ergocert.core.metrics.classical import BaselZone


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
