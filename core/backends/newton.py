"""This module defines Levenberg-Marquardt steps on R̂ + ridge·|θ|²/2, which each back end takes on its own device.

Only the non-zero weights move. Each step also learns some curvature from its change of gradient, by the BFGS update
with Powell's damping, which keeps the matrix positive.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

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
    """Return the share by which a step lowered the penalised loss, from the pair (R̂, |θ|²) before and after.

    The same arithmetic serves tensors and machine code.
    """
    return 1.0 - (after[0] + ridge * after[1] * 0.5) / (before[0] + ridge * before[1] * 0.5)


def _learnt(curvature: Tensor, move: Tensor, change: Tensor) -> Tensor:
    """Return the curvature after a damped BFGS update, from a `move` of the weights and the gradient's `change`."""
    expected = curvature @ move
    bend, seen = move @ expected, move @ change
    share = torch.where(seen < LEAST_SEEN_SHARE * bend, (1 - LEAST_SEEN_SHARE) * bend / (bend - seen), 1.0)
    change, seen = expected + (change - expected) * share, seen.maximum(LEAST_SEEN_SHARE * bend)
    learnt = curvature + change.outer(change) / seen - expected.outer(expected) / bend
    return learnt.where(bend > LEAST_BEND, curvature)


def stepped(
    state: Newton, active: Tensor, restraint: Restraint, risk_and_gradient: Callable[[Tensor], tuple[Tensor, Tensor]]
) -> Newton:
    """Return the state after one Levenberg-Marquardt step on the `active` weights, which move only if that gains.

    The state is in tensors, and no value is read back from the device.
    """
    current, (ridge, limit) = state.weights[active], restraint
    slope = state.gradient + ridge * current
    is_free = (current.abs() < limit) | (slope * current > 0)
    stiffening = ROUNDING * state.curvature.diagonal() + ridge + state.damping * state.risk
    matrix = state.curvature * is_free.outer(is_free) + stiffening.diag()
    moved = (current - torch.linalg.solve_ex(matrix, slope * is_free).result).clamp(-limit, limit)
    trial = state.weights.index_put((active,), moved := moved.where(moved != 0, TRACE))
    (risk,), (gradient,) = risk_and_gradient(trial[None])
    gain = relative_gain((state.risk, current @ current), (risk, moved @ moved), ridge)
    after = Newton(
        trial.where(gain > 0, state.weights),
        gradient[active].where(gain > 0, state.gradient),
        _learnt(state.curvature, moved - current, gradient[active] - state.gradient),
        risk.where(gain > 0, state.risk),
        (state.damping * AFTER_GAIN).where(gain > 0, state.damping * AFTER_LOSS),
        gain.abs() < LEAST_GAIN,
    )
    return Newton(*(old.where(state.is_settled, new) for old, new in zip(state, after, strict=True)))
