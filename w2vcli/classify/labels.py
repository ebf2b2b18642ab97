"""The labels of a corpus's documents: counting them, checking that they can be learnt, and numbering them."""

import collections
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.corpus.catalog import BETWEEN_LABELS, Catalog
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime import limits, report
from w2vcli.runtime.arrays import Array, offsets_of, run_indices
from w2vcli.runtime.errors import DataError, shown

_HOW_TO_LABEL = "in a field that --label-field names, or as a __label__ token"
_SEPARATOR = BETWEEN_LABELS.encode()
_NAMED_AT_EACH_END = 3  # the commonest and the rarest labels, in the summary


def missing_label(place: str) -> DataError:
    return DataError(f"{place}: has no label; each document needs one, {_HOW_TO_LABEL}")


def _labels_in(stored: bytes) -> set[bytes]:
    """A document's labels, from the one string in which a catalog stores them."""
    return set(stored.split(_SEPARATOR)) - {b""}


def unlabelled_documents(catalog: Catalog) -> Array:
    if not catalog.labels:
        return np.arange(catalog.count)
    return np.flatnonzero(np.diff(catalog.labels.offsets) == 0)


def count_labels(catalog: Catalog, name: str, min_count: int = 1) -> Vocabulary:
    """By falling count. Refuses a corpus from which no classifier could be learnt."""
    if not catalog.labels:
        raise DataError(f"{name}: no document has a label; give each one, {_HOW_TO_LABEL}")
    counts = collections.Counter[bytes]()
    for stored, documents in collections.Counter(catalog.labels.encoded()).items():
        for label in _labels_in(stored):
            counts[label] += documents
    if len(counts) == 1:
        only_label = shown(next(iter(counts)).decode())
        raise DataError(f"{name}: every label is {only_label}; a classifier needs two or more classes")
    labels = Vocabulary.of(sorted((-count, label) for label, count in counts.items() if count >= min_count))
    if labels.size < 2:
        raise DataError(f"{name}: too few labels occur {min_count} times; a classifier needs two or more classes")
    if labels.size > limits.LABELS:
        raise DataError(
            f"{name}: has {labels.size:,} labels, and the limit is {limits.LABELS:,}; raise --min-label-count"
        )
    return labels


def report_labels(labels: Vocabulary) -> None:
    """How many there are, with the commonest and the rarest, among which a misread label shows."""

    def with_counts(places: range) -> str:
        return ", ".join(f"{shown(labels.words[place])} ({labels.counts[place]:,})" for place in places)

    places = range(labels.size)
    commonest = places[: min(_NAMED_AT_EACH_END, labels.size // 2)]
    rarest = places[len(commonest) :][-_NAMED_AT_EACH_END:]
    report.notice(
        f"{report.counted(labels.size, 'label')}; commonest: {with_counts(commonest)}; rarest: {with_counts(rarest)}"
    )


def report_scarce_labels(labels: Vocabulary) -> None:
    """Tell of labels that have one document."""
    seen_once = int(np.count_nonzero(labels.counts == 1))
    if seen_once:
        example = shown(labels.words[-1])
        report.notice(f"{report.counted(seen_once, 'label')} seen once, such as {example}, will seldom be given")


class LabelIds(NamedTuple):
    """Each document's labels, as their places in a classifier's list."""

    ends: Array  # where each document's labels start, and the last one's end
    ids: Array  # int32

    @classmethod
    def of(cls, catalog: Catalog, labels: Sequence[bytes]) -> "LabelIds":
        """Labels that are not among these are left out."""
        numbers = {label: number for number, label in enumerate(labels)}
        column = catalog.labels.encoded() if catalog.labels else [b""] * catalog.count
        ids_of = {}
        for stored in set(column):
            ids_of[stored] = sorted(numbers[label] for label in _labels_in(stored) if label in numbers)
        documents = [ids_of[stored] for stored in column]
        ids = np.fromiter(itertools.chain.from_iterable(documents), np.int32)
        return cls(offsets_of([len(document) for document in documents]), ids)

    def counts(self) -> Array:
        """How many labels each document has."""
        return np.diff(self.ends)

    def between(self, first: int, last: int) -> "LabelIds":
        ends = self.ends[first : last + 1]
        return LabelIds(ends - ends[0], self.ids[ends[0] : ends[-1]])

    def take(self, documents: Array) -> "LabelIds":
        counts = self.counts()[documents]
        return LabelIds(offsets_of(counts), self.ids[run_indices(self.ends[documents], counts)])

    def firsts(self) -> "LabelIds":
        """Only the first label of each document. Each must have one."""
        return LabelIds(np.arange(len(self.ends)), self.ids[self.ends[:-1]])

    def filled(self, documents: Array, ids: Array) -> "LabelIds":
        """Each of `documents`, which have no label, gets its row of `ids`."""
        counts = self.counts()
        counts[documents] = ids.shape[1]
        ends = offsets_of(counts)
        filled = np.empty(ends[-1], np.int32)
        filled[run_indices(ends[:-1], self.counts())] = self.ids
        filled[run_indices(ends[documents], counts[documents])] = ids.ravel()
        return LabelIds(ends, filled)

    def are_right(self, predicted: Array) -> Array:
        """Whether each label in a document's row of `predicted` is one of that document's."""
        documents = np.arange(len(predicted))
        true_pairs = _pairs(np.repeat(documents, self.counts()), self.ids)
        return np.isin(_pairs(documents[:, None], predicted), true_pairs)


def _pairs(documents: Array, labels: Array) -> Array:
    """A document and a label as one int64."""
    return documents << 32 | labels
