"""Explicit vector code for Numba kernels.

LLVM neither keeps a row in registers nor fuses dot products by itself. A `primitive` is a Python function that
runs once, at compile time, and writes LLVM instructions through `Code`; its Python loops unroll. Addresses are
plain integers, and an array argument stands for the address of its data.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from w2vcli.kernels.jit import LANES, Compiled, cpu_has

if TYPE_CHECKING:
    from numba.core.base import BaseContext
    from numba.core.typing import Signature

BYTE, INT, LONG, FLOAT = ir.IntType(8), ir.IntType(32), ir.IntType(64), ir.FloatType()
VECTOR = ir.VectorType(FLOAT, LANES)
VECTOR_BYTES = 4 * LANES
OCTET = ir.VectorType(FLOAT, 8)
LINE_BYTES = 64


def _operator(on_integers: str, on_floats: str = "") -> Callable[["Value", "Operand"], "Value"]:
    def apply(self: "Value", other: "Operand") -> "Value":
        name = on_floats if getattr(self.raw.type, "element", self.raw.type) == FLOAT else on_integers
        return Value(self.builder, getattr(self.builder, name)(self.raw, self.like(other).raw))

    return apply


class Value:
    """An LLVM scalar or vector with Python's operators."""

    def __init__(self, builder: ir.IRBuilder, raw: ir.Value) -> None:
        self.builder, self.raw = builder, raw

    __add__ = __radd__ = _operator("add", "fadd")
    __mul__ = __rmul__ = _operator("mul", "fmul")
    __sub__ = _operator("sub", "fsub")
    __truediv__ = _operator("sdiv", "fdiv")
    __and__ = _operator("and_")
    __or__ = _operator("or_")
    __lshift__ = _operator("shl")
    __rshift__ = _operator("ashr")

    def like(self, other: "Operand") -> "Value":
        """A Python number as a constant of this value's type."""
        if isinstance(other, Value):
            return other
        kind = self.raw.type
        return Value(self.builder, ir.Constant(kind, [other] * kind.count if hasattr(kind, "count") else other))

    def _pick(self, comparison: str, other: "Operand") -> "Value":
        raw = self.like(other).raw
        compare = self.builder.icmp_signed if self.raw.type == LONG else self.builder.fcmp_ordered
        return Value(self.builder, self.builder.select(compare(comparison, self.raw, raw), self.raw, raw))

    def at_most(self, other: "Operand") -> "Value":
        return self._pick("<", other)

    def at_least(self, other: "Operand") -> "Value":
        return self._pick(">", other)

    def bits_as(self, element: ir.Type) -> "Value":
        return Value(self.builder, self.builder.bitcast(self.raw, ir.VectorType(element, self.raw.type.count)))

    def shuffle(self, other: "Value", lanes: Sequence[int]) -> "Value":
        mask = ir.Constant(ir.VectorType(INT, len(lanes)), list(lanes))
        return Value(self.builder, self.builder.shuffle_vector(self.raw, other.raw, mask))

    def lane(self, index: int) -> "Value":
        return Value(self.builder, self.builder.extract_element(self.raw, INT(index)))

    def spread(self, kind: ir.Type = VECTOR) -> "Value":
        """This scalar in every lane."""
        first = Value(self.builder, self.builder.insert_element(ir.Constant(kind, None), self.raw, INT(0)))
        return first.shuffle(first, [0] * kind.count)


