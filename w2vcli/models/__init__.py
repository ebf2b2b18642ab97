"""A file for each model. To add one, write its file and register it here.

A model's module has:
    needs(settings)                 what it trains on: "corpus", "window" or "bow"
    defaults(given)                 every setting that it takes, with its default; None is derived from the data
    trainer(job)                    a `Trainer`
    inferrer(embedding, language, light)
                                    only if it has documents: a function from their tokens to their vectors;
                                    `light` asks for a quick start, for a few short texts
"""

import importlib
from typing import Any

from w2vcli.errors import DataError

MODULES = {
    "sgns": "sgns",
    "skipgram": "sgns",
    "cbow": "cbow",
    "glove": "glove",
    "pv-dbow": "pv_dbow",
    "pv-dm": "pv_dm",
    "docmodel": "docmodel",
    "svd": "svd",
}


def model_module(name: str) -> Any:
    if name not in MODULES:
        raise DataError(f"the model {name!r} is unknown to this version of w2vcli; the file is damaged, or newer")
    return importlib.import_module(f"{__name__}.{MODULES[name]}")
