"""The import hook that makes `import gensim` and `import fasttext` give our modules.

Each module that we have is imported as a facade: a new module, under the other tool's name, that holds our names and
looks any other up in the real package. A facade's `__path__` is the real package's, so Python itself imports the
modules that we lack, under their usual names. When those import `gensim.models.KeyedVectors`, they get ours.
"""

import contextlib
import dis
import importlib
import os
import sys
from collections.abc import Iterator, Sequence
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any

from w2vcli.compat import real_packages

_PACKAGES = ("gensim", "fasttext")
_REAL_FIRST = {"gensim.utils.open"}  # gensim's own modules open files in modes that ours does not have


def install() -> None:
    """From here on, `import gensim` and `import fasttext` give ours, in this process and in its new workers."""
    if any(isinstance(finder, _Finder) for finder in sys.meta_path):
        return
    for name in list(sys.modules):
        if _our_source(name):
            del sys.modules[name]
    sys.meta_path.insert(0, _Finder())
    if real_packages.REDIRECTS not in sys.path:
        sys.path.insert(1, real_packages.REDIRECTS)  # programs take the first entry for their own folder


def _our_source(name: str) -> Path | None:
    parts = name.split(".")
    if parts[0] not in _PACKAGES:
        return None
    stem = Path(__file__).parent.joinpath(*parts)
    if not stem.parent.is_dir():
        return None
    entries = os.listdir(stem.parent)  # `exists` ignores case on some systems, and `models.Word2Vec` is no module
    if f"{stem.name}.py" in entries:
        return stem.with_suffix(".py")
    if stem.name in entries and (stem / "__init__.py").exists():
        return stem / "__init__.py"
    return None


def _why_missing(name: str) -> str:
    package = name.partition(".")[0]
    if real_packages.find(package):
        return f"{name} is neither in w2vcli, which stands in for {package} here, nor in the installed {package}"
    return (
        f"w2vcli stands in for {package} here, and has no {name}. "
        f"It takes what it lacks from {package} itself, which is not installed: pip install {package}"
    )


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name.partition(".")[0] not in _PACKAGES:
            return None
        source = _our_source(name)
        if source is None:
            if real_packages.find(name.partition(".")[0]):
                return PathFinder.find_spec(name, path)
            raise ModuleNotFoundError(_why_missing(name), name=name)
        spec = ModuleSpec(name, _FacadeLoader(source), origin=str(source))
        spec.has_location = True
        real_folders = real_packages.folders(name)
        if real_folders or source.name == "__init__.py":
            spec.submodule_search_locations = real_folders
        return spec


class _FacadeLoader(Loader):
    def __init__(self, source: Path) -> None:
        self._source = str(source)

    def get_code(self, name: str) -> CodeType | None:
        """For `-m gensim.scripts.glove2word2vec`."""
        return SourceFileLoader(name, self._source).get_code(name)

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Facade(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(_our_names(module.__name__))


def _our_module(name: str) -> ModuleType:
    return importlib.import_module(f"w2vcli.compat.{name}")


def _our_names(module_name: str) -> Iterator[tuple[str, Any]]:
    """Without modules: a submodule must be a facade too."""
    for name, value in list(vars(_our_module(module_name)).items()):
        is_import_state = name.startswith("__") and name not in ("__doc__", "__version__")
        if not (is_import_state or isinstance(value, ModuleType) or f"{module_name}.{name}" in _REAL_FIRST):
            yield name, value


class _Facade(ModuleType):
    @property
    def __all__(self) -> list[str]:
        """What `import *` gives: our names, and those of the real module if that is installed and works."""
        names = real_packages.public_names(_our_module(self.__name__))
        spec = real_packages.find(self.__name__)
        if spec:
            with contextlib.suppress(Exception):  # to ask for one of its names then gives the cause
                names += real_packages.public_names(real_packages.load(spec))
        submodules = [name for name, value in vars(self).items() if isinstance(value, ModuleType)]
        return sorted({*names, *submodules})

    def __setattr__(self, name: str, value: Any) -> None:
        """A program that sets `preprocessing.STOPWORDS` expects the module's functions to see it."""
        if not name.startswith("__") and name in dict(_our_names(self.__name__)):
            setattr(_our_module(self.__name__), name, value)
        super().__setattr__(name, value)

    def __getattr__(self, name: str) -> Any:
        """A submodule, or a name of the real module."""
        module_name = self.__name__
        full_name = f"{module_name}.{name}"
        if name.startswith("__") or not name.isidentifier():
            raise AttributeError(f"module {module_name!r} has no attribute {name!r}")
        try:
            if _our_source(full_name) or real_packages.find(full_name):
                return importlib.import_module(full_name)
            return real_packages.attribute(module_name, name)
        except real_packages.NotThere:
            cause = None
            message = _why_missing(full_name)
        except Exception as error:  # a release that does not suit NumPy or SciPy fails with errors of many kinds
            cause = error
            message = f"w2vcli has no {full_name}, and the installed package fails to give it: {error}"
        if full_name in _REAL_FIRST:
            return getattr(_our_module(module_name), name)
        if _is_importing_from(sys._getframe(1)):
            raise ImportError(message, name=full_name) from cause
        raise AttributeError(message) from cause


def _is_importing_from(frame: FrameType) -> bool:
    """`hasattr` needs an AttributeError, but `from module import name` would drop that error's message."""
    return frame.f_code.co_code[frame.f_lasti] == dis.opmap["IMPORT_FROM"]
