"""The CPU kernel for curvature: one network's slopes along its non-zero weights, row by row, and their products."""

from itertools import product
from typing import Any, NamedTuple

from ergocert.core.backends.kernel import Scratch, Shape
from ergocert.core.backends.machine_code import Array, Processor, Value, Variable, loop, when
from ergocert.core.backends.vector_maths import activate, through_activation
from ergocert.core.backends.vectors import minimum, multiply_add, total_of
from ergocert.core.network import Activation

ROWS_AT_ONCE = 1024
# A little longer, or every edge's rows would fall in the same sets of the cache.
STRIDE = ROWS_AT_ONCE + 16


class Jacobian(NamedTuple):
    starts: Any  # of the edges that feed each node
    sources: Any
    weights: Any
    seeds: Any  # [tile, output, rows]
    size: Any  # the edges, rounded up to a whole number of squares
    rows: Any  # room for [size, STRIDE]
    products: Any  # [size, size], of which the lower triangle is filled


def square_side(processor: Processor) -> int:
    """Of the square of products that is summed at once, in registers."""
    return 4 if processor.lanes == 16 else 3


def _fill_tile(
    activation: Activation, shape: Shape, columns: Array, scratch: Scratch, edges: Jacobian, seeds: Array, rows: Array
) -> None:
    tile = columns.element.count
    values, slopes = scratch.values.in_vectors(tile), scratch.slopes.in_vectors(tile)
    first_hidden, first_output = shape.constant + 1, shape.nodes - shape.outputs
    with loop(0, first_hidden) as column:
        values[column] = columns[column]
    with loop(first_hidden, first_output) as node:
        sums = Variable(0.0, values.element)
        with loop(edges.starts[node], edges.starts[node + 1]) as edge:
            sums.value = multiply_add(edges.weights[edge], values[edges.sources[edge]], sums.value)
        values[node], slopes[node] = activate(activation, sums.value), 0.0
    with loop(0, shape.outputs) as output:
        slopes[first_output + output] = seeds[output]

    with loop(shape.nodes - 1, shape.constant, -1) as node, when(edges.starts[node + 1] > edges.starts[node]):
        slope = Variable(slopes[node], values.element)
        with when(node < first_output):
            slope.value = through_activation(activation, values[node], slope.value)
        with loop(edges.starts[node], edges.starts[node + 1]) as edge:
            source = edges.sources[edge]
            rows.at(edge * STRIDE).in_vectors(tile)[0] = values[source] * slope.value
            with when(source >= first_hidden):
                slopes[source] = multiply_add(edges.weights[edge], slope.value, slopes[source])


def _add_products(processor: Processor, jacobian: Jacobian, length: Value) -> None:
    side, lanes = square_side(processor), processor.lanes
    with loop(0, jacobian.size, side) as top, loop(0, top + 1, side) as left:
        downs, acrosses = (
            [jacobian.rows.at((first + step) * STRIDE).in_vectors(lanes) for step in range(side)]
            for first in (top, left)
        )
        sums = {pair: Variable(0.0, downs[0].element) for pair in product(range(side), repeat=2)}
        with loop(0, length / lanes) as place:
            for (down, across), total in sums.items():
                total.value = multiply_add(downs[down][place], acrosses[across][place], total.value)
        for (down, across), total in sums.items():
            jacobian.products[(top + down) * jacobian.size + left + across] += total_of(total.value)


def write_jacobian(
    activation: Activation, processor: Processor, shape: Shape, tiles: Array, scratch: Scratch, jacobian: Jacobian
) -> None:
    tile, at_once = processor.tile, ROWS_AT_ONCE // processor.tile
    with loop(0, shape.tiles, at_once) as first:
        count = minimum(shape.tiles - first, at_once)
        with loop(0, count) as place:
            columns = tiles.in_vectors(tile).at((first + place) * (shape.constant + 1 + shape.outputs))
            seeds = jacobian.seeds.in_vectors(tile).at((first + place) * shape.outputs)
            _fill_tile(activation, shape, columns, scratch, jacobian, seeds, jacobian.rows.at(place * tile))
        _add_products(processor, jacobian, count * tile)
