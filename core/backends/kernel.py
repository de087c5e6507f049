"""The fused CPU kernel computes the forward pass, the loss and the gradient, over each network's live edges only.

The rows lie in tiles [tile, column, rows]. The columns are the inputs, then 1 for a real row
and 0 for padding (this is the network's constant node), then the targets. One particle at a time
passes over a block of tiles, and its float32 lanes are then added into float64. Blocks are of a
fixed size and a particle is never split, so no sum depends on the number of threads.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ergocert.core.backends.edges import LiveEdges, Wiring, list_live_edges, mark_needed
from ergocert.core.backends.machine_code import Array, Processor, Value, Variable, loop, when, where
from ergocert.core.backends.vector_maths import activate, log_add, loss_and_slope, through_activation
from ergocert.core.backends.vectors import absolute, add_products, drain, maximum, minimum, multiply_add
from ergocert.core.losses import SOFTMAX, Loss
from ergocert.core.network import Activation, Network

Singles = NDArray[np.float32]

_TILES_IN_BLOCK = 256
_TILES_IN_LOSS_SUM = 16  # a power of two


def aligned_zeros(*shape: int) -> Singles:
    """Return float32 zeros that start on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape))
    padded = np.zeros(size + 16, np.float32)
    start = -padded.ctypes.data % 64 // 4
    return padded[start : start + size].reshape(shape)


class Shape(NamedTuple):
    """A shape holds the sizes of the data and of the network, which the kernel takes when it runs."""

    tiles: Any
    constant: Any  # the node, and the column, after the inputs
    outputs: Any
    nodes: Any
    parameters: Any
    output_bound: Any


class Scratch(NamedTuple):
    """This is one thread's working memory for the kernel."""

    values: Any  # [node, rows]
    slopes: Any
    lanes: Any  # the running sums of each edge's gradient, and last of the loss
    needed: Any
    incoming: LiveEdges
    outgoing: LiveEdges

    @classmethod
    def room_for(cls, network: Network, processor: Processor) -> "Scratch":
        """Allocate the working memory for this shape of network on this processor."""
        values, slopes = (aligned_zeros(network.nodes, processor.tile) for _ in range(2))
        lanes, needed = aligned_zeros(network.parameters + 1, processor.lanes), np.zeros(network.nodes, np.int64)
        return cls(values, slopes, lanes, needed, LiveEdges.room_for(network), LiveEdges.room_for(network))


class RowBlock(NamedTuple):
    """A row block holds the kernel's arguments that never change: the sizes, rows, wirings and working memory."""

    shape: Shape
    tiles: Any
    wirings: tuple[Wiring, Wiring]
    scratch: Scratch


class Batch(NamedTuple):
    """A batch tells the kernel to evaluate the particles from `first` to `stop`, and where to put the results."""

    first: Any
    stop: Any
    block: Any  # for each, its weights, its gradient and its loss. The last two are sums over the rows, added to
    predictions: Any
    wants_gradients: Any
    wants_predictions: Any

    @classmethod
    def of_one(cls, block: Array) -> "Batch":
        """Make a batch that asks for the loss and the gradient of the one particle in `block`."""
        return cls(0, 1, block, block, 1, 0)


