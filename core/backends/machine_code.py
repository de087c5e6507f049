"""This module turns Python functions into machine code, through LLVM.

A *writer* is a Python function that runs once, on stand-ins for its arguments. Arithmetic on those, and the `loop` and
`when` blocks, record instructions. That compiles in a fraction of a second, so nothing is ever cached on disk.
"""

import ctypes
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding, ir

INDEX, SINGLE, DOUBLE = ir.IntType(64), ir.FloatType(), ir.DoubleType()
_ELEMENTS = {np.dtype(np.int64): INDEX, np.dtype(np.float32): SINGLE, np.dtype(np.float64): DOUBLE}
_REGISTERS_IN_TILE = 8  # enough sums at once to hide a multiply-add's latency

_compiling = threading.Lock()
_builders: list[Any] = []


def builder() -> Any:
    """Return LLVM's instruction builder for the function that is being written."""
    return _builders[-1]


class Processor(NamedTuple):
    """A processor is the CPU that code is compiled for, by LLVM's name for it and its list of features."""

    name: str
    features: str

    @classmethod
    def host(cls) -> "Processor":
        """Return this machine's processor."""
        return cls(binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten())

    @property
    def lanes(self) -> int:
        """Return how many float32 numbers fit in one vector register."""
        features = self.features.split(",")
        return 16 if "+avx512f" in features else 8 if "+avx" in features else 4

    @property
    def tile(self) -> int:
        """Return how many rows the kernel works on at once."""
        return _REGISTERS_IN_TILE * self.lanes


def _as_type(operand: "Operand", kind: Any) -> Any:
    """Convert an operand to an LLVM type. Where a vector is expected, one number is repeated in every place."""
    if not isinstance(operand, Value):
        return ir.Constant(kind, operand)
    value = operand.code
    if value.type == kind:
        return value
    if not isinstance(kind, ir.VectorType):
        return builder().fpext(value, kind) if kind == DOUBLE else builder().fptrunc(value, kind)
    first = builder().insert_element(ir.Constant(kind, None), _as_type(operand, kind.element), INDEX(0))
    return builder().shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), kind.count), None))


def alike(*operands: "Operand") -> list[Any]:
    """Convert operands to one LLVM type: that of the first vector among them, or else of the first `Value`."""
    kinds = [one.code.type for one in operands if isinstance(one, Value)]
    kind = next((kind for kind in kinds if isinstance(kind, ir.VectorType)), kinds[0] if kinds else INDEX)
    return [_as_type(one, kind) for one in operands]


def _arithmetic(whole: str, real: str, is_reflected: bool = False) -> Callable[["Value", "Operand"], "Value"]:
    """Make an operator for `Value`, which emits the instruction `whole` for integers and `real` for floats."""

    def operate(self: "Value", other: "Operand") -> "Value":
        left, right = alike(other, self) if is_reflected else alike(self, other)
        return Value(getattr(builder(), whole if isinstance(left.type, ir.IntType) else real)(left, right))

    return operate


def _comparison(symbol: str) -> Callable[["Value", "Operand"], "Value"]:
    """Make a comparison operator for `Value`, which emits an integer or a floating-point comparison."""

    def compare(self: "Value", other: "Operand") -> "Value":
        left, right = alike(self, other)
        emit = builder().icmp_signed if isinstance(left.type, ir.IntType) else builder().fcmp_ordered
        return Value(emit(symbol, left, right))

    return compare


@dataclass(frozen=True, eq=False)
class Value:
    """A value stands in for a number, a flag or a vector that is known only when the compiled code runs."""

    code: Any

    __add__, __radd__ = _arithmetic("add", "fadd"), _arithmetic("add", "fadd", is_reflected=True)
    __sub__, __rsub__ = _arithmetic("sub", "fsub"), _arithmetic("sub", "fsub", is_reflected=True)
    __mul__, __truediv__ = _arithmetic("mul", "fmul"), _arithmetic("sdiv", "fdiv")
    __rtruediv__ = _arithmetic("sdiv", "fdiv", is_reflected=True)
    __and__ = _arithmetic("and_", "and_")
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("<", "<=", ">", ">="))
    equals = _comparison("==")

    def differs(self, other: "Operand") -> "Value":
        """Return a flag for whether the two are unequal. A NaN differs from everything."""
        return Value(builder().not_(self.equals(other).code))

    def __bool__(self) -> bool:
        raise TypeError("Use `when` or `where` for a condition that is not known yet.")


Operand = Value | float


def where(condition: Value, then: Operand, otherwise: Operand) -> Value:
    """Select `then` where the condition holds and `otherwise` elsewhere, with no branch."""
    return Value(builder().select(condition.code, *alike(then, otherwise)))


@dataclass(frozen=True)
class Array:
    """An array stands in for flat memory in the compiled code. Nothing checks its indices."""

    pointer: Any
    element: Any

    def at(self, index: Operand) -> "Array":
        """Return the part of the array that starts at `index`."""
        return Array(builder().gep(self.pointer, [_as_type(index, INDEX)], source_etype=self.element), self.element)

    def in_vectors(self, length: int) -> "Array":
        """View the same memory as an array of vectors, each of `length` elements."""
        return Array(self.pointer, ir.VectorType(self.element, length))

    def unless(self, condition: Value, other: "Array") -> "Array":
        """Return this array, or `other` if the condition holds when the code runs."""
        return Array(builder().select(condition.code, other.pointer, self.pointer), self.element)

    def __getitem__(self, index: Operand) -> Value:
        return Value(builder().load(self.at(index).pointer, align=4, typ=self.element))

    def __setitem__(self, index: Operand, value: Operand) -> None:
        builder().store(_as_type(value, self.element), self.at(index).pointer, align=4)


