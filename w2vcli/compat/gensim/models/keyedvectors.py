"""As `gensim.models.keyedvectors`."""

import os
import zlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from w2vcli.compat.gensim import evaluation, saving
from w2vcli.compat.gensim.corpora import existing, privacy_of
from w2vcli.compat.gensim.keys import KEY_TYPES, Key
from w2vcli.compat.gensim.saving import Path
from w2vcli.compat.gensim.similarity import Similarities
from w2vcli.corpus.reading import Reading
from w2vcli.formats.atomic import atomic_write, check_outputs, keep_private
from w2vcli.formats.privacy import Privacy
from w2vcli.formats.streams import byte_blocks, decoded
from w2vcli.formats.strings import Strings
from w2vcli.formats.vector_files import read_vector_file
from w2vcli.formats.vector_text import write_text
from w2vcli.formats.word2vec_binary import write_binary
from w2vcli.runtime.arrays import Array, unit
from w2vcli.runtime.errors import CutShort, DataError, UsageError
from w2vcli.vectors.embedding import Embedding
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors

REAL = np.float32
_REMOVED = {"vocab": "key_to_index and get_vecattr", "index2word": "index_to_key", "index2entity": "index_to_key"}


def pseudorandom_weak_vector(size: int, seed_string: str | None = None, hashfxn: Callable[[str], int] = hash) -> Array:
    generator = np.random.default_rng(None if seed_string is None else hashfxn(seed_string) & 0xFFFFFFFF)
    return (generator.random(size, REAL) - REAL(0.5)) / size


