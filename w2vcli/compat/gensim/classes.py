"""Our classes, by the names that a saved file gives them."""

import importlib
from typing import Any

# These modules import the code that loads them, so they are imported late.
MODULES = {
    "KeyedVectors": "keyedvectors",
    "FastTextKeyedVectors": "fasttext",
    "Word2Vec": "word2vec",
    "Doc2Vec": "doc2vec",
    "FastText": "fasttext",
}


def class_named(name: str) -> Any:
    return getattr(importlib.import_module(f"w2vcli.compat.gensim.models.{MODULES[name]}"), name)


def class_to_load(saved_name: str, wanted: type) -> Any:
    """The class that was saved, or `wanted` if that is the caller's own subclass of it."""
    saved = class_named(saved_name)
    is_ours = wanted in map(class_named, MODULES)
    return wanted if issubclass(wanted, saved) and not is_ours else saved
