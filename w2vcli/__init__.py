"""Fast word and document vectors. `load` and `train` lead to the rest."""

import importlib

from w2vcli.version import __version__ as __version__

TYPE_CHECKING = False  # `typing` is slow to import, and the command has yet to take over Ctrl-C
if TYPE_CHECKING:
    from w2vcli.api.training import (
        Classifier,
        DataError,
        Documents,
        Epoch,
        Model,
        UsageError,
        convert,
        cooc,
        info,
        load,
        phrases,
        train,
        vocab,
    )

__all__ = [
    "load", "train", "vocab", "cooc", "phrases", "convert", "info", "Model", "Documents", "Classifier", "Epoch",
    "DataError", "UsageError",
]  # fmt: skip


def __getattr__(name: str) -> object:
    # Imported on first use, so that `w2vcli --help` does not pay for NumPy.
    if name in __all__:
        return getattr(importlib.import_module("w2vcli.api.training"), name)
    raise AttributeError(f"module 'w2vcli' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*globals(), *__all__]
