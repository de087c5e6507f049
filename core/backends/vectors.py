"""A numba type that holds one float32 for each row of a tile, as a single LLVM vector.

LLVM splits it over whatever registers the processor has, so a unit's running sums never touch
memory. Wherever a vector is expected, a plain number stands for that number in every row.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

TILE = 128
LANES = 16

# numba compiles these names; Python never holds such a value.
Vector = Any

_FLOATS = ir.VectorType(ir.FloatType(), TILE)
_INTEGERS = ir.VectorType(ir.IntType(32), TILE)
_LANE_FLOATS = ir.VectorType(ir.FloatType(), LANES)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="TileVector")


_vector = _VectorType()


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)  # type: ignore[no-untyped-call]


def _pick(builder: Any, vector: Any, positions: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(positions)), positions)
    return builder.shuffle_vector(vector, vector, mask)


def _spread(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == _vector:
        return value
    number = context.cast(builder, value, numba_type, types.float32)
    first = builder.insert_element(ir.Constant(_FLOATS, ir.Undefined), number, ir.IntType(32)(0))
    return _pick(builder, first, [0] * TILE)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, vector_type: Any) -> Any:
    """The address of the n-th vector of a contiguous float32 array: a call's first two arguments."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    first = builder.gep(array.data, [builder.mul(index, index.type(vector_type.count))])
    return builder.bitcast(first, vector_type.as_pointer())


def _call(builder: Any, name: str, *operands: Any) -> Any:
    vector_type = operands[0].type
    function_type = ir.FunctionType(vector_type, [vector_type] * len(operands))
    full_name = f"llvm.{name}.v{vector_type.count}f32"
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, full_name), operands)


def _rowwise(emit: Callable[..., Any]) -> Any:
    """Make a compiled function from `emit(builder, *vectors)`."""

    def type_call(typing_context: Any, *operands: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = cgutils.unpack_tuple(builder, arguments[0])
            pairs = zip(values, operands, strict=True)
            return emit(builder, *(_spread(context, builder, value, kind) for value, kind in pairs))

        return _vector(types.StarArgTuple.from_types(operands)), generate

    return intrinsic(type_call)


def _choose(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), then, otherwise)


def _power_of_two(builder: Any, exponent: Any) -> Any:
    biased = builder.add(builder.fptosi(exponent, _INTEGERS), ir.Constant(_INTEGERS, [127] * TILE))
    return builder.bitcast(builder.shl(biased, ir.Constant(_INTEGERS, [23] * TILE)), _FLOATS)


spread = _rowwise(lambda builder, value: value)
absolute = _rowwise(lambda builder, value: _call(builder, "fabs", value))
nearest_integer = _rowwise(lambda builder, value: _call(builder, "rint", value))
multiply_add = _rowwise(lambda builder, a, b, c: _call(builder, "fmuladd", a, b, c))
maximum = _rowwise(lambda builder, a, b: _choose(builder, a, b, a, b))
minimum = _rowwise(lambda builder, a, b: _choose(builder, b, a, a, b))
where_greater = _rowwise(_choose)
power_of_two = _rowwise(_power_of_two)


def _define_operator(symbol: Callable[[Any, Any], Any], instruction: str) -> None:
    compiled = _rowwise(lambda builder, a, b: getattr(builder, instruction)(a, b))

    def implement(a: Any, b: Any) -> Any:
        return (lambda a, b: compiled(a, b)) if _vector in (a, b) else None

    implement.__annotations__ = {}  # numba wants the same signature as the lambda's
    overload(symbol, jit_options={"forceinline": True})(implement)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _type_load(typing_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, _FLOATS), align=4)

    return _vector(array, index), generate


def _type_load_node(typing_context: Any, hidden: Any, node: Any, tiles: Any, first: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        index, start, columns = (
            context.cast(builder, arguments[at], signature.args[at], types.intp) for at in (1, 3, 4)
        )
        local, shared = (context.make_array(signature.args[at])(context, builder, arguments[at]).data for at in (0, 2))
        shared = builder.gep(shared, [builder.mul(start, start.type(TILE))])
        base = builder.select(builder.icmp_signed("<", index, columns), shared, local)
        return builder.load(builder.gep(builder.bitcast(base, _FLOATS.as_pointer()), [index]), align=4)

    return _vector(hidden, node, tiles, first, count), generate


def _type_store(typing_context: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, _FLOATS), align=4)

    return types.void(array, index, vector), generate


def _type_add_products(typing_context: Any, array: Any, index: Any, left: Any, right: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, _LANE_FLOATS)
        parts = [
            [_pick(builder, vector, list(range(start, start + LANES))) for vector in arguments[2:]]
            for start in range(0, TILE, LANES)
        ]
        # Two chains, since each multiply-add waits for the one before it.
        totals = [builder.load(address, align=4), builder.fmul(*parts[0])]
        for place, pair in enumerate(parts[1:]):
            totals[place % 2] = _call(builder, "fmuladd", *pair, totals[place % 2])
        builder.store(builder.fadd(*totals), address, align=4)

    return types.void(array, index, left, right), generate


# load(array, n) and store(array, n, vector) reach the n-th run of TILE numbers.
load: Any = intrinsic(_type_load)
store: Any = intrinsic(_type_store)
# add_products(array, n, a, b) folds a·b into the n-th run of LANES numbers, in a fixed order.
add_products: Any = intrinsic(_type_add_products)
# load_node(values, n, tiles, first, count) is load(tiles, first + n) if n < count, or else load(values, n).
load_node: Any = intrinsic(_type_load_node)
