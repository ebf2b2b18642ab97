"""As `gensim.models.keyedvectors`."""

import copy
import os
import zlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from w2vcli.compat.gensim import evaluation, saving
from w2vcli.compat.gensim.attributes import decoded_attributes, encoded_attributes
from w2vcli.compat.gensim.keys import KEY_TYPES, Key, spelt
from w2vcli.compat.gensim.readers import privacy_of
from w2vcli.compat.gensim.saving import Path, SavedModel
from w2vcli.compat.gensim.similarity import Similarities
from w2vcli.compat.gensim.word2vec_format import decoding_of, read_counts, read_rows, writing
from w2vcli.formats.atomic import check_outputs
from w2vcli.formats.privacy import Privacy
from w2vcli.formats.strings import Strings
from w2vcli.formats.vector_text import write_text
from w2vcli.formats.word2vec_binary import write_binary
from w2vcli.runtime.arrays import Array, unit
from w2vcli.runtime.errors import UsageError
from w2vcli.vectors.encoder import Encoder
from w2vcli.vectors.mean_encoder import MeanEncoder
from w2vcli.vectors.origin import Origin
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors

__all__ = [
    "REAL",
    "Doc2VecKeyedVectors",
    "EuclideanKeyedVectors",
    "KeyedVectors",
    "Word2VecKeyedVectors",
    "load_word2vec_format",
    "pseudorandom_weak_vector",
]

REAL = np.float32
_EXACT_ROWS = "exact"  # the name under which a file stores the bits of vectors that float32 cannot hold
_REMOVED = {"vocab": "key_to_index and get_vecattr", "index2word": "index_to_key", "index2entity": "index_to_key"}


def pseudorandom_weak_vector(size: int, seed_string: str | None = None, hashfxn: Callable[[str], int] = hash) -> Array:
    generator = np.random.default_rng(None if seed_string is None else hashfxn(seed_string) & 0xFFFFFFFF)
    return (generator.random(size, REAL) - REAL(0.5)) / size


