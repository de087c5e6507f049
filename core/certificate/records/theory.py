"""These records are a certificate's sections on the papers' theorems. None of them bounds a risk."""

from typing import Any, Literal

from pydantic import Field
from typing_extensions import TypedDict

from ergocert.core.documents import Document, optional
from ergocert.core.theory.smoothness import Smoothness


class Remainder(Document):
    """This is the term that the oracle bound adds when it compares with the best network of `size` weights."""

    size: int
    remainder: float
    zero_one_remainder: float | None = Field(
        description="For two classes: its part in the excess error rate at a threshold of 0.5."
    )
    vacuous: bool
    rows_needed: int | None = Field(description="Training rows at which the remainder would fall to `level`.")


class Oracle(Document):
    """This reports the oracle bound, which compares a draw's excess loss with the best network's. It bounds no risk."""

    applies: bool
    gamma_ps: float | None = None
    rows: float | None = optional(description="The theorem's n: the training rows, or what each series' are worth.")
    rate: Literal["fast", "slow"] | None = optional(
        description="fast: the best network's excess counts 3 times, and the remainder falls as 1/n. slow: once, and "
        "as 1/√n."
    )
    training_loss: float | None = optional(description="The single network's, in the scaled units of the remainder.")
    rows_needed: int | None = optional(
        description="The n at which the fitted size's remainder would fall to that loss."
    )
    reason: str | None = optional(description="Why there is no bound.")
    temperature: float | None = None
    remainders: list[Remainder] = []
    vacuous: bool = True
    trivial_bound: float | None = None
    level: float | None = None
    statement: str
    assumptions: list[str] = []


class Minimiser(Document):
    """This reports the excess loss that Theorem 2.1 of Zhang, Shi and Zhou allows the `erm` estimator."""

    applies: bool
    remainder: float | None = None
    zero_one_remainder: float | None = None
    vacuous: bool = True
    level: float | None = None
    rows_needed: int | None = None
    statement: str
    assumptions: list[str] = []


class NetworkShape(TypedDict):
    """This gives a network's sizes, and the limits on its weights and its output."""

    depth: int | float | None
    width: int | float | None
    max_weights: int | float | None
    weight_bound: int | float | None
    output_bound: int | float | None


class Rates(Document):
    """These are a smoothness class's rates of convergence, with every constant taken as 1. They are no guarantees."""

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
        """Return the assumed smoothness class as a dictionary, as it appears in the certificate's JSON."""
        return self.assumed_class.to_dict()


def countable(rows: int | None) -> int | None:
    """Return a count of rows, or None if it is 2⁵³ or more, which signed JSON cannot hold exactly."""
    return rows if rows is not None and rows < 2**53 else None
