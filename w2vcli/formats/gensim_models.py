"""The vectors, weights and settings of gensim's saved models, under the names that releases since 0.12 gave them."""

import dataclasses
import math
from typing import Any

import numpy as np

from w2vcli.formats.decoding import Decoding
from w2vcli.formats.gensim_objects import SavedObject, explained_damage
from w2vcli.formats.gensim_subwords import stored_ngrams, word_vectors
from w2vcli.formats.keyed import Ngrams, check_dimension, decode_key
from w2vcli.formats.pickled_values import NotPlain
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError, shown

_KEY_LISTS = ("index_to_key", "index2word", "index2entity")
# What a setting is taken to be in a file of a release that did not have it.
_SETTINGS = {
    "sg": 0,
    "hs": 0,
    "negative": 0,
    "window": 5,
    "shrink_windows": True,
    "cbow_mean": 1,
    "ns_exponent": 0.75,
    "sample": 0,
    "alpha": 0.025,
    "min_alpha": 0.0001,
    "epochs": 5,
    "seed": 1,
    "min_count": 5,
    "workers": 3,
    "corpus_count": 0,
    "corpus_total_words": None,
    "train_count": 0,
}
_DOCUMENT_SETTINGS = {"dbow_words": 0, "dm_concat": 0, "dm_tag_count": 1}
_OLD_SETTING_NAMES = {"epochs": "iter"}
# A word with this many times the threshold's count is the first that subsampling ever drops: √(1/x) + 1/x = 1.
_FIRST_SUBSAMPLED = (3 + math.sqrt(5)) / 2


@dataclasses.dataclass(eq=False)
class GensimVectors:
    source: SavedObject
    keys: list[Any]  # strings and whole numbers; None marks a row that is yet to be filled
    vectors: Array
    expandos: dict[str, Array]  # each attribute's value for each key
    ngrams: Ngrams | None = None
    word_rows: Array | None = None  # of a FastText model: the words' rows without their n-grams

    @property
    def class_name(self) -> str:
        return "KeyedVectors" if self.word_rows is None else "FastTextKeyedVectors"


@dataclasses.dataclass(eq=False)
class GensimModel:
    source: SavedObject
    class_name: str  # gensim's class, even if a subclass was saved
    words: GensimVectors
    documents: GensimVectors | None = None
    settings: dict[str, Any] = dataclasses.field(default_factory=dict)  # numbers; empty for vectors alone
    targets: Array | None = None  # syn1neg
    nodes: Array | None = None  # syn1, for the tree in the words' `code` and `point`

    @property
    def side_files(self) -> list[str]:
        with explained_damage(self.source.path):
            return self.source.side_files()


def sample_frequency(sample: float, counts: Array) -> float:
    """gensim's `sample` as a share of the words. From 1 on it is a count, which gensim scales to get the threshold."""
    if sample < 1:
        return sample
    total = max(float(counts.sum(dtype=np.float64)), 1)
    threshold = int(min(sample * _FIRST_SUBSAMPLED, total))
    return threshold / total


def _keys(saved: SavedObject, keys: object, decoding: Decoding) -> list[Any]:
    if not isinstance(keys, (list, tuple, np.ndarray)) or getattr(keys, "ndim", 1) != 1:
        raise NotPlain("its keys are no list")
    typed = []
    for row, key in enumerate(keys):
        if isinstance(key, np.generic):
            key = key.item()
        if isinstance(key, bytes):
            key = decode_key(key, saved.path, row, decoding)
        if key is not None and not isinstance(key, (str, int)):
            raise DataError(f"{saved.path}: has a {type(key).__name__} as a key; only strings and integers can be keys")
        typed.append(key)
    return typed


def _old_expandos(saved: SavedObject) -> dict[str, Any]:
    """Before gensim 4, `vocab` had an object for each word."""
    vocab = saved.state.get("vocab")
    if not isinstance(vocab, dict):
        return {}
    entries = [saved.nested(entry) for entry in vocab.values()]
    rows = [entry.get("index") for entry in entries]
    if not all(isinstance(row, (int, np.integer)) for row in rows) or sorted(rows) != list(range(len(rows))):
        return {}
    entries = [entries[place] for place in np.argsort(rows)]
    expandos = {}
    for name in ("count", "code", "point"):
        if all(entry.has(name) for entry in entries):
            expandos[name] = np.fromiter((entry.get(name) for entry in entries), object, len(entries))
    return expandos


def _counts(values: Array) -> Array:
    if not all(isinstance(count, (int, float, np.integer)) and 0 <= count < 2**62 for count in values.tolist()):
        raise NotPlain("a count is out of range")
    return values.astype(np.int64) if values.dtype.hasobject else values


def _expandos(saved: SavedObject, size: int) -> dict[str, Array]:
    stored = saved.get("expandos") if saved.has("expandos") else _old_expandos(saved)
    if not isinstance(stored, dict) or not all(getattr(values, "ndim", 0) == 1 for values in stored.values()):
        raise NotPlain("its keys' attributes are no arrays")
    expandos = {}
    for name, values in stored.items():
        expandos[name] = np.zeros(size, values.dtype)  # gensim lengthens them only when they are next set
        expandos[name][: len(values)] = values[:size]
    if "count" in expandos:
        expandos["count"] = _counts(expandos["count"])
    return expandos


