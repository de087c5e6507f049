"""This module exports a predictor as an ONNX graph, from inputs in the user's units to values or probabilities.

It follows `Model.predict` step by step, in float64 whatever its inputs are: in float32, removing a large offset
would leave mostly rounding. It keeps to operators that onnxruntime has in float64.
"""

import hashlib
import json
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from itertools import count
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper
from scipy.special import expit

from ergocert.core.arrays import Floats
from ergocert.core.features.encoding import Encoding
from ergocert.core.features.transform import LEAST_SCALE, MOST_RELATIVE
from ergocert.core.metrics.decision import Decision
from ergocert.core.model.draws import Model
from ergocert.core.model.options import Precision, Predictor
from ergocert.core.network import LEAKY_SLOPE, Activation

_OPSET, _IR_VERSION = 17, 8
_TYPES = {"float32": TensorProto.FLOAT, "float64": TensorProto.DOUBLE}

Operand = str | float | Sequence[float] | Floats  # a tensor's name, or a constant


class _Graph:
    """Collects the nodes and constants of an ONNX graph, and gives each a distinct name."""

    def __init__(self, numbers: Iterator[int]) -> None:
        self.numbers = numbers  # shared with inner graphs, whose names must differ too
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def name(self, operand: Operand) -> str:
        """Return an operand's tensor name, first adding it to the graph if it is a constant."""
        if isinstance(operand, str):
            return operand
        self.constants.append(numpy_helper.from_array(np.asarray(operand, float), f"constant_{next(self.numbers)}"))
        return self.constants[-1].name

    def add(self, operator: str, *operands: Operand, output: str | None = None, **attributes: Any) -> str:
        """Add a node that applies `operator` to the operands, and return the name of its output."""
        output = output or f"{operator.lower()}_{next(self.numbers)}"
        self.nodes.append(helper.make_node(operator, [self.name(one) for one in operands], [output], **attributes))
        return output


def _activate(graph: _Graph, activation: Activation, sums: str) -> str:
    """Add the nodes that apply an activation function to the tensor `sums`, and return the result's name."""
    if activation == "tanh":
        return graph.add("Tanh", sums)
    if activation == "leaky_relu":
        return graph.add("Max", sums, graph.add("Mul", sums, LEAKY_SLOPE))
    positive = graph.add("Relu", sums)
    if activation == "relu":
        return positive
    # softplus(x) = max(x, 0) + log(1 + exp(−|x|)), which cannot overflow.
    decay = graph.add("Exp", graph.add("Neg", graph.add("Abs", sums)))
    return graph.add("Add", positive, graph.add("Log", graph.add("Add", decay, 1.0)))


def _columns(graph: _Graph, values: str, places: Sequence[int]) -> str:
    """Add a node that picks the columns at `places` from the tensor `values`, and return the result's name."""
    return graph.add("Gather", values, graph.add("Cast", list(places), to=TensorProto.INT64), axis=1)


def _scaled(graph: _Graph, encoding: Encoding) -> str:
    """Add the nodes that scale the tensor `given` into the network's inputs, and return the result's name."""
    items = encoding.network_inputs
    values, scales = _columns(graph, "given", range(len(items))), list(map(encoding.input_scale, items))
    plain = graph.add("Sub", graph.add("Div", values, [one.divisor for one in scales]), [one.offset for one in scales])
    if not encoding.level_places:
        return plain
    first = next(iter(encoding.level_places.values()))
    level, scale = (
        _columns(graph, "given", places)
        for places in zip(*(encoding.level_places.get(item.column, first) for item in items), strict=True)
    )
    relative = graph.add("Div", graph.add("Sub", values, level), graph.add("Max", scale, LEAST_SCALE))
    is_relative = graph.add("Greater", [float(encoding.is_relative(item)) for item in items], 0.0)
    return graph.add("Where", is_relative, graph.add("Clip", relative, -MOST_RELATIVE, MOST_RELATIVE), plain)


def _from_levels(graph: _Graph, encoding: Encoding, outputs: str) -> str:
    """Add the nodes that turn `outputs` into values: each target's level, plus its scaled and shrunk correction."""
    level, scale = (_columns(graph, "given", places) for places in zip(*encoding.level_places.values(), strict=True))
    floors = [0.0 if name in (encoding.never_negative or ()) else -np.inf for name in encoding.level_places]
    values = graph.add(
        "Add",
        level,
        graph.add("Mul", scale, graph.add("Mul", outputs, 1.0 if encoding.shrinkage is None else encoding.shrinkage)),
    )
    return graph.add("Where", graph.add("Less", level, 0.0), values, graph.add("Max", values, floors))


def _decode(graph: _Graph, encoding: Encoding, outputs: str) -> str:
    """Add the nodes that turn the network's `outputs` into probabilities, or into values in the user's units."""
    if encoding.is_of_classes:
        logits = graph.add("Mul", outputs, [0.0, 1.0]) if encoding.outputs == 1 else outputs
        return graph.add("Softmax", logits, axis=1)
    if encoding.level_places:
        values = _from_levels(graph, encoding, outputs)
    else:
        scales = [encoding.scale_of(target.name) for target in encoding.targets]
        shifted = graph.add("Add", outputs, [scale.offset for scale in scales])
        values = graph.add("Mul", shifted, [scale.divisor for scale in scales])
    if not encoding.ranges:
        return values
    lows, highs = zip(*(encoding.ranges.get(one.name, (-np.inf, np.inf)) for one in encoding.targets), strict=True)
    return graph.add("Min", graph.add("Max", values, lows), highs)


