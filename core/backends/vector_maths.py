"""Activations and losses on whole tiles, from polynomials that are good to float32's precision."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit
from numpy.polynomial import Chebyshev, Polynomial

from ergocert.core.backends.vectors import (
    Vector,
    absolute,
    maximum,
    multiply_add,
    nearest_integer,
    power_of_two,
    spread,
    where_greater,
)
from ergocert.core.losses import ABSOLUTE, SOFTMAX, SQUARE
from ergocert.core.network import LEAKY_SLOPE, Activation

ACTIVATION_CODES: dict[Activation, int] = {"relu": 0, "leaky_relu": 1, "tanh": 2, "softplus": 3}
_RELU, _LEAKY_RELU, _TANH, _SOFTPLUS = ACTIVATION_CODES.values()


def _coefficients(function: Callable[[Any], Any], degree: int, domain: list[float]) -> tuple[float, ...]:
    """Highest power first. Rounded to float32 here, so that every machine gets the same ones."""
    series = Chebyshev.interpolate(function, degree, domain).convert(kind=Polynomial)
    return tuple(float(np.float32(coefficient)) for coefficient in series.coef[::-1])


_EXP2 = _coefficients(np.exp2, 6, [-0.5, 0.5])
_LOG1P_OVER_X = _coefficients(lambda x: np.log1p(x) / x, 8, [0.0, 1.0])
_LOG2_E = 1 / math.log(2)


@njit(forceinline=True)
def _polynomial(coefficients: tuple[float, ...], x: Vector) -> Vector:
    total = spread(coefficients[0])
    for power in range(1, len(coefficients)):
        total = multiply_add(total, x, coefficients[power])
    return total


@njit(forceinline=True)
def _decay(x: Vector) -> Vector:
    """exp(−|x|), held above 2^−40 so that products of it never turn subnormal, which is slow."""
    exponent = maximum(absolute(x) * -_LOG2_E, -40.0)
    whole = nearest_integer(exponent)
    return _polynomial(_EXP2, exponent - whole) * power_of_two(whole)


@njit(forceinline=True)
def _softplus(x: Vector, decay: Vector) -> Vector:
    return multiply_add(decay, _polynomial(_LOG1P_OVER_X, decay), maximum(x, 0.0))


@njit(forceinline=True)
def activate(activation: int, sums: Vector) -> Vector:
    if activation == _RELU:
        return maximum(sums, 0.0)
    if activation == _LEAKY_RELU:
        return maximum(sums, sums * LEAKY_SLOPE)
    if activation == _TANH:
        decay = _decay(sums + sums)
        return where_greater(sums, 0.0, 1.0 - decay, decay - 1.0) / (1.0 + decay)
    return _softplus(sums, _decay(sums))


@njit(forceinline=True)
def through_activation(activation: int, value: Vector, slope: Vector) -> Vector:
    """The loss's slope at a unit's sum, from its slope at the unit's value."""
    if activation == _RELU:
        return where_greater(value, 0.0, slope, 0.0)
    if activation == _LEAKY_RELU:
        return where_greater(value, 0.0, slope, slope * LEAKY_SLOPE)
    if activation == _TANH:
        return slope * (1.0 - value * value)
    return slope * (1.0 - _decay(value))


@njit(forceinline=True)
def log_add(first: Vector, second: Vector) -> Vector:
    """log(e^first + e^second)."""
    return first + _softplus(second - first, _decay(second - first))


@njit(forceinline=True)
def loss_and_slope(loss: int, output: Vector, target: Vector, log_total: Vector) -> tuple[Vector, Vector]:
    """`log_total` is the log of the softmax's denominator."""
    if loss == SOFTMAX:
        return (log_total - output) * target, _decay(log_total - output) - target
    if loss == SQUARE:
        error = output - target
        return error * error, error + error
    if loss == ABSOLUTE:
        error = output - target
        return absolute(error), where_greater(error, 0.0, 1.0, 0.0) - where_greater(0.0 - error, 0.0, 1.0, 0.0)
    wrongness = 0.0 - output * target
    decay = _decay(wrongness)
    chance_wrong = where_greater(wrongness, 0.0, 1.0, decay) / (1.0 + decay)
    return _softplus(wrongness, decay), 0.0 - target * chance_wrong
