"""The one place that uses Numba's private names. Where a release has moved them, Numba's public ways take over.

Numba's ordinary cache has two costs that `KernelCache` avoids. It never finds a closure over compiled helpers, which
every SGD kernel is. And it imports all of the compiler before it loads a cached kernel.
"""

import contextlib
import hashlib
import importlib
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numba

if TYPE_CHECKING:
    from numba.core.base import BaseContext
    from numba.core.compiler import CompileResult
    from numba.core.dispatcher import Dispatcher

_CHECKSUM_BYTES = hashlib.sha256().digest_size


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


class KernelCache:
    """A dispatcher's compiled code, with one file for each signature. `on_miss` is called before a compilation."""

    def __init__(self, folder: Path, name: str, on_miss: Callable[[], None]) -> None:
        self.cache_path = folder
        self._name = name
        self._on_miss = on_miss

    def _path(self, argument_types: tuple[object, ...]) -> Path:
        signature = hashlib.sha256(repr(tuple(argument_types)).encode()).hexdigest()[:16]
        return self.cache_path / f"{self._name}-{signature}.nbc"

    def load_overload(self, argument_types: tuple[object, ...], context: "BaseContext") -> "CompileResult | None":
        with contextlib.suppress(Exception):  # an entry that is missing or damaged can raise anything
            entry = self._path(argument_types).read_bytes()
            checksum = entry[:_CHECKSUM_BYTES]
            content = entry[_CHECKSUM_BYTES:]
            if checksum == hashlib.sha256(content).digest():  # a changed byte of machine code would be run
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
        hasattr(getattr(dispatcher, "_cache", None), "load_overload"),
    ]
    if not all(needed):
        return False
    vars(dispatcher)["_cache"] = cache
    return True
