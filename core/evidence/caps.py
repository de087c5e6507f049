"""Choose a metric's cap from the data, and apply it to a bound's rows. A bound pays for each choice."""

import math
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Floats, Integers
from ergocert.core.features.scaling import Scale, integer_cost, nearest_exponent
from ergocert.core.metrics.metric import Metric, Units
from ergocert.core.origins.points import row_means

# An exact linear fit leaves only rounding, which no sampled network could match.
_LEAST_EXPONENT = -10
_CAPS_PER_DOUBLING = 4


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


def cap_of_means(means: Floats, power: float, unit: float) -> Chosen:
    """Choose the cap that makes a metric's range 2.4 to 3 times the root mean square of its rows' means.

    The range is the cap to this `power`. The cap is `unit` times 4, 5, 6 or 7 times a power of two. That is finer than
    other caps, because origins are few, and their bound then lies much of the way to the cap.
    """
    wanted = (3 * root_mean_square(means)) ** (1 / power) / unit
    mantissa, exponent = math.frexp(min(max(wanted, 1e-99 / unit), 1e99 / unit))
    rounded = math.floor(mantissa * 2 * _CAPS_PER_DOUBLING) / _CAPS_PER_DOUBLING
    power_of_two = _power_of_two(exponent - 1, unit)
    return Chosen(rounded * power_of_two.value, power_of_two.cost + math.log(_CAPS_PER_DOUBLING))


def capped_means(metric: Metric, units: Units, values: Floats, starts: Integers) -> Floats:
    """Average uncapped `values` [outcomes] within each row, and give [rows] fractions of the range `units`.

    `starts` is the place where each row begins. The metric says whether the cap goes on the means or on their parts.
    """
    if metric.caps_means:
        return units.fractions(row_means(values, starts))
    return row_means(units.fractions(values), starts)


def share_at_cap(metric: Metric, units: Units, values: Floats, starts: Integers) -> Floats:
    """Give for each row the share of its outcomes that reached the cap. A capped mean counts for all of them."""
    if metric.caps_means:
        return np.asarray(np.abs(row_means(values, starts)) >= units.high, float)
    return row_means(np.asarray(np.abs(values) >= units.high, float), starts)


def capped_differences(metric: Metric, ours: Floats, theirs: Floats, weight: float, starts: Integers) -> Floats:
    """Give each row's capped loss less `weight` times a baseline's, as a fraction of that difference's range."""
    units = metric.units
    if metric.caps_means:
        ours, theirs = row_means(ours, starts), row_means(theirs, starts)
    fractions = units.less(weight).fractions(np.clip(ours, *units) - weight * np.clip(theirs, *units))
    return fractions if metric.caps_means else row_means(fractions, starts)
