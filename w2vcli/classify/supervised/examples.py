"""The training documents' features on disk, shuffled, and read back a step at a time.

Each batch of documents is shuffled and cut into pieces. A step takes some pieces from all over the corpus and shuffles
their documents again, so a file that is sorted by label trains as well as any, in memory that does not grow.
"""

import functools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.classify.calibration import held_out
from w2vcli.classify.labels import LabelIds
from w2vcli.classify.supervised.features import joined_features
from w2vcli.corpus.corpus import Corpus
from w2vcli.formats.scratch import Scratch
from w2vcli.kernels.features import Features
from w2vcli.kernels.labels import HEADER, pack_documents
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array, offsets_of, run_indices
from w2vcli.runtime.errors import DataError

MOST_HELD_OUT = 5000  # documents
_HELD_OUT_SHARE = 0.1
_PIECES_PER_STEP = 64
_DOCUMENTS_PER_PIECE = 16
# With the seed, these give each use of random numbers a stream of its own.
_SHUFFLING_STREAM = 4
_DEALING_STREAM = 5


class LabelledBatch(NamedTuple):
    """Some documents' features, and their true labels."""

    features: Features
    labels: LabelIds

    @property
    def size(self) -> int:
        return len(self.features.totals)

    def take(self, documents: Array) -> "LabelledBatch":
        rows, weights, ends, totals = self.features
        lengths = np.diff(ends)[documents]
        entries = run_indices(ends[documents], lengths)
        features = Features(rows[entries], weights[entries], offsets_of(lengths), totals[documents])
        return LabelledBatch(features, self.labels.take(documents))

    @classmethod
    def joined(cls, parts: Sequence["LabelledBatch"]) -> "LabelledBatch":
        counts = np.concatenate([part.labels.counts() for part in parts])
        labels = LabelIds(offsets_of(counts), np.concatenate([part.labels.ids for part in parts]))
        return cls(joined_features([part.features for part in parts]), labels)


def labelled_batches(batches: Iterable[Features], labels: LabelIds) -> Iterator[LabelledBatch]:
    """A corpus's batches of features, each with its part of the corpus's labels."""
    first = 0
    for features in batches:
        last = first + len(features.totals)
        yield LabelledBatch(features, labels.between(first, last))
        first = last


class Pieces:
    """Packed documents in a file, which `edges` cut into pieces. Each epoch deals them to its `steps` anew.

    `longest` is the most features that a document has.
    """

    def __init__(self, file: Scratch, edges: Array, steps: int, longest: int, seed: int) -> None:
        self.edges = edges
        self.steps = steps
        self.longest = longest
        self.count = len(edges) - 1
        self._file = file
        self._order = functools.lru_cache(2)(functools.partial(_order_of_pieces, self.count, seed))

    def joined(self, pieces: Array) -> Array:
        starts = self.edges[pieces]
        stops = self.edges[pieces + 1]
        places = offsets_of(stops - starts)
        packed = np.empty(places[-1], np.int32)
        for start, stop, place in zip(starts.tolist(), stops.tolist(), places.tolist()):
            self._file.read(start, stop, packed[place:])
        return packed

    def read(self, epoch: int, step: int) -> Array:
        return self.joined(self._order(epoch)[step :: self.steps])


def _order_of_pieces(count: int, seed: int, epoch: int) -> Array:
    return np.random.default_rng([seed, _DEALING_STREAM, epoch]).permutation(count)


def _packed(batch: LabelledBatch, order: Array, is_held_out: Array) -> tuple[Array, Array]:
    """The documents of `order` as one int32 array, in the layout of `kernels/labels.py`, and where each starts."""
    features, labels = batch
    sizes = HEADER + labels.counts() + 2 * np.diff(features.ends)  # a feature is a row and a weight
    starts = offsets_of(sizes[order])
    packed = np.empty(starts[-1], np.int32)
    as_integers = features._replace(weights=features.weights.view(np.int32))
    pack_documents(as_integers, order, labels.ends, labels.ids, is_held_out, packed, starts)
    return packed, starts[:-1]


class LabelledExamples:
    """The `count` documents that have both a label and some text, in `pieces`.

    A tenth of them, or MOST_HELD_OUT, are marked as held out, and are also kept in `held_out`. The copies of a
    document are held out together. Each `fold` holds out other documents.
    """

    def __init__(
        self,
        batches: Iterable[LabelledBatch],
        labelled: int,
        features_of_empty_text: int,
        seed: int,
        folder: str,
        fold: int = 0,
    ) -> None:
        """So many documents of the batches are `labelled`. `textless` lists those of them with no text."""
        self.count = 0
        self.held_out: list[LabelledBatch] = []
        file = Scratch(folder, np.int32)
        generator = np.random.default_rng([seed, _SHUFFLING_STREAM])
        share = min(_HELD_OUT_SHARE, MOST_HELD_OUT / max(labelled, 1))
        piece_starts = []
        lacks_text = []
        longest = 0
        for batch in batches:
            lengths = np.diff(batch.features.ends)
            has_label = batch.labels.counts() > 0
            has_text = lengths > features_of_empty_text
            order = generator.permutation(np.flatnonzero(has_label & has_text))
            is_held_out = held_out(batch.features.rows, batch.features.ends, share, seed, fold)
            packed, starts = _packed(batch, order, is_held_out)
            piece_starts.append(file.append(packed) + starts[::_DOCUMENTS_PER_PIECE])
            self.held_out.append(batch.take(order[is_held_out[order]]))
            self.count += len(order)
            lacks_text.append(has_label & ~has_text)
            longest = max(longest, int(lengths.max()))
        self.textless = np.flatnonzero(np.concatenate(lacks_text))
        edges = np.concatenate([*piece_starts, [len(file)]])
        steps = math.ceil((len(edges) - 1) / _PIECES_PER_STEP)
        self.pieces = Pieces(file, edges, steps, longest, seed)


def report_unusable(corpus: Corpus, examples: LabelledExamples, *, is_pruned: bool) -> None:
    """A pruned model knows no feature of some documents, which is no fault of theirs."""
    textless = examples.textless
    if not examples.count:
        raise DataError(
            f"{corpus.name}: no document has both a label and a known word; check --text-field and --min-count"
        )
    if len(textless) and not is_pruned:
        documents = report.counted(len(textless), "document")
        report.warn(
            f"left out {documents} with no text to learn from, such as {corpus.catalog.place(int(textless[0]))}"
        )
