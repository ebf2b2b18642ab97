"""The classes of a training corpus: each label in its commonest spelling, and cells of several labels split."""

import collections
import dataclasses
from collections.abc import Mapping

from w2vcli.classify.label_cells import SEPARATORS, Cell, are_multi_hot, labels_to_split, parts_of, set_positions
from w2vcli.classify.label_matching import LabelMatcher, folding_for, tidied
from w2vcli.corpus.catalog import BETWEEN_LABELS, Catalog
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records.cells import NO_SEPARATOR
from w2vcli.formats.strings import Strings
from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError, shown
from w2vcli.runtime.rules import Scalar


def _cell_of(stored: bytes) -> Cell:
    return tuple(stored.decode(errors="replace").split(BETWEEN_LABELS)) if stored else ()


def _count_cells(catalog: Catalog) -> dict[Cell, int]:
    column = catalog.labels.encoded() if catalog.labels else []
    return {_cell_of(stored): documents for stored, documents in collections.Counter(column).items()}


def _relabelled(catalog: Catalog, classes_of: Mapping[Cell, Cell]) -> Catalog:
    if not catalog.labels or all(cell == classes for cell, classes in classes_of.items()):
        return catalog
    column = catalog.labels.encoded()
    replacements = {stored: BETWEEN_LABELS.join(classes_of[_cell_of(stored)]).encode() for stored in set(column)}
    return dataclasses.replace(catalog, labels=Strings.of_bytes([replacements[stored] for stored in column]))


def _count_labels(cells: Mapping[Cell, int], labels_of: Mapping[Cell, Cell]) -> collections.Counter[str]:
    counts = collections.Counter[str]()
    for cell, documents in cells.items():
        for label in labels_of[cell]:
            counts[label] += documents
    return counts


def _commonest_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """For each label. A tie goes to small letters, so the documents' order does not matter."""
    fold = folding_for(counts)
    commonest = {fold(label): label for label in sorted(counts, key=lambda label: (counts[label], label))}
    return {label: commonest[fold(label)] for label in counts}


def _require_one_width(catalog: Catalog, cells: Mapping[Cell, int]) -> None:
    width = len(max(filter(None, cells), key=cells.__getitem__))
    if all(len(cell) in (0, width) for cell in cells):
        return
    document = next(number for number in range(catalog.count) if len(catalog.labels_of(number)) not in (0, width))
    raise DataError(
        f"{catalog.place(document)}: its multi-hot list has {len(catalog.labels_of(document))} numbers, and others "
        f"have {width}; give each list a 0 or a 1 for every label"
    )


class CorpusClasses:
    """`catalog` is the corpus's, with classes in place of the labels as they were written."""

    def __init__(self, catalog: Catalog, reading: Reading) -> None:
        self.catalog = catalog
        self._reading = reading
        self._separator = reading.label_separator
        self._notices: list[str] = []
        if reading.exact_labels:
            return
        self._cells = _count_cells(catalog)
        self._labels_of = {cell: tuple(filter(None, map(tidied, cell))) for cell in self._cells}
        if are_multi_hot(self._cells):
            self._name_positions()
        else:
            if not reading.label_separator:
                self._split_cells()
            self._merge_spellings()
        self.catalog = _relabelled(catalog, self._labels_of)

    def report(self) -> None:
        """Say what was made of the labels, if it is not what was written."""
        for notice in self._notices:
            report.notice(notice)

    def stored_fields(self) -> dict[str, Scalar]:
        """What a classifier remembers of how its corpus was read."""
        return dataclasses.replace(self._reading, label_separator=self._separator).stored_form()

    def matched(self, other: Catalog) -> Catalog:
        """Another corpus's catalog, with these classes in place of its labels."""
        if self._reading.exact_labels:
            return other
        matcher = LabelMatcher(list(self._counts()), self._separator)
        return _relabelled(other, matcher.classes_of(_count_cells(other)))

    def _counts(self) -> collections.Counter[str]:
        return _count_labels(self._cells, self._labels_of)

    def _replace(self, replacements: Mapping[str, list[str]]) -> None:
        for cell, labels in self._labels_of.items():
            self._labels_of[cell] = tuple(new for label in labels for new in replacements.get(label, [label]))

    def _name_positions(self) -> None:
        _require_one_width(self.catalog, self._cells)
        self._labels_of = {cell: set_positions(cell) for cell in self._cells}
        self._notices.append("the labels are multi-hot lists, so each is named by its position, from 0")

    def _split_cells(self) -> None:
        counts = self._counts()
        for separator in SEPARATORS:
            if any(separator in label for label in counts):
                self._split_at(separator, counts)
                counts = self._counts()

    def _split_at(self, separator: str, counts: Mapping[str, int]) -> None:
        fold = folding_for(counts)
        folded_counts = collections.Counter[str]()
        for label, count in counts.items():
            folded_counts[fold(label)] += count
        joined = labels_to_split(folded_counts, separator)
        parts = {label: parts_of(label, separator) for label in counts if fold(label) in joined}
        if not parts:
            return
        self._replace(parts)
        self._separator = self._separator or separator
        example = max(parts, key=counts.__getitem__)
        self._notices.append(
            f"split labels such as {shown(example)} at {shown(separator)}; "
            f"--label-separator {NO_SEPARATOR} keeps them whole"
        )

    def _merge_spellings(self) -> None:
        spellings = _commonest_spellings(self._counts())
        others = [label for label, commonest in spellings.items() if label != commonest]
        if not others:
            return
        self._replace({label: [spellings[label]] for label in others})
        self._notices.append(
            f"merged {report.counted(len(others), 'other spelling')} of labels, "
            f"such as {shown(others[0])} into {shown(spellings[others[0]])}"
        )