def _one_draw(graph: _Graph, model: Model, values: str, parameters: Sequence[Operand]) -> str:
    """Add the nodes that predict from the scaled inputs `values` with one draw, and return the result's name.

    `parameters` holds each layer's matrix, and then its biases.
    """
    for place, (matrix, biases) in enumerate(zip(parameters[::2], parameters[1::2], strict=True)):
        values = _activate(graph, model.network.activation, values) if place else values
        values = graph.add("Add", graph.add("MatMul", values, matrix), biases)
    bound = model.network.output_bound
    return _decode(graph, model.encoding, graph.add("Clip", values, -bound, bound))


def _parameters(model: Model) -> Iterator[Floats]:
    """Yield each layer's matrices, [draws, fan_in, units], and then its biases, [draws, units]."""
    for layer in model.network.layers:
        blocks = model.weights[:, layer.parameters].reshape(-1, layer.units, layer.fan_in + 1)
        yield from (blocks[:, :, :-1].transpose(0, 2, 1), blocks[:, :, -1])


def _mean(graph: _Graph, model: Model, scaled: str, start: str) -> str:
    """Add a loop that adds the draws' weighted predictions to the tensor `start`, and return the result's name.

    It takes one draw at a time, so that memory does not grow with the number of draws.
    """

    def declared(*names: str) -> list[ValueInfoProto]:
        return [helper.make_tensor_value_info(name, TensorProto.DOUBLE, None) for name in names]

    body, parameters = _Graph(graph.numbers), list(_parameters(model))
    names = [f"parameters_{place}" for place in range(len(parameters))]
    total = body.add("Add", "total", body.add("Mul", _one_draw(body, model, scaled, names), "share"))
    step = helper.make_graph(body.nodes, "draw", declared("total", "share", *names), declared(total), body.constants)
    return graph.add("Scan", start, model.shares, *parameters, body=step, num_scan_inputs=1 + len(names))


def _pick_class(graph: _Graph, decision: Decision, chances: str) -> None:
    """Add the output `class`: each row's place among the labels, or −1 where it lacks an input."""
    if decision.costs:
        picked = graph.add("ArgMin", graph.add("MatMul", chances, np.array(decision.costs)), axis=1)
    else:
        picked = graph.add("Greater", _columns(graph, chances, [1]), float(expit(decision.least_logit)))
    first = _columns(graph, chances, [0])
    # NaN is the one value that does not equal itself.
    places = graph.add(
        "Where", graph.add("Equal", first, first), graph.add("Cast", picked, to=TensorProto.DOUBLE), -1.0
    )
    graph.add("Cast", places, to=TensorProto.INT64, output="class")


def to_onnx(model: Model, predictor: Predictor, precision: Precision = "float32") -> bytes:
    """Export one of a model's predictors as the bytes of an ONNX file, whose input and output have this `precision`.

    The graph takes `inputs` [rows, inputs] in the user's units, and gives `values` or `probabilities`. It also gives
    `lower` and `upper` if intervals go around this predictor, and `class` if the model has a decision rule.
    """
    encoding, graph, kind = model.encoding, _Graph(count()), _TYPES[precision]
    targets = [target.name for target in encoding.targets]
    output, columns = "probabilities" if encoding.is_of_classes else "values", encoding.output_names

    inputs = [item.facts.to_dict() for item in encoding.inputs]
    ends = {"lower": "Sub", "upper": "Add"} if model.has_interval and predictor == model.leading else {}
    inputs += [{"column": targets[0], "role": side} for side in ("below", "above") if model.has_interval]
    given, scaled = graph.add("Cast", "inputs", to=TensorProto.DOUBLE, output="given"), _scaled(graph, encoding)
    # Zeros, but NaN in a row that lacks an input, which clipping might otherwise turn into a number.
    start = graph.add("MatMul", given, np.zeros((len(inputs), len(columns))))
    if (index := model.index_of(predictor)) is None:
        result = _mean(graph, model, scaled, start)
    else:
        result = graph.add(
            "Add", start, _one_draw(graph, model, scaled, [stack[index] for stack in _parameters(model)])
        )
    graph.add("Cast", result, to=kind, output=output)

    for place, (name, operator) in enumerate(ends.items(), len(encoding.inputs)):
        graph.add("Cast", graph.add(operator, result, _columns(graph, given, [place])), to=kind, output=name)
    takes = helper.make_tensor_value_info("inputs", kind, ["rows", len(inputs)])
    gives = [helper.make_tensor_value_info(name, kind, ["rows", len(columns)]) for name in (output, *ends)]
    if encoding.decision:
        _pick_class(graph, encoding.decision, result)
        gives.append(helper.make_tensor_value_info("class", TensorProto.INT64, ["rows", 1]))
    exported = helper.make_model(
        helper.make_graph(graph.nodes, predictor, [takes], gives, graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="ergocert",
        producer_version=version("ergocert"),
    )
    facts = {
        "predictor": predictor,
        "targets": targets,
        "horizon": encoding.horizon,
        "steps": encoding.steps or 1,
        "inputs": inputs,
        "outputs": columns,
        **(encoding.decision.to_dict() if encoding.decision else {}),
        "draws_sha256": hashlib.sha256(model.to_safetensors()).hexdigest(),
    }
    helper.set_model_props(exported, {"ergocert": json.dumps(facts)})
    return bytes(exported.SerializeToString())
