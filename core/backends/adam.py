"""This module defines Adam's steps on log R̂ + penalty·|θ|₁, which the fused kernel takes.

A weight of 0 stays 0.
"""

from typing import Any, NamedTuple

BATCH_ROWS = 512  # a whole number of any processor's tiles
_LEVEL_RATE, _MEAN_RATE, _LEAST_SQUARE = 0.05, 0.1, 1e-24


class Adam(NamedTuple):
    """This is Adam's state for several networks, one to a row. Steps change it in place."""

    weights: Any
    means: Any
    squares: Any
    levels: Any  # the running mean of each one's R̂
    penalties: Any


class Step(NamedTuple):
    """A step holds the batch and the rates of one step of Adam. With an array in each field, it holds several."""

    first_row: Any  # a multiple of BATCH_ROWS
    rows: Any
    penalty_share: Any
    square_rate: Any
    rate: Any


def moved(weight: Any, mean: Any, square: Any, slope: Any, step: Step, root: Any) -> tuple[Any, Any, Any]:
    """Return the weight, and its running mean slope and mean squared slope, after one step of Adam.

    The caller passes the square `root` that suits its kind of number.
    """
    mean = mean + (slope - mean) * _MEAN_RATE
    square = square + (slope * slope - square) * step.square_rate
    return weight - mean / root(square + _LEAST_SQUARE) * step.rate, mean, square


def levelled(level: Any, risk: Any) -> Any:
    """Return the running mean of R̂, updated by one more batch's `risk`."""
    return level + (risk - level) * _LEVEL_RATE
