"""This module lays out a sparse network's parameters, and computes its exact float64 output.

A parameter vector runs layer by layer and unit by unit: a unit's incoming weights, then its bias.
The set I of a network is the set of its non-zero parameters.

Seen as a graph, the nodes are numbered: the inputs, one node that is always 1 (the source of every
bias), the hidden units layer by layer, then the outputs. Each parameter is an edge.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np

from ergocert.core.arrays import Flags, Floats, Integers

Activation = Literal["relu", "leaky_relu", "tanh", "softplus"]

LEAKY_SLOPE = 0.01

ACTIVATIONS: dict[Activation, Callable[[Floats], Floats]] = {
    "relu": lambda sums: np.maximum(sums, 0.0),
    "leaky_relu": lambda sums: np.maximum(sums, LEAKY_SLOPE * sums),
    "tanh": np.tanh,
    "softplus": lambda sums: np.logaddexp(sums, 0.0),
}

_ROWS_AT_ONCE = 8192


@dataclass(frozen=True)
class Layer:
    """A layer is a block of `units` × (`fan_in` + 1) parameters, with its place among the parameters and nodes."""

    fan_in: int
    units: int
    parameters: slice
    nodes: slice


@dataclass(frozen=True)
class Network:
    """A network here is a shape and the settings of its prior. The weights are kept apart from it."""

    inputs: int
    depth: int = 1
    width: int = 8
    activation: Activation = "relu"
    weight_bound: float = 4.0
    output_bound: float = 8.0
    sparsity: float = 2.0
    max_weights: int | None = None
    outputs: int = 1

    @cached_property
    def layers(self) -> tuple[Layer, ...]:
        """Return the hidden layers in order, and then the output layer."""
        layers = []
        parameter, node = 0, self.inputs + 1
        for fan_in, units in pairwise([self.inputs, *[self.width] * self.depth, self.outputs]):
            end = parameter + units * (fan_in + 1)
            layers.append(Layer(fan_in, units, slice(parameter, end), slice(node, node + units)))
            parameter, node = end, node + units
        return tuple(layers)

    @property
    def parameters(self) -> int:
        """Count all the weights and biases, zero or not. Formulas call this D."""
        return int(self.layers[-1].parameters.stop)

    @property
    def hidden(self) -> slice:
        """Return the slice of the nodes that are hidden units."""
        return slice(self.inputs + 1, self.layers[-1].nodes.start)

    @property
    def is_homogeneous(self) -> bool:
        """Say whether a unit's incoming weights can grow by any factor that its outgoing ones shrink by."""
        return self.activation in ("relu", "leaky_relu")

    @property
    def nodes(self) -> int:
        """Count the nodes: the inputs, the constant, the hidden units and the outputs."""
        return int(self.layers[-1].nodes.stop)

    @property
    def largest_size(self) -> int:
        """Return the most non-zero parameters that the prior allows. Formulas call this S."""
        return min(self.parameters, self.max_weights or self.parameters)

    @cached_property
    def sources(self) -> Integers:
        """Return the node that each parameter reads, as [D]."""
        firsts = [0, *(layer.nodes.start for layer in self.layers[:-1])]
        return np.concatenate(
            [
                np.tile([*range(first, first + layer.fan_in), self.inputs], layer.units)
                for first, layer in zip(firsts, self.layers, strict=True)
            ]
        )

    @cached_property
    def destinations(self) -> Integers:
        """Return the node that each parameter feeds, as [D]. They are in rising order."""
        nodes = np.arange(self.nodes)
        return np.concatenate([np.repeat(nodes[layer.nodes], layer.fan_in + 1) for layer in self.layers])

    def inputs_read(self, weights: Floats) -> Flags:
        """Mark which inputs each of the networks [draws, D] gives a non-zero weight, as [draws, inputs]."""
        first = self.layers[0]
        matrices = weights[:, first.parameters].reshape(len(weights), first.units, first.fan_in + 1)
        return np.asarray((matrices[:, :, :-1] != 0).any(axis=1))

    def forward(self, weights: Floats, inputs: Floats) -> Floats:
        """Compute one network's clipped outputs [rows, outputs], from its `weights` [D] and `inputs` [rows, inputs].

        Every unit that nothing reads is skipped.
        """
        matrices: list[tuple[Floats, Floats]] = []
        needed = np.arange(self.outputs)
        for layer in reversed(self.layers):
            matrix = weights[layer.parameters].reshape(layer.units, layer.fan_in + 1)[needed]
            needed = np.flatnonzero(matrix[:, :-1].any(axis=0))
            matrices.insert(0, (matrix[:, needed], matrix[:, -1:]))

        outputs = np.empty((len(inputs), self.outputs))
        for start in range(0, len(inputs), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            values = inputs[rows, needed].T
            for matrix, bias in matrices[:-1]:
                values = ACTIVATIONS[self.activation](matrix @ values + bias)
            matrix, bias = matrices[-1]
            outputs[rows] = (matrix @ values + bias).T
        return np.clip(outputs, -self.output_bound, self.output_bound)
