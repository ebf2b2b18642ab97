"""Primitives on whole rows. Their last argument is the number of vectors in a row."""

from w2vcli.kernels.simd import LINE_BYTES, LONG, VECTOR_BYTES, Code, Value, Variable, primitive

_SPANS = (7, 4, 2, 1)  # vectors held in registers at once. Seven, or twice that, hold the usual 100 numbers.


@primitive
def gather_rows(code: Code, destination: Value, addresses: Value, count: Value, scale: Value, vectors: Value) -> None:
    """destination = scale * the sum of the rows"""
    for offsets in code.spans(vectors, _SPANS):
        sums = [Variable(code.zero()) for _ in offsets]
        for index in code.loop(count):
            row = code.load(addresses + index * 8, LONG)
            for total, offset in zip(sums, offsets):
                total.value += code.load(row + offset)
        for total, offset in zip(sums, offsets):
            code.store(destination + offset, total.value * scale.spread())


@primitive
def scatter_rows(code: Code, source: Value, addresses: Value, count: Value, vectors: Value) -> None:
    """each of the rows += source"""
    for offsets in code.spans(vectors, _SPANS):
        changes = [code.load(source + offset) for offset in offsets]
        for index in code.loop(count):
            row = code.load(addresses + index * 8, LONG)
            for change, offset in zip(changes, offsets):
                code.store(row + offset, code.load(row + offset) + change)


@primitive
def subtract_row(code: Code, row: Value, other: Value, vectors: Value) -> None:
    for (offset,) in code.spans(vectors, [1]):
        code.store(row + offset, code.load(row + offset) - code.load(other + offset))


@primitive
def copy_row(code: Code, row: Value, other: Value, vectors: Value) -> None:
    for (offset,) in code.spans(vectors, [1]):
        code.store(row + offset, code.load(other + offset))


@primitive
def prefetch_row(code: Code, row: Value, vectors: Value) -> None:
    """The hardware follows a long row by itself."""
    for line in code.loop(((vectors * VECTOR_BYTES + (LINE_BYTES - 1)) / LINE_BYTES).at_most(32)):
        code.prefetch(row + line * LINE_BYTES)
