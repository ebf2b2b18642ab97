"""Bytes as they are once gzip, bzip2, xz or zstd is taken off."""

import contextlib
import io
from collections.abc import Generator, Iterable, Iterator
from typing import IO, Any

from w2vcli.runtime.errors import DataError

BLOCK_BYTES = 1 << 20
HEAD_BYTES = 1 << 12  # tells what kind of file it is


@contextlib.contextmanager
def explained_failures(name: str, content: str = "the compressed data") -> Iterator[None]:
    """Each decompressor has exceptions of its own, and all become a `DataError`."""
    try:
        yield
    except (MemoryError, DataError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise DataError(f"{name}: {error.strerror}") from None
        raise DataError(f"{name}: {content} is cut short or damaged ({error}); copy it again") from None


def decompressed(raw: IO[bytes]) -> IO[bytes]:
    """`raw` has no name, so that xopen goes by the content: a browser unpacks a download, and keeps its name.

    It starts no helper process, which would hide the cause of a failure, and outlive a kill.
    """
    from xopen import xopen

    return xopen(raw, "rb", threads=0)


class _BlockFile(io.RawIOBase):
    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks = iter(blocks)
        self._unread = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._unread:
            self._unread = memoryview(next(self._blocks, b""))
        size = min(len(buffer), len(self._unread))
        buffer[:size] = self._unread[:size]
        self._unread = self._unread[size:]
        return size


def file_of_blocks(blocks: Iterable[bytes]) -> IO[bytes]:
    """No block may be empty."""
    return io.BufferedReader(_BlockFile(blocks))


def decompressed_blocks(blocks: Iterable[bytes], name: str, size: int) -> Generator[bytes, None, None]:
    with explained_failures(name), decompressed(file_of_blocks(blocks)) as file:
        while block := file.read(size):
            yield block
