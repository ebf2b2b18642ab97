"""Cutting a file into blocks of whole lines, which threads can parse apart."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from w2vcli.formats.streams import count_lines, too_long
from w2vcli.runtime import limits
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.parallel import Pool

Parsed = TypeVar("Parsed")

_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))  # in UTF-8, those that start no character


class LineBlock(NamedTuple):
    data: bytes  # UTF-8 that ends with a newline
    first: int  # the number of its first line in the file, from 1
    line_count: int

    def numbered_lines(self) -> Iterator[tuple[int, str]]:
        return enumerate(self.data.decode().split("\n")[:-1], self.first)


def _characters_in(data: bytes) -> int:
    return len(data.translate(None, _CONTINUATION_BYTES))


def line_blocks(blocks: Iterable[bytes], name: str) -> Iterator[LineBlock]:
    unfinished = bytearray()
    counted_bytes = 0  # of the unfinished line; its characters are counted only once they might be too many
    characters = 0
    number = 1
    for data in blocks:
        first_end = data.find(b"\n")
        unfinished += data if first_end < 0 else data[:first_end]
        if len(unfinished) > limits.RECORD_CHARACTERS:
            characters += _characters_in(bytes(unfinished[counted_bytes:]))
            counted_bytes = len(unfinished)
            if characters > limits.RECORD_CHARACTERS:
                raise too_long(f"{name}, line {number}")
        if first_end < 0:
            continue
        last_end = data.rfind(b"\n") + 1
        block = LineBlock(b"".join([unfinished, memoryview(data)[first_end:last_end]]), number, count_lines(data))
        unfinished = bytearray(data[last_end:])
        counted_bytes = 0
        characters = 0
        number += block.line_count
        yield block
    if unfinished:
        yield LineBlock(bytes(unfinished + b"\n"), number, 1)


def parsed_blocks(
    blocks: Iterable[bytes], name: str, parse: Callable[[LineBlock], Parsed], pool: Pool
) -> Iterator[tuple[LineBlock, Parsed]]:
    """Blocks of the lines of UTF-8 text, in order, each with what a thread made of it.

    The threads work ahead. An error in reading waits until the blocks before it are taken, so that the first fault in
    a file is the one that is reported, whatever the number of threads.
    """
    errors: list[DataError] = []

    def until_an_error() -> Iterator[LineBlock]:
        try:
            yield from line_blocks(blocks, name)
        except DataError as error:
            errors.append(error)

    yield from pool.stream(lambda block: (block, parse(block)), until_an_error())
    if errors:
        raise errors[0]
