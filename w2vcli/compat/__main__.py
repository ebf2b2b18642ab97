"""Runs a program as `python` would, but with our modules as `gensim` and `fasttext`."""

import builtins
import os
import pkgutil
import runpy
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType

from w2vcli.compat.importing import install

USAGE = """\
usage: python -m w2vcli.compat SCRIPT [ARG...]
       python -m w2vcli.compat -m MODULE [ARG...]

Runs a Python program so that `import gensim` and `import fasttext` give w2vcli's versions."""
USAGE_ERROR = 2  # Python's exit code for wrong arguments, and for a script that it cannot open


def main(arguments: list[str]) -> int:
    match arguments:
        case ["-h" | "--help", *_]:
            print(USAGE)
        case ["-m", module, *rest]:
            sys.argv = ["-m", *rest]
            install()
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case [script, *_] if not script.startswith("-"):
            if not os.path.exists(script):
                print(f"w2vcli.compat: there is no file {script!r}", file=sys.stderr)
                return USAGE_ERROR
            sys.argv = arguments
            _run_script(script)
        case _:
            print(USAGE, file=sys.stderr)
            return USAGE_ERROR
    return 0


def _run_script(script: str) -> None:
    is_source = pkgutil.get_importer(script) is None  # and not a folder or a zip file that holds a `__main__.py`
    install()
    if not getattr(sys.flags, "safe_path", sys.flags.isolated):
        del sys.path[0]  # the current folder, which `python -m` put there
        if is_source:
            sys.path.insert(0, os.path.dirname(os.path.realpath(script)))
    if is_source:
        _run_source(os.path.abspath(script))
    else:
        runpy.run_path(script, run_name="__main__")


def _run_source(path: str) -> None:
    """`runpy` would put the old `__main__` back while the script's threads and exit handlers still need theirs."""
    loader = SourceFileLoader("__main__", path)
    module = ModuleType("__main__")
    vars(module).update(__file__=path, __loader__=loader, __builtins__=builtins)
    sys.modules["__main__"] = module
    exec(loader.source_to_code(loader.get_data(path), path), vars(module))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