class Variable:
    """A variable holds a value that the compiled code's loops can change. LLVM keeps it in registers."""

    def __init__(self, first: Operand, kind: Any = INDEX) -> None:
        with builder().goto_entry_block():
            self._slot = builder().alloca(kind)
        self._kind, self.value = kind, first

    @property
    def value(self) -> Value:
        return Value(builder().load(self._slot, typ=self._kind))

    @value.setter
    def value(self, value: Operand) -> None:
        builder().store(_as_type(value, self._kind), self._slot)


@contextmanager
def when(condition: Value) -> Iterator[None]:
    """Record the block's instructions so that they run only if the condition holds."""
    with builder().if_then(condition.code):
        yield


@contextmanager
def loop(start: Operand, stop: Operand, step: int = 1) -> Iterator[Value]:
    """Record the block's instructions as a loop over `range(start, stop, step)`, and yield the loop's index."""
    counter, code = Variable(start), builder()
    test, body, after = (code.append_basic_block() for _ in range(3))
    code.branch(test)
    code.position_at_end(test)
    index = counter.value
    code.cbranch((index < stop if step > 0 else index > stop).code, body, after)
    code.position_at_end(body)
    yield index
    counter.value = index + step
    code.branch(test)
    code.position_at_end(after)


def call(compiled: Any, *arguments: Any) -> None:
    """Record a call to a function from `compile_writer`, which is quicker than writing it again in place."""
    values = [
        leaf.pointer if isinstance(leaf, Array) else _as_type(leaf, kind)
        for leaf, kind in zip(_leaves(arguments), compiled.kinds, strict=True)
    ]
    address = ctypes.cast(compiled, ctypes.c_void_p).value
    binding.add_symbol(name := f"compiled_{address}", address)
    builder().call(ir.Function(builder().module, ir.FunctionType(ir.VoidType(), compiled.kinds), name), values)


def _leaves(argument: Any) -> list[Any]:
    """Flatten nested tuples into a list of their items."""
    return [leaf for part in argument for leaf in _leaves(part)] if isinstance(argument, tuple) else [argument]


def _stand_in(example: Any, parameters: Iterator[Any]) -> Any:
    """Mirror an example argument with an `Array` or a `Value` for each item, from the function's `parameters`."""
    if isinstance(example, tuple):
        return getattr(type(example), "_make", tuple)(_stand_in(part, parameters) for part in example)
    parameter = next(parameters)
    return Array(parameter, _ELEMENTS[example.dtype]) if isinstance(example, np.ndarray) else Value(parameter)


def passed(*arguments: Any) -> list[float]:
    """Flatten arguments into the numbers and addresses that compiled code takes.

    Arrays must be contiguous, and must outlive the call.
    """
    return [leaf.ctypes.data if isinstance(leaf, np.ndarray) else leaf for leaf in _leaves(arguments)]


def _types(leaf: Any) -> tuple[Any, Any]:
    """Return the LLVM type and the ctypes type in which an argument is passed."""
    if isinstance(leaf, np.ndarray):
        return ir.PointerType(), ctypes.c_void_p
    return (SINGLE, ctypes.c_float) if isinstance(leaf, float) else (INDEX, ctypes.c_int64)


def _written(writer: Callable[..., None], examples: tuple[Any, ...], kinds: tuple[Any, ...]) -> Any:
    """Run a writer on stand-ins for the examples, and return the LLVM module that it recorded."""
    module = ir.Module()
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), kinds), "run")
    entry, body = function.append_basic_block(), function.append_basic_block()
    ir.IRBuilder(entry).branch(body)
    _builders.append(ir.IRBuilder(body))
    try:
        writer(*_stand_in(examples, iter(function.args)))
        builder().ret_void()
    finally:
        _builders.pop()
    return binding.parse_assembly(str(module))


def compile_writer(writer: Callable[..., None], processor: Processor, *examples: Any) -> Callable[..., None]:
    """Compile a writer into a function for arguments of the examples' types, which releases the GIL as it runs.

    The examples may be arrays, whole numbers, floats, and tuples of those. Call the result with `passed` arguments.
    """
    kinds, c_kinds = zip(*map(_types, _leaves(examples)), strict=True)
    with _compiling:
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        target = binding.Target.from_triple(binding.get_process_triple())
        machine = target.create_target_machine(processor.name, processor.features, jit=True)
        module = _written(writer, examples, kinds)
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        module.verify()
        options = binding.create_pipeline_tuning_options(speed_level=2)
        options.loop_unrolling = options.loop_vectorization = False
        passes = binding.create_pass_builder(machine, options)
        passes.getModulePassManager().run(module, passes)
        engine = binding.create_mcjit_compiler(module, machine)
        engine.finalize_object()
    function: Any = ctypes.CFUNCTYPE(None, *c_kinds)(engine.get_function_address("run"))
    function.kinds, function.engine = kinds, engine  # which owns the code's memory
    return function  # type: ignore[no-any-return]
