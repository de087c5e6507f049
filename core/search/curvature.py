"""The Gauss-Newton matrix of R̂: the mean over the rows of Jᵀ·(the loss's Hessian)·J, where J = ∂outputs/∂θ."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numba import njit

from ergocert.core.arrays import Floats, Integers
from ergocert.core.backends.fused import FusedBackend
from ergocert.core.backends.kernel import Singles, aligned_zeros, helpers_version
from ergocert.core.backends.vector_maths import ACTIVATION_CODES, activate, through_activation
from ergocert.core.backends.vectors import TILE, load, multiply_add, spread, store

_TILES_AT_ONCE = 16


@cache
def _compiled_jacobian() -> Callable[..., None]:
    version = helpers_version()

    @njit(nogil=True, cache=True)
    def jacobian(
        tiles: Singles,
        activation: int,
        starts: Integers,
        sources: Integers,
        weights: Floats,
        seeds: Singles,
        scratch: Singles,
        rows: Singles,
    ) -> None:
        """Fill `rows` [edges, rows] with the slope of seeds·outputs along each edge. `starts` is by node."""
        _ = version
        values, slopes = scratch[0], scratch[1]
        (tile_count, columns, _), outputs, nodes = tiles.shape, seeds.shape[1], len(values)
        first_hidden, first_output = columns - outputs, nodes - outputs
        for tile in range(tile_count):
            for column in range(first_hidden):
                store(values, column, load(tiles, tile * columns + column))
            for node in range(first_hidden, first_output):
                sums = spread(0.0)
                store(slopes, node, sums)
                for edge in range(starts[node], starts[node + 1]):
                    sums = multiply_add(weights[edge], load(values, sources[edge]), sums)
                store(values, node, activate(activation, sums))
            for node in range(nodes - 1, first_hidden - 1, -1):
                if node >= first_output:
                    slope = load(seeds, tile * outputs + node - first_output)
                else:
                    slope = through_activation(activation, load(values, node), load(slopes, node))
                for edge in range(starts[node], starts[node + 1]):
                    source = sources[edge]
                    store(rows, edge * tile_count + tile, load(values, source) * slope)
                    if source >= first_hidden:
                        store(slopes, source, multiply_add(weights[edge], slope, load(slopes, source)))

    return jacobian


def gauss_newton(backend: FusedBackend, weights: Floats) -> Floats:
    """[k, k], for the k non-zero weights of one network."""
    network, tiles, active = backend.network, backend.tiles, np.flatnonzero(weights)
    starts = np.searchsorted(network.destinations[active], np.arange(network.nodes + 1))
    wiring = ACTIVATION_CODES[network.activation], starts, network.sources[active], weights[active]
    (risk,), _, (outputs,) = backend.evaluate(weights[None], with_outputs=True)
    matrix, scratch = np.zeros((len(active), len(active))), aligned_zeros(2, network.nodes, TILE)
    padded = np.zeros((len(tiles) * TILE, network.outputs), np.float32)
    for root in backend.loss.hessian_roots(outputs, float(risk)):
        padded[: backend.rows] = root * (np.abs(outputs) < network.output_bound)
        seeds = np.ascontiguousarray(padded.reshape(-1, TILE, network.outputs).transpose(0, 2, 1))
        for first in range(0, len(tiles), _TILES_AT_ONCE):
            block = slice(first, first + _TILES_AT_ONCE)
            rows = np.empty((len(active), len(tiles[block]) * TILE), np.float32)
            _compiled_jacobian()(tiles[block], *wiring, seeds[block], scratch, rows)
            matrix += rows @ rows.T
    return matrix / backend.rows
