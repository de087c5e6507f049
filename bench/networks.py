"""The networks that kernels are timed on."""

import numpy as np

from ergocert.core.network import Network

INPUTS, ROWS, PARTICLES, LIVE_WEIGHTS = 8, 16_384, 64, 40
NETWORK = Network(INPUTS, depth=2, width=16)
LIVE_UNITS = (5, 3)


def sparse_network(random):
    """A 16-16 network with exactly LIVE_WEIGHTS weights, each on a path from an input to the output."""
    first, second = (np.sort(random.choice(NETWORK.width, count, replace=False)) for count in LIVE_UNITS)
    kept = [(first, np.arange(INPUTS)), (second, first), (np.arange(1), second)]
    slots = [
        layer.parameters.start + units[:, None] * (layer.fan_in + 1) + np.append(sources, layer.fan_in)
        for layer, (units, sources) in zip(NETWORK.layers, kept, strict=True)
    ]
    while True:
        weights = np.zeros(NETWORK.parameters)
        chosen = random.choice(np.concatenate([slot.ravel() for slot in slots]), LIVE_WEIGHTS, replace=False)
        weights[chosen] = random.normal(0, 0.7, LIVE_WEIGHTS)
        links = [weights[slot[:, :-1]] != 0 for slot in slots]
        if all(link.any(1).all() for link in links) and all(link.any(0).all() for link in links[1:]):
            return weights, [weights[slot] for slot in slots]
