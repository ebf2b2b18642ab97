"""Reading files, pipes and compressed files as bytes, text or lines."""

import codecs
import contextlib
import itertools
import math
import os
import re
from collections.abc import Generator, Iterable, Iterator

import numpy as np

from w2vcli.formats.archives import Member, member_at
from w2vcli.formats.decoding import Decoding
from w2vcli.formats.decompression import BLOCK_BYTES, HEAD_BYTES, decompressed, explained_failures
from w2vcli.formats.recognition import refuse_foreign
from w2vcli.runtime import limits, system
from w2vcli.runtime.errors import DataError

_HIGH_BITS = np.uint64(0x8080808080808080)  # of eight bytes; ASCII has none of them
_END_TOKEN = re.compile(rb"</s>(?<=[\s\0]</s>)(?=[\s\0])")  # it opens with the token, which makes the search quick
_UNFINISHED_END_TOKEN = re.compile(rb"(?<=[\s\0])(</s>|</s|</|<)\Z")
_LEAST_SHORTENED = 1 << 14  # bytes; fewer are decoded in less time than NumPy's calls take


def name_of(path: str) -> str:
    return "stdin" if path == "-" else path


def files_in(folder: str, above: tuple[str, ...] = ()) -> Iterator[str]:
    """The files of a folder and of all folders in it, in sorted order, without hidden ones."""
    real_path = os.path.realpath(folder)
    if real_path in above:  # a link has led back up
        return
    for name in sorted(os.listdir(folder)):
        if name.startswith(".") or name == "__MACOSX":
            continue
        path = os.path.join(folder, name)
        if os.path.isdir(path):
            yield from files_in(path, (*above, real_path))
        else:
            yield path


def byte_blocks(
    path: str, start: int = 0, stop: int | None = None, size: int = BLOCK_BYTES, eager: bool = False
) -> Generator[bytes, None, None]:
    """A file's content, decompressed; or with `stop`, a range of its bytes as they are.

    An archive stands for its one file. With `eager`, a block is whatever has arrived.
    """
    if stop is not None:
        yield from _file_blocks(path, start, stop, size, eager)
    elif member := member_at(path):
        yield from member_blocks(member, size)
    else:
        yield from _unless_foreign(_file_blocks(path, start, stop, size, eager), name_of(path))


def member_blocks(member: Member, size: int = BLOCK_BYTES) -> Iterator[bytes]:
    return _unless_foreign(member.blocks(size), member.path)


def _unless_foreign(blocks: Iterator[bytes], name: str) -> Iterator[bytes]:
    if head := next(blocks, b""):
        refuse_foreign(head, name)
        yield head
        yield from blocks


def first_bytes(path: str, size: int) -> bytes:
    """Of a file, decompressed, whatever it holds."""
    return next(_file_blocks(path, 0, None, size, eager=False), b"")


def _file_blocks(path: str, start: int, stop: int | None, size: int, eager: bool) -> Iterator[bytes]:
    with (
        explained_failures(name_of(path)),
        open(0 if path == "-" else system.open_for_reading(path), "rb", closefd=path != "-") as raw,
        decompressed(raw) if stop is None else raw as file,
    ):
        if start:
            file.seek(start)
        read = getattr(file, "read1", file.read) if eager else file.read
        left = math.inf if stop is None else stop - start
        while left and (block := read(int(min(size, left)))):
            left -= len(block)
            yield block


def plain_size(path: str) -> int | None:
    """The size of a file's content, unless it is compressed or a pipe."""
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file, contextlib.closing(byte_blocks(path, size=HEAD_BYTES)) as blocks:
        return os.path.getsize(path) if file.read(HEAD_BYTES) == next(blocks, b"") else None