class KeyedVectors(Similarities):
    """Vectors by key. `vectors` is a writable array, with a row for each of `index_to_key`."""

    _SAVED_AS = "KeyedVectors"  # the class that a file names, even if a caller's subclass wrote it
    _file_privacy = Privacy()  # of the files that they were made or loaded from
    _former_rows: Array | None = None  # where each key was before sorting, until its model has followed suit
    _tree: tuple[Array, Array] | None = None  # the Huffman paths, once they have been asked for
    # The attributes that a file holds in places of their own, or that are computed again.
    _STORED_APART = frozenset(
        [
            "vector_size",
            "vectors",
            "norms",
            "index_to_key",
            "next_index",
            "key_to_index",
            "expandos",
            "vectors_lockf",
            "_file_privacy",
            "_former_rows",
            "_tree",
        ]
    )

    def __init__(self, vector_size: int, count: int = 0, dtype: DTypeLike = REAL, mapfile_path: None = None) -> None:
        if mapfile_path is not None:
            raise UsageError("mapfile_path is not supported; save the vectors, and load them with mmap='r'")
        self.vector_size = vector_size
        self.vectors = np.zeros((count, vector_size), dtype)
        self.norms = None
        self.index_to_key = [None] * count
        self.next_index = 0
        self.key_to_index: dict[Key, int] = {}
        self.expandos: dict[str, Array] = {}  # each attribute's value for each key
        self.vectors_lockf = np.ones(1, REAL)

    def __getattr__(self, name: str) -> Any:
        hint = f"; as in gensim 4, use {_REMOVED[name]}" if name in _REMOVED else ""
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}{hint}")

    def __str__(self) -> str:
        return f"{type(self).__name__}<vector_size={self.vector_size}, {len(self)} keys>"

    def __len__(self) -> int:
        return len(self.index_to_key)

    def __contains__(self, key: Key) -> bool:
        return self.has_index_for(key)

    def __getitem__(self, key_or_keys: Any) -> Array:
        if isinstance(key_or_keys, KEY_TYPES):
            return self.get_vector(key_or_keys)
        return np.vstack([self.get_vector(key) for key in key_or_keys])

    def __setitem__(self, keys: Any, weights: Any) -> None:
        self.add_vectors(keys, weights, replace=True)

    def get_index(self, key: Key, default: int | None = None) -> int:
        """A whole number that is no key stands for that row."""
        row = self.key_to_index.get(key, -1)
        if row >= 0:
            return row
        if isinstance(key, (int, np.integer)) and 0 <= key < len(self):
            return int(key)
        if default is None:
            raise KeyError(f"Key '{key}' not present")
        return default

    def has_index_for(self, key: Key) -> bool:
        return self.get_index(key, -1) >= 0

    def get_vector(self, key: Key, norm: bool = False) -> Array:
        vector = self.vectors[self.get_index(key)]
        if norm:
            vector = vector / float(np.sqrt(vector @ vector) or 1)
        vector.flags.writeable = False
        return vector

    word_vec = get_vector

    def allocate_vecattrs(self, attrs: Sequence[str] | None = None, types: Sequence[DTypeLike] | None = None) -> None:
        """Give each attribute a value for every key."""
        if attrs is None:
            attrs = list(self.expandos)
            types = [values.dtype for values in self.expandos.values()]
        for name, dtype in zip(attrs, types or ()):
            old = self.expandos.get(name)
            if old is not None and len(old) == len(self):
                continue
            values = np.zeros(len(self), object if dtype is str else dtype)
            if old is not None:
                values[: len(old)] = old[: len(self)]
            self.expandos[name] = values

    def set_vecattr(self, key: Key, attr: str, val: Any) -> None:
        dtype = self.expandos[attr].dtype if attr in self.expandos else type(val)
        self.allocate_vecattrs([attr], [dtype])
        self.expandos[attr][self.get_index(key)] = val

    def get_vecattr(self, key: Key, attr: str) -> Any:
        if attr in ("code", "point") and attr not in self.expandos:
            return self._huffman_path(key)[attr]
        return self.expandos[attr][self.get_index(key)]

    def _huffman_path(self, key: Key) -> dict[str, Array]:
        """From the root of the counts' tree to a key: the branches taken, and the nodes' rows of `syn1`."""
        from w2vcli.training.prediction.huffman import huffman_paths

        if self._tree is None:
            self._tree = huffman_paths(self.expandos["count"].astype(np.int64))
        offsets, steps = self._tree
        row = self.get_index(key)
        nodes, branches = np.divmod(steps[offsets[row] : offsets[row + 1]], 2)
        return {"code": branches.astype(np.uint8), "point": nodes.astype(np.uint32)}

    def _set_keys(self, keys: list[Key]) -> None:
        self.index_to_key = keys
        self.key_to_index = dict(zip(keys, range(len(keys))))
        self.next_index = len(keys)
        self._tree = None
        self.norms = None

    def _forget_row_numbers(self) -> None:
        """A whole number that is its own row needs no entry, and a `Doc2Vec` of gensim's has none for it."""
        self.key_to_index = {key: row for key, row in self.key_to_index.items() if not self._is_row_number(key)}

    def _is_row_number(self, key: Key) -> bool:
        is_row = isinstance(key, (int, np.integer)) and 0 <= key < len(self)
        return bool(is_row and self.index_to_key[key] == key)

    def _holds(self, key: Key) -> bool:
        """Whether this key has a row of its own."""
        return key in self.key_to_index or self._is_row_number(key)

    def _resized(self, rows: Array, seed: int) -> Array:
        """One row for each key. New rows are uniform within 1 / vector_size of zero."""
        missing = len(self) - len(rows)
        if missing == 0:
            return rows
        generator = np.random.default_rng([seed, len(rows), zlib.crc32(type(self).__name__.encode())])
        uniform = generator.random((max(missing, 0), self.vector_size), REAL)
        new_rows = (uniform * 2 - 1) / self.vector_size
        return np.concatenate([rows[: len(self)], new_rows.astype(rows.dtype)])

    def resize_vectors(self, seed: int = 0) -> None:
        """Give each key that has no vector a small random one."""
        self.vectors = self._resized(self.vectors, seed)
        self.norms = None
        self.allocate_vecattrs()

    def add_vector(self, key: Key, vector: Array) -> int:
        """Into the next row that the constructor's `count` has left free, or else a new one."""
        row = self.next_index
        if row >= len(self) or self.index_to_key[row] is not None:
            self.add_vectors([key], [vector])
            return self.get_index(key)
        self.index_to_key[row] = key
        self.key_to_index[key] = row
        self.vectors[row] = vector
        self.next_index = row + 1
        self.norms = None
        return row

    def add_vectors(self, keys: Any, weights: Any, extras: dict[str, Any] | None = None, replace: bool = False) -> None:
        """A key that is there already keeps its vector, unless it is to be replaced."""
        keys = [keys] if isinstance(keys, KEY_TYPES) else list(keys)
        vectors = np.asarray(weights, self.vectors.dtype).reshape(len(keys), self.vector_size)
        taken = [place for place, key in enumerate(keys) if replace or not self._holds(key)]
        new = [key for key in dict.fromkeys(keys) if not self._holds(key)]
        self.key_to_index.update(zip(new, range(len(self), len(self) + len(new))))
        self.index_to_key += new
        if new:
            self.vectors = np.concatenate([self.vectors, np.zeros((len(new), self.vector_size), self.vectors.dtype)])
        rows = [self.get_index(keys[place]) for place in taken]
        self.vectors[rows] = vectors[taken]
        self.norms = None
        self.allocate_vecattrs()
        for name, values in (extras or {}).items():
            self.allocate_vecattrs([name], [np.asarray(values).dtype])
            self.expandos[name][rows] = np.asarray(values)[taken]

    def vectors_for_all(
        self, keys: Iterable[Key], allow_inference: bool = True, copy_vecattrs: bool = False
    ) -> "KeyedVectors":
        is_known = self.__contains__ if allow_inference else self._holds
        kept = list(filter(is_known, dict.fromkeys(keys)))
        chosen = KeyedVectors(self.vector_size, len(kept), self.vectors.dtype)
        chosen._file_privacy = self._file_privacy
        chosen.allocate_vecattrs(list(self.expandos), [values.dtype for values in self.expandos.values()])
        for key in kept:
            chosen.add_vector(key, self.get_vector(key))
            if copy_vecattrs and self._holds(key):
                for name in self.expandos:
                    chosen.set_vecattr(key, name, self.get_vecattr(key, name))
        return chosen

    def sort_by_descending_frequency(self) -> None:
        if len(self):
            order = np.argsort(-self.expandos["count"], kind="stable")
            self._former_rows = order if self._former_rows is None else self._padded_former_rows()[order]
            self._take_rows(order)

    def _padded_former_rows(self) -> Array:
        """A key that was added after sorting has not moved."""
        rows = np.arange(len(self))
        if self._former_rows is not None:
            rows[: len(self._former_rows)] = self._former_rows
        return rows

    def _take_rows(self, rows: Array) -> None:
        """Keep these keys, in this order, with all that belongs to them."""
        self.vectors_lockf = self._locks_of(self.vectors_lockf, rows)
        self.expandos = {name: values[rows] for name, values in self.expandos.items()}
        self.vectors = self.vectors[rows] if len(self.vectors) else self.vectors
        self._set_keys([self.index_to_key[row] for row in rows])

    def _locks_of(self, locks: Array, rows: Array) -> Array:
        return locks if len(locks) == 1 else np.resize(locks, len(self))[rows]

    def unit_normalize_all(self) -> None:
        self.vectors[:] = unit(self.vectors)
        self.norms = None

    def init_sims(self, replace: bool = False) -> None:
        if replace:
            self.unit_normalize_all()
        self.fill_norms()

    evaluate_word_analogies = evaluation.evaluate_word_analogies
    evaluate_word_pairs = evaluation.evaluate_word_pairs
    log_accuracy = staticmethod(evaluation.log_accuracy)
    log_evaluate_word_pairs = staticmethod(evaluation.log_evaluate_word_pairs)

    def _vectors(self) -> Vectors:
        """These vectors as the library's type, with every key as a string."""
        keys = Strings.of(map(str, self.index_to_key))
        store = VectorStore(np.asarray(self.vectors, REAL))
        counts = self.expandos["count"].astype(np.int64) if "count" in self.expandos else None
        return Vectors(keys, store, counts)

    def _notes(self) -> dict[str, object]:
        """What `_vectors` leaves out, as JSON."""
        for key in self.index_to_key:
            spelt(key)  # refuses a key that would not come back the same
        expandos = {name: values for name, values in self.expandos.items() if name != "count"}
        return {
            "dtype": self.vectors.dtype.str,
            "extras": encoded_attributes(vars(self), self._STORED_APART),
            "numbers": saving.type_changes(self.index_to_key),
            "attributes": encoded_attributes(expandos),
            "locks": self.vectors_lockf.tolist(),
        }

    def _weights(self) -> dict[str, Array]:
        """The matrices that a file needs beside `_vectors`."""
        return {}

    def _restore(self, stored: Vectors, notes: dict[str, Any], mapped: bool) -> None:
        """The inverse of `_vectors` and `_notes`."""
        self._set_keys(saving.typed_keys(stored.keys, notes.get("numbers", [])))
        self.vectors = stored.store.matrix() if mapped else np.array(stored.store.matrix())
        self.vectors_lockf = np.array(notes.get("locks", [1]), REAL)
        self.expandos = {}
        for name, values in decoded_attributes(notes.get("attributes", {})).items():
            self.expandos[name] = np.asarray(values)
        vars(self).update(decoded_attributes(notes.get("extras", {})))
        if stored.counts is not None:
            self.expandos["count"] = np.array(stored.counts)

    @classmethod
    def _restored(cls, saved: SavedModel) -> "KeyedVectors":
        vectors = cls(saved.encoder.dimension)
        vectors._restore_words(saved)
        return vectors

    def _restore_words(self, saved: SavedModel) -> None:
        self._restore(saved.words, saved.word_notes, saved.mapped)
        self._restore_layout(saved)
        self._file_privacy = saved.encoder.origin.privacy

    def _restore_layout(self, saved: SavedModel) -> None:
        """The vectors' own type, and the rows that no key had taken."""
        dtype = np.dtype(saved.word_notes.get("dtype", REAL))
        if _EXACT_ROWS in saved.encoder.weights:
            exact = saved.encoder.weights[_EXACT_ROWS].view(dtype).reshape(self.vectors.shape)
            self.vectors = exact if saved.mapped else exact.copy()
        self.vectors = self.vectors.astype(dtype, copy=False)
        free_rows = saved.word_notes.get("free_rows")
        if not free_rows:
            return
        places = np.array(free_rows) - np.arange(len(free_rows))
        self.vectors = np.insert(self.vectors, places, 0, axis=0)
        self.expandos = {name: np.insert(values, places, 0) for name, values in self.expandos.items()}
        if len(self.vectors_lockf) > 1:
            self.vectors_lockf = np.insert(self.vectors_lockf, places, 1)
        keys = list(self.index_to_key)
        for row in free_rows:
            keys.insert(row, None)
        self._set_keys(keys)
        del self.key_to_index[None]
        self.next_index = free_rows[0]

    def _without_rows(self, free_rows: list[int]) -> "KeyedVectors":
        if self.vectors[free_rows].any():
            raise UsageError("some vectors have no key; give them keys with add_vector before saving")
        filled = copy.copy(self)
        filled._take_rows(np.delete(np.arange(len(self)), free_rows))
        return filled

    def _encoder(self) -> Encoder:
        """A command sees float32 vectors, and no row that lacks a key."""
        free_rows = [row for row, key in enumerate(self.index_to_key) if key is None]
        filled = self._without_rows(free_rows) if free_rows else self
        weights = filled._weights()
        if not np.can_cast(filled.vectors.dtype, REAL):
            weights[_EXACT_ROWS] = np.ascontiguousarray(filled.vectors).view(REAL)
        return MeanEncoder(
            words={"": filled._vectors()},
            weights=weights,
            notes={"gensim": self._SAVED_AS, "words": filled._notes() | {"free_rows": free_rows}},
            origin=Origin(privacy=self._file_privacy),
        )

    def save(
        self,
        fname_or_handle: Path,
        separately: object = None,
        sep_limit: object = None,
        ignore: Iterable[str] = (),
        pickle_protocol: object = None,
    ) -> None:
        """As one native file, so gensim's arguments on which arrays to store apart have nothing to decide."""
        if all(key is None for key in self.index_to_key):
            raise UsageError("there are no vectors to save")
        saving.without(self, ignore)._encoder().save(saving.output_path(fname_or_handle))

    @classmethod
    def load(cls, fname: Path, mmap: str | None = None) -> Any:
        """Any native file, or one that gensim saved. With `mmap='r'`, the vectors stay in the file, read-only."""
        return saving.load(cls, fname, mmap)

    def save_word2vec_format(
        self,
        fname: Path,
        fvocab: Path | None = None,
        binary: bool = False,
        total_vec: int | None = None,
        write_header: bool = True,
        prefix: str = "",
        append: bool = False,
        sort_attr: str = "count",
    ) -> None:
        if fvocab is not None and sort_attr not in self.expandos:
            raise ValueError(f"Cannot store vocabulary with '{sort_attr}' because that attribute does not exist")
        order = np.argsort(-self.expandos.get(sort_attr, np.zeros(len(self))), kind="stable")
        keys = Strings.of(f"{prefix}{self.index_to_key[row]}" for row in order)
        check_outputs([os.path.expanduser(name) for name in (fvocab, fname) if name], [])
        if fvocab:
            counts = self.expandos[sort_attr][order]
            with writing(fvocab, self._file_privacy, append) as file:
                file.writelines(f"{key} {count}\n".encode() for key, count in zip(keys, counts))
        with writing(fname, self._file_privacy, append) as file:
            if write_header:
                row_count = len(self) if total_vec is None else total_vec
                file.write(b"%d %d\n" % (row_count, self.vector_size))
            write_rows = write_binary if binary else write_text
            write_rows(file, keys, np.asarray(self.vectors[order], REAL), header=False)

    @classmethod
    def load_word2vec_format(
        cls,
        fname: Path,
        fvocab: Path | None = None,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
        limit: int | None = None,
        datatype: DTypeLike = REAL,
        no_header: bool = False,
    ) -> "KeyedVectors":
        """The file's content says whether it is binary and whether it has a header."""
        decoding = decoding_of(encoding, unicode_errors)
        rows = read_rows(fname, decoding, limit or None)
        vectors = KeyedVectors(rows.vectors.shape[1])
        vectors._file_privacy = privacy_of(fname) | privacy_of(fvocab)
        vectors._set_keys(rows.keys)
        vectors.vectors = np.require(rows.vectors, datatype, ["C", "W"])
        vectors.expandos["count"] = np.arange(len(vectors), 0, -1)
        if fvocab is not None:
            counts = read_counts(fvocab, decoding)
            vectors.expandos["count"][:] = [counts.get(key, 0) for key in rows.keys]
        return vectors

    def intersect_word2vec_format(
        self,
        fname: Path,
        lockf: float = 0.0,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
    ) -> None:
        """Take the file's vectors for the keys that are here. `lockf` of 0 keeps them fixed in further training."""
        other = self.load_word2vec_format(fname, encoding=encoding, unicode_errors=unicode_errors)
        if other.vector_size != self.vector_size:
            raise ValueError(f"incompatible vector size {other.vector_size} in file {fname}")
        shared = [key for key in other.index_to_key if key in self.key_to_index]
        rows = [self.key_to_index[key] for key in shared]
        other_rows = [other.key_to_index[key] for key in shared]
        self.vectors[rows] = other.vectors[other_rows]
        self.norms = None
        self.vectors_lockf = np.resize(self.vectors_lockf, len(self))
        self.vectors_lockf[rows] = lockf
        self._file_privacy |= other._file_privacy


Word2VecKeyedVectors = Doc2VecKeyedVectors = EuclideanKeyedVectors = KeyedVectors
load_word2vec_format = KeyedVectors.load_word2vec_format
