"""The lists of one network's live edges, which the CPU kernel makes for each particle and then walks."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ergocert.core.arrays import Integers
from ergocert.core.backends.machine_code import Array, Value, Variable, loop, when, where
from ergocert.core.network import Network


class Wiring(NamedTuple):
    """Every possible edge, in groups that share their near node. Its parts are arrays, or stand-ins for them."""

    groups: Any
    nodes: Any  # in the order of their visit
    starts: Any  # of each one's slots
    parameters: Any  # of each slot
    far_ends: Any


class LiveEdges(NamedTuple):
    """The same for the edges that matter to one network. A unit that reads nothing still has a group."""

    nodes: Any
    starts: Any
    biases: Any
    parameters: Any
    far_ends: Any
    weights: Any

    @classmethod
    def room_for(cls, network: Network) -> "LiveEdges":
        by_node = (np.zeros(network.nodes + 1, kind) for kind in (np.int64, np.int64, np.float32))
        return cls(*by_node, *(np.zeros(network.parameters, kind) for kind in (np.int64, np.int64, np.float32)))


def _wiring(near: Integers, far: Integers, backward: bool) -> Wiring:
    order = np.argsort(-near if backward else near, kind="stable")
    starts = np.flatnonzero(np.diff(near[order], prepend=-1))
    return Wiring(len(starts), near[order][starts], np.append(starts, len(order)), order, far[order])


@lru_cache(maxsize=16)
def wirings_of(network: Network) -> tuple[Wiring, Wiring]:
    """Into each node from the first, and out of each node from the last."""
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
    """Fill a group for each needed node, and count the groups. An edge from `constant` is its group's bias."""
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
