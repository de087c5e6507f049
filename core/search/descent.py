"""From random dense networks to sparse ones: Adam on small batches, with an L1 penalty and gradual pruning."""

import math
from collections.abc import Callable

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.search.objective import Objective

_BATCH_ROWS = 512
_RATE = 0.02
_PRUNING = (0.3, 0.85)  # the part of the descent in which weights are dropped
_PRUNE_EVERY = 50
_NEGLIGIBLE = 0.01


def _first_weights(objective: Objective, random: np.random.Generator, count: int) -> Floats:
    network = objective.network
    spreads = [np.full(layer.units * (layer.fan_in + 1), (layer.fan_in + 1) ** -0.5) for layer in network.layers]
    return random.normal(0, np.concatenate(spreads) * objective.allowed, (count, network.parameters))


def descend(
    objective: Objective,
    random: np.random.Generator,
    penalties: Floats,
    steps: int,
    most_weights: int,
    report: Callable[[float], None],
) -> Floats:
    """One network for each penalty, which roughly minimises log R̂ + penalty·|θ|₁. `report` hears the fraction done."""
    count, bound = max(1, len(objective.inputs) // _BATCH_ROWS), objective.network.weight_bound
    batches = [objective.take(slice(first, None, count)).backend for first in range(count)]
    weights = _first_weights(objective, random, len(penalties))
    mean, square, level = np.zeros_like(weights), np.zeros_like(weights), np.ones(len(weights))
    for step in range(1, steps + 1):
        risks, gradients, _ = batches[step % count].evaluate(weights, with_gradient=True)
        level += 0.05 * (risks - level)
        done = step / steps
        # The penalty comes in slowly, or it would silence the units before they had learnt anything.
        gradients += (min(1.0, done / _PRUNING[0]) * penalties * level)[:, None] * np.sign(weights)
        mean += 0.1 * (gradients - mean)
        square += max(0.01, 1 / step) * (gradients**2 - square)
        rate = _RATE * (0.01 + math.cos(done * math.pi / 2) ** 2)
        weights -= rate * mean / (np.sqrt(square) + 1e-12) * (weights != 0)
        np.clip(weights, -bound, bound, out=weights)
        if step % _PRUNE_EVERY == 0:
            report(done)
        if step % _PRUNE_EVERY == 0 and done > _PRUNING[0]:
            left = max(0.0, (_PRUNING[1] - done) / (_PRUNING[1] - _PRUNING[0]))
            kept = most_weights + max(0, weights.shape[1] - most_weights) * left**3
            ranks = (-np.abs(weights)).argsort(axis=1).argsort(axis=1)
            weights[(ranks >= kept) | (np.abs(weights) < _NEGLIGIBLE * (1 - left))] = 0
    return weights
