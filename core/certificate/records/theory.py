"""A certificate's sections on the papers' theorems. None of them bounds a risk."""

from typing import Any

from pydantic import Field
from typing_extensions import TypedDict

from ergocert.core.documents import Document
from ergocert.core.theory.smoothness import Smoothness


class Remainder(Document):
    size: int
    remainder: float
    zero_one_remainder: float | None = Field(
        description="For two classes: its part in the excess error rate at a threshold of 0.5."
    )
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


class NetworkShape(TypedDict):
    depth: int | float | None
    width: int | float | None
    max_weights: int | float | None
    weight_bound: int | float | None
    output_bound: int | float | None


class Rates(Document):
    """Orders of growth for a smoothness class, with every constant taken as 1. They are no guarantees."""

    assumed_class: Smoothness = Field(alias="assumed")
    excess: str = Field(description="The loss whose excess the rate is of.")
    theory_shape: NetworkShape = Field(description="Null where the theorem leaves it open, or it overflows.")
    used_shape: NetworkShape
    rate: str
    rate_exponent: float
    rate_at_these_rows: float
    error_rate_exponent: float | None
    floor_exponent: float | None
    floor_at_these_rows: float | None
    statement: str

    @property
    def assumed(self) -> dict[str, Any]:
        return self.assumed_class.to_dict()


def countable(rows: int | None) -> int | None:
    """JSON keeps whole numbers only up to 2⁵³, and a signature is over JSON."""
    return rows if rows is not None and rows < 2**53 else None