def with_head(blocks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """The first block, and all blocks again."""
    head = next(blocks, b"")
    return head, itertools.chain([head], blocks)


def undecodable(place: str, decoding: Decoding) -> DataError:
    if decoding.beside_text:
        return DataError(
            f"{place}: not valid utf-8, and --encoding describes only this command's text; save the file as UTF-8, "
            "or pass --errors replace"
        )
    return DataError(
        f"{place}: not valid {decoding.encoding}; give the file's real encoding with --encoding (such as latin-1 or "
        "utf-16), or pass --errors replace"
    )


def count_lines(data: bytes) -> int:
    """The number of newlines. NumPy counts ten times as fast as `bytes` does, and lets other threads run meanwhile."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))


def _without_long_ascii(block: bytes) -> bytes:
    """The block with its runs of ASCII cut short, which leaves it just as valid or invalid UTF-8.

    Of its groups of eight bytes, those stay that are not ASCII, or that may break off a character before them.
    """
    groups = np.frombuffer(block, np.uint64, len(block) // 8)
    is_foreign = (groups & _HIGH_BITS) != 0
    is_kept = is_foreign.copy()
    is_kept[1:] |= is_foreign[:-1]
    is_kept[:1] = True
    return groups[is_kept].tobytes() + block[groups.nbytes :]


def _checked_utf8(block: bytes, decoder: codecs.IncrementalDecoder) -> bytes:
    """Python's decoder holds the interpreter lock, so it gets as little of the block as will do."""
    try:
        decoder.decode(_without_long_ascii(block) if len(block) >= _LEAST_SHORTENED else block, final=not block)
    except UnicodeDecodeError:
        decoder.decode(block, final=not block)  # fails too, and says where in the whole block
        raise
    return block


def _with_end_tokens_as_newlines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """What may be the start of such a token is held back until the next block shows whether it is."""
    last_byte = b"\n"  # of those that were given
    held = b""
    for block in blocks:
        data = _END_TOKEN.sub(b"\n", last_byte + held + block)
        unfinished = _UNFINISHED_END_TOKEN.search(data[-len(b" </s>") :])
        held = unfinished[0] if unfinished else b""
        stop = len(data) - len(held)
        last_byte = data[stop - 1 : stop]
        if stop > 1:
            yield data[1:stop]
    if held:
        yield b"\n" if held == b"</s>" else held


def utf8_blocks(blocks: Iterable[bytes], name: str, decoding: Decoding) -> Iterator[bytes]:
    """Valid UTF-8 with no byte order mark, and with CRLF as LF. A block may end within a character.

    A lone CR becomes LF too, or a space if the decoding says so.
    """
    utf8 = _utf8_blocks(blocks, name, decoding)
    return _with_end_tokens_as_newlines(utf8) if decoding.has_end_token else utf8


def _utf8_blocks(blocks: Iterable[bytes], name: str, decoding: Decoding) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(decoding.encoding)(decoding.errors)
    only_check = decoding.encoding == "utf-8" and decoding.errors == "strict"
    lone_return = b" " if decoding.cr_is_space else b"\n"
    prefix_to_drop = codecs.BOM_UTF8
    line = 1
    try:
        for block in itertools.chain(filter(None, blocks), [b""]):
            data = _checked_utf8(block, decoder) if only_check else decoder.decode(block, final=not block).encode()
            if not data:
                continue
            may_split_crlf = data.endswith(b"\r") and not decoding.cr_is_space
            data = data.removeprefix(prefix_to_drop)
            prefix_to_drop = b"\n" if may_split_crlf else b""
            if b"\r" in data:
                data = data.replace(b"\r\n", b"\n").replace(b"\r", lone_return)
            line += count_lines(data)
            if data:
                yield data
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object[: error.start].count(b"\n")
        raise undecodable(f"{name}, line {line}", decoding) from None


def decoded(blocks: Iterable[bytes], name: str, decoding: Decoding) -> Iterator[str]:
    return codecs.iterdecode(utf8_blocks(blocks, name, decoding), "utf-8")


def line_batches(texts: Iterable[str], name: str) -> Iterator[list[str]]:
    """The whole lines of each piece of text, without their newlines."""
    pending: list[str] = []
    pending_size = 0
    number = 0
    for text in texts:
        *whole, rest = text.split("\n")
        if pending_size + len(whole[0] if whole else rest) > limits.RECORD_CHARACTERS:
            raise too_long(f"{name}, line {number + 1}")
        if whole:
            whole[0] = "".join([*pending, whole[0]])
            pending = []
            pending_size = 0
            number += len(whole)
            yield whole
        pending.append(rest)
        pending_size += len(rest)
    if pending_size:
        yield ["".join(pending)]


def too_long(place: str) -> DataError:
    return DataError(
        f"{place}: longer than the limit of {limits.RECORD_CHARACTERS:,} characters for a record; split it"
    )


def numbered_lines(blocks: Iterable[bytes], name: str, decoding: Decoding) -> Iterator[tuple[int, str]]:
    batches = line_batches(decoded(blocks, name, decoding), name)
    return enumerate(itertools.chain.from_iterable(batches), start=1)


def read_lines(path: str, decoding: Decoding) -> Iterator[tuple[int, str]]:
    return numbered_lines(byte_blocks(path), name_of(path), decoding)


def arriving_lines(decoding: Decoding) -> Iterator[list[str]]:
    """The lines that have come on stdin so far, each time, without waiting for more."""
    return line_batches(decoded(iter(lambda: os.read(0, BLOCK_BYTES), b""), "stdin", decoding), "stdin")


class ByteReader:
    """Sized reads from a stream. It never allocates for more than has arrived, whatever a header claims."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks = iter(blocks)
        self._buffer = b""
        self._place = 0

    def _refill(self) -> bool:
        block = next(self._blocks, b"")
        self._buffer = self._buffer[self._place :] + block
        self._place = 0
        return bool(block)

    def read(self, size: int) -> bytes | bytearray:
        """Up to `size` bytes: fewer only at the end."""
        data = self._buffer[self._place : self._place + size]
        self._place += len(data)
        if len(data) == size:
            return data
        longer = bytearray(data)
        while len(longer) < size and self._refill():
            self._place = min(size - len(longer), len(self._buffer))
            longer += self._buffer[: self._place]
        return longer

    def peek(self, size: int) -> bytes:
        while len(self._buffer) - self._place < size and self._refill():
            pass
        return self._buffer[self._place : self._place + size]

    def read_until(self, mark: bytes, most: int = 1 << 20) -> bytes | None:
        """The bytes before the next `mark`, which is skipped; None if there is none within `most`."""
        while (end := self._buffer.find(mark, self._place)) < 0:
            if len(self._buffer) - self._place > most or not self._refill():
                return None
        data = self._buffer[self._place : end]
        self._place = end + 1
        return data
