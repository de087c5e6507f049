"""Scale columns in a way that a bound can pay for.

Standardising by a sample's own mean and deviation would make the prior depend on the data, and void
the bound. So the data choose only two integers for a column, and a union bound charges for each.
"""

import math

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.documents import Document


def integer_cost(choice: int) -> float:
    """Give the nats that a bound pays for letting the data choose this integer.

    Over all the integers, exp(−cost) sums to 3/4.
    """
    return math.log(2 * (abs(choice) + 1) * (abs(choice) + 2))


def nearest_exponent(size: float) -> int:
    """Give the exponent of the power of two that is nearest to `size`, on a log scale."""
    return round(math.log2(size))


class Scale(Document):
    """A scale maps x to x/divisor − offset. Its `cost` is the nats that a bound pays for choosing it."""

    divisor: float = 1.0
    offset: float = 0.0
    cost: float = 0.0

    def apply(self, values: Floats) -> Floats:
        """Turn values in the user's units into scaled ones."""
        return values / self.divisor - self.offset

    def undo(self, scaled: Floats) -> Floats:
        """Turn scaled values back into the user's units."""
        return (scaled + self.offset) * self.divisor


def scale_from_data(values: Floats) -> Scale:
    """Choose the scale x/2^e − j, with 2^e nearest the values' deviation and the integer j nearest the scaled mean."""
    spread = float(np.std(values)) if np.ptp(values) else 0.0
    exponent = nearest_exponent(spread or float(np.abs(values).max()) or 1.0)
    offset = round(float(np.mean(values)) / 2.0**exponent)
    return Scale(divisor=2.0**exponent, offset=offset, cost=integer_cost(exponent) + integer_cost(offset))


def scale_from_range(low: float, high: float) -> Scale:
    """Give the scale that maps a declared range onto [−2, 2]. It costs a bound nothing."""
    divisor = (high - low) / 4
    return Scale(divisor=divisor, offset=(low + high) / 2 / divisor)
