"""From random dense networks to sparse ones: Adam on small batches, with an L1 penalty and gradual pruning."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from ergocert.core.arrays import Floats
from ergocert.core.backends.interface import SearchBackend
from ergocert.core.search.objective import Objective

_BATCH_ROWS = 512
_RATE = 0.02
_PRUNING = (0.3, 0.85)  # the part of the descent in which weights are dropped
_PRUNE_EVERY = 50
_NEGLIGIBLE = 0.01

Slopes = Callable[[Any], tuple[Any, Any]]  # from weights to their risks and gradients


def _first_weights(objective: Objective, random: np.random.Generator, count: int) -> Floats:
    network = objective.network
    spreads = [np.full(layer.units * (layer.fan_in + 1), (layer.fan_in + 1) ** -0.5) for layer in network.layers]
    return random.normal(0, np.concatenate(spreads) * objective.allowed, (count, network.parameters))


def _in_numpy(backend: SearchBackend, weights: Floats) -> tuple[Floats, Floats]:
    return backend.evaluate(weights, with_gradient=True)[:2]


def _adam(
    arrays: Any, weights: Any, penalties: Any, batches: Sequence[Slopes], steps: int, most_weights: int, bound: float
) -> Iterator[float]:
    """Change `weights` in place, and yield the fraction done. `arrays` is numpy or torch: no value is read back."""
    mean, square, level = arrays.zeros_like(weights), arrays.zeros_like(weights), arrays.ones_like(penalties)
    is_kept = arrays.ones_like(weights) * (weights != 0)
    for step in range(1, steps + 1):
        risks, gradients = batches[step % len(batches)](weights)
        level += 0.05 * (risks - level)
        done = step / steps
        # The penalty comes in slowly, or it would silence the units before they had learnt anything.
        gradients += (min(1.0, done / _PRUNING[0]) * penalties * level)[:, None] * arrays.sign(weights)
        mean += 0.1 * (gradients - mean)
        square += max(0.01, 1 / step) * (gradients * gradients - square)
        weights -= mean / arrays.sqrt(square + 1e-24) * is_kept * (_RATE * (0.01 + math.cos(done * math.pi / 2) ** 2))
        if step % _PRUNE_EVERY and step < steps:
            continue
        arrays.clip(weights, -bound, bound, out=weights)
        if done > _PRUNING[0]:
            left = max(0.0, (_PRUNING[1] - done) / (_PRUNING[1] - _PRUNING[0]))
            kept = most_weights + max(0, weights.shape[1] - most_weights) * left**3
            ranks = (-abs(weights)).argsort(axis=1, stable=True).argsort(axis=1)
            is_kept *= (ranks < kept) & (abs(weights) >= _NEGLIGIBLE * (1 - left))
            weights *= is_kept
            # Left to decay, these would turn subnormal, which is slow.
            mean *= is_kept
        yield done


def descend(
    objective: Objective,
    random: np.random.Generator,
    penalties: Floats,
    steps: int,
    most_weights: int,
    report: Callable[[float], None],
) -> Floats:
    """One network for each penalty, which roughly minimises log R̂ + penalty·|θ|₁. `report` hears the fraction done."""
    count = max(1, len(objective.inputs) // _BATCH_ROWS)
    backends = [objective.take(slice(first, None, count)).backend for first in range(count)]
    start = torch.from_numpy(_first_weights(objective, random, len(penalties))).to(device := backends[0].device)
    limits = steps, most_weights, objective.network.weight_bound
    if device.type == "cpu":
        # Each of numpy's steps takes a fraction of the time of torch's.
        progress = _adam(np, start.numpy(), penalties, [partial(_in_numpy, one) for one in backends], *limits)
    else:
        slopes = [backend.risk_and_gradient for backend in backends]
        progress = _adam(torch, start, torch.tensor(penalties, device=device), slopes, *limits)
    for done in progress:
        report(done)
    return np.asarray(start.cpu().numpy())
