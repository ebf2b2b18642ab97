"""Cells that hold several labels: text such as `billing|login`, and multi-hot lists such as [1, 0, 1].

`AC/DC` is one label, and [0, 1] may be two ids. One cell cannot tell such cases apart, but a whole corpus can.
"""

import collections
import re
from collections.abc import Collection, Mapping

from w2vcli.corpus.records.cells import labels_of_list

Cell = tuple[str, ...]  # what the reader found as one document's labels

SEPARATORS = ("|", ";", ",", "/", " ")  # the likeliest first
_SELDOM_IN_NAMES = ("|", ";")
_OFTEN_IN_NAMES = ("/", " ")
_FEWEST_COMBINATIONS = 3  # that show such a separator to be one; `pop rock` beside `pop` and `rock` does not
_FRACTION = re.compile(r"\d+/\d+")
_IS_SET = {"0": False, "1": True, "false": False, "true": True}


def parts_of(label: str, separator: str) -> list[str]:
    return list(labels_of_list([label], separator))


def _is_separator(separator: str, joined: Mapping[str, list[str]], known: set[str]) -> bool:
    """Whether most of the labels that have it consist of known ones."""
    combinations = [
        frozenset(parts)
        for label, parts in joined.items()
        if known.issuperset(parts) and not _FRACTION.fullmatch(label)
    ]
    if separator in _OFTEN_IN_NAMES and len(set(combinations)) < _FEWEST_COMBINATIONS:
        return False
    return 2 * len(combinations) > len(joined)


def labels_to_split(counts: Mapping[str, int], separator: str) -> set[str]:
    """Those that are really several labels. `counts` has the documents of each label as it is written."""
    joined = {label: parts_of(label, separator) for label in counts if separator in label and label != separator}
    alone = counts.keys() - joined.keys()
    uses = collections.Counter(part for parts in joined.values() for part in set(parts))
    if alone.isdisjoint(uses):
        return set()
    # A tag may never be a document's only one, but then it shows by its changing company. So do the words of names.
    known = alone | {part for part, count in uses.items() if count > 1}
    if not _is_separator(separator, joined, alone if separator in _OFTEN_IN_NAMES else known):
        return set()
    if separator in _SELDOM_IN_NAMES:
        return set(joined)
    # A part that occurs nowhere else is a rare tag if its cell occurs once, and a piece of a name if the cell recurs.
    return {
        label
        for label, parts in joined.items()
        if known.issuperset(parts) or (counts[label] == 1 and not known.isdisjoint(parts))
    }


def _is_row_of_flags(cell: Cell) -> bool:
    return len(cell) > 1 and all(value.lower() in _IS_SET for value in cell)


def are_multi_hot(cells: Collection[Cell]) -> bool:
    """Whether each cell has a 0 or a 1 for every label. Lists of ids have other numbers, or only one."""
    return any(cells) and all(_is_row_of_flags(cell) for cell in cells if cell)


def set_positions(cell: Cell) -> Cell:
    """The labels of a multi-hot list, named by their positions from 0."""
    return tuple(str(position) for position, value in enumerate(cell) if _IS_SET[value.lower()])
