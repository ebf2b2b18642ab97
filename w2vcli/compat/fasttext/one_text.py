"""One text a call, as most programs use fastText's module. Any thread may call, and each gets room of its own.

A method returns None for a text that it leaves to the path of batches: a very long one, or one with a damaged row.
"""

import threading

import numpy as np

from w2vcli.classify.supervised.features import SLOTS_PER_FEATURE, hashing_of
from w2vcli.classify.supervised.listing import read_only
from w2vcli.classify.supervised.output_layer import layer_of, tree_of
from w2vcli.classify.supervised.predictor import Predictor
from w2vcli.corpus.word_table import KEY_NUMBERS, WordTable
from w2vcli.formats.fasttext import FastTextFile
from w2vcli.formats.quantised import AnyMatrix, InSubspace, Quantised
from w2vcli.kernels import one_text
from w2vcli.kernels.features import Features, Hashing
from w2vcli.kernels.one_text import BLOCK_LONGS, NOT_FINITE, Embedder, InputRows, Labeller
from w2vcli.kernels.table import AHEAD, END, SLACK
from w2vcli.runtime.arrays import Array, aligned_zeros, padded

_MOST_FEATURES = 1 << 18  # of one text; a thread's room for them is about 10 MB, of which it touches what it needs
_FEW_LABELS = 64  # a kernel ranks by insertion, so sorting afterwards is quicker for all of more labels
_ADDED_BYTES = 2  # the marks around a word


def _part_width(matrix: AnyMatrix) -> int:
    return matrix.centroids.shape[2] if isinstance(matrix, Quantised) else 0


def _input_rows(matrix: AnyMatrix) -> InputRows:
    rows = InputRows(
        floats=np.zeros((0, 0), np.float32),
        basis=np.zeros((0, 0), np.float32),
        codes=np.zeros((0, 0), np.uint8),
        centroids=np.zeros((0, 0, 0), np.float32),
        norm_codes=np.zeros(0, np.uint8),
        norms=np.zeros(0, np.float32),
    )
    if isinstance(matrix, Quantised):
        rows = rows._replace(
            codes=matrix.codes, centroids=matrix.centroids, norm_codes=matrix.norm_codes, norms=matrix.norms
        )
    elif isinstance(matrix, InSubspace):
        rows = rows._replace(floats=matrix.coordinates, basis=matrix.basis)
    else:
        rows = rows._replace(floats=matrix)
    return InputRows(*(read_only(np.ascontiguousarray(array)) for array in rows))


class _InputSide:
    """What all threads share."""

    def __init__(self, file: FastTextFile, words: WordTable, hashing: Hashing) -> None:
        self._words = words
        self._hashing = hashing
        self._inputs = _input_rows(file.input)
        self._dimension = file.arguments.dim
        self.width = _part_width(file.input)
        # A token has a byte at least, so with its marks it has at most twice as many as it takes of the text.
        features_per_byte = 2 * hashing.longest + hashing.word_ngrams
        self.most_bytes = _MOST_FEATURES // features_per_byte - _ADDED_BYTES

    def embedder(self) -> Embedder:
        most_tokens = self.most_bytes // 2 + 2  # with the END
        return Embedder(
            table=self._words.table,
            hashing=self._hashing,
            inputs=self._inputs,
            data=np.empty(self.most_bytes + SLACK, np.uint8),
            spans=np.empty((most_tokens, 2), np.int64),
            words=np.empty(most_tokens, np.int32),
            keys=np.empty((AHEAD, KEY_NUMBERS), np.int64),
            hashes=np.empty(most_tokens, np.int64),
            found=Features(
                rows=np.empty(_MOST_FEATURES + 1, np.int32),
                weights=np.empty(_MOST_FEATURES + 1, np.float32),
                ends=np.zeros(2, np.int64),
                totals=np.zeros(1, np.int64),
            ),
            coordinates=np.zeros((1, len(self._inputs.basis)), np.float32),
            hidden=aligned_zeros((1, padded(self._dimension + max(self.width, 1)))),
            vector=np.zeros(self._dimension, np.float32),
        )