class KeyedVectors(Similarities):
    """Vectors by key. `vectors` is a writable array, with a row for each of `index_to_key`."""

    _file_privacy = Privacy()  # of the files that they were made or loaded from

    def __init__(self, vector_size: int, count: int = 0, dtype: DTypeLike = REAL, mapfile_path: None = None) -> None:
        if mapfile_path is not None:
            raise UsageError("mapfile_path is not supported; save the vectors, and load them with mmap='r'")
        self.vector_size, self.vectors, self.norms = vector_size, np.zeros((count, vector_size), dtype), None
        self.index_to_key, self.next_index = [None] * count, 0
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
        if (row := self.key_to_index.get(key, -1)) >= 0:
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
        vector = vector / float(np.sqrt(vector @ vector) or 1) if norm else vector
        vector.flags.writeable = False
        return vector

    word_vec = get_vector

    def allocate_vecattrs(self, attrs: Sequence[str] | None = None, types: Sequence[DTypeLike] | None = None) -> None:
        """Give each attribute a value for every key."""
        wanted = (
            {name: values.dtype for name, values in self.expandos.items()}
            if attrs is None
            else dict(zip(attrs, types or ()))
        )
        for name, kind in wanted.items():
            if len(old := self.expandos.get(name, ())) != len(self) or name not in self.expandos:
                self.expandos[name] = np.zeros(len(self), object if kind is str else kind)
                self.expandos[name][: len(old)] = old[: len(self)]

    def set_vecattr(self, key: Key, attr: str, val: Any) -> None:
        self.allocate_vecattrs([attr], [self.expandos[attr].dtype if attr in self.expandos else type(val)])
        self.expandos[attr][self.get_index(key)] = val

    def get_vecattr(self, key: Key, attr: str) -> Any:
        return self.expandos[attr][self.get_index(key)]

    def _set_keys(self, keys: list[Key]) -> None:
        self.index_to_key, self.key_to_index = keys, dict(zip(keys, range(len(keys))))
        self.norms, self.next_index = None, len(keys)

    def _grown(self, rows: Array, seed: int) -> Array:
        generator = np.random.default_rng([seed, len(rows), zlib.crc32(type(self).__name__.encode())])
        new = (generator.random((max(len(self) - len(rows), 0), self.vector_size), REAL) * 2 - 1) / self.vector_size
        return np.concatenate([rows[: len(self)], new.astype(rows.dtype)]) if len(rows) != len(self) else rows

    def resize_vectors(self, seed: int = 0) -> None:
        """Give each key that has no vector a small random one."""
        self.vectors, self.norms = self._grown(self.vectors, seed), None
        self.allocate_vecattrs()

    def add_vector(self, key: Key, vector: Array) -> int:
        """Into the next row that the constructor's `count` has left free, or else a new one."""
        if (row := self.next_index) >= len(self) or self.index_to_key[row] is not None:
            self.add_vectors([key], [vector])
            return self.key_to_index[key]
        self.index_to_key[row], self.key_to_index[key], self.vectors[row] = key, row, vector
        self.next_index, self.norms = row + 1, None
        return row

    def add_vectors(self, keys: Any, weights: Any, extras: dict[str, Any] | None = None, replace: bool = False) -> None:
        """A key that is there already keeps its vector, unless it is to be replaced."""
        keys = [keys] if isinstance(keys, KEY_TYPES) else list(keys)
        vectors = np.asarray(weights, self.vectors.dtype).reshape(len(keys), self.vector_size)
        taken = [place for place, key in enumerate(keys) if replace or key not in self.key_to_index]
        new = [key for key in dict.fromkeys(keys) if key not in self.key_to_index]
        self.key_to_index.update(zip(new, range(len(self), len(self) + len(new))))
        self.index_to_key += new
        if new:
            self.vectors = np.concatenate([self.vectors, np.zeros((len(new), self.vector_size), self.vectors.dtype)])
        rows = [self.key_to_index[keys[place]] for place in taken]
        self.vectors[rows], self.norms = vectors[taken], None
        self.allocate_vecattrs()
        for name, values in (extras or {}).items():
            self.allocate_vecattrs([name], [np.asarray(values).dtype])
            self.expandos[name][rows] = np.asarray(values)[taken]

    def vectors_for_all(
        self, keys: Iterable[Key], allow_inference: bool = True, copy_vecattrs: bool = False
    ) -> "KeyedVectors":
        kept = [key for key in dict.fromkeys(keys) if (key in self if allow_inference else key in self.key_to_index)]
        chosen = KeyedVectors(self.vector_size, len(kept), self.vectors.dtype)
        chosen._file_privacy = self._file_privacy
        chosen.allocate_vecattrs(list(self.expandos), [values.dtype for values in self.expandos.values()])
        for key in kept:
            chosen.add_vector(key, self.get_vector(key))
            for name in self.expandos if copy_vecattrs and key in self.key_to_index else ():
                chosen.set_vecattr(key, name, self.get_vecattr(key, name))
        return chosen

    def sort_by_descending_frequency(self) -> None:
        if len(self):
            order = np.argsort(-self.expandos["count"], kind="stable")
            self._set_keys([self.index_to_key[row] for row in order])
            self.expandos = {name: values[order] for name, values in self.expandos.items()}
            self.vectors = self.vectors[order] if len(self.vectors) else self.vectors

    def unit_normalize_all(self) -> None:
        self.vectors[:], self.norms = unit(self.vectors), None

    def init_sims(self, replace: bool = False) -> None:
        if replace:
            self.unit_normalize_all()
        self.fill_norms()

    evaluate_word_analogies = evaluation.evaluate_word_analogies
    evaluate_word_pairs = evaluation.evaluate_word_pairs
    log_accuracy = staticmethod(evaluation.log_accuracy)
    log_evaluate_word_pairs = staticmethod(evaluation.log_evaluate_word_pairs)

    def _table(self) -> tuple[Vectors, dict[str, object]]:
        """As a native file holds the vectors, and the notes beside them."""
        (keys, numbers), counts = saving.key_notes(self.index_to_key), self.expandos.get("count")
        table = Vectors(
            keys, VectorStore(np.asarray(self.vectors, REAL)), None if counts is None else counts.astype(np.int64)
        )
        others = {name: values.tolist() for name, values in self.expandos.items() if name != "count"}
        return table, {"numbers": numbers, "attributes": others, "locks": self.vectors_lockf.tolist()}

    def _restore(self, table: Vectors, notes: dict[str, Any], mapped: bool) -> None:
        self._set_keys(saving.noted_keys(table.keys, notes.get("numbers", [])))
        self.vectors = table.store.matrix() if mapped else np.array(table.store.matrix())
        self.vectors_lockf = np.array(notes.get("locks", [1]), REAL)
        self.expandos = {name: np.array(values) for name, values in notes.get("attributes", {}).items()}
        if table.counts is not None:
            self.expandos["count"] = np.array(table.counts)

    @classmethod
    def _stored_in(cls, embedding: Embedding, mapped: bool) -> "KeyedVectors":
        vectors = cls(embedding.dimension)
        vectors._restore(embedding.words[embedding.language(None)], embedding.notes.get("words", {}), mapped)
        vectors._file_privacy = embedding.privacy
        return vectors

    def _embedding(self) -> Embedding:
        table, notes = self._table()
        return Embedding({"": table}, notes={"gensim": "KeyedVectors", "words": notes}, privacy=self._file_privacy)

    def save(self, fname_or_handle: Path, *layout: object, **more_layout: object) -> None:
        """As one native file, so gensim's arguments on which arrays to store apart have nothing to decide."""
        if not len(self):
            raise UsageError("there are no vectors to save")
        self._embedding().save(saving.output_path(fname_or_handle), "w2v")

    @classmethod
    def load(cls, fname: Path, mmap: str | None = None) -> Any:
        """Any native file. With `mmap`, the vectors stay in the file, and cannot be written."""
        return saving.load(cls, fname, mmap)

    def save_word2vec_format(
        self, fname: Path, fvocab: Path | None = None, binary: bool = False, total_vec: int | None = None,
        write_header: bool = True, prefix: str = "", append: bool = False, sort_attr: str = "count",
    ) -> None:  # fmt: skip
        if fvocab is not None and sort_attr not in self.expandos:
            raise ValueError(f"Cannot store vocabulary with '{sort_attr}' because that attribute does not exist")
        order = np.argsort(-self.expandos.get(sort_attr, np.zeros(len(self))), kind="stable")
        keys = Strings.of(f"{prefix}{self.index_to_key[row]}" for row in order)
        paths = [os.fspath(name) for name in (fvocab, fname) if name]
        check_outputs(paths, [])
        for path in paths:
            keep_private([path], self._file_privacy)
            with atomic_write(path) as file:
                file.writelines(byte_blocks(path) if append and os.path.exists(path) else ())
                if path != os.fspath(fname):
                    file.writelines(
                        f"{key} {count}\n".encode() for key, count in zip(keys, self.expandos[sort_attr][order])
                    )
                    continue
                if write_header:
                    file.write(b"%d %d\n" % (len(self) if total_vec is None else total_vec, self.vector_size))
                (write_binary if binary else write_text)(
                    file, keys, np.asarray(self.vectors[order], REAL), header=False
                )

    @classmethod
    def load_word2vec_format(
        cls, fname: Path, fvocab: Path | None = None, binary: bool = False, encoding: str = "utf8",
        unicode_errors: str = "strict", limit: int | None = None, datatype: DTypeLike = REAL, no_header: bool = False,
    ) -> "KeyedVectors":  # fmt: skip
        """The file's content says whether it is binary and whether it has a header."""
        reading = Reading(encoding=evaluation.codec(encoding), errors=unicode_errors)
        try:
            rows = read_vector_file(existing(fname), reading, limit or None)[1]
        except CutShort as error:
            raise EOFError(str(error)) from None
        except DataError as error:
            raise error.__context__ if isinstance(error.__context__, UnicodeError) else error from None
        vectors = KeyedVectors(rows.vectors.shape[1])
        vectors._file_privacy = privacy_of(fname) | privacy_of(fvocab)
        vectors._set_keys(rows.keys)
        vectors.vectors = np.require(rows.vectors, datatype, ["C", "W"])
        vectors.expandos["count"] = np.arange(len(vectors), 0, -1)
        if fvocab is not None:
            lines = "".join(decoded(byte_blocks(existing(fvocab)), os.fspath(fvocab), reading)).split("\n")
            counts = {word: int(count) for word, _, count in (line.rstrip().rpartition(" ") for line in lines) if count}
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
        self.vectors[rows], self.norms = other.vectors[[other.key_to_index[key] for key in shared]], None
        self.vectors_lockf = np.resize(self.vectors_lockf, len(self))
        self.vectors_lockf[rows] = lockf
        self._file_privacy |= other._file_privacy


Word2VecKeyedVectors = Doc2VecKeyedVectors = EuclideanKeyedVectors = KeyedVectors
load_word2vec_format = KeyedVectors.load_word2vec_format
