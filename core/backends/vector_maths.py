"""This module writes activations and losses for whole tiles, from polynomials good to float32's precision."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from ergocert.core.backends.machine_code import Value, where
from ergocert.core.backends.vectors import absolute, maximum, multiply_add, nearest_integer, power_of_two
from ergocert.core.losses import ABSOLUTE, SOFTMAX, SQUARE, Loss
from ergocert.core.network import LEAKY_SLOPE, Activation


def _coefficients(function: Callable[[Any], Any], degree: int, domain: list[float]) -> tuple[float, ...]:
    """Fit a polynomial to a function on a domain, and return its coefficients with the highest power first.

    They are rounded to float32 here, so that every machine gets the same ones.
    """
    series = Chebyshev.interpolate(function, degree, domain).convert(kind=Polynomial)
    return tuple(float(np.float32(coefficient)) for coefficient in series.coef[::-1])


_EXP2 = _coefficients(np.exp2, 6, [-0.5, 0.5])
_LOG1P_OVER_X = _coefficients(lambda x: np.log1p(x) / x, 8, [0.0, 1.0])
_LOG2_E = 1 / math.log(2)


def _polynomial(coefficients: tuple[float, ...], x: Value) -> Value:
    total = multiply_add(coefficients[0], x, coefficients[1])
    for coefficient in coefficients[2:]:
        total = multiply_add(total, x, coefficient)
    return total


def _decay(x: Value) -> Value:
    """Return exp(−|x|), held above 2^−40 so that products of it never turn subnormal, which is slow."""
    exponent = maximum(absolute(x) * -_LOG2_E, -40.0)
    whole = nearest_integer(exponent)
    return _polynomial(_EXP2, exponent - whole) * power_of_two(whole)


def _softplus(x: Value, decay: Value) -> Value:
    """Return log(1 + e^x), given `decay` = exp(−|x|)."""
    return multiply_add(decay, _polynomial(_LOG1P_OVER_X, decay), maximum(x, 0.0))


def activate(activation: Activation, sums: Value) -> Value:
    if activation == "relu":
        return maximum(sums, 0.0)
    if activation == "leaky_relu":
        return maximum(sums, sums * LEAKY_SLOPE)
    if activation == "tanh":
        decay = _decay(sums + sums)
        return where(sums > 0.0, 1.0 - decay, decay - 1.0) / (1.0 + decay)
    return _softplus(sums, _decay(sums))


def through_activation(activation: Activation, value: Value, slope: Value) -> Value:
    """Return the loss's slope at a unit's sum, from the unit's value and the loss's slope at that value."""
    if activation == "relu":
        return where(value > 0.0, slope, 0.0)
    if activation == "leaky_relu":
        return where(value > 0.0, slope, slope * LEAKY_SLOPE)
    if activation == "tanh":
        return slope * (1.0 - value * value)
    return slope * (1.0 - _decay(value))


def log_add(first: Value, second: Value) -> Value:
    """Return log(e^first + e^second), without overflow."""
    return first + _softplus(second - first, _decay(second - first))


def loss_and_slope(loss: Loss, output: Value, target: Value, log_total: Value) -> tuple[Value, Value]:
    """Return one output's term of the loss, and its slope. `log_total` is the log of the softmax's denominator."""
    if loss.code == SOFTMAX:
        return (log_total - output) * target, _decay(log_total - output) - target
    error = output - target
    if loss.code == SQUARE:
        return error * error, error + error
    if loss.code == ABSOLUTE:
        size, sign = absolute(error), where(error > 0.0, 1.0, where(error < 0.0, -1.0, error))
        return (multiply_add(loss.tilt, error, size), sign + loss.tilt) if loss.tilt else (size, sign)
    wrongness = 0.0 - output * target
    decay = _decay(wrongness)
    chance_wrong = where(wrongness > 0.0, 1.0, decay) / (1.0 + decay)
    return _softplus(wrongness, decay), 0.0 - target * chance_wrong


def hessian_root(loss: int, unit: Value, output: Value, own_output: Value, log_total: Value) -> Value:
    """Return one output's entry in one of the vectors whose outer products add up to the loss's Hessian.

    Each such root belongs to one output, whose value is `own_output`. `unit` is 1 at that output and 0 at the others.
    """
    if loss == SOFTMAX:
        return _decay((log_total - own_output) * 0.5) * (unit - _decay(log_total - output))
    if loss in (SQUARE, ABSOLUTE):
        return unit
    decay = _decay(output * 0.5)
    return decay / (1.0 + decay * decay)
