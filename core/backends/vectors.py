"""This module writes operations on vectors that hold one float32 for each row of a tile.

LLVM splits such a vector over eight of the processor's registers, so a unit's running sums never touch memory.
"""

from typing import Any

from llvmlite import ir

from ergocert.core.backends.machine_code import DOUBLE, Array, Operand, Value, alike, builder, where

_WORD = ir.IntType(32)


def _intrinsic(name: str, *operands: Operand) -> Value:
    """Record a call to the LLVM intrinsic of this name, on vectors."""
    values = alike(*operands)
    kind, module = values[0].type, builder().module
    full_name = f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}"
    if full_name not in module.globals:
        ir.Function(module, ir.FunctionType(kind, [kind] * len(values)), full_name)
    return Value(builder().call(module.get_global(full_name), values))


def absolute(x: Value) -> Value:
    return _intrinsic("fabs", x)


def nearest_integer(x: Value) -> Value:
    return _intrinsic("rint", x)


def multiply_add(a: Operand, b: Operand, c: Operand) -> Value:
    """Return a·b + c, as one instruction where the processor has it."""
    return _intrinsic("fmuladd", a, b, c)


def square_root(x: Value) -> Value:
    """Return the square root of one number, which must not be a vector."""
    return Value(builder().call(builder().module.declare_intrinsic("llvm.sqrt", [x.code.type]), [x.code]))


def maximum(a: Value, b: Operand) -> Value:
    return where(a > b, a, b)


def minimum(a: Value, b: Operand) -> Value:
    return where(a < b, a, b)


def power_of_two(exponent: Value) -> Value:
    """Return 2 to the power of each float in a vector. They must be whole numbers."""
    code, floats = builder(), exponent.code.type
    words = ir.VectorType(_WORD, floats.count)
    biased = code.add(code.fptosi(exponent.code, words), ir.Constant(words, 127))
    return Value(code.bitcast(code.shl(biased, ir.Constant(words, 23)), floats))


def _split(vector: Any, length: int) -> list[Value]:
    """Split a vector into shorter vectors of `length` elements each."""
    masks = (list(range(start, start + length)) for start in range(0, vector.type.count, length))
    kind = ir.VectorType(_WORD, length)
    return [Value(builder().shuffle_vector(vector, vector, ir.Constant(kind, mask))) for mask in masks]


def add_products(lanes: Array, index: Operand, left: Value, right: Value) -> None:
    """Add the products left·right to the running sums in `lanes[index]`, one register wide, in a fixed order."""
    first, *others = zip(*(_split(one.code, lanes.element.count) for one in (left, right)), strict=True)
    # Two chains, since each multiply-add waits for the one before it.
    totals = [lanes[index], first[0] * first[1]]
    for place, (one, other) in enumerate(others):
        totals[place % 2] = multiply_add(one, other, totals[place % 2])
    lanes[index] = totals[0] + totals[1]


def total_of(vector: Value) -> Value:
    """Return the sum of a vector's elements."""
    total = vector.code
    while total.type.count > 1:
        low, high = _split(total, total.type.count // 2)
        total = (low + high).code
    return Value(builder().extract_element(total, _WORD(0)))


def drain(lanes: Array, index: Operand) -> Value:
    """Return the float64 total of the running sums in `lanes[index]`, and set them back to 0."""
    doubles = builder().fpext(lanes[index].code, ir.VectorType(DOUBLE, lanes.element.count))
    lanes[index] = 0.0
    return total_of(Value(doubles))
