"""The inverted index that `query search` mixes with vectors."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from w2vcli.formats.native import NativeFile
from w2vcli.runtime.arrays import Array, offsets_of, valid_offsets, within
from w2vcli.runtime.errors import DataError

_K1, _B = 1.2, 0.75  # BM25's usual saturation and length normalisation


def rarity(having: Any, total: int) -> Any:
    """BM25's inverse document frequency, of one word or of an array of them."""
    return np.log(1 + (total - having + 0.5) / (having + 0.5))


def saturated(counts: Array, relative_lengths: Array) -> Array:
    return counts * (_K1 + 1) / (counts + _K1 * (1 - _B + _B * relative_lengths))


class Index(NamedTuple):
    offsets: Array  # int64 (V + 1,): each word's postings
    documents: Array  # int32
    counts: Array  # float32, beside `documents`
    lengths: Array  # float32 (N,)

    @classmethod
    def of(cls, words: Array, documents: Array, counts: Array, size: int, lengths: Array) -> "Index":
        """From postings in which each word's documents rise. `size` is the number of words."""
        order = np.argsort(words, kind="stable")
        return cls(offsets_of(np.bincount(words, minlength=size)), documents[order], counts[order], lengths)

    def words(self) -> Array:
        """Each posting's."""
        return np.repeat(np.arange(len(self.offsets) - 1, dtype=np.int32), np.diff(self.offsets))

    def words_in(self, kept: Array) -> Array:
        """For each word, whether one of the documents that are `kept` has it."""
        return np.bincount(self.words()[kept[self.documents]], minlength=len(self.offsets) - 1) > 0

    def joined(self, kept: Array, new: "Index", renamed: Sequence[Array], size: int) -> "Index":
        """Of the documents that are `kept`, and then of the new ones. `renamed` has the words' new numbers, for
        both."""
        stays, numbers = kept[self.documents], np.cumsum(kept, dtype=np.int32) - 1
        return Index.of(
            np.concatenate([renamed[0][self.words()[stays]], renamed[1][new.words()]]),
            np.concatenate([numbers[self.documents[stays]], new.documents + np.int32(kept.sum())]),
            np.concatenate([self.counts[stays], new.counts]), size, np.concatenate([self.lengths[kept], new.lengths]),
        )  # fmt: skip

    def postings(self, word: int) -> tuple[Array, Array]:
        """A word's documents, and its count in each."""
        span = slice(*self.offsets[word : word + 2])
        if len(documents := self.documents[span]) > len(self.lengths) or not within(documents, 0, len(self.lengths)):
            raise DataError("the model's search index is damaged; copy the file again or train it anew")
        return documents, self.counts[span]

    def bm25(self, words: Sequence[int]) -> Array:
        scores = np.zeros(len(self.lengths))
        for documents, counts in map(self.postings, words):
            scores[documents] += rarity(len(documents), len(scores)) * saturated(
                counts, self.lengths[documents] / self.lengths.mean()
            )
        return scores

    def tensors(self, name: str) -> dict[str, Array]:
        return {f"{name}.{part}": tensor for part, tensor in self._asdict().items()}

    @classmethod
    def stored_in(cls, file: NativeFile, name: str, words: int, documents: int) -> "Index":
        offsets = file.tensor(f"{name}.offsets", np.int64, words + 1)
        postings = file.tensor(f"{name}.documents", np.int32, None)
        file.require(valid_offsets(offsets, len(postings)), "its search index is out of order")
        counts = file.tensor(f"{name}.counts", np.float32, len(postings))
        return cls(offsets, postings, counts, file.tensor(f"{name}.lengths", np.float32, documents))
