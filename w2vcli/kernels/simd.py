"""Explicit vector code for Numba kernels.

LLVM neither keeps a row in registers nor fuses dot products by itself. A `primitive` is a Python function that
runs once, at compile time, and writes LLVM instructions through `Code`; its Python loops unroll. Addresses are
plain integers, and an array argument stands for the address of its data.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from w2vcli.kernels.jit import LANES, Compiled, cpu_has

BYTE, INT, LONG, FLOAT = ir.IntType(8), ir.IntType(32), ir.IntType(64), ir.FloatType()
VECTOR = ir.VectorType(FLOAT, LANES)
VECTOR_BYTES = 4 * LANES
OCTET = ir.VectorType(FLOAT, 8)
LINE_BYTES = 64


def _operator(on_integers: str, on_floats: str = "") -> Callable[["Value", Any], "Value"]:
    def apply(self: "Value", other: Any) -> "Value":
        name = on_floats if getattr(self.raw.type, "element", self.raw.type) == FLOAT else on_integers
        return Value(self.builder, getattr(self.builder, name)(self.raw, self.like(other).raw))

    return apply


class Value:
    """An LLVM scalar or vector with Python's operators."""

    def __init__(self, builder: Any, raw: Any) -> None:
        self.builder, self.raw = builder, raw

    __add__ = __radd__ = _operator("add", "fadd")
    __mul__ = __rmul__ = _operator("mul", "fmul")
    __sub__ = _operator("sub", "fsub")
    __truediv__ = _operator("sdiv", "fdiv")
    __and__ = _operator("and_")
    __or__ = _operator("or_")
    __lshift__ = _operator("shl")
    __rshift__ = _operator("ashr")

    def like(self, other: Any) -> "Value":
        """A Python number as a constant of this value's type."""
        if isinstance(other, Value):
            return other
        kind = self.raw.type
        return Value(self.builder, ir.Constant(kind, [other] * kind.count if hasattr(kind, "count") else other))

    def _pick(self, comparison: str, other: Any) -> "Value":
        other = self.like(other).raw
        compare = self.builder.icmp_signed if self.raw.type == LONG else self.builder.fcmp_ordered
        return Value(self.builder, self.builder.select(compare(comparison, self.raw, other), self.raw, other))

    def at_most(self, other: Any) -> "Value":
        return self._pick("<", other)

    def at_least(self, other: Any) -> "Value":
        return self._pick(">", other)

    def bits_as(self, element: Any) -> "Value":
        return Value(self.builder, self.builder.bitcast(self.raw, ir.VectorType(element, self.raw.type.count)))

    def shuffle(self, other: "Value", lanes: Sequence[int]) -> "Value":
        mask = ir.Constant(ir.VectorType(INT, len(lanes)), list(lanes))
        return Value(self.builder, self.builder.shuffle_vector(self.raw, other.raw, mask))

    def lane(self, index: int) -> "Value":
        return Value(self.builder, self.builder.extract_element(self.raw, INT(index)))

    def spread(self, kind: Any = VECTOR) -> "Value":
        """This scalar in every lane."""
        first = Value(self.builder, self.builder.insert_element(ir.Constant(kind, None), self.raw, INT(0)))
        return first.shuffle(first, [0] * kind.count)


class Variable:
    """A value that changes inside a run-time loop. LLVM keeps it in a register."""

    def __init__(self, start: Value) -> None:
        self._builder = start.builder
        self._slot = cgutils.alloca_once(start.builder, start.raw.type)
        self.value = start

    @property
    def value(self) -> Value:
        return Value(self._builder, self._builder.load(self._slot))

    @value.setter
    def value(self, new: Value) -> None:
        self._builder.store(new.raw, self._slot)

    def add_product(self, left: Value, right: Value) -> None:
        self.value = Code(self._builder).multiply_add(left, right, self.value)


