"""The exact Gibbs posterior of a tiny network, by quadrature over every set I. It shares no code with the sampler."""

import math
from functools import cache
from itertools import combinations

import numpy as np

ROWS = 16
NODES = 36


def tiny_rows(network, loss):
    random = np.random.default_rng(3)
    inputs = random.normal(size=(ROWS, network.inputs))
    signal = 1.2 * np.maximum(inputs[:, :1], 0) - 0.3 + 0.3 * random.normal(size=(ROWS, 1))
    return inputs, np.sign(signal) if loss == "logistic" else signal


def _risks(network, loss, weights):
    inputs, targets = tiny_rows(network, loss)
    values, used = inputs.T[None], 0
    for index, units in enumerate([network.width] * network.depth + [1]):
        matrices = weights[:, used : (used := used + units * (values.shape[1] + 1))].reshape(len(weights), units, -1)
        values = matrices[:, :, :-1] @ values + matrices[:, :, -1:]
        values = np.maximum(values, 0) if index < network.depth else values
    outputs, targets = np.clip(values[:, 0], -network.output_bound, network.output_bound), targets[:, 0]
    return ((outputs - targets) ** 2 if loss == "square" else np.log1p(np.exp(-outputs * targets))).mean(axis=1)


@cache
def exact_posterior(network, loss, temperature, only=None):
    """log Z, the chance of each set I, and the mean absolute value of each parameter, on `only` some sets or all."""
    count, sizes = network.parameters, range(1, network.largest_size + 1)
    # Each half of the range has its own nodes, since ReLU has a kink at 0.
    half, chances = np.polynomial.legendre.leggauss(NODES // 2)
    points, chances = np.append(half - 1, half + 1) * network.weight_bound / 2, np.tile(chances, 2) / 4
    masses, moments = {}, np.zeros(count)
    for size in sizes:
        prior = network.sparsity**-size / sum(network.sparsity**-other for other in sizes) / math.comb(count, size)
        grid = np.indices([NODES] * size).reshape(size, -1).T
        for chosen in (one for one in combinations(range(count), size) if only is None or one in only):
            weights = np.zeros((len(grid), count))
            weights[:, chosen] = points[grid]
            mass = prior * chances[grid].prod(axis=1) * np.exp(-temperature * _risks(network, loss, weights))
            masses[chosen] = mass.sum()
            moments += mass @ np.abs(weights)
    total = sum(masses.values())
    return math.log(total), {chosen: mass / total for chosen, mass in masses.items()}, moments / total
