"""A file or folder for each model, which ends by making its `MODEL`. To add one, write it and register it here."""

import importlib
from typing import TYPE_CHECKING

from w2vcli.runtime.errors import DataError

if TYPE_CHECKING:
    from w2vcli.training.model_type import ModelType
    from w2vcli.training.settings import Settings

# A model is imported only when it is used, so that `--help` loads neither NumPy nor Numba.
MODULES = {
    "sgns": "w2vcli.training.models.sgns",
    "skipgram": "w2vcli.training.models.sgns",
    "cbow": "w2vcli.training.models.cbow",
    "glove": "w2vcli.training.models.glove.model",
    "pv-dbow": "w2vcli.training.models.pv_dbow",
    "pv-dm": "w2vcli.training.models.pv_dm",
    "docmodel": "w2vcli.training.models.docmodel.model",
    "svd": "w2vcli.training.models.svd.model",
    "supervised": "w2vcli.classify.supervised_model",
}


def model_type(name: str) -> "ModelType[Settings]":
    if name not in MODULES:
        raise DataError(f"the model {name!r} is unknown to this version of w2vcli; the file is damaged, or newer")
    return importlib.import_module(MODULES[name]).MODEL
