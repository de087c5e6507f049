"""The shapes of network that a fit may take."""

import math

from ergocert.core.errors import InputError
from ergocert.core.limits import Limits
from ergocert.core.network import Network
from ergocert.core.spec import NetworkSpec, Spec

SHAPES = ((0, 1), (1, 16), (2, 8), (2, 16))  # depth and width
_DEPTH, _WIDTH = 1, 8


def list_shapes(spec: Spec, inputs: int, limits: Limits) -> tuple[Spec, list[Network], float]:
    """With the spec, filled in where it has one shape, and the nats that a choice among several costs.

    The oracle bound is about one class of networks, so the `theory` temperature is left no choice.
    """
    given = spec.network or NetworkSpec()
    if given.depth is None and given.width is None and spec.temperature != "theory":
        shapes = [
            Network(inputs, depth, width, **given.model_dump(exclude={"depth", "width"})) for depth, width in SHAPES
        ]
    else:
        filled = {"depth": _DEPTH if given.depth is None else given.depth, "width": given.width or _WIDTH}
        given = given.model_copy(update=filled)
        shapes = [Network(inputs, **given.model_dump())]
    if shapes[0].parameters > limits.max_parameters:
        raise InputError(
            f"This network has {shapes[0].parameters:,} parameters, and the limit is {limits.max_parameters:,}. "
            "Lower its width or depth, or name fewer inputs."
        )
    # The whole list is paid for, so that a certificate does not depend on a service's limits.
    allowed = [shape for shape in shapes if shape.parameters <= limits.max_parameters]
    return spec.model_copy(update={"network": given}), allowed, math.log(len(shapes))
