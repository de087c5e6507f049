"""Pick a class from predicted probabilities. Metrics, predictions and exports all pick it here."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field
from scipy.special import logit

from ergocert.core.arrays import Floats, Integers
from ergocert.core.documents import Document, optional
from ergocert.core.metrics.predictions import class_chances, likeliest
from ergocert.core.wording import about

EVEN = 0.5
LEAST_THRESHOLD = 1e-6
# A probability that was written as exactly the threshold must reach it, however its logit was rounded.
_ROUNDING = 1e-9

Threshold = Annotated[float, Field(ge=LEAST_THRESHOLD, le=1 - LEAST_THRESHOLD, strict=True)]


class Decision(Document):
    """This rule picks a class. With neither field it picks the likeliest, and a tie goes to the first."""

    threshold: float | None = optional(description="The probability from which the second of two classes is predicted.")
    costs: list[list[float]] | None = optional(
        description="With more classes: the table by which the one of least expected cost is predicted."
    )

    @classmethod
    def cheapest(cls, table: list[list[float]]) -> Self:
        """Give the rule of least expected cost, for a table of costs by true class and then by predicted class.

        A table of two classes implies no threshold unless each mistake costs more than the right prediction does.
        """
        if len(table) > 2:
            return cls(costs=table)
        false_alarm, miss = table[0][1] - table[0][0], table[1][0] - table[1][1]
        implied = false_alarm / (false_alarm + miss) if min(false_alarm, miss) > 0 else EVEN
        return cls(threshold=min(max(implied, LEAST_THRESHOLD), 1 - LEAST_THRESHOLD))

    @property
    def is_likeliest(self) -> bool:
        """Say whether this rule simply picks the likeliest class."""
        return self.costs is None and self.threshold in (None, EVEN)

    @property
    def least_logit(self) -> float:
        """Give the logit above which the second of two classes is predicted."""
        return 0.0 if self.is_likeliest else float(logit(self.threshold or EVEN)) - _ROUNDING

    def classes(self, logits: Floats) -> Integers:
        """Pick each row's class, as a place among the labels, from [rows] or [rows, classes] logits.

        A prediction that is sure of one class, as a bare label is, keeps that class.
        """
        if logits.ndim == 1:
            return np.asarray(logits > self.least_logit, np.int64)
        if self.costs is None:
            return likeliest(logits)
        chances = class_chances(logits)
        return np.where(chances.max(axis=1) == 1, likeliest(logits), (chances @ self.costs).argmin(axis=1))

    def words(self, second_label: str) -> str:
        """Say the rule, as a phrase that may follow "with"."""
        if self.threshold is None:
            return f"the {'class of least expected cost' if self.costs else 'likeliest class'} predicted"
        reach = "above" if self.is_likeliest else "from"
        return f"{second_label!r} predicted {reach} a probability threshold of {about(self.threshold, 6)}"
