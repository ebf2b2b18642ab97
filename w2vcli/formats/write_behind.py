"""Writing a large file through a few pages of memory.

Left to itself the system takes fresh pages for the whole file, and starts on the disk only when the file is closed.
In a virtual machine those pages can cost several times what the disk does.
"""

import io
from collections.abc import Iterable
from typing import IO

from w2vcli.runtime import system

_INTERVAL_BYTES = 1 << 23


def write_behind(file: IO[bytes], blocks: Iterable[bytes | memoryview]) -> None:
    """The disk takes the first blocks while the later ones are made."""
    waiting = 0
    for block in blocks:
        file.write(block)
        waiting += memoryview(block).nbytes
        if waiting >= _INTERVAL_BYTES and isinstance(file, io.BufferedWriter):
            system.release_written_pages(file.fileno())
            waiting = 0
