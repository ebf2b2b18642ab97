"""With `quick_compiler.py`, all use of Numba's private names. Where a release has moved them, public ways take over.

Numba's ordinary cache has two costs that `KernelCache` avoids. It never finds a closure over compiled helpers, which
every SGD kernel is. And it imports all of the compiler before it loads a cached kernel.
"""

import contextlib
import functools
import hashlib
import importlib
import pickle
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numba

if TYPE_CHECKING:
    from numba.core.base import BaseContext
    from numba.core.compiler import CompileResult
    from numba.core.dispatcher import Dispatcher

_CHECKSUM_BYTES = hashlib.sha256().digest_size
_LOCK_SECONDS = 20  # a process that holds an entry's lock for longer has probably been suspended
_LOCK_POLL_SECONDS = 0.005
_QUICKLY_COMPILING_RELEASES = [(0, 68)]


def _private(module: str, *names: str) -> object:
    """The object at this path, or None if this Numba has none."""
    try:
        found: object = importlib.import_module(f"numba.core.{module}")
    except ImportError:
        return None
    for name in names:
        found = getattr(found, name, None)
    return found


def known_options(**options: bool) -> dict[str, bool]:
    """Those of some undocumented options of `njit` that this Numba has. Each only saves time."""
    return {name: value for name, value in options.items() if _private("cpu", "CPUTargetOptions", name) is not None}


def _intact_content(path: Path) -> bytes | None:
    """That of an entry which exists and matches its checksum, since a changed byte of machine code would be run."""
    try:
        entry = path.read_bytes()
    except OSError:
        return None
    content = entry[_CHECKSUM_BYTES:]
    return content if entry[:_CHECKSUM_BYTES] == hashlib.sha256(content).digest() else None


class KernelCache:
    """A dispatcher's compiled code, with one file for each signature. `on_miss` is called before a compilation."""

    def __init__(self, folder: Path, name: str, on_miss: Callable[[], None]) -> None:
        self.cache_path = folder
        self._name = name
        self._on_miss = on_miss

    def _path(self, argument_types: tuple[object, ...]) -> Path:
        signature = hashlib.sha256(repr(tuple(argument_types)).encode()).hexdigest()[:16]
        return self.cache_path / f"{self._name}-{signature}.nbc"

    @contextlib.contextmanager
    def locked_if_missing(self, argument_types: tuple[object, ...]) -> Iterator[None]:
        """Wait for any other process that is compiling this entry, and make others wait for this one."""
        path = self._path(argument_types)
        with contextlib.ExitStack() as stack:
            if not _intact_content(path):
                import filelock

                lock = filelock.FileLock(path.with_suffix(".lock"))
                with contextlib.suppress(OSError):  # without the lock, the worst case is that both compile it
                    stack.enter_context(lock.acquire(_LOCK_SECONDS, _LOCK_POLL_SECONDS))
            yield

    def load_overload(self, argument_types: tuple[object, ...], context: "BaseContext") -> "CompileResult | None":
        if content := _intact_content(self._path(argument_types)):
            with contextlib.suppress(Exception):  # unpickling can raise anything
                return numba.core.compiler.CompileResult._rebuild(context, *pickle.loads(content))
        self._on_miss()
        return None

    def save_overload(self, argument_types: tuple[object, ...], compiled: "CompileResult") -> None:
        content = numba.core.serialize.dumps(compiled._reduce())
        with contextlib.suppress(OSError):  # an entry that a kill or another run has torn fails its checksum
            self._path(argument_types).write_bytes(hashlib.sha256(content).digest() + content)


def install_cache(dispatcher: "Dispatcher", cache: KernelCache) -> bool:
    """Give a dispatcher this cache, if this Numba has all that it needs. Returns whether it has."""
    needed = [
        _private("compiler", "CompileResult", "_reduce"),
        _private("compiler", "CompileResult", "_rebuild"),
        _private("serialize", "dumps"),
        _private("compiler_lock", "global_compiler_lock"),
        hasattr(getattr(dispatcher, "_cache", None), "load_overload"),
    ]
    if not all(needed):
        return False
    load_or_compile = dispatcher.compile

    def load_or_compile_once(argument_types: tuple[object, ...]) -> object:
        # Every thread takes these two locks in this order.
        with numba.core.compiler_lock.global_compiler_lock, cache.locked_if_missing(argument_types):
            return load_or_compile(argument_types)

    vars(dispatcher).update(_cache=cache, compile=load_or_compile_once)
    return True


def _let_kernels_call_a_helper(dispatcher: "Dispatcher") -> None:
    """A kernel that another calls gets a twin for that, since it then needs neither machine code nor a wrapper."""

    @functools.cache
    def twin() -> "Dispatcher":
        return numba.jit(**dispatcher.targetoptions, no_cpython_wrapper=True)(dispatcher.py_func)

    vars(dispatcher).update(
        get_call_template=lambda *call: twin().get_call_template(*call),
        get_overload=lambda signature: twin().get_overload(signature),
    )


def install_quick_compiler(dispatcher: "Dispatcher") -> None:
    """Unless `quick_compiler.py` is untried with this Numba. It relies on how Numba works, not only on its names."""
    if numba.version_info.short not in _QUICKLY_COMPILING_RELEASES:
        return
    _let_kernels_call_a_helper(dispatcher)
    compiler = vars(dispatcher)["_compiler"]
    compile_ordinarily = compiler.compile

    def compile_quickly(*signature: object) -> "CompileResult":
        from w2vcli.kernels.quick_compiler import quick_compilation

        with quick_compilation():
            return compile_ordinarily(*signature)

    compiler.compile = compile_quickly