class _WordRoom(threading.local):
    """Python runs `__init__` again in each thread that uses it."""

    def __init__(self, side: _InputSide) -> None:
        self._embedder = side.embedder()
        self._block = np.zeros(BLOCK_LONGS, np.int64)
        self.address = self._block.ctypes.data
        self.vector = self._embedder.vector
        one_text.prepare_embedder(self.address, self._embedder)


class _LineRoom(threading.local):
    def __init__(self, side: _InputSide, predictor: Predictor) -> None:
        model = predictor.model
        self._labeller = Labeller(
            embedder=side.embedder(),
            prefix=np.frombuffer(model.prefix.encode(), np.uint8),
            idf=read_only(model.idf),
            places=np.empty(SLOTS_PER_FEATURE * _MOST_FEATURES, np.int64),
            layer=layer_of(model, predictor.rows),
            tree=tree_of(model, predictor.rows),
            labels=np.empty((1, model.labels.size), np.int32),
            probabilities=np.empty((1, model.labels.size), np.float32),
        )
        self._block = np.zeros(BLOCK_LONGS, np.int64)
        self.address = self._block.ctypes.data
        self.vector = self._labeller.embedder.vector
        self.labels = self._labeller.labels[0]
        self.probabilities = self._labeller.probabilities[0]
        one_text.prepare_labeller(self.address, self._labeller)


class WordCalls:
    """Word vectors, and the sentence vectors of a model of words."""

    def __init__(self, file: FastTextFile) -> None:
        counts_missing = not isinstance(file.input, Quantised)
        hashing = hashing_of(file, END, counts_missing)._replace(word_ngrams=1)
        side = _InputSide(file, WordTable(file.words.words), hashing)
        self._most_bytes = side.most_bytes
        self._room = _WordRoom(side)
        self._embed_word = one_text.embed_word(side.width)
        self._sum_directions = one_text.sum_directions(side.width)

    def word_vector(self, word: bytes) -> Array | None:
        room = self._room
        if not 0 < len(word) <= self._most_bytes or self._embed_word(room.address, word) == NOT_FINITE:
            return None
        return room.vector.copy()

    def sentence_vector(self, text: bytes) -> Array | None:
        if len(text) > self._most_bytes:
            return None
        room = self._room
        count = self._sum_directions(room.address, text)
        return room.vector / max(count, 1)


class LineCalls:
    """For a classifier that splits lines at white space."""

    def __init__(self, predictor: Predictor) -> None:
        side = _InputSide(predictor.model, predictor.featuriser.words, predictor.featuriser.hashing)
        self._most_bytes = side.most_bytes
        self._label_count = predictor.model.labels.size
        self._room = _LineRoom(side, predictor)
        self._label_line = one_text.label_line(side.width)

    def hidden_vector(self, line: bytes) -> Array | None:
        room = self._room
        if len(line) > self._most_bytes or self._label_line(room.address, line, 0, 0.0, True) == NOT_FINITE:
            return None
        return room.vector.copy()

    def predict(self, line: bytes, k: int, threshold: float) -> tuple[list[int], Array] | None:
        """The numbers of at most `k` labels, and their probabilities."""
        if len(line) > self._most_bytes:
            return None
        room = self._room
        ranked = k < self._label_count or self._label_count <= _FEW_LABELS
        count = self._label_line(room.address, line, min(k, self._label_count), float(threshold), ranked)
        if count == NOT_FINITE:
            return None
        if ranked:
            return room.labels[:count].tolist(), room.probabilities[:count].astype(np.float64)
        order = room.probabilities[:count].argsort(kind="stable")[::-1]  # of equal ones the later first, as in a batch
        return room.labels[order].tolist(), room.probabilities[order].astype(np.float64)
