"""This module tidies and rescales a network without changing its outputs, and says how its units are wired."""

from itertools import pairwise

import numpy as np

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.network import ACTIVATIONS, Network

# How near to ±B a weight is put, so that draws around it stay inside.
_ROOM = 0.8


def _matrices(network: Network, weights: Floats) -> list[Floats]:
    """Return each layer's [units, fan_in + 1] matrix as a view, so that writing to it changes `weights`."""
    return [weights[layer.parameters].reshape(layer.units, layer.fan_in + 1) for layer in network.layers]


def tidy(network: Network, weights: Floats) -> Floats:
    """Fold each constant unit into the biases that it feeds, and clear each unit that nothing reads."""
    weights = weights.copy()
    matrices = _matrices(network, weights)
    pairs = list(pairwise(matrices))
    for incoming, outgoing in pairs:
        constant = np.flatnonzero(~incoming[:, :-1].any(axis=1))
        outgoing[:, -1] += outgoing[:, constant] @ ACTIVATIONS[network.activation](incoming[constant, -1])
        outgoing[:, constant] = 0
    for incoming, outgoing in reversed(pairs):
        incoming[~outgoing[:, :-1].any(axis=0)] = 0
    return weights


def rescaled(network: Network, weights: Floats, for_volume: bool = False) -> Floats:
    """Return the same network with each ReLU unit's incoming and outgoing weights scaled to an equal size.

    With `for_volume`, they get the sizes that cost a bound the fewest nats instead.

    Scaling a unit by c scales the volume of equally good networks by c^(weights in − weights out), so the side
    with more weights should be as large as the prior allows.
    """
    weights = weights.copy()
    matrices = _matrices(network, weights) if network.is_homogeneous else []
    for incoming, outgoing in [*pairwise(matrices)] * 3:
        sides = incoming, outgoing[:, :-1].T
        into, out_of = (np.abs(side).max(axis=1) for side in sides)
        used = (into > 0) & (out_of > 0)
        into, out_of = np.where(used, into, 1.0), np.where(used, out_of, 1.0)
        factors = np.sqrt(out_of / into)
        if for_volume:
            surplus = np.count_nonzero(sides[0], axis=1) - np.count_nonzero(sides[1], axis=1)
            factors *= np.maximum(_ROOM * network.weight_bound / np.sqrt(into * out_of), 1) ** np.sign(surplus)
        incoming *= factors[:, None]
        outgoing[:, :-1] /= factors
    return weights


def anchors(network: Network, weights: Floats) -> Integers:
    """Return the index of each ReLU unit's largest incoming weight. Fixing these removes the freedom to rescale."""
    places = []
    for layer, matrix in zip(
        network.layers[: network.depth * network.is_homogeneous], _matrices(network, weights), strict=False
    ):
        units = np.flatnonzero(matrix.any(axis=1))
        places += list(layer.parameters.start + units * matrix.shape[1] + np.abs(matrix[units, :-1]).argmax(axis=1))
    return np.array(places, np.int64)


def nodes_in_use(network: Network, weights: Floats) -> Flags:
    """Mark every node except the hidden units that have no non-zero incoming weight or bias."""
    in_use = np.ones(network.nodes, bool)
    in_use[network.hidden] = np.bincount(network.destinations, weights != 0, network.nodes)[network.hidden] > 0
    return in_use


def vacancies(network: Network, weights: Floats) -> Flags:
    """Mark the zero weights that would join two nodes that are in use."""
    in_use = nodes_in_use(network, weights)
    return np.asarray(in_use[network.sources] & in_use[network.destinations] & (weights == 0))


def weights_lost_with(network: Network, weights: Floats) -> Floats:
    """Count, for each weight, how many go if it is pruned. A unit's only outgoing weight takes the whole unit."""
    into, out_of = (np.bincount(ends, weights != 0, network.nodes) for ends in (network.destinations, network.sources))
    return np.asarray(1 + (into * (out_of == 1))[network.sources], float)
