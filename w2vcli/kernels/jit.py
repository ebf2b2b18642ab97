"""How kernels are compiled, and where they are cached."""

import contextlib
import functools
import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
import platformdirs
from llvmlite import binding
from numba import config

from w2vcli.kernels.numba_internals import KernelCache, install_cache, install_quick_compiler, known_options
from w2vcli.runtime import arrays, report, system

Compiled = Callable[..., Any]  # Numba's dispatchers and intrinsics have no type annotations
Function = Callable[..., object]

# Without Numba's runtime a kernel cannot allocate, and so has no reference counts for threads to fight over.
_OPTIONS = {"nogil": True, "error_model": "numpy", **known_options(_nrt=False, no_cfunc_wrapper=True)}
_INLINED = known_options(forceinline=True, no_cpython_wrapper=True)


def _cpu_features() -> list[str]:
    if config.CPU_FEATURES is not None:
        return config.CPU_FEATURES.split(",")
    with contextlib.suppress(RuntimeError):  # LLVM cannot ask every system
        host = binding.get_host_cpu_features().flatten().split(",")
        return [feature for feature in host if config.ENABLE_AVX or not feature.startswith("+avx")]
    return []


_FEATURES = _cpu_features()


def cpu_has(feature: str) -> bool:
    return f"+{feature}" in _FEATURES


def _lanes() -> int:
    """Sixteen floats spill on CPUs with fewer or shorter registers than AVX-512's.

    LLVM splits either width for whatever it compiles for, which lets W2VCLI_LANES try both on one machine.
    """
    asked = os.environ.get("W2VCLI_LANES", "")
    if asked in ("8", "16"):
        return int(asked)
    return 16 if cpu_has("avx512f") else 8


LANES = _lanes()  # floats in a SIMD vector


def _cache_root() -> Path:
    if config.CACHE_DIR:
        return Path(config.CACHE_DIR, "w2vcli")
    return platformdirs.user_cache_path("w2vcli", appauthor=False)


@functools.cache
def cache_folder() -> Path | None:
    """A folder for this source, Numba and CPU. Numba alone would miss an edit to a helper in another file.

    A kernel's code holds the constants that it imports, so import-linter lets it import only the files hashed here.
    """
    cpu = config.CPU_NAME or binding.get_host_cpu_name()
    digest = hashlib.sha256(repr((numba.__version__, sys.version, cpu, _FEATURES, LANES)).encode())
    for source in [*sorted(Path(__file__).parent.glob("*.py")), Path(arrays.__file__)]:
        digest.update(source.read_bytes())
    folder = _cache_root() / digest.hexdigest()[:16]
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder if system.may_write_in(str(folder)) else None


@functools.cache
def _announce() -> None:
    report.notice("compiling kernels for this CPU and these settings; later runs reuse them")


_miss_listeners: list[Callable[[], None]] = []


@contextlib.contextmanager
def on_cache_miss(listener: Callable[[], None]) -> Iterator[None]:
    """Call `listener` before each compilation of a kernel that will be cached, on the thread that compiles it."""
    _miss_listeners.append(listener)
    try:
        yield
    finally:
        _miss_listeners.remove(listener)


def _report_miss() -> None:
    _announce()
    for listener in list(_miss_listeners):
        listener()


def kernel(function: Function) -> Compiled:
    """A function that Python calls: compiled on first use, cached, and run without the interpreter lock."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    install_quick_compiler(dispatcher)
    folder = cache_folder()
    if folder is None:
        return dispatcher
    module = function.__module__.rpartition(".")[2]
    name = f"{module}.{function.__qualname__}".replace("<locals>.", "")
    if install_cache(dispatcher, KernelCache(folder, name, _report_miss)):
        return dispatcher
    if function.__closure__:  # Numba's own cache would never find it again
        return dispatcher
    return _in_numbas_cache(function, folder)


def _in_numbas_cache(function: Function, folder: Path) -> Compiled:
    before = config.CACHE_DIR
    config.CACHE_DIR = str(folder)
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    finally:
        config.CACHE_DIR = before


def specialised(factory: Callable[..., Function]) -> Callable[..., Compiled]:
    """Make a factory of closures return one cached kernel for each set of (integer) arguments."""

    @functools.cache
    def variant(*constants: int) -> Compiled:
        function = factory(*constants)
        numbers = [str(int(constant)) for constant in constants]
        function.__qualname__ = "_".join([factory.__name__, *numbers])  # names its entry in the cache
        return kernel(function)

    return variant


def helper(function: Function) -> Compiled:
    """A function that only kernels call, and into which it is inlined."""
    return numba.njit(**_INLINED, **_OPTIONS)(function)
