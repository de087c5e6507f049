"""Relabelling permutes hidden units, which changes a network's set I but not its outputs or its prior density.

Draws on one set, each relabelled at random, are draws on all M sets that relabelling reaches. The posterior has M
times the mass there, which takes log M off the bound's complexity.
"""

import math
from collections import Counter

import numpy as np
import torch
from torch import Tensor

from ergocert.core.arrays import Flags
from ergocert.core.network import Network
from ergocert.core.sampler.randomness import Randomness


def log_distinct_sets(network: Network, active: Flags) -> float:
    """Return a lower bound on log M, where M counts the sets I reached by permuting a network's hidden units.

    `active` [D] marks its non-zero weights. The bound is exact for one hidden layer, and nearly always for more.

    Units are sorted into classes by what they are wired to, again and again. A relabelling that leaves I as it is
    must keep each unit in its class, so there are at most Π (class size)! of those.
    """
    wired = np.zeros((network.nodes, network.nodes), bool)
    wired[network.sources[active], network.destinations[active]] = True
    neighbours = [np.flatnonzero(row) for row in wired | wired.T]
    classes, hidden = np.arange(network.nodes), network.hidden
    for layer in network.layers[:-1]:
        classes[layer.nodes] = layer.nodes.start
    for _ in range(network.depth + 1):
        kinds = [(classes[unit], *sorted(classes[neighbours[unit]])) for unit in range(hidden.start, hidden.stop)]
        classes[hidden] = [hidden.start + kinds.index(kind) for kind in kinds]
    fixing = sum(math.lgamma(count + 1) for count in Counter(classes[hidden].tolist()).values())
    return network.depth * math.lgamma(network.width + 1) - fixing


def relabel(random: Randomness, network: Network, weights: Tensor) -> Tensor:
    """Return the weights with each hidden layer's units permuted, uniformly and separately for each particle."""
    matrices = [weights[:, layer.parameters].reshape(len(weights), layer.units, -1) for layer in network.layers]
    for index in range(network.depth):
        order, later = random.uniform(len(weights), network.width).argsort(dim=1), matrices[index + 1]
        matrices[index] = matrices[index].take_along_dim(order[:, :, None], dim=1)
        matrices[index + 1] = torch.cat([later.take_along_dim(order[:, None, :], dim=2), later[:, :, -1:]], dim=2)
    return torch.cat([matrix.flatten(1) for matrix in matrices], dim=1)
