"""Writing a file so that it is either the old one or the whole new one."""

import contextlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from typing import IO

from w2vcli.errors import DataError

COMPRESSED = (".gz", ".bz2", ".xz", ".zst")


def suffix_of(path: str) -> str:
    """The ending that names a file's format, behind any that names its compression."""
    stem, suffix = os.path.splitext(path.lower())
    return os.path.splitext(stem)[1] if suffix in COMPRESSED else suffix


def stem_of(path: str) -> str:
    stem, suffix = os.path.splitext(path)
    return os.path.splitext(stem)[0] if suffix.lower() in COMPRESSED else stem


def _is_stream(path: str) -> bool:
    return path == "-" or (os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path))


def folder_of(output: str | None) -> str:
    """Where scratch files go: beside the output, since the system's temporary folder is often memory."""
    if output and not _is_stream(output):
        return os.path.dirname(os.path.realpath(output))
    return os.getcwd() if os.access(".", os.W_OK) else tempfile.gettempdir()


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[str | None]) -> None:
    """Refuse, before any work, an output that cannot be written or that would replace an input."""
    sources = {
        (status.st_dev, status.st_ino) for path in inputs if path and os.path.isfile(path) for status in [os.stat(path)]
    }
    seen = set()
    for output in outputs:
        if output is None or _is_stream(output):
            continue
        target = os.path.realpath(output)
        if os.path.isdir(target) or output.endswith(os.sep):
            raise DataError(f"{output or repr(output)}: is a folder; give the name of a file to write")
        if os.path.exists(target) and (os.stat(target).st_dev, os.stat(target).st_ino) in sources:
            raise DataError(f"{output}: is also an input, which would be lost; choose another output name")
        if target in seen:
            raise DataError(f"{output}: is named for two outputs; give each its own name")
        seen.add(target)
        folder = os.path.dirname(target)
        try:
            tempfile.TemporaryFile(dir=folder).close()
            with contextlib.suppress(FileNotFoundError):
                os.stat(target)  # a name that is too long
        except OSError as error:
            cause = error.strerror if os.path.exists(folder) else "it does not exist"
            raise DataError(f"{output}: cannot write in the folder {folder} ({cause}); choose another place") from None


@contextlib.contextmanager
def _replacing(path: str) -> Iterator[IO[bytes]]:
    target = os.path.realpath(path)
    temporary = os.path.join(os.path.dirname(target), f".{os.path.basename(target)[:40]}.{os.urandom(6).hex()}.part")
    try:
        with open(temporary, "xb") as file:
            with contextlib.suppress(OSError):
                os.chmod(temporary, os.stat(target).st_mode & 0o777)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    finally:
        with contextlib.suppress(OSError):
            os.unlink(temporary)


@contextlib.contextmanager
def atomic_write(path: str, compress: bool = True) -> Iterator[IO[bytes]]:
    """A file to write, compressed if its name says so. `-`, a pipe or a device is written directly."""
    try:
        with contextlib.ExitStack() as stack:
            file: IO[bytes]
            if _is_stream(path):
                file = stack.enter_context(open(1, "wb", closefd=False) if path == "-" else open(path, "wb"))
            else:
                file = stack.enter_context(_replacing(path))
            if compress and path.lower().endswith(COMPRESSED):
                from xopen import xopen

                inner = stack.enter_context(open(file.fileno(), "wb", closefd=False))
                file = stack.enter_context(xopen(inner, "wb", threads=0, format=path.lower().rpartition(".")[2]))
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise DataError(
            f"{path}: could not be written ({error.strerror or error}); any earlier file is intact"
        ) from None
