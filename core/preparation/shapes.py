"""List the shapes of network that a fit may take. They rest on the spec and the counts of rows and inputs alone."""

import math
from typing import Any

from ergocert.core.errors import InputError
from ergocert.core.limits import Limits
from ergocert.core.network import Network
from ergocert.core.spec import NetworkSpec, Spec
from ergocert.core.theory.smoothness import Orders

SHAPES = ((0, 1), (1, 16), (2, 8), (2, 16))  # depth and width
_DEPTH, _WIDTH = 1, 8
_FIELDS = set(NetworkSpec.model_fields)

# A theorem's own shape is often narrower than one unit, or too deep to fit, or has an astronomical weight bound.
_PRESET_DEPTHS, _PRESET_WIDTHS, _PRESET_WEIGHT_BOUNDS, _PRESET_OUTPUT_BOUNDS = (1, 3), (8, 32), (4, 16), (2, 16)


def _within(value: float, limits: tuple[float, float]) -> float:
    """Clip a value to the (low, high) in `limits`."""
    return min(max(value, limits[0]), limits[1])


def _preset(orders: Orders) -> dict[str, Any]:
    """Turn the sizes that a theorem asks for into the fields of a network spec, clipped to what can be fitted."""
    width = round(_within(orders.width, _PRESET_WIDTHS))
    fields: dict[str, Any] = {
        "depth": round(_within(orders.depth, _PRESET_DEPTHS)),
        "width": width,
        "max_weights": math.ceil(orders.size / orders.width * width),
    }
    if orders.log_weight_bound is not None:
        fields["weight_bound"] = _within(math.exp(min(orders.log_weight_bound, 100)), _PRESET_WEIGHT_BOUNDS)
    if orders.output_bound is not None:
        fields["output_bound"] = _within(orders.output_bound, _PRESET_OUTPUT_BOUNDS)
    return fields


def _filled(spec: Spec, inputs: int, rows: int) -> NetworkSpec:
    """Give the spec's network, with a depth and a width filled in unless the pilot is free to choose both.

    The papers' theorems are each about one class of networks, so a fit that rests on one is left no choice.
    """
    given = spec.network or NetworkSpec()
    is_open = given.depth is None and given.width is None
    if is_open and not (spec.smoothness or spec.temperature == "theory" or spec.estimator == "erm"):
        return given
    fields: dict[str, Any] = {"depth": _DEPTH, "width": _WIDTH}
    if spec.estimator == "erm":
        fields["max_weights"] = math.ceil(math.sqrt(rows))
    if spec.smoothness:
        orders = spec.smoothness.orders(rows, inputs)
        fields |= _preset(orders) if is_open else {}
    return NetworkSpec.parse(fields | given.model_dump(include=_FIELDS, exclude_unset=True, exclude_none=True))


def list_shapes(spec: Spec, inputs: int, outputs: int, rows: int, limits: Limits) -> tuple[Spec, list[Network], float]:
    """List the networks that a fit may choose among, for these counts of inputs, outputs and training examples.

    Return the spec with its `network` filled in, the shapes that the limits allow, and the nats that the choice costs.

    Raises:
        InputError: Even the smallest shape has too many parameters.
    """
    given = _filled(spec, inputs, rows)
    rest = given.model_dump(include=_FIELDS - {"depth", "width"})
    sizes = SHAPES if given.depth is None or given.width is None else [(given.depth, given.width)]
    shapes = [Network(inputs, depth, width, outputs=outputs, **rest) for depth, width in sizes]
    if shapes[0].parameters > limits.max_parameters:
        raise InputError(
            f"This network has {shapes[0].parameters:,} parameters, and the limit is {limits.max_parameters:,}. "
            "Lower its width or depth, or name fewer inputs."
        )
    # The whole list is paid for, so that a certificate does not depend on a service's limits.
    allowed = [shape for shape in shapes if shape.parameters <= limits.max_parameters]
    return spec.model_copy(update={"network": given}), allowed, math.log(len(shapes))
