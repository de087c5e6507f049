"""A descent makes a random dense network sparse, by Adam on small batches with an L1 penalty and gradual pruning."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from ergocert.core.arrays import Floats
from ergocert.core.backends.adam import BATCH_ROWS, Adam, Step
from ergocert.core.search.objective import Objective

_RATE = 0.02
_PRUNING = (0.3, 0.85)  # the part of the descent in which weights are dropped
_PRUNE_EVERY = 50
_NEGLIGIBLE = 0.01


def _first_weights(objective: Objective, random: np.random.Generator, count: int) -> Floats:
    """Draw `count` dense networks to start from, with normal weights scaled by each layer's fan-in."""
    network = objective.network
    spreads = [np.full(layer.units * (layer.fan_in + 1), (layer.fan_in + 1) ** -0.5) for layer in network.layers]
    return random.normal(0, np.concatenate(spreads) * objective.allowed, (count, network.parameters))


def _step(number: int, steps: int, rows: int) -> Step:
    """Return the batch and the rates of Adam's step `number` of `steps`. The last batch takes any rows left over."""
    batches, done = max(1, rows // BATCH_ROWS), number / steps
    first = number % batches * BATCH_ROWS
    return Step(
        first,
        rows - first if number % batches == batches - 1 else BATCH_ROWS,
        # The penalty comes in slowly, or it would silence the units before they had learnt anything.
        penalty_share=min(1.0, done / _PRUNING[0]),
        square_rate=max(0.01, 1 / number),
        rate=_RATE * (0.01 + math.cos(done * math.pi / 2) ** 2),
    )


def _prune(weights: Tensor, done: float, most_weights: int) -> None:
    """Set each network's smallest weights to 0 in place, keeping fewer as `done` rises, down to `most_weights`."""
    left = max(0.0, (_PRUNING[1] - done) / (_PRUNING[1] - _PRUNING[0]))
    kept = most_weights + max(0, weights.shape[1] - most_weights) * left**3
    ranks = weights.abs().argsort(dim=1, descending=True, stable=True).argsort(dim=1)
    weights *= (ranks < kept) & (weights.abs() >= _NEGLIGIBLE * (1 - left))


def descend(
    objective: Objective,
    random: np.random.Generator,
    penalties: Floats,
    steps: int,
    most_weights: int,
    report: Callable[[float], None],
) -> Tensor:
    """Train one sparse network from a random start for each penalty, to roughly minimise log R̂ + penalty·|θ|₁.

    `report` is called with the fraction done.

    Returns:
        The weights [penalties, D], with at most `most_weights` that are not zero in each network.
    """
    backend, bound = objective.backend, objective.network.weight_bound
    weights, penalty = torch.tensor(_first_weights(objective, random, len(penalties))), torch.tensor(penalties)
    state = Adam(weights, torch.zeros_like(weights), torch.zeros_like(weights), torch.ones_like(penalty), penalty)
    for first in range(0, steps, _PRUNE_EVERY):
        last = min(first + _PRUNE_EVERY, steps)
        backend.take_steps(state, [_step(number + 1, steps, len(objective.inputs)) for number in range(first, last)])
        weights.clamp_(-bound, bound)
        if last / steps > _PRUNING[0]:
            _prune(weights, last / steps, most_weights)
        report(last / steps)
    return weights
