"""Reads from the installed gensim or fastText, while our modules hold their names in `sys.modules`."""

import ast
import functools
import importlib
import importlib.util
import os
import sys
import threading
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

REDIRECTS = os.path.join(os.path.dirname(__file__), "redirects")
# These two import each other, which works only in the order that gensim's `__init__` has.
_IMPORTED_FIRST = {"gensim.matutils": "gensim.corpora"}

_loaded: dict[str, ModuleType] = {}
_loading = threading.RLock()


class NotThere(Exception):
    """The real package is not installed, or has no such name."""


def find(name: str) -> ModuleSpec | None:
    """Imports nothing."""
    parent, _, last = name.rpartition(".")
    search_path = folders(parent) if parent else [entry for entry in sys.path if entry != REDIRECTS]
    found = PathFinder.find_spec(last, search_path)
    if found is None or found.origin is None:  # a folder of data may have the name
        return None
    if not parent and not found.submodule_search_locations:  # and so may a user's script
        return None
    return importlib.util.spec_from_file_location(name, found.origin)


def folders(package: str) -> list[str]:
    """The `__path__` of the real package."""
    spec = find(package)
    return list(spec.submodule_search_locations or []) if spec else []


def attribute(module_name: str, name: str) -> Any:
    spec = find(module_name)
    if spec is None:
        raise NotThere
    if spec.submodule_search_locations:
        # To run a package's `__init__` for one of its submodules would close a circle of imports.
        submodule = _exports(str(spec.origin)).get(name)
        if submodule:
            return getattr(importlib.import_module(submodule, module_name), name)
    module = load(spec)
    if not hasattr(module, name):
        raise NotThere
    return getattr(module, name)


def public_names(module: ModuleType) -> list[str]:
    """Those that `import *` takes from a module."""
    if hasattr(module, "__all__"):
        return list(module.__all__)
    return [name for name in vars(module) if not name.startswith("_")]


@functools.cache
def _exports(init_file: str) -> dict[str, str]:
    """For each `from .submodule import name` in a package's `__init__`, the name and its ".submodule"."""
    statements = ast.parse(Path(init_file).read_bytes()).body
    imports = [statement for statement in statements if isinstance(statement, ast.ImportFrom)]
    return {
        alias.name: f".{statement.module}"
        for statement in imports
        if statement.level == 1 and statement.module
        for alias in statement.names
    }


def load(spec: ModuleSpec) -> ModuleType:
    """The module keeps its usual `__name__`, so that its classes are pickled as they are without us."""
    if spec.name in _IMPORTED_FIRST:
        importlib.import_module(_IMPORTED_FIRST[spec.name])
    with _loading:
        if spec.name not in _loaded:
            assert spec.loader
            _loaded[spec.name] = importlib.util.module_from_spec(spec)
            try:
                spec.loader.exec_module(_loaded[spec.name])
            except BaseException:
                del _loaded[spec.name]
                raise
        return _loaded[spec.name]
