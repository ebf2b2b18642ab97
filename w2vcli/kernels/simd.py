"""Explicit vector code for Numba kernels.

LLVM neither keeps a row in registers nor fuses dot products by itself. A `primitive` is a Python function that
runs once, at compile time, and writes LLVM instructions through `Code`; its Python loops unroll. Addresses are
plain integers, and an array argument stands for the address of its data.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from w2vcli.kernels.jit import LANES, Compiled, cpu_has

if TYPE_CHECKING:
    from numba.core.base import BaseContext
    from numba.core.typing import Signature

BYTE = ir.IntType(8)
INT = ir.IntType(32)
LONG = ir.IntType(64)
FLOAT = ir.FloatType()
VECTOR = ir.VectorType(FLOAT, LANES)
OCTET = ir.VectorType(FLOAT, 8)

INT_BYTES = 4
FLOAT_BYTES = 4
LONG_BYTES = 8
ADDRESS_BYTES = 8
VECTOR_BYTES = FLOAT_BYTES * LANES
LINE_BYTES = 64  # of the CPU's caches

# The layout of a float32.
_MANTISSA_BITS = 23
_MANTISSA_MASK = (1 << _MANTISSA_BITS) - 1
_EXPONENT_BIAS = 127
_BITS_OF_ONE = _EXPONENT_BIAS << _MANTISSA_BITS
_SIGN_BIT = -(1 << 31)
ROUNDER = 1.5 * 2**_MANTISSA_BITS  # adding this to a float leaves the nearest integer in the low bits of the sum

_LOG_TERMS = (0.99745, -0.47128, 0.22569, -0.05875)  # of a polynomial close to log(1 + x) / x between 0 and 1

Argument = Any  # a field of a named tuple that is a number in a kernel, and a `Value` in the primitive that it calls


def _operator(on_integers: str, on_floats: str = "") -> Callable[["Value", "Operand"], "Value"]:
    """A method of `Value` that writes one of two LLVM instructions, by the type of its operands."""

    def apply(self: "Value", other: "Operand") -> "Value":
        element = getattr(self.raw.type, "element", self.raw.type)
        name = on_floats if element == FLOAT else on_integers
        return Value(self.builder, getattr(self.builder, name)(self.raw, self.like(other).raw))

    return apply


class Value:
    """An LLVM scalar or vector with Python's operators."""

    def __init__(self, builder: ir.IRBuilder, raw: ir.Value) -> None:
        self.builder = builder
        self.raw = raw

    __add__ = __radd__ = _operator("add", "fadd")
    __mul__ = __rmul__ = _operator("mul", "fmul")
    __sub__ = _operator("sub", "fsub")
    __truediv__ = _operator("sdiv", "fdiv")
    __and__ = _operator("and_")
    __or__ = _operator("or_")
    __lshift__ = _operator("shl")
    __rshift__ = _operator("ashr")

    def __neg__(self) -> "Value":
        return self * -1.0

    def like(self, other: "Operand") -> "Value":
        """A Python number as a constant of this value's type."""
        if isinstance(other, Value):
            return other
        kind = self.raw.type
        constant = [other] * kind.count if isinstance(kind, ir.VectorType) else other
        return Value(self.builder, ir.Constant(kind, constant))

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

    def converted(self, instruction: str, kind: ir.Type) -> "Value":
        """This value as another type, by one of LLVM's casts: `trunc`, `zext`, `sitofp` or `bitcast`."""
        return Value(self.builder, getattr(self.builder, instruction)(self.raw, kind))

    def sign(self) -> "Value":
        """1 or -1 in each lane."""
        return ((self.bits_as(INT) & _SIGN_BIT) | _BITS_OF_ONE).bits_as(FLOAT)

    def exponent(self) -> "Value":
        """The integer e of each positive lane m * 2^e, where 1 <= m < 2."""
        return (self.bits_as(INT) >> _MANTISSA_BITS) - _EXPONENT_BIAS

    def mantissa(self) -> "Value":
        """The m of each positive lane m * 2^e."""
        return ((self.bits_as(INT) & _MANTISSA_MASK) | _BITS_OF_ONE).bits_as(FLOAT)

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
        """Call one of LLVM's intrinsic functions."""
        raw = [argument.raw if isinstance(argument, Value) else argument for argument in arguments]
        kind = ir.FunctionType(returns, [argument.type for argument in raw])
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return Value(self.builder, self.builder.call(function, raw))

    def zeros(self, count: int) -> list[Variable]:
        """Some running sums."""
        return [Variable(self.zero()) for _ in range(count)]

    def add_to(self, address: Value, value: Value) -> None:
        self.store(address, self.load(address, value.raw.type) + value)

    def _span_pointers(self, row: Value, offsets: Sequence[Value]) -> list[ir.Value]:
        """As constant steps from one pointer. Given sums of integers, LLVM would keep a register for each offset."""
        first = self.builder.inttoptr((row + offsets[0]).raw, VECTOR.as_pointer())
        return [self.builder.gep(first, [INT(part)]) for part in range(len(offsets))]

    def load_span(self, row: Value, offsets: Sequence[Value]) -> list[Value]:
        """Adjacent vectors of a row, at offsets that `spans` gave."""
        pointers = self._span_pointers(row, offsets)
        return [Value(self.builder, self.builder.load(pointer, align=1)) for pointer in pointers]

    def store_span(self, row: Value, offsets: Sequence[Value], vectors: Sequence[Value]) -> None:
        for pointer, vector in zip(self._span_pointers(row, offsets), vectors):
            self.builder.store(vector.raw, pointer, align=1)

    def address_at(self, start: Value, index: Value | int) -> Value:
        """One entry of a list of addresses."""
        return self.load(start + index * ADDRESS_BYTES, LONG)

    def addresses(self, start: Value, count: int) -> list[Value]:
        return [self.address_at(start, index) for index in range(count)]

    def float_at(self, start: Value, index: Value | int) -> Value:
        return self.load(start + index * FLOAT_BYTES, FLOAT)

    def floats(self, start: Value, count: int) -> list[Value]:
        return [self.float_at(start, index) for index in range(count)]

    def prefetch(self, address: Value, for_writing: bool = True) -> None:
        """A line that is fetched for writing leaves the other cores' caches."""
        pointer = self.builder.inttoptr(address.raw, BYTE.as_pointer())
        purpose = INT(int(for_writing))
        into_every_cache = INT(3)
        as_data = INT(1)
        self.call("llvm.prefetch.p0i8", ir.VoidType(), pointer, purpose, into_every_cache, as_data)

    def choose(self, left: Value, comparison: str, right: Value, if_so: Value, otherwise: Value) -> Value:
        """In each lane, `if_so` where the comparison of two integers holds, and `otherwise` elsewhere."""
        holds = self.builder.icmp_signed(comparison, left.raw, right.raw)
        return Value(self.builder, self.builder.select(holds, if_so.raw, otherwise.raw))

    def loop(self, count: Value | int) -> Iterator[Value]:
        """The body of a `for` over this is written once, and runs `count` times."""
        with cgutils.for_range(self.builder, self.zero(LONG).like(count).raw) as loop:
            yield Value(self.builder, loop.index)

    def offsets(self, vectors: Value) -> Iterator[Value]:
        """A loop over the byte offsets of a row's vectors."""
        for vector in self.loop(vectors):
            yield vector * VECTOR_BYTES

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
        whole = binary + ROUNDER
        fraction = binary - (whole - ROUNDER)
        taylor_terms = [math.log(2) ** order / math.factorial(order) for order in range(degree + 1)]
        result = self.polynomial(fraction, taylor_terms)
        return (result.bits_as(INT) + (whole.bits_as(INT) << _MANTISSA_BITS)).bits_as(FLOAT)

    def log(self, value: Value) -> Value:
        """The logarithm of a positive number, to 1e-4: its exponent, and a polynomial in its mantissa."""
        exponent = value.exponent().converted("sitofp", value.raw.type)
        fraction = value.mantissa() - 1.0
        series = self.polynomial(fraction, _LOG_TERMS)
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
        return integer.converted("sitofp", FLOAT)

    def totals(self, *octets: Sequence[Value]) -> Value:
        """For each list of up to eight vectors, eight lanes that hold their sums: a transpose that adds as it goes."""
        if LANES == 16 and len(octets) == 2:
            quads = []
            for vectors in octets:
                merged = _quads(vectors)
                quads += [merged[0], merged[-1]]
            return _merged(_merged(quads, unit=4, block=16), unit=4, block=16)[0]
        sums = [_octet_of_sums(vectors) for vectors in octets]
        return sums[0] if len(sums) == 1 else sums[0].shuffle(sums[1], range(16))


