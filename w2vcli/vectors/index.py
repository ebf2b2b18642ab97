"""The inverted index that `query search` mixes with vectors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.arrays import Array, valid_offsets, within
from w2vcli.errors import DataError
from w2vcli.formats.native import NativeFile

_K1, _B = 1.2, 0.75  # BM25's usual saturation and length normalisation


class Index(NamedTuple):
    offsets: Array  # int64 (V + 1,): each word's postings
    documents: Array  # int32
    counts: Array  # float32, beside `documents`
    lengths: Array  # float32 (N,)

    def bm25(self, words: Sequence[int]) -> Array:
        scores, total = np.zeros(len(self.lengths)), len(self.lengths)
        for word in words:
            start, stop = self.offsets[word : word + 2]
            documents, counts = self.documents[start:stop], self.counts[start:stop]
            if len(documents) > total or not within(documents, 0, total):
                raise DataError("the model's search index is damaged; copy the file again or train it anew")
            rarity = np.log(1 + (total - len(documents) + 0.5) / (len(documents) + 0.5))
            relative = self.lengths[documents] / self.lengths.mean()
            scores[documents] += rarity * counts * (_K1 + 1) / (counts + _K1 * (1 - _B + _B * relative))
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
