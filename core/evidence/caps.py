"""Choose from the data a metric's cap, and the sizes that it is measured against. A bound pays for each choice."""

import math
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.features.scaling import Scale, integer_cost, nearest_exponent

# An exact linear fit leaves only rounding, which no sampled network could match.
_LEAST_EXPONENT = -10
_DIVISOR_BITS = 12


class Chosen(NamedTuple):
    """This is a value that the data chose, with the nats that a bound pays for the choice."""

    value: float
    cost: float  # in nats


def _power_of_two(exponent: int, unit: float = 1.0) -> Chosen:
    """Give unit × 2^exponent, at the cost of choosing the exponent."""
    return Chosen(unit * 2.0**exponent, integer_cost(exponent))


def root_mean_square(values: Floats) -> float:
    """Give the root mean square of the values, without overflowing on large ones."""
    largest = float(np.abs(values).max())
    return largest and largest * math.sqrt(np.mean((values / largest) ** 2))


def linear_predictions(inputs: Floats, outcomes: Floats, scale: Scale) -> Floats:
    """Fit the outcomes to the [rows, inputs] by least squares, and give the fitted values in the user's units."""
    design = np.column_stack([inputs, np.ones(len(inputs))])
    return scale.undo(design @ np.linalg.lstsq(design, scale.apply(outcomes))[0])


def cap_in_units(misses: Floats, unit: float) -> Chosen:
    """Choose the cap nearest three times the misses' root mean square, as a power of two times `unit`.

    The unit must already be paid for.
    """
    return _power_of_two(nearest_exponent(max(3 * root_mean_square(misses) / unit, 2.0**_LEAST_EXPONENT)), unit)


def cap_of(misses: Floats, outcomes: Floats) -> Chosen:
    """Choose as the cap the power of two nearest three times the misses' root mean square.

    Where nothing is missed, the outcomes' deviation gives the size.
    """
    spread = root_mean_square(misses) or float(outcomes.std())
    return _power_of_two(nearest_exponent(min(max(3 * spread, 1e-100), 1e99) if spread else 1.0))


def cap_above(values: Floats) -> Chosen:
    """Choose as the cap the least power of two that no value exceeds in size."""
    return _power_of_two(math.ceil(math.log2(min(max(float(np.abs(values).max()), 1e-99), 1e99))))


def paid_divisor(size: float) -> Chosen:
    """Round a divisor down to a few bits, so that the rows which gave it can pay for it and still be counted.

    A smaller divisor only raises the scaled error, so an upper bound holds for the exact one too. A series that never
    changed keeps 0. That takes the code of a mantissa of 1, which no other size needs.
    """
    mantissa, exponent = math.frexp(size and max(size, 1e-99))
    rounded = math.ldexp(math.floor(mantissa * 2 ** (_DIVISOR_BITS + 1)), exponent - _DIVISOR_BITS - 1)
    return Chosen(rounded, integer_cost(exponent) + math.log(2**_DIVISOR_BITS + 1))