def _checked(vectors: GensimVectors) -> GensimVectors:
    check_dimension(vectors.source.path, vectors.vectors.shape[1])
    if len(vectors.keys) != len(vectors.vectors):
        raise NotPlain(f"it has {len(vectors.keys):,} keys and {len(vectors.vectors):,} vectors")
    return vectors


def _keyed_vectors(saved: SavedObject, decoding: Decoding) -> GensimVectors:
    keys = _keys(saved, saved.get(*_KEY_LISTS), decoding)
    vectors = saved.matrix("vectors", "syn0")
    ngrams = None
    word_rows = None
    if saved.has("min_n") or saved.has("vectors_vocab"):
        ngrams = stored_ngrams(saved)
        word_rows = saved.matrix("vectors_vocab") if ngrams or vectors is None else vectors
    if word_rows is not None:
        matrices = [word_rows, vectors, ngrams.rows if ngrams else None]
        widths = {matrix.shape[1] for matrix in matrices if matrix is not None}
        if len(word_rows) != len(keys) or len(widths) > 1:
            raise NotPlain("its words' rows do not fit its keys or its n-grams")
        if vectors is None:  # gensim 4 leaves them out of the file
            vectors = word_vectors(keys, word_rows, ngrams)
    if vectors is None:
        raise DataError(f"{saved.path}: holds no vectors; it was saved before it had any")
    return _checked(GensimVectors(saved, keys, vectors, _expandos(saved, len(keys)), ngrams, word_rows))


def _documents(saved: SavedObject, decoding: Decoding) -> GensimVectors:
    """Before gensim 4, whole numbers as tags had the first rows, and only the other tags were listed."""
    if saved.has("index_to_key"):
        return _keyed_vectors(saved, decoding)
    vectors = saved.matrix("vectors_docs", "doctag_syn0")
    if vectors is None:
        raise NotPlain("its documents have no vectors")
    check_dimension(saved.path, vectors.shape[1])
    tags = _keys(saved, saved.get("offset2doctag", "index2doctag"), decoding)
    numbers = range(len(vectors) - len(tags))
    return _checked(GensimVectors(saved, [*numbers, *tags], vectors, {}))


def _settings(parts: list[SavedObject], defaults: dict[str, Any]) -> dict[str, Any]:
    settings = dict(defaults)
    for name in defaults:
        for part in parts:
            value = part.get(name, _OLD_SETTING_NAMES.get(name, name))
            if isinstance(value, np.generic):
                value = value.item()
            if value is None:
                continue
            if not isinstance(value, (int, float)) or not math.isfinite(value):
                raise NotPlain(f"its {name} is no number")
            settings[name] = value
    return settings


def _output_rows(parts: list[SavedObject], name: str, shape: tuple[int, int]) -> Array | None:
    """Words that were added to the vectors after training have no row."""
    rows = next((part.matrix(name) for part in parts if part.has(name)), None)
    if rows is None:
        return None
    if rows.shape[1] != shape[1]:
        raise NotPlain(f"its {name} does not fit its vectors")
    missing = shape[0] - len(rows)
    return np.pad(rows, ((0, missing), (0, 0))) if missing > 0 else rows[: shape[0]]


def _trainable_model(saved: SavedObject, decoding: Decoding) -> GensimModel:
    """Before gensim 1 a model held its words itself, and gensim 3 kept some settings and weights in two parts."""
    words = _keyed_vectors(saved.part("wv") or saved, decoding)
    parts = [part for part in (saved, saved.part("vocabulary"), saved.part("trainables")) if part]
    model = GensimModel(saved, "Word2Vec" if words.word_rows is None else "FastText", words)
    model.settings = _settings(parts, _SETTINGS)
    count, width = words.vectors.shape
    if tagged := saved.part("dv", "docvecs"):
        model.class_name = "Doc2Vec"
        model.documents = _documents(tagged, decoding)
        model.settings |= _settings(parts, _DOCUMENT_SETTINGS)
        if model.documents.vectors.shape[1] != width:
            raise NotPlain("its words and documents differ in dimension")
        if model.settings["dm_concat"] and not model.settings["sg"]:
            width *= model.settings["dm_tag_count"] + 2 * model.settings["window"]
    if model.settings["negative"]:
        model.targets = _output_rows(parts, "syn1neg", (count, width))
    if model.settings["hs"]:
        model.nodes = _output_rows(parts, "syn1", (count, width))
    return model


def model_in(saved: SavedObject, decoding: Decoding) -> GensimModel:
    """A class is told by its attributes, since a user's subclass has a name of its own."""
    with explained_damage(saved.path):
        has_keys = any(map(saved.has, _KEY_LISTS))
        if saved.has("wv") or (has_keys and saved.has("window")):
            return _trainable_model(saved, decoding)
        if has_keys:
            words = _keyed_vectors(saved, decoding)
            return GensimModel(saved, words.class_name, words)
    raise DataError(
        f"{saved.path}: is a pickle of {shown(saved.class_name)}, which holds no word vectors; of gensim's models, "
        "Word2Vec, FastText, Doc2Vec and KeyedVectors can be opened here"
    )
