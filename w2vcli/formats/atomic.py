"""Writing a file or a folder so that it is either the old one or the whole new one."""

import contextlib
import functools
import os
import re
import shutil
import stat
from collections.abc import Iterable, Iterator, Mapping
from typing import IO

from w2vcli.formats.archives import file_holding
from w2vcli.formats.privacy import Input, Privacy
from w2vcli.runtime import signals, system
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.system import is_stream

COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
_NAMES = (".columns.txt", ".rows.txt")
_READ_BESIDE = {".npy": (".keys.txt",), ".tsv": (".metadata.tsv",), ".bin": _NAMES, ".mtx": _NAMES, ".npz": _NAMES}
_PART = re.compile(r"\..*\.[0-9a-f]{12}\.part", re.DOTALL)
_NEW_FILE_MODE = 0o666  # before the umask, as `open` has it

_privacy_of_outputs: dict[str, Privacy] = {}  # by real path: of what each planned output is made from


def suffix_of(path: str) -> str:
    """The ending that names a file's format, behind any that names its compression."""
    stem, suffix = os.path.splitext(path.lower())
    return os.path.splitext(stem)[1] if suffix in COMPRESSED else suffix


def stem_of(path: str) -> str:
    stem, suffix = os.path.splitext(path)
    return os.path.splitext(stem)[0] if suffix.lower() in COMPRESSED else stem


def _clear_dead_parts(folder: str) -> None:
    """Remove the half-written files of runs that were killed."""
    with contextlib.suppress(OSError):
        for name in filter(_PART.fullmatch, os.listdir(folder)):
            system.remove_unless_claimed(os.path.join(folder, name))


def with_second_files(paths: Iterable[str]) -> Iterator[str]:
    """The files that reading these paths may touch. Some formats have two, and a path may lead into an archive."""
    for path in paths:
        yield file_holding(path)
        for ending in _READ_BESIDE.get(suffix_of(path), ()):
            yield stem_of(path) + ending


def _identities(paths: Iterable[str]) -> Iterator[tuple[int, int]]:
    """The device and inode of each file that exists. `-` stands for what stdin is redirected from."""
    for path in paths:
        with contextlib.suppress(OSError):
            status = os.fstat(0) if path == "-" else os.stat(path)
            yield status.st_dev, status.st_ino


def keep_private(outputs: Iterable[str | None], privacy: Privacy) -> None:
    """When these outputs are written, they will be no more open than `privacy` allows."""
    for target in map(os.path.realpath, filter(None, outputs)):
        _privacy_of_outputs[target] = _privacy_of_outputs.get(target, Privacy()) | privacy


def holds_collection(path: str) -> bool:
    """Whether it is a native file that holds its documents' texts."""
    from safetensors import SafetensorError, safe_open

    if not os.path.isfile(path):
        return False
    try:
        with safe_open(path, "numpy") as file:
            tensors = file.keys()
    except (SafetensorError, OSError):
        return False
    return "texts.text" in tensors


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[Input], replaces_collection: bool = False) -> None:
    """Refuse, before any work, an output that cannot be written or that would replace an input or a collection.

    When the outputs are written, they will be no more open than the inputs are.
    """
    inputs = list(inputs)
    files = list(with_second_files(path for path in inputs if isinstance(path, str)))
    privacy = Privacy.of({*inputs, *files})
    sources = set(_identities(files))
    seen = set()
    for output in outputs:
        if output is None or is_stream(output):
            continue
        target = os.path.realpath(output)
        if os.path.isdir(target) or output.endswith((os.sep, "/")):
            raise DataError(f"{output or repr(output)}: is a folder; give the name of a file to write")
        if sources.intersection(_identities([target])):
            raise DataError(f"{output}: is also an input, which would be lost; choose another output name")
        if not replaces_collection and holds_collection(target):
            raise DataError(
                f"{output}: is a collection, and may be the only copy of its documents; choose another output name, "
                "or delete it first"
            )
        if target in seen:
            raise DataError(f"{output}: is named for two outputs; give each its own name")
        seen.add(target)
        _privacy_of_outputs[target] = privacy
        _check_writable(output, target)
        _clear_dead_parts(os.path.dirname(target))


def check_output_folder(output: str, inputs: Iterable[Input]) -> None:
    """`check_outputs` for `write_folder`."""
    inputs = list(inputs)
    files = list(with_second_files(path for path in inputs if isinstance(path, str)))
    target = os.path.realpath(output)
    if os.path.exists(target) and not os.path.isdir(target):
        raise DataError(f"{output}: is a file; give the name of a folder to write")
    if target == os.path.realpath(os.curdir):
        raise DataError(f"{output!r} is the current folder, which cannot be replaced; name a new folder")
    if any(os.path.realpath(os.path.dirname(file)) == target for file in files):
        raise DataError(f"{output}: holds an input, which would be lost; choose another output name")
    _privacy_of_outputs[target] = Privacy.of({*inputs, *files})
    _check_writable(output, target)
    _clear_dead_parts(os.path.dirname(target))


