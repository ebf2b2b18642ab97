"""The labels of a corpus's documents, as ids."""

import collections
from typing import NamedTuple

import numpy as np

from w2vcli.corpus.catalog import BETWEEN_LABELS
from w2vcli.corpus.corpus import Corpus
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime import limits, report
from w2vcli.runtime.arrays import Array, offsets_of
from w2vcli.runtime.errors import DataError, shown

_BETWEEN = BETWEEN_LABELS.encode()


class Labelling(NamedTuple):
    ends: Array  # where each document's labels start, and the last one's end
    ids: Array  # int32

    @classmethod
    def of(cls, corpus: Corpus, labels: Vocabulary) -> "Labelling":
        """Labels that are not among these are left out."""
        numbers, column = {label: number for number, label in enumerate(labels.words.encoded())}, corpus.catalog.labels
        lengths, ids = np.zeros(corpus.catalog.count, np.int64), []
        for document in range(len(column or ())):
            own = {numbers.get(label, -1) for label in column.raw(document).split(_BETWEEN)} - {-1} if column else ()
            lengths[document] = len(own)
            ids += sorted(own)
        return cls(offsets_of(lengths), np.array(ids, np.int32))

    def of_document(self, document: int) -> Array:
        return self.ids[self.ends[document] : self.ends[document + 1]]


def count_labels(corpus: Corpus, least: int) -> Vocabulary:
    """By falling count. Refuses a corpus from which nothing could be learnt."""
    if not (column := corpus.catalog.labels):
        raise DataError(
            f"{corpus.name}: no document has a label; give each one as a __label__ token, or in a jsonl, csv or tsv "
            "field that --label-field names"
        )
    counts = collections.Counter(
        label for number in range(len(column)) for label in set(column.raw(number).split(_BETWEEN))
    )
    if missing := counts.pop(b"", 0):
        place = corpus.catalog.place(int(np.argmin(np.diff(column.offsets))))
        report.warn(f"left out {report.counted(missing, 'document')} with no label, such as {place}")
    labels = Vocabulary.of(sorted((-count, label) for label, count in counts.items() if count >= least))
    if labels.size < 2:
        cause = (
            f"every label is {shown(next(iter(counts)).decode())}"
            if len(counts) == 1
            else f"too few labels occur {least} times"
        )
        raise DataError(f"{corpus.name}: {cause}; a classifier needs two or more classes")
    if labels.size > limits.LABELS:
        raise DataError(
            f"{corpus.name}: has {labels.size:,} labels, and the limit is {limits.LABELS:,}; raise --min-label-count"
        )
    if once := int(np.count_nonzero(labels.counts == 1)):
        report.notice(
            f"{report.counted(once, 'label')} seen once, such as {shown(labels.words[-1])}, will seldom be given"
        )
    return labels