@dataclass(frozen=True)
class _Tile:
    """This writes the code for one particle's work on one tile of rows. Its arrays are indexed in vectors."""

    activation: Activation
    shape: Shape
    columns: Array
    values: Array
    slopes: Array
    lanes: Array

    def _value(self, node: Value) -> Value:
        """Return a node's values on the tile's rows, from the data for an input and from the forward pass otherwise."""
        return self.columns.unless(node > self.shape.constant, self.values)[node]

    def _clipped(self, node: Value) -> Value:
        """Return an output node's values on the tile's rows, clipped to the output bound."""
        return minimum(maximum(self.values[node], 0.0 - self.shape.output_bound), self.shape.output_bound)

    def forward(self, live: LiveEdges, groups: Value) -> None:
        """Work out the value of each needed node in turn, from its live incoming edges."""
        with loop(0, groups) as group:
            node, sums = live.nodes[group], Variable(live.biases[group], self.values.element)
            with loop(live.starts[group], live.starts[group + 1]) as edge:
                sums.value = multiply_add(live.weights[edge], self._value(live.far_ends[edge]), sums.value)
            with when(node < self.shape.nodes - self.shape.outputs):
                sums.value = activate(self.activation, sums.value)
            self.values[node] = sums.value

    def judge(self, loss: Loss, predictions: Array, wants_predictions: Value) -> None:
        """Add up the rows' losses, set the loss's slope at each output, and store the predictions if wanted."""
        shape, first = self.shape, self.shape.nodes - self.shape.outputs
        log_total = Variable(self._clipped(first), self.values.element)
        if loss.code == SOFTMAX:
            with loop(first + 1, shape.nodes) as node:
                log_total.value = log_add(log_total.value, self._clipped(node))
        with loop(0, shape.outputs) as output:
            with when(wants_predictions > 0):
                predictions[output * shape.tiles] = self._clipped(first + output)
            real, target = self.columns[shape.constant], self.columns[shape.constant + 1 + output]
            losses, slope = loss_and_slope(loss, self._clipped(first + output), target, log_total.value)
            is_clipped = absolute(self.values[first + output]) > shape.output_bound
            add_products(self.lanes, shape.parameters, losses, real)
            self.slopes[first + output] = where(is_clipped, 0.0, slope * real)

    def backward(self, live: LiveEdges, groups: Value) -> None:
        """Pass the slopes back through the live edges, and add to each edge's gradient.

        It loops twice over a node's edges, since sixteen registers hold its value or its sums, and not both.
        """
        with loop(0, groups) as group:
            node, edges = live.nodes[group], (live.starts[group], live.starts[group + 1])
            value = self._value(node)
            with loop(*edges) as edge:
                add_products(self.lanes, edge, value, self.slopes[live.far_ends[edge]])
            with when(node > self.shape.constant):
                sums = Variable(0.0, self.values.element)
                with loop(*edges) as edge:
                    sums.value = multiply_add(live.weights[edge], self.slopes[live.far_ends[edge]], sums.value)
                self.slopes[node] = through_activation(self.activation, self.values[node], sums.value)


def write_kernel(activation: Activation, loss: Loss, processor: Processor, rows: RowBlock, batch: Batch) -> None:
    """Write the code that sums each particle's loss over the rows, with its gradient and predictions if wanted."""
    shape, tiles, wirings, scratch = rows
    tiles, values, slopes, predictions = (
        array.in_vectors(processor.tile) for array in (tiles, scratch.values, scratch.slopes, batch.predictions)
    )
    lanes, needed, outgoing = scratch.lanes.in_vectors(processor.lanes), scratch.needed, scratch.outgoing
    with loop(0, shape.tiles, _TILES_IN_BLOCK) as block, loop(batch.first, batch.stop) as particle:
        weights, feeders = batch.block.at(particle * (shape.parameters * 2 + 1)), Variable(0)
        sums = weights.at(shape.parameters)
        mark_needed(weights, wirings[0], shape.nodes - shape.outputs, shape.nodes, needed)
        units = list_live_edges(weights, wirings[0], needed, shape.constant, scratch.incoming)
        with when(batch.wants_gradients > 0):
            feeders.value = list_live_edges(weights, wirings[1], needed, shape.constant, outgoing)

        with loop(block, minimum(block + _TILES_IN_BLOCK, shape.tiles)) as place:
            columns = tiles.at(place * (shape.constant + 1 + shape.outputs))
            tile = _Tile(activation, shape, columns, values, slopes, lanes)
            tile.forward(scratch.incoming, units)
            tile.judge(loss, predictions.at(particle * shape.outputs * shape.tiles + place), batch.wants_predictions)
            with when(((place + 1) & (_TILES_IN_LOSS_SUM - 1)).equals(0)):
                sums[shape.parameters] += drain(lanes, shape.parameters)
            tile.backward(outgoing, feeders.value)

        sums[shape.parameters] += drain(lanes, shape.parameters)
        with when(batch.wants_gradients > 0), loop(0, outgoing.starts[feeders.value]) as edge:
            sums[outgoing.parameters[edge]] += drain(lanes, edge)
