"""The fused CPU kernel: forward pass, loss and gradient, over each network's live edges only.

The rows lie in tiles [tile, column, TILE rows]. The columns are the inputs, then 1 for a real row
and 0 for padding (this is the network's constant node), then the targets. One particle at a time
passes over a block of tiles, and its float32 lanes are then added into float64. Blocks are of a
fixed size and a particle is never split, so no sum depends on the number of threads.
"""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ergocert.core import losses, network
from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.backends import vector_maths, vectors
from ergocert.core.backends.vector_maths import activate, log_add, loss_and_slope, through_activation
from ergocert.core.backends.vectors import (
    LANES,
    TILE,
    Vector,
    absolute,
    add_products,
    load,
    load_node,
    maximum,
    minimum,
    multiply_add,
    spread,
    store,
    where_greater,
)
from ergocert.core.losses import SOFTMAX

Singles = NDArray[np.float32]

# Nodes in the order of their visit, where each one's slots start, and each slot's parameter and far end.
Wiring = tuple[NDArray[np.uint32], ...]

_TILES_IN_BLOCK = 256
_TILES_IN_LOSS_SUM = 16

# An unsigned index spares numba's check for counting from the end.
EDGE = np.dtype([("node", np.uint32), ("weight", np.float32), ("parameter", np.uint32)], align=True)
GROUP = np.dtype([("node", np.uint32), ("start", np.uint32), ("stop", np.uint32), ("bias", np.float32)], align=True)


Function = TypeVar("Function", bound=Callable[..., Any])


def _compiled(function: Function) -> Function:
    """njit, whose own annotations lose the signature."""
    return cast(Function, njit(function))


@_compiled
def _mark_needed(weights: Floats, incoming: Wiring, outputs: int, needed: Flags) -> None:
    """Mark the nodes that have a path to an output."""
    nodes, starts, parameters, sources = incoming
    for node in range(len(needed)):
        needed[node] = node >= len(needed) - outputs
    for index in range(len(nodes) - 1, -1, -1):
        if needed[nodes[index]]:
            for slot in range(starts[index], starts[index + 1]):
                if weights[parameters[slot]] != 0:
                    needed[sources[slot]] = True


@_compiled
def _list_live_edges(weights: Floats, wiring: Wiring, needed: Flags, constant: int, edges: Any, groups: Any) -> int:
    """Fill a group of edges for each needed node, and count the groups.

    A group may be empty: a unit that reads nothing still has a value. An edge from `constant` is its bias.
    """
    nodes, starts, parameters, far_ends = wiring
    edge_count = group_count = 0
    for index in range(len(nodes)):
        if not needed[nodes[index]]:
            continue
        group = groups[group_count]
        group.node, group.start, group.bias = nodes[index], edge_count, 0
        for slot in range(starts[index], starts[index + 1]):
            if far_ends[slot] == constant:
                group.bias = weights[parameters[slot]]
            elif weights[parameters[slot]] != 0 and needed[far_ends[slot]]:
                edge = edges[edge_count]
                edge.node, edge.parameter = far_ends[slot], parameters[slot]
                edge.weight = weights[parameters[slot]]
                edge_count += 1
        group.stop = edge_count
        group_count += 1
    return group_count


@_compiled
def _drain(lanes: Singles, index: int) -> float:
    total = 0.0
    for lane in range(LANES):
        total += lanes[index, lane]
        lanes[index, lane] = 0
    return total


@njit(forceinline=True)
def _clip(sums: Vector, bound: np.float32) -> Vector:
    return minimum(maximum(sums, -bound), bound)


def helpers_version() -> int:
    """numba notices a change to a function's own file only. Its key covers closure variables, so they take this."""
    helpers = (losses, network, vectors, vector_maths)
    return zlib.crc32(b"".join(Path(str(module.__file__)).read_bytes() for module in helpers))


@cache
def compiled_kernel(activation: int, loss: int) -> Callable[..., None]:
    """The kernel for one activation and loss, compiled on first use and then kept on disk."""
    version = helpers_version()

    @njit(nogil=True, cache=True)
    def kernel(
        tiles: Singles,
        incoming: Wiring,
        outgoing: Wiring,
        outputs: int,
        output_bound: float,
        scratch: tuple[Singles, Singles, Singles, Flags, Any, Any, Any, Any],
        weights: Floats,
        loss_sums: Floats,
        gradient_sums: Floats,
        predictions: Singles,
    ) -> None:
        """Add to `loss_sums`. Fill `gradient_sums` and `predictions` too, unless they are empty."""
        _ = version
        values, slopes, lanes, needed, in_edges, units, out_edges, feeders = scratch
        tile_count, columns, _ = tiles.shape
        constant = columns - outputs - 1
        first_output = len(needed) - outputs
        loss_lanes = len(lanes) - 1
        wants_gradient, wants_predictions = gradient_sums.size > 0, predictions.size > 0
        bound = np.float32(output_bound)

        for block in range(0, tile_count, _TILES_IN_BLOCK):
            for particle in range(len(weights)):
                parameters = weights[particle]
                _mark_needed(parameters, incoming, outputs, needed)
                unit_count = _list_live_edges(parameters, incoming, needed, constant, in_edges, units)
                feeder_count = 0
                if wants_gradient:
                    feeder_count = _list_live_edges(parameters, outgoing, needed, constant, out_edges, feeders)

                for tile in range(block, min(block + _TILES_IN_BLOCK, tile_count)):
                    first_column = tile * columns
                    for index in range(unit_count):
                        unit = units[index]
                        sums = spread(unit.bias)
                        for edge in range(unit.start, unit.stop):
                            value = load_node(values, in_edges[edge].node, tiles, first_column, constant + 1)
                            sums = multiply_add(in_edges[edge].weight, value, sums)
                        store(values, unit.node, activate(activation, sums) if unit.node < first_output else sums)

                    log_total = _clip(load(values, first_output), bound)
                    for output in range(1, outputs if loss == SOFTMAX else 0):
                        log_total = log_add(log_total, _clip(load(values, first_output + output), bound))
                    for output in range(outputs):
                        sums = load(values, first_output + output)
                        clipped = _clip(sums, bound)
                        if wants_predictions:
                            store(predictions, (particle * outputs + output) * tile_count + tile, clipped)
                        real = load(tiles, first_column + constant)
                        target = load(tiles, first_column + constant + 1 + output)
                        row_losses, slope = loss_and_slope(loss, clipped, target, log_total)
                        add_products(lanes, loss_lanes, row_losses, real)
                        store(slopes, first_output + output, where_greater(absolute(sums), bound, 0.0, slope * real))

                    if (tile + 1) % _TILES_IN_LOSS_SUM == 0:
                        loss_sums[particle] += _drain(lanes, loss_lanes)

                    for index in range(feeder_count):
                        feeder = feeders[index]
                        value = load_node(values, feeder.node, tiles, first_column, constant + 1)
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


def make_wiring(near: Integers, far: Integers, backward: bool) -> Wiring:
    """Every possible edge, grouped by its `near` node."""
    order = np.argsort(-near if backward else near, kind="stable")
    starts = np.flatnonzero(np.diff(near[order], prepend=-1))
    parts = near[order][starts], np.append(starts, len(order)), order, far[order]
    return tuple(part.astype(np.uint32) for part in parts)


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
    )
