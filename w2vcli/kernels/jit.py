"""How kernels are compiled and cached."""

import contextlib
import functools
import hashlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import config
from numba.core.caching import FunctionCache
from numba.core.codegen import get_host_cpu_features

from w2vcli import report

Compiled = Callable[..., Any]

# Without the runtime a kernel cannot allocate, and so has no reference counts for threads to fight over.
_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES


def cpu_has(feature: str) -> bool:
    return f"+{feature}" in _FEATURES.split(",")


# Floats in a vector. Sixteen spill on CPUs with fewer or shorter registers than AVX-512's; LLVM splits either
# width for whatever it compiles for, which lets W2VCLI_LANES try both on one machine.
LANES = {"8": 8, "16": 16}.get(os.environ.get("W2VCLI_LANES", ""), 16 if cpu_has("avx512f") else 8)


@functools.cache
def _cache_folder() -> Path | None:
    """A folder for this source, Numba and CPU. Numba alone would miss an edit to a helper in another file."""
    digest = hashlib.sha256(repr((numba.__version__, sys.version, config.CPU_NAME, _FEATURES, LANES)).encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    root = config.CACHE_DIR or os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = Path(root, "w2vcli", digest.hexdigest()[:16])
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK) else None


@functools.cache
def _announce() -> None:
    report.notice("compiling kernels for this CPU and these settings; later runs reuse them")


class _Cache(FunctionCache):
    def _index_key(self, signature: Any, codegen: Any) -> Any:
        # The file's name already says which variant this is. Numba's own key also hashes the closure, and one
        # that holds compiled helpers never hashes the same twice.
        return signature, codegen.magic_tuple()

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's version first imports all of its compiler, which a cached kernel does not need.
        try:
            loaded = self._load_overload(signature, context)
        except Exception:  # a damaged entry can raise anything; it is compiled again
            with contextlib.suppress(OSError):
                self.flush()
            loaded = None
        # Two first runs at once can leave one's index pointing at the other's code.
        if loaded is not None and tuple(loaded.signature.args) == tuple(signature):
            return loaded
        _announce()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(signature, compiled)


def kernel(function: Callable[..., Any]) -> Compiled:
    """A function that Python calls: compiled on first use, cached, and run without the interpreter lock."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    if folder := _cache_folder():
        before, config.CACHE_DIR = config.CACHE_DIR, str(folder)
        try:
            dispatcher._cache = _Cache(function)
        finally:
            config.CACHE_DIR = before
    return dispatcher


def specialised(factory: Callable[..., Callable[..., Any]]) -> Callable[..., Compiled]:
    """Make a factory of closures return one cached kernel for each set of (integer) arguments."""

    @functools.cache
    def variant(*constants: int) -> Compiled:
        function = factory(*constants)
        function.__qualname__ = "_".join([factory.__name__, *(str(int(constant)) for constant in constants)])
        return kernel(function)

    return variant


def helper(function: Callable[..., Any]) -> Compiled:
    """A function that only kernels call, and into which it is inlined."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
