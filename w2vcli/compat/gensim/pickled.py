"""`load` of the files that gensim itself saved. `formats` reads them as data, and our classes are filled from that."""

from collections.abc import Callable
from typing import Any

import numpy as np

from w2vcli.compat.gensim.classes import class_named, class_to_load
from w2vcli.compat.gensim.scorers import imported_scorer
from w2vcli.formats.decoding import Decoding
from w2vcli.formats.gensim_models import GensimModel, GensimVectors, model_in
from w2vcli.formats.gensim_objects import SavedObject, explained_damage, saved_object
from w2vcli.formats.gensim_phrases import phrases_in
from w2vcli.formats.gensim_subwords import END_OF_LINE
from w2vcli.formats.privacy import Privacy
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError, shown
from w2vcli.training.prediction.gensim_outputs import node_rows, target_rows

_OLD_KEYS = Decoding(errors="backslashreplace")  # Python 2's strings need not be UTF-8
_TREE = ("code", "point")  # each word's path in gensim's tree, which is not ours
_LOCKS = ("vectors_lockf", "vectors_vocab_lockf", "vectors_ngrams_lockf")
# gensim's attributes that are read in another way, or that are derived from the others. Any other is carried over.
_READ_ELSEWHERE_NAMES = """
bucket buckets_word callbacks compatible_hash count cum_table doctag_syn0 doctag_syn0_lockf doctags docvecs dv
expandos hash2index hashfxn index2doctag index2entity index2word index_to_key iter key_to_index layer1_size load
mapfile_path max_n max_rawint min_n neg_labels next_index ngrams ngrams_word norms null_word offset2doctag random
raw_vocab sorted_vocab syn0 syn0_all syn0_lockf syn0_ngrams syn0_vocab syn0norm syn1 syn1neg table trainables
vector_size vectors vectors_docs vectors_ngrams vectors_ngrams_norm vectors_norm vectors_vocab vectors_vocab_norm
vocab vocabulary wv
"""
_READ_ELSEWHERE = frozenset(_READ_ELSEWHERE_NAMES.split()).union(_LOCKS)


def _carry_over(attributes: dict[str, Any], target: object) -> None:
    """A file cannot hide a method or a property."""
    for name, value in attributes.items():
        if not hasattr(getattr(type(target), name, None), "__get__"):
            vars(target)[name] = np.array(value) if isinstance(value, np.ndarray) else value


def _mapped_or_copied(rows: Array, mapped: bool) -> Array:
    """The read-only rows themselves, or a copy that can be changed."""
    return rows if mapped else np.array(rows, order="C")


def _privacy(saved: SavedObject) -> Privacy:
    return Privacy.of([saved.path, *saved.side_files()])


def _keyed_vectors(kind: Any, stored: GensimVectors, mapped: bool, privacy: Privacy) -> Any:
    dimension = stored.vectors.shape[1]
    vectors = kind.__new__(kind)
    base = class_named(stored.class_name)  # a caller's subclass may have a constructor with other arguments
    if stored.word_rows is None:
        base.__init__(vectors, dimension)
    elif stored.ngrams:
        base.__init__(vectors, dimension, stored.ngrams.shortest, stored.ngrams.longest, stored.ngrams.buckets)
    else:
        base.__init__(vectors, dimension, min_n=0, max_n=0, bucket=0)
    if stored.word_rows is not None:
        vectors.vectors_vocab = _mapped_or_copied(stored.word_rows, mapped)
    if stored.ngrams:
        vectors._ngrams = stored.ngrams._replace(rows=_mapped_or_copied(stored.ngrams.rows, mapped))
        if END_OF_LINE in stored.keys:  # it has no n-grams here, so its row must be its whole vector
            row = stored.keys.index(END_OF_LINE)
            vectors.vectors_vocab = np.array(vectors.vectors_vocab)
            vectors.vectors_vocab[row] = stored.vectors[row]
    _carry_over(stored.source.other_attributes(_READ_ELSEWHERE), vectors)
    vectors._set_keys(stored.keys)
    if None in vectors.key_to_index:
        del vectors.key_to_index[None]
        vectors.next_index = stored.keys.index(None)
    vectors.vectors = _mapped_or_copied(stored.vectors, mapped)
    vectors.expandos = {name: values for name, values in stored.expandos.items() if name not in _TREE}
    for name in _LOCKS:
        locks = stored.source.get(name)
        if isinstance(locks, np.ndarray) and locks.ndim == 1:
            setattr(vectors, name, np.array(locks))
    vectors._file_privacy = privacy
    return vectors


def _trainable_model(kind: Any, stored: GensimModel, mapped: bool) -> Any:
    """Output rows that the file lacks start at zero."""
    privacy = _privacy(stored.source)
    model = kind.__new__(kind)
    class_named(stored.class_name).__init__(model, vector_size=stored.words.vectors.shape[1])
    _carry_over(stored.source.other_attributes(_READ_ELSEWHERE) | stored.settings, model)
    model.wv = _keyed_vectors(class_named(stored.words.class_name), stored.words, mapped, privacy)
    if stored.documents:
        model.dv = _keyed_vectors(class_named("KeyedVectors"), stored.documents, mapped, privacy)
    if stored.class_name == "FastText":
        model._min_n = model.wv.min_n
        model._max_n = model.wv.max_n
        model._bucket = model.wv.bucket
    for name, is_used, rows in (
        ("syn1neg", model.negative, target_rows(stored)),
        ("syn1", model.hs, node_rows(stored)),
    ):
        if rows is not None:
            setattr(model, name, _mapped_or_copied(rows, mapped))
        elif is_used:
            setattr(model, name, np.zeros((0, model.layer1_size), np.float32))
    return model


def load_model(path: str, wanted: type, mapped: bool) -> Any:
    saved = saved_object(path)
    stored = model_in(saved, _OLD_KEYS)
    kind = class_to_load(stored.class_name, wanted)
    with explained_damage(path):
        if stored.settings:
            return _trainable_model(kind, stored, mapped)
        return _keyed_vectors(kind, stored.words, mapped, _privacy(saved))


def _scorer(scoring: str, builtin: dict[str, Callable[..., float]]) -> Any:
    """One of gensim's two, or else the caller's own, if its module has been imported."""
    by_name = builtin | {f"gensim.models.phrases.{scorer.__name__}": scorer for scorer in builtin.values()}
    if scoring in by_name:
        return by_name[scoring]
    module, _, name = scoring.rpartition(".")
    return imported_scorer(module, name)


def load_phrases(path: str, kinds: tuple[Any, Any], builtin: dict[str, Callable[..., float]]) -> Any:
    """`kinds` are the class that counts and the frozen one, which never calls its scoring function."""
    saved = saved_object(path)
    stored = phrases_in(saved)
    counting, frozen = kinds
    phrases = object.__new__(frozen if stored.is_frozen else counting)
    _carry_over(stored.attributes, phrases)
    phrases.scoring = _scorer(stored.scoring, builtin)
    if phrases.scoring is None and not stored.is_frozen:
        raise DataError(f"{path}: was made with the scoring function {shown(stored.scoring)}; import that first")
    setattr(phrases, phrases._TABLE, stored.table)
    phrases._file_privacy = Privacy.of([path])
    return phrases
