"""A tokenised corpus: int32 ids on disk, with END after each document and UNKNOWN for other words."""

import copy
import dataclasses
import functools
import zlib
from collections.abc import Iterator

import numpy as np

from w2vcli.corpus.catalog import Catalog
from w2vcli.corpus.stored_tokenizer import stored_tokenizer
from w2vcli.corpus.tokenizers import Tokenizer
from w2vcli.formats.native import NativeFile, Stream, write_native
from w2vcli.formats.scratch import DiskArray
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.arrays import Array, offsets_of, within
from w2vcli.runtime.parallel import Pool

UNKNOWN, END = -1, -2  # as in the kernels, which this module must not load
_GRAIN = 4096
_SPAN = 1 << 21


@dataclasses.dataclass
class Corpus:
    tokens: DiskArray
    vocabulary: Vocabulary
    catalog: Catalog
    tokenizer: Tokenizer
    name: str

    @functools.cached_property
    def _documents_before(self) -> Array:
        """At each multiple of the grain."""
        ends = [
            np.add.reduceat(batch == END, np.arange(0, len(batch), _GRAIN), dtype=np.int64)
            for batch in self.tokens.batches()
        ]
        return offsets_of(np.concatenate([np.zeros(0, np.int64), *ends]))

    def document_at(self, position: int) -> int:
        grain = position // _GRAIN
        return int(self._documents_before[grain] + np.count_nonzero(self.tokens.read(grain * _GRAIN, position) == END))

    def document_start(self, position: int) -> int:
        """Where the first document starts that does so at or after `position`."""
        for start in range(position - 1, len(self.tokens), _GRAIN) if position else ():
            if len(ends := np.flatnonzero(self.tokens.read(start, start + _GRAIN) == END)):
                return start + int(ends[0]) + 1
        return min(position, len(self.tokens))

    def part(self, number: int, count: int) -> "Corpus":
        """One of `count` consecutive parts, of whole documents."""
        start, stop = (self.document_start(len(self.tokens) * edge // count) for edge in (number, number + 1))
        tokens = copy.copy(self.tokens)
        tokens.offset, tokens.length = tokens.offset + start * tokens.dtype.itemsize, stop - start
        tokens.owner = self.tokens
        catalog = Catalog(self.document_at(stop) - self.document_at(start))
        return dataclasses.replace(self, tokens=tokens, catalog=catalog)

    def whole_documents(self, size: int) -> Iterator[Array]:
        """Batches of about `size` tokens that end where a document does."""
        pending: list[Array] = []
        for batch in self.tokens.batches(size):
            ends = np.flatnonzero(batch == END)
            if len(ends):
                yield np.concatenate([*pending, batch[: ends[-1] + 1]])
                pending, batch = [], batch[ends[-1] + 1 :]
            pending.append(batch)

    def known_lengths(self) -> Array:
        """The number of known words in each document."""
        ends, known = [np.zeros(0, np.int64)], 0
        for batch in self.tokens.batches():
            running = known + np.cumsum(batch >= 0)
            ends.append(running[batch == END])
            known = int(running[-1])
        return np.diff(np.concatenate(ends), prepend=0)

    def word_counts(self) -> Array:
        """How often each word occurs here, which a given vocabulary's own counts need not say."""
        counts = np.zeros(self.vocabulary.size + 2, np.int64)
        for batch in self.tokens.batches(max(1 << 20, self.vocabulary.size)):
            counts += np.bincount(batch + 2, minlength=len(counts))
        return counts[2:]

    def neighboured(self, pool: Pool) -> Array:
        """For each word, whether it ever shares a document with another known token."""
        from w2vcli.kernels.scan import mark_neighboured

        marks = np.zeros(self.vocabulary.size, np.bool_)
        edges = [0]
        while edges[-1] < len(self.tokens):
            edges.append(self.document_start(edges[-1] + _SPAN))

        def mark(span: tuple[int, int]) -> None:
            previous = END
            for start in range(*span, 1 << 18):
                previous = mark_neighboured(self.tokens.read(start, min(start + (1 << 18), span[1])), previous, marks)

        pool.map(mark, zip(edges, edges[1:]))
        return marks

    def fingerprint(self) -> str:
        checksum = functools.reduce(lambda value, batch: zlib.crc32(batch.data, value), self.tokens.batches(), 0)
        for column in filter(None, [self.catalog.tags]):
            checksum = zlib.crc32(column.offsets.data, zlib.crc32(column.text.data, checksum))
        return f"{self.vocabulary.hash}-{len(self.tokens)}-{checksum:08x}"

    def save(self, path: str, min_count: int) -> None:
        metadata = {
            "tokenizer": self.tokenizer.name,
            "documents": self.catalog.count,
            "min_count": min_count,
            "vocabulary_hash": self.vocabulary.hash,
        }
        tokens = Stream(np.int32, self.tokens.batches())
        write_native(
            path, "corpus", metadata, {"tokens": tokens, **self.vocabulary.tensors(), **self.catalog.tensors()}
        )

    @classmethod
    def stored_in(cls, file: NativeFile) -> "Corpus":
        file.verify()
        vocabulary = Vocabulary.stored_in(file)
        tokens = file.on_disk("tokens", np.int32)
        documents = file.value("documents", int)
        ends = 0
        for batch in tokens.batches():
            file.require(within(batch, END, vocabulary.size), "a token is outside its vocabulary")
            ends += int(np.count_nonzero(batch == END))
        file.require(
            0 < documents == ends and tokens.read(len(tokens) - 1, len(tokens))[0] == END, "its documents do not add up"
        )
        return cls(tokens, vocabulary, Catalog.stored_in(file, documents), stored_tokenizer(file), file.path)
