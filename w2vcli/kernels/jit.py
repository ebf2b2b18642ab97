"""How kernels are compiled, and where they are cached."""

import contextlib
import functools
import hashlib
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import platformdirs
from llvmlite import binding
from numba import config

from w2vcli.kernels.numba_internals import KernelCache, install_cache, known_options
from w2vcli.runtime import report

Compiled = Callable[..., Any]  # Numba's dispatchers and intrinsics have no type annotations
Function = Callable[..., object]

_PACKAGE = Path(__file__).parent.parent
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


# Floats in a vector. Sixteen spill on CPUs with fewer or shorter registers than AVX-512's; LLVM splits either
# width for whatever it compiles for, which lets W2VCLI_LANES try both on one machine.
LANES = {"8": 8, "16": 16}.get(os.environ.get("W2VCLI_LANES", ""), 16 if cpu_has("avx512f") else 8)


def _sources() -> dict[Path, bytes]:
    """The kernels' files, and every file of the package that they import, directly or not."""
    found: dict[Path, bytes] = {}
    waiting = list((_PACKAGE / "kernels").glob("*.py"))
    while waiting:
        if (path := waiting.pop()) not in found and path.is_file():
            found[path] = path.read_bytes()
            for module, names in re.findall(rb"from w2vcli([\w.]*) import ([\w, ]*)", found[path]):
                place = _PACKAGE.joinpath(*module.decode().split("."))
                waiting += [place / f"{name.strip()}.py" for name in names.decode().split(",")]
                waiting += [place.with_suffix(".py")] if module else []
    return found


@functools.cache
def cache_folder() -> Path | None:
    """A folder for this source, Numba and CPU. Numba alone would miss an edit to a helper in another file."""
    cpu = config.CPU_NAME or binding.get_host_cpu_name()
    digest = hashlib.sha256(repr((numba.__version__, sys.version, cpu, _FEATURES, LANES)).encode())
    for _, source in sorted(_sources().items()):
        digest.update(source)
    root = (
        Path(config.CACHE_DIR, "w2vcli")
        if config.CACHE_DIR
        else platformdirs.user_cache_path("w2vcli", appauthor=False)
    )
    folder = root / digest.hexdigest()[:16]
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK) else None


@functools.cache
def _announce() -> None:
    report.notice("compiling kernels for this CPU and these settings; later runs reuse them")


def kernel(function: Function) -> Compiled:
    """A function that Python calls: compiled on first use, cached, and run without the interpreter lock."""
    dispatcher, folder = numba.njit(**_OPTIONS)(function), cache_folder()
    name = f"{function.__module__.rpartition('.')[2]}.{function.__qualname__}".replace("<locals>.", "")
    if folder is None or install_cache(dispatcher, KernelCache(folder, name, _announce)) or function.__closure__:
        return dispatcher
    before, config.CACHE_DIR = config.CACHE_DIR, str(folder)
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    finally:
        config.CACHE_DIR = before


def specialised(factory: Callable[..., Function]) -> Callable[..., Compiled]:
    """Make a factory of closures return one cached kernel for each set of (integer) arguments."""

    @functools.cache
    def variant(*constants: int) -> Compiled:
        function = factory(*constants)
        function.__qualname__ = "_".join([factory.__name__, *(str(int(constant)) for constant in constants)])
        return kernel(function)

    return variant


def helper(function: Function) -> Compiled:
    """A function that only kernels call, and into which it is inlined."""
    return numba.njit(**_INLINED, **_OPTIONS)(function)
