"""How many records a filter kept, and why it rejected the others."""

from typing import NamedTuple


class FilterCounts(NamedTuple):
    """Each record is counted once."""

    kept: int = 0
    other_label: int = 0  # rejected by the classifier
    duplicates: int = 0  # that passed the classifier, and copy a kept record

    @property
    def records(self) -> int:
        return sum(self)

    def plus(self, other: "FilterCounts") -> "FilterCounts":
        return FilterCounts(*map(sum, zip(self, other)))
