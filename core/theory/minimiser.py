"""This is Theorem 2.1 of Zhang, Shi and Zhou, on minimising the logistic loss over sparse, bounded ReLU networks.

For independent rows, its expected excess risk is at most (1 + ε) times the least in the class, plus a remainder.
"""

import math

import numpy as np

from ergocert.core.network import Network

EPSILON = 0.5
_RADII = 10.0 ** np.linspace(-24, -0.01, 2400)  # ν


def log_covering(depth: int, width: int, size: int, inputs: int, weight_bound: float, radius: float) -> float:
    """Bound the log covering number, the paper's A, of its networks on the unit cube at a given radius."""
    cells = (max(width, inputs) + 1) * max(weight_bound, 1) * (2 * depth + 2) / radius
    return max(math.log(3), (size + depth * inputs + 1) * (2 * depth + 5) * math.log(cells))


def minimiser_remainder(network: Network, rows: float, input_bound: float = 1.0) -> float:
    """Compute the theorem's remainder for a network and a count of rows, at the best covering radius ν.

    It assumes no bound on the true logit, and needs an output bound above log 2. The paper's networks have no output
    bias, so ours lie among those with one more unit and one more weight. Inputs that reach ±a magnify any change of the
    weights by a, so the cover is made that much finer.
    """
    loss_range = float(np.logaddexp(0, network.output_bound))
    variance, reach = 125_000 * loss_range**2, loss_range + math.log(10 * loss_range)
    shape = network.depth, network.width + 1, network.largest_size + 1, network.inputs, network.weight_bound
    per_row = np.array([log_covering(*shape, radius / max(1, input_bound)) for radius in _RADII]) / rows
    remainders = (
        80 * (1 + EPSILON) ** 2 / EPSILON * variance * per_row
        + 20 * (1 + EPSILON) * (reach * per_row + np.sqrt(_RADII * variance * per_row))
        + 4 * _RADII
    )
    return float(remainders.min())
