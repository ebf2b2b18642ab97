"""Fast word and document vectors. The public names are `load` and `train`."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from w2vcli.api import load, train

__version__ = "0.1.0"
__all__ = ["load", "train"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `w2vcli --help` does not pay for NumPy.
    if name in __all__:
        from w2vcli import api

        return getattr(api, name)
    raise AttributeError(f"module 'w2vcli' has no attribute {name!r}")
