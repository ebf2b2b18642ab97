"""Posting lists: for each term, the units of text that have it, and how often.

A unit is a passage, a title or a whole document. Terms and units are both known here by their numbers only.
"""

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from w2vcli.formats.native import NativeFile
from w2vcli.formats.pieces import gathered, in_memory, pieces_of, spread
from w2vcli.runtime.arrays import Array, offsets_of, run_indices, valid_offsets, within
from w2vcli.runtime.errors import DataError

if TYPE_CHECKING:
    from w2vcli.corpus.counts.documents import BagFile

Term = tuple[int, ...]  # the numbers of some words, rising, which a search counts as one word


class JoinedTerms(NamedTuple):
    """The number that each term of two indexes has in the one that joins them."""

    old_numbers: Array  # -1 for a term that only removed documents had
    new_numbers: Array
    size: int  # the number of terms that it has


def _merged(shorter: tuple[Array, Array], longer: tuple[Array, Array]) -> tuple[Array, Array]:
    """The longer list is only copied, since a common word's is most of the collection."""
    units, counts = longer
    other_units, other_counts = shorter
    places = np.searchsorted(units, other_units)
    is_new = units.take(places, mode="clip") != other_units
    sums = counts.copy()
    sums[places[~is_new]] += other_counts[~is_new]
    new_places = places[is_new]
    return np.insert(units, new_places, other_units[is_new]), np.insert(sums, new_places, other_counts[is_new])


def summed(parts: Sequence[tuple[Array, Array]]) -> tuple[Array, Array]:
    """From one or more lists of rising units with their counts, one such list."""
    filled = [part for part in parts if len(part[0])] or parts[:1]
    return functools.reduce(_merged, sorted(filled, key=lambda part: len(part[0])))


def _with_inserted(pieces: Iterable[Array], places: Array, values: Array) -> Iterator[Array]:
    """Like `np.insert` into the pieces end to end, for rising places."""
    start = 0
    done = 0
    for piece in pieces:
        end = int(np.searchsorted(places, start + len(piece)))
        yield np.insert(piece, places[done:end] - start, values[done:end])
        start += len(piece)
        done = end
    yield values[done:]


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
        return self._sums(pieces_of(self.counts))

    def _sums(self, pieces: Iterable[tuple[slice, Array]]) -> Array:
        """From a number for each posting, their sum for each term."""
        terms = np.arange(self.term_count)
        sums = np.zeros(self.term_count)
        for span, numbers in pieces:
            sums += np.bincount(spread(terms, self.offsets, span), numbers, minlength=self.term_count)
        return sums

    def terms(self) -> Array:
        """The term of each posting."""
        return np.repeat(np.arange(self.term_count, dtype=np.int32), np.diff(self.offsets))

    def sizes_in(self, chosen: Array) -> Array:
        """For each term, how many of the chosen units have it. `chosen` has a flag for each unit."""
        if chosen.all():
            return np.diff(self.offsets)
        return self._sums((span, chosen[units]) for span, units in pieces_of(self.units)).astype(np.int64)

    def joined(self, kept: Array, new: "Postings", terms: JoinedTerms, folder: str) -> "Postings":
        """The units that are `kept`, by a flag for each, and then the new ones. Scratch files go in `folder`.

        Terms and units keep their order, so the old postings are copied, with the new ones put in among them.
        """
        old_sizes = np.zeros(terms.size, np.int64)
        is_used = terms.old_numbers >= 0
        old_sizes[terms.old_numbers[is_used]] = self.sizes_in(kept)[is_used]
        terms_of_new = terms.new_numbers[new.terms()]
        places = np.cumsum(old_sizes)[terms_of_new]
        renumbered = np.cumsum(kept, dtype=np.int32) - 1
        old_units = (renumbered[units[kept[units]]] for _, units in pieces_of(self.units))
        old_counts = (in_memory(self.counts[span])[kept[units]] for span, units in pieces_of(self.units))
        return Postings(
            offsets=offsets_of(old_sizes + np.bincount(terms_of_new, minlength=terms.size)),
            units=gathered(_with_inserted(old_units, places, new.units + kept.sum()), self.units, folder),
            counts=gathered(_with_inserted(old_counts, places, new.counts), self.counts, folder),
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
