"""The fused CPU kernel: forward pass, loss and gradient, over each network's live edges only.

The rows lie in tiles [tile, column, TILE rows]. The columns are the inputs, then 1 for a real row
and 0 for padding (this is the network's constant node), then the targets. One particle at a time
passes over a block of tiles, and its float32 lanes are then added into float64. Blocks are of a
fixed size and a particle is never split, so no sum depends on the number of threads.
"""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ergocert.core import network
from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.backends import vector_maths, vectors
from ergocert.core.backends.vector_maths import activate, loss_and_slope, through_activation
from ergocert.core.backends.vectors import (
    LANES,
    TILE,
    absolute,
    add_products,
    load,
    maximum,
    minimum,
    multiply_add,
    spread,
    store,
    where_greater,
)

Singles = NDArray[np.float32]

_TILES_IN_BLOCK = 64

# An unsigned index spares numba's check for counting from the end.
EDGE = np.dtype([("node", np.uint32), ("weight", np.float32), ("parameter", np.uint32)], align=True)
GROUP = np.dtype([("node", np.uint32), ("start", np.uint32), ("stop", np.uint32)], align=True)


@njit
def _mark_needed(weights: Floats, sources: Integers, destinations: Integers, outputs: int, needed: Flags) -> None:
    """Mark the nodes that have a path to an output."""
    for node in range(len(needed)):
        needed[node] = node >= len(needed) - outputs
    for parameter in range(len(weights) - 1, -1, -1):
        if weights[parameter] != 0 and needed[destinations[parameter]]:
            needed[sources[parameter]] = True


@njit
def _list_edges(
    weights: Floats, order: Integers, near: Integers, far: Integers, needed: Flags, edges: Any, groups: Any
) -> int:
    """Group the live edges by their `near` node, in `order`, and count the groups.

    A needed node with no live edge gets an empty group: a unit that reads nothing still has a value.
    """
    edge_count = group_count = 0
    for parameter in order:
        node = near[parameter]
        if not needed[node]:
            continue
        if group_count == 0 or groups[group_count - 1].node != node:
            groups[group_count].node = node
            groups[group_count].start = edge_count
            group_count += 1
        if weights[parameter] != 0 and needed[far[parameter]]:
            edges[edge_count].node = far[parameter]
            edges[edge_count].weight = weights[parameter]
            edges[edge_count].parameter = parameter
            edge_count += 1
        groups[group_count - 1].stop = edge_count
    return group_count


@njit
def _drain(lanes: Singles, index: int) -> float:
    total = 0.0
    for lane in range(LANES):
        total += lanes[index, lane]
        lanes[index, lane] = 0
    return total


@cache
def compiled_kernel(activation: int, loss: int) -> Callable[..., None]:
    """The kernel for one activation and loss, compiled on first use and then kept on disk."""
    # numba notices a change to this file only. Its key covers closure variables, so add the helpers' text.
    helpers = b"".join(Path(str(module.__file__)).read_bytes() for module in (network, vectors, vector_maths))
    helpers_digest = hashlib.sha256(helpers).digest()[:7]
    version = int.from_bytes(helpers_digest)

    @njit(nogil=True, cache=True)
    def kernel(
        tiles: Singles,
        sources: Integers,
        destinations: Integers,
        backward_order: Integers,
        outputs: int,
        output_bound: float,
        scratch: tuple[Singles, Singles, Singles, Flags, Any, Any, Any, Any, Integers],
        weights: Floats,
        loss_sums: Floats,
        gradient_sums: Floats,
        predictions: Singles,
    ) -> None:
        """Add to `loss_sums`. Fill `gradient_sums` and `predictions` too, unless they are empty."""
        _ = version
        values, slopes, lanes, needed, in_edges, units, out_edges, feeders, forward_order = scratch
        tile_count, columns, _ = tiles.shape
        constant = columns - outputs - 1
        first_output = len(needed) - outputs
        loss_lanes = len(sources)
        wants_gradient, wants_predictions = gradient_sums.size > 0, predictions.size > 0
        bound = np.float32(output_bound)

        for block in range(0, tile_count, _TILES_IN_BLOCK):
            for particle in range(len(weights)):
                own = weights[particle]
                _mark_needed(own, sources, destinations, outputs, needed)
                unit_count = _list_edges(own, forward_order, destinations, sources, needed, in_edges, units)
                feeder_count = 0
                if wants_gradient:
                    feeder_count = _list_edges(
                        own, backward_order, sources, destinations, needed, out_edges, feeders
                    )

                for tile in range(block, min(block + _TILES_IN_BLOCK, tile_count)):
                    first_column = tile * columns
                    for column in range(constant + 1):
                        if needed[column]:
                            store(values, column, load(tiles, first_column + column))

                    for index in range(unit_count):
                        unit = units[index]
                        sums = spread(0.0)
                        for edge in range(unit.start, unit.stop):
                            sums = multiply_add(in_edges[edge].weight, load(values, in_edges[edge].node), sums)
                        if unit.node < first_output:
                            store(values, unit.node, activate(activation, sums))
                            continue
                        output = unit.node - first_output
                        clipped = minimum(maximum(sums, -bound), bound)
                        if wants_predictions:
                            store(predictions, (particle * outputs + output) * tile_count + tile, clipped)
                        real = load(tiles, first_column + constant)
                        target = load(tiles, first_column + constant + 1 + output)
                        losses, slope = loss_and_slope(loss, clipped, target)
                        add_products(lanes, loss_lanes, losses, real)
                        store(slopes, unit.node, where_greater(absolute(sums), bound, 0.0, slope * real))

                    for index in range(feeder_count):
                        feeder = feeders[index]
                        value = load(values, feeder.node)
                        if feeder.node <= constant:
                            for edge in range(feeder.start, feeder.stop):
                                add_products(lanes, edge, value, load(slopes, out_edges[edge].node))
                            continue
                        sums = spread(0.0)
                        for edge in range(feeder.start, feeder.stop):
                            slope = load(slopes, out_edges[edge].node)
                            add_products(lanes, edge, value, slope)
                            sums = multiply_add(out_edges[edge].weight, slope, sums)
                        store(slopes, feeder.node, through_activation(activation, value, sums))

                loss_sums[particle] += _drain(lanes, loss_lanes)
                if feeder_count > 0:
                    for edge in range(feeders[feeder_count - 1].stop):
                        gradient_sums[particle, out_edges[edge].parameter] += _drain(lanes, edge)

    return kernel


def aligned_zeros(*shape: int) -> Singles:
    """float32 zeros that start on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape))
    padded = np.zeros(size + 16, np.float32)
    start = -padded.ctypes.data % 64 // 4
    return padded[start : start + size].reshape(shape)


def make_scratch(nodes: int, parameters: int) -> tuple[Any, ...]:
    """One thread's working memory."""
    return (
        aligned_zeros(nodes, TILE),
        aligned_zeros(nodes, TILE),
        aligned_zeros(parameters + 1, LANES),
        np.zeros(nodes, np.bool_),
        np.zeros(parameters, EDGE),
        np.zeros(nodes, GROUP),
        np.zeros(parameters, EDGE),
        np.zeros(nodes, GROUP),
        np.arange(parameters),
    )