class Code:
    """Writes instructions at the place where a primitive is called."""

    def __init__(self, builder: Any) -> None:
        self.builder = builder

    def zero(self, kind: Any = VECTOR) -> Value:
        return Value(self.builder, ir.Constant(kind, None))

    def load(self, address: Value, kind: Any = VECTOR) -> Value:
        return Value(self.builder, self.builder.load(self.builder.inttoptr(address.raw, kind.as_pointer()), align=1))

    def store(self, address: Value, value: Value) -> None:
        self.builder.store(value.raw, self.builder.inttoptr(address.raw, value.raw.type.as_pointer()), align=1)

    def call(self, name: str, returns: Any, *arguments: Any) -> Value:
        raw = [getattr(argument, "raw", argument) for argument in arguments]
        kind = ir.FunctionType(returns, [argument.type for argument in raw])
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return Value(self.builder, self.builder.call(function, raw))

    def prefetch(self, address: Value) -> None:
        pointer = self.builder.inttoptr(address.raw, BYTE.as_pointer())
        self.call("llvm.prefetch.p0i8", ir.VoidType(), pointer, INT(1), INT(3), INT(1))

    def loop(self, count: Value | int) -> Iterator[Value]:
        """The body of a `for` over this is written once, and runs `count` times."""
        with cgutils.for_range(self.builder, self.zero(LONG).like(count).raw) as loop:
            yield Value(self.builder, loop.index)

    def columns(self, vectors: int) -> Iterator[tuple[Value | int, bool]]:
        """The byte offset of each vector in a row, and whether it starts a cache line."""
        per_line = LINE_BYTES // VECTOR_BYTES
        looped = vectors // per_line if vectors > 16 else 0
        if looped:
            for line in self.loop(looped):
                yield from ((line * LINE_BYTES + part * VECTOR_BYTES, part == 0) for part in range(per_line))
        yield from ((index * VECTOR_BYTES, index % per_line == 0) for index in range(looped * per_line, vectors))

    def multiply_add(self, left: Value, right: Any, addend: Any) -> Value:
        kind = left.raw.type
        return self.call(f"llvm.fmuladd.v{kind.count}f32", kind, left, left.like(right), left.like(addend))

    def exp(self, power: Value, degree: int = 5) -> Value:
        """e to a power within ±87, as 2^whole * 2^fraction. The relative error is 3e-6 at degree 5."""
        binary = power * math.log2(math.e)
        shifted = binary + 1.5 * 2**23  # leaves the nearest integer in the low bits
        fraction = binary - (shifted - 1.5 * 2**23)
        terms = [math.log(2) ** order / math.factorial(order) for order in range(degree + 1)]
        result = power.like(terms.pop())
        while terms:
            result = self.multiply_add(result, fraction, terms.pop())
        return (result.bits_as(INT) + (shifted.bits_as(INT) << 23)).bits_as(FLOAT)

    def inverse_root(self, value: Value) -> Value:
        """1/sqrt, to 12 bits or better."""
        if LANES == 8 and cpu_has("avx"):
            return self.call("llvm.x86.avx.rsqrt.ps.256", VECTOR, value)
        if LANES == 16 and cpu_has("avx512f"):
            return self.call("llvm.x86.avx512.rsqrt14.ps.512", VECTOR, value, value, ir.IntType(16)(-1))
        return value.like(1.0) / self.call(f"llvm.sqrt.v{LANES}f32", VECTOR, value)

    def total(self, vector: Value) -> Value:
        """The sum of a vector's lanes."""
        while vector.raw.type.count > 1:
            vector = _halved(vector)
        return vector.lane(0)

    def totals(self, vectors: Sequence[Value]) -> Value:
        """The sums of up to eight vectors, one in each lane of an octet: a transpose that adds as it goes."""
        level = [vector if LANES == 8 else _halved(vector) for vector in vectors]
        for low, step in (
            ((0, 8, 1, 9, 4, 12, 5, 13), 2),
            ((0, 1, 8, 9, 4, 5, 12, 13), 2),
            ((0, 1, 2, 3, 8, 9, 10, 11), 4),
        ):
            level += level[-1:] * (len(level) % 2)
            high = [lane + step for lane in low]
            level = [a.shuffle(b, low) + a.shuffle(b, high) for a, b in zip(level[::2], level[1::2])]
        return level[0]


def _halved(vector: Value) -> Value:
    count = vector.raw.type.count
    return vector.shuffle(vector, range(count // 2)) + vector.shuffle(vector, range(count // 2, count))


def primitive(emit: Callable[..., Value | None], returns: Any = types.void) -> Compiled:
    """Make `emit(code, *values)` callable from kernels. Integers arrive as int64 and floats as float32."""

    def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
        values = []
        for kind, raw in zip(signature.args[0], cgutils.unpack_tuple(builder, packed[0])):
            if isinstance(kind, types.Array):
                raw = builder.ptrtoint(context.make_array(kind)(context, builder, raw).data, LONG)
            else:
                raw = context.cast(builder, raw, kind, types.float32 if isinstance(kind, types.Float) else types.int64)
            values.append(Value(builder, raw))
        result = emit(Code(builder), *values)
        return context.get_dummy_value() if result is None else result.raw

    @intrinsic
    def typed(typing_context: Any, *arguments: Any) -> Any:
        return returns(types.StarArgTuple.from_types(arguments)), generate

    return typed


def vectors_in(width: int) -> int:
    return -(-width // LANES)


address_of = primitive(lambda code, array: array, types.int64)
read_long = primitive(lambda code, address: code.load(address, LONG), types.uint64)
prefetch = primitive(Code.prefetch)
trailing_zeros = primitive(lambda code, bits: code.call("llvm.cttz.i64", LONG, bits, ir.IntType(1)(1)), types.int64)
