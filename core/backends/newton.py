"""This module defines Levenberg-Marquardt steps on R̂ + ridge·|θ|²/2, which the fused kernel takes.

Only the non-zero weights move. Each step also learns some curvature from its change of gradient, by the BFGS update
with Powell's damping, which keeps the matrix positive.
"""

from typing import Any, NamedTuple

CURVATURE_ROWS = 10_240  # at most; a whole number of any processor's tiles
# The kernel skips a weight of 0. A weight of this size changes no output, and still gets its gradient.
TRACE = 1e-20
# float32 sums leave the curvature short of positive definite by about this share of its diagonal.
ROUNDING = 1e-6
LEAST_GAIN, LEAST_BEND, LEAST_SEEN_SHARE = 5e-5, 1e-30, 0.2
AFTER_GAIN, AFTER_LOSS = 0.3, 10.0  # times the damping


class Newton(NamedTuple):
    """This is the state of Levenberg and Marquardt's method for one network."""

    weights: Any
    gradient: Any  # along the k non-zero weights
    curvature: Any  # [k, k]
    risk: Any
    damping: Any  # in units of the risk
    is_settled: Any  # then further steps change nothing


class Restraint(NamedTuple):
    """A restraint keeps the weights small, by a ridge penalty and a hard limit."""

    ridge: Any
    limit: Any  # on the size of each weight


def relative_gain(before: tuple[Any, Any], after: tuple[Any, Any], ridge: Any) -> Any:
    """Return the share by which a step lowered the penalised loss, from the pair (R̂, |θ|²) before and after."""
    return 1.0 - (after[0] + ridge * after[1] * 0.5) / (before[0] + ridge * before[1] * 0.5)
