"""The single network as a diagram: only the weights that reach an output, with places in percent."""

from typing import NamedTuple

import numpy as np

from ergocert.core.errors import steps
from ergocert.core.model import Model
from ergocert.core.rows.inputs import Input

_MOST_LINKS = 80

Place = tuple[float, float]


class Link(NamedTuple):
    start: Place
    end: Place
    weight: float
    strength: float  # as a share of the largest


class Wiring(NamedTuple):
    inputs: list[tuple[str, str]]  # a name, and a note on it
    outputs: list[str]
    nodes: list[Place]
    links: list[Link]
    left_out: int  # links too weak to be among those drawn
    tallest: int


def _named(item: Input) -> tuple[str, str]:
    if item.calendar:
        return item.calendar.replace("_", " "), str(item.label)
    name = item.column if item.label is None else f"{item.column} = {item.label}"
    if item.role == "step":
        return "step", "of the path"
    if item.summary and item.role == "excess":
        return name, f"known ahead, less {item.summary.words}"
    if item.summary:
        return name, "a Sunday's, on holidays" if item.role == "holiday" else item.summary.words
    return name, f"{steps(item.lag)} earlier" if item.lag else "known ahead"


def wiring(model: Model) -> Wiring:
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
    inputs = [_named(encoding.inputs[node]) for node in columns[0]]
    return Wiring(inputs, names, list(places.values()), links, len(live) - len(drawn), max(map(len, columns)))