def _octet_of_sums(vectors: Sequence[Value]) -> Value:
    if LANES == 16:
        vectors = [_halved(vector) for vector in vectors]
    return _merged(_quads(vectors), unit=4, block=8)[0]


def _merged(vectors: Sequence[Value], unit: int, block: int) -> list[Value]:
    """Two vectors become one: in each block of lanes, the first's and then the second's sums of adjacent units."""
    count = vectors[0].raw.type.count
    even_in_block = [lane for lane in range(block) if lane // unit % 2 == 0]
    evens = []
    for start in range(0, count, block):
        evens += [start + lane for lane in even_in_block]
        evens += [count + start + lane for lane in even_in_block]
    odds = [lane + unit for lane in evens]
    vectors = [*vectors, vectors[-1]]  # an odd one out is paired with itself
    pairs = zip(vectors[::2], vectors[1::2])
    return [first.shuffle(second, evens) + first.shuffle(second, odds) for first, second in pairs]


def _quads(vectors: Sequence[Value]) -> list[Value]:
    """Four vectors become one, with a lane for each in every block of four."""
    return _merged(_merged(vectors, unit=1, block=4), unit=1, block=4)


def _halved(vector: Value) -> Value:
    """A vector of half the length, with the same sum."""
    count = vector.raw.type.count
    return vector.shuffle(vector, range(count // 2)) + vector.shuffle(vector, range(count // 2, count))


def _argument(context: "BaseContext", builder: ir.IRBuilder, kind: types.Type, raw: ir.Value) -> Argument:
    """A kernel's value as a primitive sees it."""
    if isinstance(kind, types.BaseNamedTuple):
        fields = zip(kind.types, cgutils.unpack_tuple(builder, raw))
        return kind.instance_class(*(_argument(context, builder, *field) for field in fields))
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, raw)
        return Value(builder, builder.ptrtoint(array.data, LONG))
    wanted = types.float32 if isinstance(kind, types.Float) else types.int64
    return Value(builder, context.cast(builder, raw, kind, wanted))


def primitive(emit: Callable[..., Value | None], returns: types.Type = types.void) -> Compiled:
    """Make `emit(code, *values)` callable from kernels.

    Integers arrive as int64 and floats as float32. A named tuple arrives with such values in its fields.
    """

    def generate(
        context: "BaseContext", builder: ir.IRBuilder, signature: "Signature", packed: Sequence[ir.Value]
    ) -> ir.Value:
        arguments = zip(signature.args[0], cgutils.unpack_tuple(builder, packed[0]))
        values = [_argument(context, builder, kind, raw) for kind, raw in arguments]
        result = emit(Code(builder), *values)
        return context.get_dummy_value() if result is None else result.raw

    @intrinsic
    def typed(typing_context: object, *arguments: types.Type) -> "tuple[Signature, Callable[..., ir.Value]]":
        return returns(types.StarArgTuple.from_types(arguments)), generate

    return typed


def vectors_in(width: int) -> int:
    """The SIMD vectors that hold a row of this many numbers."""
    return -(-width // LANES)


address_of = primitive(lambda code, array: array, types.int64)
read_long = primitive(lambda code, address: code.load(address, LONG), types.int64)
read_int = primitive(lambda code, address: code.load(address, INT), types.int32)
write_long = primitive(Code.store)
prefetch = primitive(Code.prefetch)
trailing_zeros = primitive(Code.trailing_zeros, types.int64)
count_bits = primitive(Code.count_bits, types.int64)
