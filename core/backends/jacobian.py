"""This CPU kernel measures curvature, from one network's slopes along its non-zero weights on each row."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ergocert.core.backends.kernel import RowBlock, aligned_zeros
from ergocert.core.backends.machine_code import Array, Processor, Value, Variable, loop, when, where
from ergocert.core.backends.newton import CURVATURE_ROWS
from ergocert.core.backends.vector_maths import activate, hessian_root, log_add, through_activation
from ergocert.core.backends.vectors import absolute, maximum, minimum, multiply_add, total_of
from ergocert.core.losses import SOFTMAX
from ergocert.core.network import Activation, Network

ROWS_AT_ONCE = 1024
# A little longer, or every edge's rows would fall in the same sets of the cache.
STRIDE = ROWS_AT_ONCE + 16


class Jacobian(NamedTuple):
    """This is the working memory for measuring the curvature of a network with up to `most` non-zero weights."""

    most: Any  # a whole number of squares
    starts: Any  # of the edges that feed each node
    sources: Any
    weights: Any
    rows: Any  # [most, STRIDE]
    products: Any  # [most, most], of which the lower triangle is filled

    @classmethod
    def room_for(cls, network: Network, size: int, processor: Processor) -> "Jacobian":
        """Allocate working memory for a network with at least `size` non-zero weights."""
        most = -(-size // square_side(processor)) * square_side(processor)
        edges = np.zeros(network.nodes + 1, np.int64), np.zeros(most, np.int64), np.zeros(most, np.float32)
        return cls(most, *edges, aligned_zeros(most, STRIDE), np.zeros((most, most)))


def square_side(processor: Processor) -> int:
    """Return the side of the square of products that this processor can sum at once, in registers."""
    return 4 if processor.lanes == 16 else 3


def _list_edges(rows: RowBlock, weights: Array, edges: Jacobian) -> Value:
    """List a network's non-zero weights in `edges`, grouped by the node that they feed, and return their number."""
    incoming, count = rows.wirings[0], Variable(0)
    with loop(0, incoming.groups) as group:
        edges.starts[incoming.nodes[group]] = count.value
        with loop(incoming.starts[group], incoming.starts[group + 1]) as slot:
            weight = weights[incoming.parameters[slot]]
            with when(weight.differs(0)):
                edges.sources[count.value], edges.weights[count.value] = incoming.far_ends[slot], weight
                count.value += 1
    edges.starts[rows.shape.nodes] = count.value
    return count.value


def _fill_tile(
    activation: Activation, loss: int, rows: RowBlock, columns: Array, edges: Jacobian, root: Value, filled: Array
) -> None:
    """Fill one tile's part of the Jacobian, with the outputs weighted by one root of the loss's Hessian.

    Each edge gets a row in `filled`, which holds the slope of that weighted sum along the edge's weight.
    """
    shape, tile = rows.shape, columns.element.count
    values, slopes = rows.scratch.values.in_vectors(tile), rows.scratch.slopes.in_vectors(tile)
    first_hidden, first_output = shape.constant + 1, shape.nodes - shape.outputs

    def value_of(node: Value) -> Value:
        return columns.unless(node >= first_hidden, values)[node]

    def clipped(node: Value) -> Value:
        return minimum(maximum(values[node], 0.0 - shape.output_bound), shape.output_bound)

    with loop(first_hidden, shape.nodes) as node:
        sums = Variable(0.0, values.element)
        with loop(edges.starts[node], edges.starts[node + 1]) as edge:
            sums.value = multiply_add(edges.weights[edge], value_of(edges.sources[edge]), sums.value)
        with when(node < first_output):
            sums.value = activate(activation, sums.value)
        values[node], slopes[node] = sums.value, 0.0
    log_total = Variable(clipped(first_output), values.element)
    if loss == SOFTMAX:
        with loop(first_output + 1, shape.nodes) as node:
            log_total.value = log_add(log_total.value, clipped(node))
    with loop(first_output, shape.nodes) as node:
        unit = where(node.equals(first_output + root), columns[shape.constant], 0.0)
        seed = hessian_root(loss, unit, clipped(node), clipped(first_output + root), log_total.value)
        slopes[node] = where(absolute(values[node]) < shape.output_bound, seed * columns[shape.constant], 0.0)

    with loop(shape.nodes - 1, shape.constant, -1) as node, when(edges.starts[node + 1] > edges.starts[node]):
        slope = Variable(slopes[node], values.element)
        with when(node < first_output):
            slope.value = through_activation(activation, values[node], slope.value)
        with loop(edges.starts[node], edges.starts[node + 1]) as edge:
            source = edges.sources[edge]
            filled.at(edge * STRIDE).in_vectors(tile)[0] = value_of(source) * slope.value
            with when(source >= first_hidden):
                slopes[source] = multiply_add(edges.weights[edge], slope.value, slopes[source])


def _add_products(processor: Processor, jacobian: Jacobian, size: Value, length: Value) -> None:
    """Add the dot product of each pair of the Jacobian's rows to the lower triangle of its `products`."""
    side, lanes = square_side(processor), processor.lanes
    with loop(0, size, side) as top, loop(0, top + 1, side) as left:
        downs, acrosses = (
            [jacobian.rows.at((first + step) * STRIDE).in_vectors(lanes) for step in range(side)]
            for first in (top, left)
        )
        sums = {pair: Variable(0.0, downs[0].element) for pair in product(range(side), repeat=2)}
        with loop(0, length / lanes) as place:
            for (down, across), total in sums.items():
                total.value = multiply_add(downs[down][place], acrosses[across][place], total.value)
        for (down, across), total in sums.items():
            jacobian.products[(top + down) * jacobian.most + left + across] += total_of(total.value)


def write_jacobian(
    activation: Activation,
    loss: int,
    processor: Processor,
    rows: RowBlock,
    jacobian: Jacobian,
    weights: Array,
    sums: Array,
) -> None:
    """Write the code that puts one network's Gauss-Newton matrix, summed over the rows, in `sums` [k, k]."""
    shape, tile, at_once = rows.shape, processor.tile, ROWS_AT_ONCE // processor.tile
    size, tiles = _list_edges(rows, weights, jacobian), minimum(shape.tiles, CURVATURE_ROWS // tile)
    with loop(0, size) as down, loop(0, down + 1) as across:
        jacobian.products[down * jacobian.most + across] = 0.0
    with loop(0, shape.outputs) as root, loop(0, tiles, at_once) as first:
        count = minimum(tiles - first, at_once)
        with loop(0, count) as place:
            columns = rows.tiles.in_vectors(tile).at((first + place) * (shape.constant + 1 + shape.outputs))
            _fill_tile(activation, loss, rows, columns, jacobian, root, jacobian.rows.at(place * tile))
        _add_products(processor, jacobian, size, count * tile)
    with loop(0, size) as down, loop(0, down + 1) as across:
        sums[down * size + across] = sums[across * size + down] = jacobian.products[down * jacobian.most + across]
