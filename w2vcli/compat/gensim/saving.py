"""`save` and `load` of gensim's classes, on the native file. What only gensim's interface needs is in its notes."""

import importlib
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from xopen import xopen

from w2vcli.compat.gensim.corpora import existing
from w2vcli.compat.gensim.keys import Key
from w2vcli.formats.atomic import check_outputs
from w2vcli.formats.native import NativeFile, is_native
from w2vcli.formats.strings import Strings
from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.vectors.embedding import Embedding

Path = str | os.PathLike[str]
_MODULES = {
    "KeyedVectors": "keyedvectors",
    "FastTextKeyedVectors": "fasttext",
    "Word2Vec": "word2vec",
    "Doc2Vec": "doc2vec",
    "FastText": "fasttext",
}


def path_of(name: object) -> str:
    if not isinstance(name, (str, os.PathLike)):
        raise UsageError("give a file's name: a native file is mapped, so it cannot go through an open file")
    return os.fspath(name)


def output_path(name: object) -> str:
    """A name that can be written, and that is no collection."""
    path = path_of(name)
    check_outputs([path], [])
    return path


def refuse_pickle(path: str) -> None:
    with xopen(path, "rb", threads=0) as file:
        first = file.read(1)
    if first == b"\x80":
        raise DataError(
            f"{path}: is a pickle, as gensim saves them, and opening one runs the code in it. Export its vectors with "
            f"gensim:\n    model = gensim.utils.SaveLoad.load({path!r})\n"
            "    getattr(model, 'wv', model).save_word2vec_format('vectors.bin', binary=True)"
        )


def load(wanted: Any, name: Path, mmap: str | None) -> Any:
    """An object of the class that wrote the file, or of `wanted` if that is the caller's own subclass of it."""
    if not is_native(path := existing(path_of(name))):
        refuse_pickle(path)
    file = NativeFile(path, "model", mapped=bool(mmap))
    if not mmap:
        file.verify()
    embedding = Embedding.stored_in(file)
    if (kind := str(embedding.notes.get("gensim"))) not in _MODULES:
        kind = "FastTextKeyedVectors" if embedding.words[embedding.language(None)].ngrams else "KeyedVectors"
    found = getattr(importlib.import_module(f"w2vcli.compat.gensim.models.{_MODULES[kind]}"), kind)
    found = wanted if issubclass(wanted, found) and wanted.__name__ not in _MODULES else found
    try:
        return found._stored_in(embedding, bool(mmap))
    except (KeyError, TypeError, AttributeError, ValueError):
        raise file.damaged("its notes for gensim's interface are wrong") from None


def key_notes(keys: Sequence[Key]) -> tuple[Strings, list[int]]:
    """The keys as strings, and the places where their type changes between string and number, from string."""
    is_number = np.array([False, *(not isinstance(key, str) for key in keys)])
    return Strings.of(map(str, keys)), np.flatnonzero(np.diff(is_number)).tolist()


def noted_keys(strings: Strings, changes: Sequence[int]) -> list[Key]:
    keys: list[Key] = list(strings)
    for start, stop in zip(changes[::2], [*changes[1::2], len(keys)]):
        keys[start:stop] = map(int, keys[start:stop])
    return keys
