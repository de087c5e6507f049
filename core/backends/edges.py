"""This module lists a network's live edges: the non-zero weights that can affect its outputs.

The CPU kernel makes these lists for each particle, and then walks them.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ergocert.core.arrays import Integers
from ergocert.core.backends.machine_code import Array, Value, Variable, loop, when, where
from ergocert.core.network import Network


class Wiring(NamedTuple):
    """A wiring lists every possible edge, grouped by the node at one end. Its parts are arrays or their stand-ins."""

    groups: Any
    nodes: Any  # in the order of their visit
    starts: Any  # the first slot of each node
    parameters: Any  # the parameter in each slot
    far_ends: Any


class LiveEdges(NamedTuple):
    """This lists the edges that matter to one network, grouped by node. A unit that reads nothing has a group too."""

    nodes: Any
    starts: Any
    biases: Any
    parameters: Any
    far_ends: Any
    weights: Any

    @classmethod
    def room_for(cls, network: Network) -> "LiveEdges":
        """Allocate empty lists that can hold every edge of this shape of network."""
        by_node = (np.zeros(network.nodes + 1, kind) for kind in (np.int64, np.int64, np.float32))
        return cls(*by_node, *(np.zeros(network.parameters, kind) for kind in (np.int64, np.int64, np.float32)))


def _wiring(near: Integers, far: Integers, backward: bool) -> Wiring:
    """Group the edges by their `near` node, in rising order of node, or in falling order if `backward`."""
    order = np.argsort(-near if backward else near, kind="stable")
    starts = np.flatnonzero(np.diff(near[order], prepend=-1))
    return Wiring(len(starts), near[order][starts], np.append(starts, len(order)), order, far[order])


@lru_cache(maxsize=16)
def wirings_of(network: Network) -> tuple[Wiring, Wiring]:
    """Return a network's edges grouped by the node they feed (first to last), and by the node they read (reversed)."""
    sources, destinations = network.sources, network.destinations
    return _wiring(destinations, sources, backward=False), _wiring(sources, destinations, backward=True)


def mark_needed(weights: Array, incoming: Wiring, first_output: Value, nodes: Value, needed: Array) -> None:
    """Mark the nodes that have a path to an output."""
    with loop(0, nodes) as node:
        needed[node] = where(node >= first_output, 1, 0)
    with (
        loop(incoming.groups - 1, -1, -1) as group,
        when(needed[incoming.nodes[group]] > 0),
        loop(incoming.starts[group], incoming.starts[group + 1]) as slot,
    ):
        source = incoming.far_ends[slot]
        needed[source] = where(weights[incoming.parameters[slot]].differs(0), 1, needed[source])


def list_live_edges(weights: Array, wiring: Wiring, needed: Array, constant: Value, live: LiveEdges) -> Value:
    """Fill `live` with the non-zero edges of each needed node, and return the number of such nodes.

    An edge from the node `constant` is kept apart, as its group's bias.
    """
    edges, groups = Variable(0), Variable(0)
    with loop(0, wiring.groups) as index, when(needed[wiring.nodes[index]] > 0):
        group = groups.value
        live.nodes[group], live.starts[group], live.biases[group] = wiring.nodes[index], edges.value, 0.0
        with loop(wiring.starts[index], wiring.starts[index + 1]) as slot:
            parameter, far_end = wiring.parameters[slot], wiring.far_ends[slot]
            edge, weight = edges.value, weights[parameter]
            with when(far_end.equals(constant)):
                live.biases[group] = weight
            # Written in any case, and kept by counting it, since a branch here could not be predicted.
            live.parameters[edge], live.far_ends[edge], live.weights[edge] = parameter, far_end, weight
            edges.value = edge + where(weight.differs(0) & far_end.differs(constant) & (needed[far_end] > 0), 1, 0)
        groups.value = group + 1
    live.starts[groups.value] = edges.value
    return groups.value