def _check_writable(output: str, target: str) -> None:
    folder = os.path.dirname(target)
    try:
        system.temporary_file(folder).close()
        with contextlib.suppress(FileNotFoundError):
            os.stat(target)  # fails for a name that is too long
    except OSError as error:
        cause = error.strerror if os.path.exists(folder) else "it does not exist"
        raise DataError(f"{output}: cannot write in the folder {folder} ({cause}); choose another place") from None


def _remove_part(path: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(path)
    signals.unfinished_files.discard(path)


def _hidden_beside(target: str, ending: str) -> str:
    folder, name = os.path.split(target)
    return os.path.join(folder, f".{name[:40]}.{os.urandom(6).hex()}.{ending}")


def _new_part(target: str, mode: int, stack: contextlib.ExitStack) -> tuple[str, IO[bytes]]:
    """The path of a hidden file beside `target`, and that file. It is removed with the stack, unless it is moved."""
    create = functools.partial(os.open, mode=mode | stat.S_IRUSR | stat.S_IWUSR)
    part = ""
    while not os.path.exists(part):  # another run may clear a new file in the moment before it is claimed
        part = _hidden_beside(target, "part")
        signals.unfinished_files.add(part)
        stack.callback(_remove_part, part)
        file = stack.enter_context(open(part, "xb", opener=create))
        with contextlib.suppress(FileNotFoundError):
            stack.enter_context(system.claimed(part))
    return part, file


@contextlib.contextmanager
def _synced(file: IO[bytes]) -> Iterator[None]:
    with file:
        yield
        file.flush()
        os.fsync(file.fileno())


@contextlib.contextmanager
def _replacing(path: str) -> Iterator[IO[bytes]]:
    """A hidden file beside `path`, which takes its place once it is whole."""
    target = os.path.realpath(path)
    privacy = _privacy_of_outputs.get(target, Privacy()) | Privacy.of([target])
    replaces = os.path.exists(target)
    mode = os.stat(target).st_mode if replaces else _NEW_FILE_MODE
    mode &= privacy.widest_mode(target)
    with contextlib.ExitStack() as stack:
        part, file = _new_part(target, mode, stack)
        if replaces:
            with contextlib.suppress(OSError):
                os.chmod(part, mode)  # the umask is only for new files
        with _synced(file):
            yield file
        os.replace(part, target)


def _swap_in(parts: Mapping[str, str], target: str, mode: int) -> None:
    """Make the finished `parts` into the folder `target`. An earlier folder is removed only once the new one stands."""
    new = _hidden_beside(target, "new")
    old = _hidden_beside(target, "old")
    os.mkdir(new, mode)
    try:
        for name, part in parts.items():
            os.replace(part, os.path.join(new, name))
        if os.path.exists(target):
            os.rename(target, old)
        os.rename(new, target)
    except OSError:
        shutil.rmtree(new, ignore_errors=True)
        if os.path.exists(old):
            os.rename(old, target)
        raise
    shutil.rmtree(old, ignore_errors=True)


def write_folder(path: str, contents: Mapping[str, bytes]) -> None:
    """A folder of these files, by name. It replaces all of an earlier one, so the caller checks what that holds."""
    target = os.path.realpath(path)
    privacy = _privacy_of_outputs.get(target, Privacy()) | Privacy.of(os.path.join(target, name) for name in contents)
    try:
        mode = privacy.widest_mode(target)
        if os.path.exists(target):
            mode &= os.stat(target).st_mode | stat.S_IRWXU
        with contextlib.ExitStack() as stack:
            parts = {}
            for name, content in contents.items():
                parts[name], file = _new_part(target, mode & _NEW_FILE_MODE, stack)
                with _synced(file):
                    file.write(content)
            with signals.deferred() as noted:
                _swap_in(parts, target, mode)
    except OSError as error:
        raise DataError(
            f"{path}: could not be written ({error.strerror or error}); any earlier folder is intact"
        ) from None
    if noted:
        raise signals.interruption(noted[0])


@contextlib.contextmanager
def atomic_write(path: str, compress: bool = True) -> Iterator[IO[bytes]]:
    """A file to write, compressed if its name says so. `-`, a pipe or a device is written directly."""
    try:
        with contextlib.ExitStack() as stack:
            file: IO[bytes]
            if is_stream(path):
                file = stack.enter_context(open(1, "wb", closefd=False) if path == "-" else open(path, "wb"))
            else:
                file = stack.enter_context(_replacing(path))
            if compress and path.lower().endswith(COMPRESSED):
                from xopen import xopen

                inner = stack.enter_context(open(file.fileno(), "wb", closefd=False))
                file = stack.enter_context(xopen(inner, "wb", threads=0, format=path.lower().rpartition(".")[2]))
            yield file
    except OSError as error:
        if is_stream(path) and system.is_closed_pipe(error):
            raise
        raise DataError(
            f"{path}: could not be written ({error.strerror or error}); any earlier file is intact"
        ) from None
