"""Which of a classifier's classes a document's labels are, however they are spelt or joined."""

import collections
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from w2vcli.classify.label_cells import SEPARATORS, Cell, are_multi_hot, parts_of, set_positions
from w2vcli.corpus.records.cells import NO_SEPARATOR, labels_of_cell
from w2vcli.corpus.records.labelled_lines import labels_of_token
from w2vcli.runtime.rules import LABEL_PREFIX

Folding = Callable[[str], str]  # gives all spellings of a label the same key

_STRAY_SHARE = 0.1  # of a letter's documents, below which its other case is a slip, as with a `y` among `Y` and `N`


def tidied(label: str) -> str:
    """Without stray spaces."""
    return " ".join(label.split())


def _with_case(label: str) -> str:
    return unicodedata.normalize("NFC", tidied(label))


def _without_case(label: str) -> str:
    return _with_case(label).casefold()


def folding_for(counts: Mapping[str, int]) -> Folding:
    """Case is ignored, unless single letters such as `a` and `A` are both labels. It then has a meaning in them all."""
    letters = collections.Counter[str]()
    for label, count in counts.items():
        if len(tidied(label)) == 1:
            letters[tidied(label)] += count
    for small in filter(str.islower, letters):
        rarer, commoner = sorted([letters[small], letters[small.upper()]])
        if rarer >= _STRAY_SHARE * commoner:
            return _with_case
    return _without_case


class LabelMatcher:
    """`separator` is what the classes were split at in training. It is empty if they were not, or NO_SEPARATOR."""

    def __init__(self, classes: Sequence[str], separator: str) -> None:
        self._separator = separator
        self._classes = classes
        self._fold = folding_for(dict.fromkeys(classes, 1))
        self._class_of: dict[frozenset[str], str] = {}
        # Another tool's classifier, or an old one, may have classes such as `1.0` and `['a', 'b']`, and some twice.
        for name in classes:
            self._class_of.setdefault(self._key_as_read(name), name)
        for name in classes:
            self._class_of.setdefault(self._key([name]), self._class_of[self._key_as_read(name)])

    def _key(self, labels: Iterable[str]) -> frozenset[str]:
        return frozenset(map(self._fold, labels))

    def _key_as_read(self, name: str) -> frozenset[str]:
        labels = [label for item in labels_of_cell(name) for label in labels_of_token(item, LABEL_PREFIX)]
        return self._key(labels or [name])

    def class_of(self, label: str) -> str:
        """A label that is no class stays as it is."""
        return self._class_of.get(self._key([label]), tidied(label))

    def classes_of(self, cells: Collection[Cell]) -> dict[Cell, Cell]:
        """The classes of each of a corpus's different cells."""
        split = {cell: tuple(part for label in cell for part in self._parts(label)) for cell in cells}
        if are_multi_hot(split.values()) and self._are_positions(max(map(len, split.values()))):
            return {cell: set_positions(flags) for cell, flags in split.items()}
        return {cell: self._classes_among(labels) for cell, labels in split.items()}

    def _are_positions(self, width: int) -> bool:
        return set(self._classes) <= set(map(str, range(width)))

    def _classes_among(self, labels: Cell) -> Cell:
        if self._key(labels) in self._class_of:
            return (self._class_of[self._key(labels)],)
        return tuple(dict.fromkeys(self.class_of(label) for label in labels if label.strip()))

    def _is_class(self, label: str) -> bool:
        return self._key([label]) in self._class_of

    def _parts(self, label: str) -> list[str]:
        if self._is_class(label) or self._separator == NO_SEPARATOR:
            return [label]
        if self._separator and self._separator in label:
            return [smaller for part in parts_of(label, self._separator) for smaller in self._parts(part)]
        for separator in SEPARATORS:
            parts = parts_of(label, separator)
            if parts and all(map(self._is_class, parts)):
                return parts
        return [label]
