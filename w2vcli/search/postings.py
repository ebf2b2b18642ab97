"""Posting lists: for each term, the units of text that have it, and how often.

A unit is a passage, a title or a whole document. Terms and units are both known here by their numbers only.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from w2vcli.formats.native import NativeFile
from w2vcli.runtime.arrays import Array, offsets_of, run_indices, valid_offsets, within
from w2vcli.runtime.errors import DataError

if TYPE_CHECKING:
    from w2vcli.corpus.counts.documents import BagFile

Term = tuple[int, ...]  # the numbers of some words, rising, which a search counts as one word


def summed(parts: Sequence[tuple[Array, Array]]) -> tuple[Array, Array]:
    """From one or more lists of rising units with their counts, one such list."""
    filled = [part for part in parts if len(part[0])] or parts[:1]
    if len(filled) == 1:
        return filled[0]
    units, counts = map(np.concatenate, zip(*filled))
    order = np.argsort(units, kind="stable")  # which merges sorted runs quickly
    firsts = np.flatnonzero(np.diff(units[order], prepend=-1))
    return units[order[firsts]], np.add.reduceat(counts[order], firsts)


class Postings(NamedTuple):
    offsets: Array  # int64 (terms + 1,): where each term's postings start
    units: Array  # int32 (postings,): rising within each term
    counts: Array  # float32 (postings,): how often the term is in the unit
    lengths: Array  # float32 (units,): the number of words in each unit

    @classmethod
    def of(cls, terms: Array, units: Array, counts: Array, *, term_count: int, lengths: Array) -> "Postings":
        """From (term, unit, count) triples in which each term's units rise."""
        order = np.argsort(terms, kind="stable")
        offsets = offsets_of(np.bincount(terms, minlength=term_count))
        return cls(offsets, units[order], counts[order], lengths)

    @classmethod
    def empty(cls, term_count: int, unit_count: int) -> "Postings":
        return cls(
            offsets=np.zeros(term_count + 1, np.int64),
            units=np.zeros(0, np.int32),
            counts=np.zeros(0, np.float32),
            lengths=np.zeros(unit_count, np.float32),
        )

    @classmethod
    def of_bags(cls, bags: "BagFile") -> "Postings":
        """With a unit for each document. The counts are read from disk a piece at a time, and put in their places."""
        frequencies = bags.document_frequencies()
        offsets = offsets_of(frequencies)
        units = np.empty(offsets[-1], np.int32)
        counts = np.empty(offsets[-1], np.float32)
        lengths = np.zeros(len(bags), np.float32)
        next_free = offsets[:-1].copy()
        for rows, terms, amounts in bags.cells():
            order = np.argsort(terms, kind="stable")
            added = np.bincount(terms, minlength=len(frequencies))
            places = run_indices(next_free, added)
            units[places] = rows[order]
            counts[places] = amounts[order]
            lengths[rows[0] : rows[-1] + 1] += np.bincount(rows - rows[0], amounts)
            next_free += added
        return cls(offsets, units, counts, lengths)

    @property
    def term_count(self) -> int:
        return len(self.offsets) - 1

    def of_term(self, term: Term) -> tuple[Array, Array]:
        """The units that have any of the term's words, and the count of them all in each."""
        return summed([self._of_word(word) for word in term])

    def _of_word(self, word: int) -> tuple[Array, Array]:
        span = slice(self.offsets[word], self.offsets[word + 1])
        units = self.units[span]
        if len(units) > len(self.lengths) or not within(units, 0, len(self.lengths)):
            raise DataError("the model's search index is damaged; copy the file again or train it anew")
        return units, self.counts[span]

    def totals(self) -> Array:
        """How often each word occurs."""
        totals = np.zeros(self.term_count)
        occurs = np.diff(self.offsets) > 0
        totals[occurs] = np.add.reduceat(self.counts, self.offsets[:-1][occurs])
        return totals

    def terms(self) -> Array:
        """The term of each posting."""
        return np.repeat(np.arange(self.term_count, dtype=np.int32), np.diff(self.offsets))

    def terms_in(self, chosen: Array) -> Array:
        """For each term, whether a chosen unit has it. `chosen` has a flag for each unit."""
        return np.bincount(self.terms()[chosen[self.units]], minlength=self.term_count) > 0

    def joined(self, kept: Array, new: "Postings", old_numbers: Array, new_numbers: Array) -> "Postings":
        """The units that are `kept`, by a flag for each, and then the new ones.

        `old_numbers` and `new_numbers` give the number that each side's terms have in the result.
        """
        stays = kept[self.units]
        renumbered = np.cumsum(kept, dtype=np.int32) - 1
        last_term = max(old_numbers.max(initial=-1), new_numbers.max(initial=-1))
        return Postings.of(
            terms=np.concatenate([old_numbers[self.terms()[stays]], new_numbers[new.terms()]]),
            units=np.concatenate([renumbered[self.units[stays]], new.units + np.int32(kept.sum())]),
            counts=np.concatenate([self.counts[stays], new.counts]),
            term_count=int(last_term) + 1,
            lengths=np.concatenate([self.lengths[kept], new.lengths]),
        )

    def tensors(self, name: str) -> dict[str, Array]:
        return {
            f"{name}.offsets": self.offsets,
            f"{name}.documents": self.units,
            f"{name}.counts": self.counts,
            f"{name}.lengths": self.lengths,
        }

    @classmethod
    def stored_in(cls, file: NativeFile, name: str, term_count: int, unit_count: int) -> "Postings":
        offsets = file.tensor(f"{name}.offsets", np.int64, term_count + 1)
        units = file.tensor(f"{name}.documents", np.int32, None)
        file.require(valid_offsets(offsets, len(units)), "its search index is out of order")
        counts = file.tensor(f"{name}.counts", np.float32, len(units))
        lengths = file.tensor(f"{name}.lengths", np.float32, unit_count)
        return cls(offsets, units, counts, lengths)