Operand = Value | float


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

    def __init__(self, builder: ir.IRBuilder) -> None:
        self.builder = builder

    def zero(self, kind: ir.Type = VECTOR) -> Value:
        return Value(self.builder, ir.Constant(kind, None))

    def load(self, address: Value, kind: ir.Type = VECTOR) -> Value:
        return Value(self.builder, self.builder.load(self.builder.inttoptr(address.raw, kind.as_pointer()), align=1))

    def store(self, address: Value, value: Value) -> None:
        self.builder.store(value.raw, self.builder.inttoptr(address.raw, value.raw.type.as_pointer()), align=1)

    def call(self, name: str, returns: ir.Type, *arguments: "Value | ir.Value") -> Value:
        raw = [argument.raw if isinstance(argument, Value) else argument for argument in arguments]
        kind = ir.FunctionType(returns, [argument.type for argument in raw])
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return Value(self.builder, self.builder.call(function, raw))

    def addresses(self, start: Value, count: int) -> list[Value]:
        return [self.load(start + 8 * index, LONG) for index in range(count)]

    def prefetch(self, address: Value) -> None:
        pointer = self.builder.inttoptr(address.raw, BYTE.as_pointer())
        self.call("llvm.prefetch.p0i8", ir.VoidType(), pointer, INT(1), INT(3), INT(1))

    def choose(self, left: Value, comparison: str, right: Value, if_so: Value, otherwise: Value) -> Value:
        holds = self.builder.icmp_signed(comparison, left.raw, right.raw)
        return Value(self.builder, self.builder.select(holds, if_so.raw, otherwise.raw))

    def loop(self, count: Value | int) -> Iterator[Value]:
        """The body of a `for` over this is written once, and runs `count` times."""
        with cgutils.for_range(self.builder, self.zero(LONG).like(count).raw) as loop:
            yield Value(self.builder, loop.index)

    def spans(self, vectors: Value, sizes: Sequence[int]) -> Iterator[list[Value]]:
        """The byte offsets of a row's vectors: as many spans of the first size as fit, then of the next."""
        done = vectors.like(0)
        for size in sizes:
            turns = (vectors - done) / size
            for turn in self.loop(turns):
                yield [(done + turn * size + part) * VECTOR_BYTES for part in range(size)]
            done += turns * size

    def multiply_add(self, left: Value, right: Operand, addend: Operand) -> Value:
        kind = left.raw.type
        return self.call(f"llvm.fmuladd.v{kind.count}f32", kind, left, left.like(right), left.like(addend))

    def exp(self, power: Value, degree: int = 5) -> Value:
        """e to a power within ±87, as 2^whole * 2^fraction. The relative error is 3e-6 at degree 5."""
        binary = power * math.log2(math.e)
        shifted = binary + 1.5 * 2**23  # leaves the nearest integer in the low bits
        fraction = binary - (shifted - 1.5 * 2**23)
        result = self.polynomial(
            fraction, [math.log(2) ** order / math.factorial(order) for order in range(degree + 1)]
        )
        return (result.bits_as(INT) + (shifted.bits_as(INT) << 23)).bits_as(FLOAT)

    def log(self, value: Value) -> Value:
        """The logarithm of a positive number, to 1e-4: its exponent, and a polynomial in its mantissa."""
        bits = value.bits_as(INT)
        exponent = Value(self.builder, self.builder.sitofp(((bits >> 23) - 127).raw, value.raw.type))
        fraction = ((bits & 0x007FFFFF) | 0x3F800000).bits_as(FLOAT) - 1.0
        series = self.polynomial(fraction, [0.99745, -0.47128, 0.22569, -0.05875])
        return self.multiply_add(exponent, math.log(2), series * fraction)

    def polynomial(self, value: Value, terms: Sequence[float]) -> Value:
        """`terms` starts with the constant."""
        result = value.like(terms[-1])
        for term in reversed(terms[:-1]):
            result = self.multiply_add(result, value, term)
        return result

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

    def prefetch_span(self, rows: Sequence[Value], offsets: Sequence[Value]) -> None:
        """A kernel spreads these over its arithmetic: in one burst, prefetches wait for each other."""
        for offset, row in itertools.product(offsets[:: LINE_BYTES // VECTOR_BYTES], rows):
            self.prefetch(row + offset)

    def trailing_zeros(self, bits: Value) -> Value:
        return self.call("llvm.cttz.i64", LONG, bits, ir.IntType(1)(0))

    def count_bits(self, bits: Value) -> Value:
        return self.call("llvm.ctpop.i64", LONG, bits)

    def as_float(self, integer: Value) -> Value:
        return Value(self.builder, self.builder.sitofp(integer.raw, FLOAT))

    def totals(self, *octets: Sequence[Value]) -> Value:
        """For each list of up to eight vectors, eight lanes that hold their sums: a transpose that adds as it goes."""
        if LANES == 16 and len(octets) == 2:
            quads = [quad for vectors in octets for quad in (_quads(vectors) * 2)[:2]]
            return _merged(_merged(quads, 4, 16), 4, 16)[0]
        narrow = [[vector if LANES == 8 else _halved(vector) for vector in vectors] for vectors in octets]
        first, *second = (_merged(_quads(vectors), 4, 8)[0] for vectors in narrow)
        return first.shuffle(second[0], range(16)) if second else first


def _merged(vectors: Sequence[Value], unit: int, block: int) -> list[Value]:
    """Two vectors become one: in each block of lanes, the first's and then the second's sums of adjacent units."""
    count, vectors = vectors[0].raw.type.count, [*vectors, vectors[-1]]  # an odd one out is paired with itself
    evens = [
        side + start + lane
        for start in range(0, count, block)
        for side in (0, count)
        for lane in range(block)
        if lane // unit % 2 == 0
    ]
    odds = [lane + unit for lane in evens]
    return [a.shuffle(b, evens) + a.shuffle(b, odds) for a, b in zip(vectors[::2], vectors[1::2])]


def _quads(vectors: Sequence[Value]) -> list[Value]:
    """Four vectors become one, with a lane for each in every block of four."""
    return _merged(_merged(vectors, 1, 4), 1, 4)


def _halved(vector: Value) -> Value:
    count = vector.raw.type.count
    return vector.shuffle(vector, range(count // 2)) + vector.shuffle(vector, range(count // 2, count))


def primitive(emit: Callable[..., Value | None], returns: types.Type = types.void) -> Compiled:
    """Make `emit(code, *values)` callable from kernels. Integers arrive as int64 and floats as float32."""

    def generate(
        context: "BaseContext", builder: ir.IRBuilder, signature: "Signature", packed: Sequence[ir.Value]
    ) -> ir.Value:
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
    def typed(typing_context: object, *arguments: types.Type) -> "tuple[Signature, Callable[..., ir.Value]]":
        return returns(types.StarArgTuple.from_types(arguments)), generate

    return typed


def vectors_in(width: int) -> int:
    return -(-width // LANES)


address_of = primitive(lambda code, array: array, types.int64)
read_long = primitive(lambda code, address: code.load(address, LONG), types.int64)
read_int = primitive(lambda code, address: code.load(address, INT), types.int32)
write_long = primitive(Code.store)
prefetch = primitive(Code.prefetch)
trailing_zeros = primitive(Code.trailing_zeros, types.int64)
count_bits = primitive(Code.count_bits, types.int64)
