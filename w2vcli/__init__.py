"""Fast word and document vectors. `load` and `train` lead to the rest."""

import importlib

from w2vcli.version import __version__ as __version__

TYPE_CHECKING = False  # `typing` is slow to import, and the command has yet to take over Ctrl-C
if TYPE_CHECKING:
    from w2vcli.api.auditing import audit as audit
    from w2vcli.api.classifier import Classifier as Classifier
    from w2vcli.api.distilling import distill as distill
    from w2vcli.api.filtering import filter as filter
    from w2vcli.api.jobs import convert as convert
    from w2vcli.api.jobs import cooc as cooc
    from w2vcli.api.jobs import index as index
    from w2vcli.api.jobs import info as info
    from w2vcli.api.jobs import phrases as phrases
    from w2vcli.api.jobs import vocab as vocab
    from w2vcli.api.model import Documents as Documents
    from w2vcli.api.model import Model as Model
    from w2vcli.api.training import Epoch as Epoch
    from w2vcli.api.training import load as load
    from w2vcli.api.training import train as train
    from w2vcli.runtime.errors import DataError as DataError
    from w2vcli.runtime.errors import UsageError as UsageError

# Each public name's module is imported on first use, so that `w2vcli --help` does not pay for NumPy.
_MODULES = {
    "load": "api.training",
    "train": "api.training",
    "distill": "api.distilling",
    "index": "api.jobs",
    "audit": "api.auditing",
    "filter": "api.filtering",
    "vocab": "api.jobs",
    "cooc": "api.jobs",
    "phrases": "api.jobs",
    "convert": "api.jobs",
    "info": "api.jobs",
    "Model": "api.model",
    "Documents": "api.model",
    "Classifier": "api.classifier",
    "Epoch": "api.training",
    "DataError": "runtime.errors",
    "UsageError": "runtime.errors",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    if name in _MODULES:
        return getattr(importlib.import_module(f"w2vcli.{_MODULES[name]}"), name)
    raise AttributeError(f"module 'w2vcli' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*globals(), *__all__]
