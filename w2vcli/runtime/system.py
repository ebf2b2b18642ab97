"""All that differs between operating systems. Each function takes the POSIX call where there is one."""

import contextlib
import errno
import importlib
import mmap
import os
import signal
import stat
import tempfile
import threading
from collections.abc import Iterator
from types import ModuleType
from typing import IO

STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
REPLACES_MAPPED_FILES = hasattr(mmap, "MAP_PRIVATE")  # Windows cannot replace a file that is open or mapped

MOST_BYTES_A_CALL = 1 << 30  # macOS refuses a read or a write of 2 GiB

_STDOUT = 1
_seeking = threading.Lock()


def optional_module(name: str) -> ModuleType | None:
    """One of the standard modules that only some systems have."""
    try:
        return importlib.import_module(name)
    except ImportError:
        return None


def allowed_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def physical_memory() -> int:
    if hasattr(os, "sysconf"):
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    import psutil

    return psutil.virtual_memory().total


def address_space_limit() -> int | None:
    if (resource := optional_module("resource")) is None:
        return None
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return None if limit == resource.RLIM_INFINITY else limit


def ask_for_huge_pages(pages: mmap.mmap) -> None:
    with contextlib.suppress(AttributeError, OSError):
        pages.madvise(mmap.MADV_HUGEPAGE)


def release_written_pages(descriptor: int) -> None:
    """Start to write a file's pages to the disk, and free those that have arrived there."""
    if hasattr(os, "posix_fadvise"):
        with contextlib.suppress(OSError):  # it is only advice, and a pipe takes none
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)


def short_temporary_folder() -> str:
    """For Unix sockets, whose paths are limited to about 100 bytes. macOS's own temporary folder is too deep."""
    return "/tmp" if os.path.isdir("/tmp") else tempfile.gettempdir()


def temporary_file(folder: str, buffering: int = -1) -> IO[bytes]:
    """A file to write and read, which vanishes however the process ends."""
    if not hasattr(os, "O_TEMPORARY"):
        return tempfile.TemporaryFile(dir=folder, buffering=buffering)
    # On Windows `tempfile` takes a refusal for a name that is in use, and tries two billion others.
    path = os.path.join(folder, f".{os.urandom(8).hex()}.scratch")
    vanishing = os.O_TEMPORARY
    return open(path, "xb+", buffering, opener=lambda name, flags: os.open(name, flags | vanishing))


def may_write_in(folder: str) -> bool:
    """By trying, since `os.access` allows every folder on Windows."""
    try:
        temporary_file(folder).close()
    except OSError:
        return False
    return True


def is_stream(path: str) -> bool:
    return path == "-" or (os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path))


def is_closed_pipe(error: OSError) -> bool:
    """Whether a write failed because the reader has gone. Windows calls that an invalid argument."""
    if os.name == "nt" and error.errno == errno.EINVAL and not error.filename:
        return stat.S_ISFIFO(os.fstat(_STDOUT).st_mode)
    return isinstance(error, BrokenPipeError)


def open_for_reading(path: str) -> int:
    return os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))


def read_at(descriptor: int, buffer: memoryview, place: int) -> int:
    """Read into `buffer` from a place in a file, from any thread. Returns the number of bytes, which may be fewer."""
    buffer = buffer[:MOST_BYTES_A_CALL]
    if hasattr(os, "preadv"):
        return os.preadv(descriptor, [buffer], place)
    with _seeking, open(descriptor, "rb", buffering=0, closefd=False) as file:
        file.seek(place)
        return file.readinto(buffer)


def write_at(descriptor: int, data: memoryview, place: int) -> int:
    """Write at a place in a file, from any thread. Returns the number of bytes, which may be fewer."""
    data = data[:MOST_BYTES_A_CALL]
    if hasattr(os, "pwrite"):
        return os.pwrite(descriptor, data, place)
    with _seeking:
        os.lseek(descriptor, place, os.SEEK_SET)
        return os.write(descriptor, data)


@contextlib.contextmanager
def claimed(path: str) -> Iterator[None]:
    """Mark a file as being written, until the context or the process ends. On Windows, having it open does that."""
    with contextlib.ExitStack() as stack:
        if fcntl := optional_module("fcntl"):
            file = stack.enter_context(open(path, "rb+"))
            with contextlib.suppress(OSError):  # a file system without locks, where nothing is ever cleared
                fcntl.flock(file, fcntl.LOCK_EX)
        yield


def remove_unless_claimed(path: str) -> None:
    with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
        if fcntl := optional_module("fcntl"):
            fcntl.flock(stack.enter_context(open(path, "rb+")), fcntl.LOCK_EX | fcntl.LOCK_NB)
        os.unlink(path)
