"""This module lays out the single network as a diagram of the weights that reach an output, in percent."""

from typing import NamedTuple

import numpy as np

from ergocert.core.model import Model

_MOST_LINKS = 80

Place = tuple[float, float]


class Link(NamedTuple):
    """Holds one weight as a line between two nodes of the diagram."""

    start: Place
    end: Place
    weight: float
    strength: float  # as a share of the largest


class NetworkDiagram(NamedTuple):
    """Holds a network's diagram. `tallest` is the most nodes in any one of its columns."""

    inputs: list[tuple[str, str]]  # a name, and a note on it
    outputs: list[str]
    nodes: list[Place]
    links: list[Link]
    left_out: int  # links too weak to be among those drawn
    tallest: int


def wiring(model: Model) -> NetworkDiagram:
    """Lay out the `network` predictor as a diagram of its strongest weights that reach an output, without biases."""
    network, encoding, weights = model.network, model.encoding, model.weights[model.network_index]
    sources, destinations = network.sources.tolist(), network.destinations.tolist()
    outputs = range(network.layers[-1].nodes.start, network.nodes)
    reaching, live = set(outputs), []
    for edge in np.flatnonzero(weights)[::-1].tolist():
        if destinations[edge] in reaching and sources[edge] != network.inputs:
            reaching.add(sources[edge])
            live.append(edge)
    drawn = sorted(live, key=lambda edge: abs(weights[edge]))[-_MOST_LINKS:]

    shown = {*outputs, *(ends[edge] for edge in drawn for ends in (sources, destinations))}
    layers = [range(network.inputs), *(range(layer.nodes.start, layer.nodes.stop) for layer in network.layers)]
    columns = [sorted(node for node in shown if node in layer) for layer in layers]
    places = {
        node: (round(100 * across / (len(columns) - 1), 2), round(100 * (down + 0.5) / len(column), 2))
        for across, column in enumerate(columns)
        for down, node in enumerate(column)
    }
    links = [
        Link(places[sources[edge]], places[destinations[edge]], weights[edge], abs(weights[edge] / weights[drawn[-1]]))
        for edge in drawn
    ]
    names = [target.name for target in encoding.targets]
    if encoding.is_of_classes:
        names = [f"{names[0]} = {label}" for label in encoding.targets[0].labels[-len(outputs) :]]
    inputs = [encoding.inputs[node].words(encoding.clock.dates) for node in columns[0]]
    return NetworkDiagram(inputs, names, list(places.values()), links, len(live) - len(drawn), max(map(len, columns)))
