"""A file or folder for each model, which ends by making its `MODEL`. To add one, write it and register it here."""

import importlib
from typing import TYPE_CHECKING

from w2vcli.errors import DataError

if TYPE_CHECKING:
    from w2vcli.base.model_type import ModelType
    from w2vcli.settings.families import Settings

# A model is imported only when it is used, so that `--help` loads neither NumPy nor Numba.
MODULES = {
    "sgns": "sgns",
    "skipgram": "sgns",
    "cbow": "cbow",
    "glove": "glove",
    "pv-dbow": "pv_dbow",
    "pv-dm": "pv_dm",
    "docmodel": "docmodel",
    "svd": "svd",
    "supervised": "supervised",
}


def model_type(name: str) -> "ModelType[Settings]":
    if name not in MODULES:
        raise DataError(f"the model {name!r} is unknown to this version of w2vcli; the file is damaged, or newer")
    return importlib.import_module(f"{__name__}.{MODULES[name]}").MODEL
