"""A metric's cap, and the sizes that it is measured against, where the data choose them. Each choice is paid for."""

import math
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.features.scaling import Scale, integer_cost, nearest_exponent

# An exact linear fit leaves only rounding, which no sampled network could match.
_LEAST_EXPONENT = -10
_DIVISOR_BITS = 12


class Chosen(NamedTuple):
    value: float
    cost: float  # in nats


def _power_of_two(exponent: int, unit: float = 1.0) -> Chosen:
    return Chosen(unit * 2.0**exponent, integer_cost(exponent))


def root_mean_square(values: Floats) -> float:
    largest = float(np.abs(values).max())
    return largest and largest * math.sqrt(np.mean((values / largest) ** 2))


def linear_predictions(inputs: Floats, outcomes: Floats, scale: Scale) -> Floats:
    design = np.column_stack([inputs, np.ones(len(inputs))])
    return scale.undo(design @ np.linalg.lstsq(design, scale.apply(outcomes))[0])


def cap_in_units(misses: Floats, unit: float) -> Chosen:
    """The power of two nearest three times their RMS, in a unit that is already paid for."""
    return _power_of_two(nearest_exponent(max(3 * root_mean_square(misses) / unit, 2.0**_LEAST_EXPONENT)), unit)


def cap_of(misses: Floats, outcomes: Floats) -> Chosen:
    """The same with no unit. Where nothing is missed, the outcomes give the size."""
    spread = root_mean_square(misses) or float(outcomes.std())
    return _power_of_two(nearest_exponent(min(max(3 * spread, 1e-100), 1e99) if spread else 1.0))


def cap_above(values: Floats) -> Chosen:
    return _power_of_two(math.ceil(math.log2(min(max(float(np.abs(values).max()), 1e-99), 1e99))))


def paid_divisor(size: float) -> Chosen:
    """Round a divisor down to a few bits, so that the rows which gave it can pay for it and still be counted.

    A smaller divisor only raises the scaled error, so an upper bound holds for the exact one too. A series that never
    changed keeps 0. That takes the code of a mantissa of 1, which no other size needs.
    """
    mantissa, exponent = math.frexp(size and max(size, 1e-99))
    rounded = math.ldexp(math.floor(mantissa * 2 ** (_DIVISOR_BITS + 1)), exponent - _DIVISOR_BITS - 1)
    return Chosen(rounded, integer_cost(exponent) + math.log(2**_DIVISOR_BITS + 1))
