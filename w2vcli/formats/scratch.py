"""Arrays on disk, read and written by position so that they never count as resident memory."""

import threading
import weakref
from collections.abc import Iterator
from typing import IO

import numpy as np
from numpy.typing import DTypeLike

from w2vcli.runtime import system
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError


class DiskArray:
    """`length` items that start `offset` bytes into an open file. Any thread may read."""

    owner: object = None  # kept alive, since it closes the file as it goes

    def __init__(self, file: IO[bytes], dtype: DTypeLike, offset: int = 0, length: int = 0) -> None:
        self.file = file
        self.dtype = np.dtype(dtype)
        self.offset = offset
        self.length = length

    def __len__(self) -> int:
        return self.length

    def read(self, start: int, stop: int, buffer: Array | None = None) -> Array:
        count = max(min(stop, self.length) - start, 0)
        items = np.empty(count, self.dtype) if buffer is None else buffer[:count]
        rest = items.view(np.uint8).data
        place = self.offset + int(start) * self.dtype.itemsize
        while len(rest):
            size = system.read_at(self.file.fileno(), rest, place)
            if size == 0:
                raise DataError(f"{self.file.name}: was cut short while it was being read")
            rest = rest[size:]
            place += size
        return items

    def batches(self, size: int = 1 << 20) -> Iterator[Array]:
        return (self.read(start, start + size) for start in range(0, self.length, size))


class Scratch(DiskArray):
    """A growing array in a file with no name, which vanishes however the process ends."""

    def __init__(self, folder: str, dtype: DTypeLike) -> None:
        super().__init__(system.temporary_file(folder, buffering=0), dtype)
        weakref.finalize(self, self.file.close)
        self.folder = folder
        self._lock = threading.Lock()

    def write(self, start: int, items: Array) -> None:
        rest = np.ascontiguousarray(items, self.dtype).reshape(-1).view(np.uint8).data
        place = self.offset + int(start) * self.dtype.itemsize
        try:
            while len(rest):
                size = system.write_at(self.file.fileno(), rest, place)
                rest = rest[size:]
                place += size
        except OSError as error:
            raise DataError(
                f"{self.folder}: could not write a scratch file ({error.strerror}); free some space there, "
                "or put the output on another disk"
            ) from None

    def reserve(self, count: int) -> int:
        """Lengthen the array, and return where the new part starts."""
        with self._lock:
            self.length += count
            return self.length - count

    def append(self, items: Array) -> int:
        start = self.reserve(items.size)
        self.write(start, items)
        return start
