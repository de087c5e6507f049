"""A metric's cap: given, the width of a declared range, or chosen by the data and paid for."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.metrics.definition import Parameters
from ergocert.core.metrics.definitions.numbers import CAP
from ergocert.core.metrics.metric import Metric
from ergocert.core.rows.scaling import Scale, integer_cost, nearest_exponent
from ergocert.core.spec import AnySpec
from ergocert.core.tables.columns import Column

# An exact linear fit leaves only rounding, which no sampled network could match.
_LEAST_EXPONENT = -10


class AutomaticCap(NamedTuple):
    """The power of two nearest three times an RMS error."""

    cap: float
    cost: float


def cap_of_linear_fit(inputs: Floats, outcomes: Floats, scale: Scale) -> AutomaticCap:
    design, scaled = np.column_stack([inputs, np.ones(len(inputs))]), scale.apply(outcomes)
    residuals = scaled - design @ np.linalg.lstsq(design, scaled)[0]
    exponent = nearest_exponent(max(3 * math.sqrt(np.mean(residuals**2)), 2.0**_LEAST_EXPONENT))
    return AutomaticCap(scale.divisor * 2.0**exponent, integer_cost(exponent))


def cap_of_predictions(rivals: Sequence[Floats], outcomes: Floats) -> AutomaticCap:
    """By the one whose errors are the largest."""
    errors = [(rival - outcomes)[~np.isnan(rival)] for rival in rivals]
    spread = max(math.sqrt(np.mean(misses**2)) for misses in errors if len(misses)) or float(outcomes.std())
    exponent = nearest_exponent(max(3 * spread, 1e-100) if spread else 1.0)
    return AutomaticCap(2.0**exponent, integer_cost(exponent))


def settle_metric(spec: AnySpec, target: Column, output_bound: float, automatic: Callable[[], AutomaticCap]) -> Metric:
    assert spec.metric is not None
    options, cost = spec.metric.options, 0.0
    if CAP in spec.metric.definition.options and "cap" not in options:
        if target.name in spec.ranges:
            options["cap"] = spec.ranges[target.name][1] - spec.ranges[target.name][0]
        else:
            options["cap"], cost = automatic()
    return Metric(spec.metric.name, Parameters(options, output_bound, max(2, len(target.labels))), cost)
