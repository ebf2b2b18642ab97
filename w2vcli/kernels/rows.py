"""Primitives on whole rows, for a width that is known at compile time."""

from collections.abc import Iterator
from typing import NamedTuple

from w2vcli.kernels.jit import Compiled
from w2vcli.kernels.simd import LINE_BYTES, LONG, VECTOR_BYTES, Code, Value, Variable, primitive, vectors_in

_TILE = 14  # vectors held in registers at once


class RowOperations(NamedTuple):
    gather: Compiled  # (destination, addresses, count, scale): destination = scale * the sum of the rows
    scatter: Compiled  # (source, addresses, count): each of the rows += source
    subtract: Compiled  # (destination, source): destination -= source
    prefetch: Compiled  # (address)


def row_operations(width: int) -> RowOperations:
    vectors = vectors_in(width)

    def tiles(code: Code) -> Iterator[list[Value | int]]:
        whole, rest = divmod(vectors, _TILE)
        if whole:
            for tile in code.loop(whole):
                yield [(tile * _TILE + index) * VECTOR_BYTES for index in range(_TILE)]
        if rest:
            yield [(whole * _TILE + index) * VECTOR_BYTES for index in range(rest)]

    def gather(code: Code, destination: Value, addresses: Value, count: Value, scale: Value) -> None:
        for offsets in tiles(code):
            sums = [Variable(code.zero()) for _ in offsets]
            for index in code.loop(count):
                row = code.load(addresses + index * 8, LONG)
                for total, offset in zip(sums, offsets):
                    total.value += code.load(row + offset)
            for total, offset in zip(sums, offsets):
                code.store(destination + offset, total.value * scale.spread())

    def scatter(code: Code, source: Value, addresses: Value, count: Value) -> None:
        for offsets in tiles(code):
            changes = [code.load(source + offset) for offset in offsets]
            for index in code.loop(count):
                row = code.load(addresses + index * 8, LONG)
                for change, offset in zip(changes, offsets):
                    code.store(row + offset, code.load(row + offset) + change)

    def subtract(code: Code, destination: Value, source: Value) -> None:
        for offset, _ in code.columns(vectors):
            code.store(destination + offset, code.load(destination + offset) - code.load(source + offset))

    def prefetch(code: Code, row: Value) -> None:
        for offset in range(0, min(width * 4, 32 * LINE_BYTES), LINE_BYTES):  # the hardware follows a longer row
            code.prefetch(row + offset)

    return RowOperations(primitive(gather), primitive(scatter), primitive(subtract), primitive(prefetch))
