"""Arithmetic on whole rows, which every SGD kernel shares. `vectors` is the number of SIMD vectors in a row.

All gathering and scattering is written by `multiply_rows`. It runs at compile time, so each use gets machine code
with only the parts that it asks for.
"""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from w2vcli.kernels.jit import LANES, Compiled
from w2vcli.kernels.simd import LINE_BYTES, VECTOR_BYTES, Argument, Code, Value, primitive

# A span is the vectors of a row that stay in registers during one pass over a list. Long spans are tried first.
_UNWEIGHTED_SPANS = (7, 4, 2, 1)  # seven vectors, or twice that, hold the usual 100 numbers
_ONE_INPUT_SPANS = (4, 2, 1)
MANY_INPUTS_SPANS = (2, 1) if LANES == 16 else (1,)
PREFETCHED_LINES = 32  # of a row; the hardware follows a longer one by itself


class RowList(NamedTuple):
    """Some rows of a matrix, as a list of their addresses."""

    start: Argument  # the list's address
    length: Argument
    vectors: Argument


@dataclasses.dataclass(frozen=True)
class Products:
    """What one pass over a list of rows computes. Each row has a coefficient for each input."""

    coefficients: Value | None  # their address, row after row; None if they are all 1
    sources: Sequence[Value] = ()  # each row gets these, times its coefficients
    sinks: Sequence[Value] = ()  # each of these gets the rows, times their coefficients
    scales: Sequence[Value] = ()  # with these, a sink is replaced by its scaled sum, not added to
    # The list opens with one row for each input, which meets that input alone. Together those count as one row, and
    # have one row's coefficients.
    paired: bool = False

    @property
    def height(self) -> int:
        return len(self.sources or self.sinks)

    def spans(self) -> Sequence[int]:
        if self.coefficients is None:
            return _UNWEIGHTED_SPANS
        return _ONE_INPUT_SPANS if self.height == 1 else MANY_INPUTS_SPANS


class _Span:
    """The sources, and the sinks' running sums, for the same few vectors of every row."""

    def __init__(self, code: Code, products: Products, offsets: Sequence[Value]) -> None:
        self._code = code
        self._products = products
        self._offsets = offsets
        self._sources = [code.load_span(source, offsets) for source in products.sources]
        self._sums = [code.zeros(len(offsets)) for _ in products.sinks]

    def _coefficient(self, index: Value | int) -> Value:
        if self._products.coefficients is None:
            return self._code.zero().like(1.0)
        return self._code.float_at(self._products.coefficients, index).spread()

    def meet(self, row: Value, first_coefficient: Value | int, inputs: Sequence[int]) -> None:
        """Multiply one row with some of the inputs."""
        code = self._code
        factors = [self._coefficient(first_coefficient + which) for which in inputs]
        for part, offset in enumerate(self._offsets):
            before = code.load(row + offset)
            after = before
            for which, factor in zip(inputs, factors):
                if self._sums:
                    self._sums[which][part].add_product(factor, before)
                if self._sources:
                    after = code.multiply_add(factor, self._sources[which][part], after)
            if self._sources:
                code.store(row + offset, after)

    def store_sums(self) -> None:
        code = self._code
        for which, sink in enumerate(self._products.sinks):
            for offset, total in zip(self._offsets, self._sums[which]):
                if self._products.scales:
                    code.store(sink + offset, total.value * self._products.scales[which].spread())
                else:  # the sink is read again, since a word may stand twice among the inputs
                    code.add_to(sink + offset, total.value)


def multiply_rows(code: Code, rows: RowList, products: Products, later: Value | None = None) -> None:
    """Write one pass over the rows. Meanwhile it prefetches the rows of a `later` list."""
    height = products.height
    paired_entries = height if products.paired else 0
    paired_rows = 1 if products.paired else 0

    def row_at(entry: Value | int, offsets: Sequence[Value]) -> Value:
        if later is not None:
            code.prefetch_span([code.address_at(later, entry)], offsets)
        return code.address_at(rows.start, entry)

    for offsets in code.spans(rows.vectors, products.spans()):
        span = _Span(code, products, offsets)
        for which in range(paired_entries):
            span.meet(row_at(which, offsets), 0, [which])
        for index in code.loop(rows.length - paired_rows):
            span.meet(row_at(paired_entries + index, offsets), (paired_rows + index) * height, range(height))
        span.store_sums()


@primitive
def gather_rows(code: Code, destination: Value, rows: RowList, scale: Value) -> None:
    """destination = scale * the sum of the rows"""
    multiply_rows(code, rows, Products(None, sinks=[destination], scales=[scale]))


@primitive
def scatter_rows(code: Code, source: Value, rows: RowList) -> None:
    """each of the rows += source"""
    multiply_rows(code, rows, Products(None, sources=[source]))


def gathering(height: int) -> Compiled:
    """Each of `height` listed sinks becomes its scale times a weighted sum of the rows."""

    def gather(code: Code, sinks: Value, scales: Value, rows: RowList, weights: Value, later: Value) -> None:
        products = Products(weights, sinks=code.addresses(sinks, height), scales=code.floats(scales, height))
        multiply_rows(code, rows, products, later)

    return primitive(gather)


def scattering(height: int) -> Compiled:
    """Each row gets a weighted sum of `height` listed sources."""

    def scatter(code: Code, sources: Value, rows: RowList, weights: Value) -> None:
        multiply_rows(code, rows, Products(weights, sources=code.addresses(sources, height)))

    return primitive(scatter)


@primitive
def add_row(code: Code, destination: Value, source: Value, vectors: Value, scale: Value) -> None:
    """destination += scale * source, in rows of so many SIMD `vectors`."""
    for offset in code.offsets(vectors):
        total = code.multiply_add(code.load(source + offset), scale.spread(), code.load(destination + offset))
        code.store(destination + offset, total)


@primitive
def copy_row(code: Code, destination: Value, source: Value, vectors: Value) -> None:
    for offset in code.offsets(vectors):
        code.store(destination + offset, code.load(source + offset))


@primitive
def prefetch_row(code: Code, row: Value, vectors: Value) -> None:
    lines = (vectors * VECTOR_BYTES + (LINE_BYTES - 1)) / LINE_BYTES
    for line in code.loop(lines.at_most(PREFETCHED_LINES)):
        code.prefetch(row + line * LINE_BYTES)
