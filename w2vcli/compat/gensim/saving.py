"""`save` and `load` of gensim's classes, on the native file. What only gensim's interface needs is in its notes."""

import copy
import json
import os
import types
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from w2vcli.compat.gensim import pickled
from w2vcli.compat.gensim.classes import MODULES, class_to_load
from w2vcli.compat.gensim.keys import Key
from w2vcli.compat.gensim.readers import existing
from w2vcli.formats.atomic import check_outputs
from w2vcli.formats.gensim_objects import is_pickle_file
from w2vcli.formats.native import NativeFile
from w2vcli.formats.strings import Strings
from w2vcli.runtime.errors import UsageError
from w2vcli.search.collection import Collection
from w2vcli.vectors.encoder import Encoder, stored_encoder
from w2vcli.vectors.vectors import Vectors

Path = str | os.PathLike[str]
Saved = TypeVar("Saved", bound=Any)


class SavedModel(NamedTuple):
    """What a native file holds, for one of gensim's classes to be restored from."""

    encoder: Encoder
    documents: Vectors | None
    mapped: bool  # the vectors are to stay in the file

    @property
    def words(self) -> Vectors:
        return self.encoder.words[self.encoder.language(None)]

    @property
    def word_notes(self) -> dict[str, Any]:
        return self.encoder.notes.get("words", {})


class ClassOnly:
    """A class method that an instance refuses, since `model.load(name)` looks as if it changed the model."""

    def __init__(self, method: Callable[..., Any]) -> None:
        self._method = method

    def __get__(self, instance: object, owner: type) -> Callable[..., Any]:
        if instance is not None:
            raise AttributeError(f"load returns a new model; write model = {owner.__name__}.load(name)")
        return types.MethodType(self._method, owner)


def path_of(name: object) -> str:
    if not isinstance(name, (str, os.PathLike)):
        raise UsageError("give a file's name: a native file is mapped, so it cannot go through an open file")
    return os.path.expanduser(name)


def output_path(name: object) -> str:
    """A name that can be written, and that is no collection."""
    path = path_of(name)
    check_outputs([path], [])
    return path


def open_native(name: Path, kind: str, mapped: bool) -> NativeFile:
    path = existing(path_of(name))
    file = NativeFile(path, kind, mapped=mapped)
    if not mapped:
        file.verify()
    return file


def _saved_class_name(saved: SavedModel) -> str:
    """A file that a command wrote names none, and gives its vectors."""
    name = str(saved.encoder.notes.get("gensim"))
    if name in MODULES:
        return name
    return "FastTextKeyedVectors" if saved.words.ngrams else "KeyedVectors"


def without(model: Saved, ignore: Iterable[str]) -> Saved:
    """A shallow copy, with None for those of the caller's own attributes that `save` is to ignore."""
    shallow = copy.copy(model)
    for name in ignore:
        if name in vars(shallow) and name not in shallow._STORED_APART:
            setattr(shallow, name, None)
    return shallow


def load(wanted: type, name: Path, mmap: str | None) -> Any:
    if mmap not in (None, False, "", "r", "c"):
        raise UsageError(f"mmap must be 'r' or 'c', not {mmap!r}: a saved file is never changed in place")
    mapped = mmap == "r"  # "c" asks for vectors that can be changed while the file is not, which a copy gives
    path = existing(path_of(name))
    if is_pickle_file(path):
        return pickled.load_model(path, wanted, mapped)
    file = open_native(name, "model", mapped)
    if Collection.is_in(file):
        collection = Collection.stored_in(file)
        saved = SavedModel(collection.encoder, collection.documents, mapped)
    else:
        saved = SavedModel(stored_encoder(file), None, mapped)
    kind = class_to_load(_saved_class_name(saved), wanted)
    try:
        return kind._restored(saved)
    except (KeyError, TypeError, AttributeError, ValueError):
        raise file.damaged("its notes for gensim's interface are wrong") from None


def type_changes(keys: Sequence[Key]) -> list[int]:
    """The places at which a run of numbers starts or ends among the keys, since a file holds all keys as strings."""
    is_number = np.array([False, *(not isinstance(key, str) for key in keys)])
    return np.flatnonzero(np.diff(is_number)).tolist()


def typed_keys(strings: Strings, changes: Sequence[int]) -> list[Key]:
    """The keys as they were, from their strings and their `type_changes`."""
    keys: list[Key] = list(strings)
    starts = changes[::2]
    stops = [*changes[1::2], len(keys)]
    for start, stop in zip(starts, stops):
        keys[start:stop] = map(json.loads, keys[start:stop])
    return keys
