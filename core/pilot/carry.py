"""Carry one fold's networks over to the next fold of a back-test, whose search then starts from them.

The next fold has more rows, so it may have more inputs, and longer windows in the ones that it shares.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.features.feature import Feature
from ergocert.core.network import Network
from ergocert.core.preparation.fit import FitRows
from ergocert.core.search.structure import tidy


class Carried(NamedTuple):
    """These are the networks that a fold's pilot chose, with the inputs that they read."""

    shape: Network
    weights: list[Floats]  # [D] each
    inputs: Sequence[Feature]


def _without_window(feature: Feature) -> str:
    """Describe a feature apart from the length of its window."""
    return feature.model_dump_json(exclude={"summary": {"count"}, "span": True})


def _place_of(feature: Feature, inputs: Sequence[Feature]) -> int | None:
    """Find a feature among some inputs, or else the last of them that differs from it only in its window."""
    if feature in inputs:
        return inputs.index(feature)
    return {_without_window(one): place for place, one in enumerate(inputs)}.get(_without_window(feature))


def carry_over(carried: Carried, rows: FitRows) -> list[tuple[Network, Floats]]:
    """Rewire the carried networks to read the inputs of these rows, and give the shape and weights of each.

    One that is left with no weight is dropped, and so are all if the rows allow no shape with their layers.
    """
    inputs, layers = rows.encoding.network_inputs, (carried.shape.depth, carried.shape.width)
    if (shape := next((one for one in rows.shapes if (one.depth, one.width) == layers), None)) is None:
        return []
    moves = np.zeros((carried.shape.inputs + 1, shape.inputs + 1))
    moves[-1, -1] = 1  # the bias
    for old, feature in enumerate(carried.inputs):
        if (new := _place_of(feature, inputs)) is not None:
            moves[old, new] = not rows.ignored_inputs[new]
    first, rewired = carried.shape.layers[0], []
    for weights in carried.weights:
        incoming = weights[first.parameters].reshape(first.units, -1) @ moves
        joined = np.concatenate([incoming.ravel(), weights[first.parameters.stop :]])
        rewired.append(tidy(shape, np.clip(joined, -shape.weight_bound, shape.weight_bound)))
    return [(shape, weights) for weights in rewired if weights.any()]
