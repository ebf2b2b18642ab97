"""The inverted index of a collection: which documents have each word, and in which of their passages."""

import bisect
import dataclasses
import functools

import numpy as np

from w2vcli.formats.native import NativeFile
from w2vcli.formats.strings import Strings
from w2vcli.runtime.arrays import Array, offsets_of, valid_offsets
from w2vcli.search.postings import Postings
from w2vcli.vectors.vectors import Vectors


@dataclasses.dataclass(eq=False)
class WordIndex:
    terms: Strings
    passages: Postings  # whose units are the runs of words that the documents are cut into
    titles: Postings  # with a unit for each document
    first_passages: Array  # int64 (documents + 1,): every document has one passage or more
    order: Array | None = None  # sorts the terms by their bytes; None if they are sorted

    @classmethod
    def of_whole_documents(cls, words: Vectors, postings: Postings) -> "WordIndex":
        """The index of a trained model. Its terms are the model's words, and each document is one passage."""
        count = len(postings.lengths)
        no_titles = Postings.empty(len(words), count)
        return cls(words.keys, postings, no_titles, np.arange(count + 1), words.order)

    @classmethod
    def empty(cls) -> "WordIndex":
        return cls(Strings.of([]), Postings.empty(0, 0), Postings.empty(0, 0), np.zeros(1, np.int64))

    @property
    def document_count(self) -> int:
        return len(self.first_passages) - 1

    @property
    def passage_count(self) -> int:
        return int(self.first_passages[-1])

    @functools.cached_property
    def document_of_passage(self) -> Array:
        return np.repeat(np.arange(self.document_count, dtype=np.int32), np.diff(self.first_passages))

    @functools.cached_property
    def text_lengths(self) -> Array:
        """The number of words in each document, without its title."""
        return np.add.reduceat(self.passages.lengths, self.first_passages[:-1])

    def find(self, word: str) -> int:
        """The word's number as a term, or -1."""
        raw = word.encode(errors="surrogatepass")
        order = range(len(self.terms)) if self.order is None else self.order
        place = bisect.bisect_left(order, raw, key=self.terms.raw)
        if place < len(order) and self.terms.raw(order[place]) == raw:
            return int(order[place])
        return -1

    def joined(self, kept: Array, new: "WordIndex") -> "WordIndex":
        """Of the documents that are `kept`, by a flag for each, and then the new ones. No term of the others stays."""
        kept_passages = kept[self.document_of_passage]
        is_used = self.passages.terms_in(kept_passages) | self.titles.terms_in(kept)
        terms = sorted({*self.terms.select(is_used).encoded(), *new.terms.encoded()})
        number_of = {term: number for number, term in enumerate(terms)}
        old_numbers = np.array([number_of.get(term, -1) for term in self.terms.encoded()], np.int32)
        new_numbers = np.array([number_of[term] for term in new.terms.encoded()], np.int32)
        passage_counts = np.concatenate([np.diff(self.first_passages)[kept], np.diff(new.first_passages)])
        return WordIndex(
            terms=Strings.of_bytes(terms),
            passages=self.passages.joined(kept_passages, new.passages, old_numbers, new_numbers),
            titles=self.titles.joined(kept, new.titles, old_numbers, new_numbers),
            first_passages=offsets_of(passage_counts),
        )

    def tensors(self) -> dict[str, Array]:
        tensors = self.terms.tensors("terms") | {"first_passages": self.first_passages}
        return tensors | self.passages.tensors("passages") | self.titles.tensors("titles")

    @classmethod
    def stored_in(cls, file: NativeFile, document_count: int) -> "WordIndex":
        terms = file.strings("terms")
        first_passages = file.tensor("first_passages", np.int64, document_count + 1)
        passage_count = int(first_passages[-1])
        is_in_order = valid_offsets(first_passages, passage_count) and np.diff(first_passages).all()
        file.require(is_in_order, "its passages are out of order")
        passages = Postings.stored_in(file, "passages", len(terms), passage_count)
        titles = Postings.stored_in(file, "titles", len(terms), document_count)
        return cls(terms, passages, titles, first_passages)
