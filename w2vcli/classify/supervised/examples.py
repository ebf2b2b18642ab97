"""The training documents' features on disk, shuffled, and read back a step at a time.

Each batch of documents is shuffled and cut into pieces. A step takes some pieces from all over the corpus and shuffles
their documents again, so a file that is sorted by label trains as well as any, in memory that does not grow.
"""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from w2vcli.classify.supervised.calibration import held_out
from w2vcli.classify.supervised.features import Featuriser
from w2vcli.classify.supervised.labels import Labelling
from w2vcli.classify.supervised.start import BATCH_TOKENS
from w2vcli.corpus.corpus import Corpus
from w2vcli.formats.scratch import Scratch
from w2vcli.kernels.features import Features
from w2vcli.kernels.labels import HEADER, pack_documents
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array, offsets_of, run_indices
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.resources import Resources

_PIECES = 64  # in a step
_PIECE_DOCUMENTS = 16
MOST_HELD = 5000


class Judged(NamedTuple):
    """Documents on which a classifier is scored."""

    features: Features
    labels: Labelling

    def take(self, documents: Array) -> "Judged":
        found, ends = self.features, self.labels.ends
        lengths, counts = np.diff(found.ends)[documents], np.diff(ends)[documents]
        entries = run_indices(found.ends[documents], lengths)
        return Judged(
            Features(found.rows[entries], found.weights[entries], offsets_of(lengths), found.totals[documents]),
            Labelling(offsets_of(counts), self.labels.ids[run_indices(ends[documents], counts)]),
        )

    def hits(self, labels: Array) -> Array:
        """Whether each of the labels that were predicted for each document is one of its own."""
        owners = np.repeat(np.arange(len(labels)), np.diff(self.labels.ends))
        return np.isin(np.arange(len(labels))[:, None] << 32 | labels, owners << 32 | self.labels.ids)


def judged_batches(
    corpus: Corpus, labelling: Labelling, featuriser: Featuriser, resources: Resources
) -> Iterator[tuple[int, Judged]]:
    """Each batch's first document, and the batch."""
    rows, first = featuriser.rows_of_words(corpus), 0
    work = functools.partial(featuriser.of_tokens, corpus, rows)
    for found in resources.pool.stream(work, corpus.whole_documents(BATCH_TOKENS)):
        ends = labelling.ends[first : first + len(found.totals) + 1]
        yield first, Judged(found, Labelling(ends - ends[0], labelling.ids[ends[0] : ends[-1]]))
        first += len(found.totals)


class Pieces:
    """Packed documents in a file, which `edges` cut into pieces. Each epoch deals them to its `steps` anew."""

    def __init__(self, file: Scratch, edges: Array, steps: int, longest: int, seed: int) -> None:
        self.edges, self.steps, self.longest, self._file = edges, steps, longest, file
        self._order = functools.lru_cache(2)(
            lambda epoch: np.random.default_rng([seed, 5, epoch]).permutation(len(edges) - 1)
        )

    def joined(self, pieces: Array) -> Array:
        parts = [self._file.read(self.edges[piece], self.edges[piece + 1]) for piece in pieces.tolist()]
        return np.concatenate([np.zeros(0, np.int32), *parts])

    def read(self, epoch: int, step: int) -> Array:
        return self.joined(self._order(epoch)[step :: self.steps])


class Examples:
    """A tenth of the documents, or MOST_HELD of them, are marked as held out, and kept in `held`.

    The copies of a document are held out together.
    """

    def __init__(
        self, corpus: Corpus, labelling: Labelling, featuriser: Featuriser, seed: int, resources: Resources
    ) -> None:
        file, generator = Scratch(resources.folder, np.int32), np.random.default_rng([seed, 4])
        self.held: list[Judged] = []
        edges, textless, self.count, longest = [], [], 0, 0
        least = 1 + (featuriser.hashing.line_end >= 0)
        for first, batch in judged_batches(corpus, labelling, featuriser, resources):
            found, (ends, ids) = batch
            lengths, labelled = np.diff(found.ends), np.diff(ends) > 0
            textless += (first + np.flatnonzero(labelled & (lengths < least))).tolist()
            order = generator.permutation(np.flatnonzero(labelled & (lengths >= least)))
            is_held = held_out(found.rows, found.ends, min(0.1, MOST_HELD / corpus.catalog.count), seed)
            starts = offsets_of((HEADER + np.diff(ends) + 2 * lengths)[order])
            packed = np.empty(starts[-1], np.int32)
            pack_documents(
                found._replace(weights=found.weights.view(np.int32)), order, ends, ids, is_held, packed, starts
            )
            edges.append(file.append(packed) + starts[:-1:_PIECE_DOCUMENTS])
            self.held.append(batch.take(order[is_held[order]]))
            self.count, longest = self.count + len(order), max(longest, int(lengths.max()))
        if not self.count:
            raise DataError(
                f"{corpus.name}: no document has both a label and a known word; check --text-field and --min-count"
            )
        if textless:
            place = corpus.catalog.place(textless[0])
            report.warn(
                f"left out {report.counted(len(textless), 'document')} with no text to learn from, such as {place}"
            )
        cuts = np.concatenate([*edges, [len(file)]])
        self.pieces = Pieces(file, cuts, -(-(len(cuts) - 1) // _PIECES), longest, seed)
