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
from w2vcli.formats.scratch import DiskArray, Scratch
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.arrays import Array, offsets_of, within
from w2vcli.runtime.parallel import Pool, spans
from w2vcli.runtime.resources import Resources

# As in the kernels, which this module must not load.
UNKNOWN = -1
END = -2
MARKERS = 2  # a table that tokens index has so many entries after its words, where END and UNKNOWN land

_GRAIN = 4096  # tokens between two places at which the number of documents is known
_THREAD_TOKENS = 1 << 21  # that a thread takes as one task
_BATCH_TOKENS = 1 << 18  # that it reads at once
_TRANSLATED_TOKENS = 1 << 16  # at once, so that NumPy's copies of them stay in the cache
_COUNTED_TOKENS = 1 << 20  # at least, for each pass over the counts of all words


def translation_table(new_ids: Array) -> Array:
    """Indexed by tokens, it gives each word its new id, and leaves END and UNKNOWN as they are."""
    return np.append(new_ids, [END, UNKNOWN]).astype(np.int32)


@dataclasses.dataclass
class Corpus:
    tokens: DiskArray
    vocabulary: Vocabulary
    catalog: Catalog
    tokenizer: Tokenizer
    name: str

    @functools.cached_property
    def _documents_before(self) -> Array:
        """The number of documents that end before each multiple of the grain."""
        ends = [np.zeros(0, np.int64)]
        for batch in self.tokens.batches():
            grain_starts = np.arange(0, len(batch), _GRAIN)
            ends.append(np.add.reduceat(batch == END, grain_starts, dtype=np.int64))
        return offsets_of(np.concatenate(ends))

    def document_at(self, position: int) -> int:
        """The number of the document that holds this token."""
        grain = position // _GRAIN
        since_grain = self.tokens.read(grain * _GRAIN, position)
        return int(self._documents_before[grain] + np.count_nonzero(since_grain == END))

    def document_start(self, position: int) -> int:
        """Where the first document starts that does so at or after `position`."""
        if position == 0:
            return 0
        for start in range(position - 1, len(self.tokens), _GRAIN):
            ends = np.flatnonzero(self.tokens.read(start, start + _GRAIN) == END)
            if len(ends):
                return start + int(ends[0]) + 1
        return min(position, len(self.tokens))

    def part(self, number: int, count: int) -> "Corpus":
        """One of `count` consecutive parts, of whole documents."""
        start = self.document_start(len(self.tokens) * number // count)
        stop = self.document_start(len(self.tokens) * (number + 1) // count)
        tokens = copy.copy(self.tokens)
        tokens.offset += start * tokens.dtype.itemsize
        tokens.length = stop - start
        tokens.owner = self.tokens
        catalog = Catalog(self.document_at(stop) - self.document_at(start))
        return dataclasses.replace(self, tokens=tokens, catalog=catalog)

    def translated(self, new_ids: Array, vocabulary: Vocabulary, resources: Resources) -> "Corpus":
        """The same text under another vocabulary. `new_ids` has each word's id there, or UNKNOWN.

        Tokens in a scratch file are overwritten, so the result takes this corpus's place.
        """
        translation = translation_table(new_ids)
        if isinstance(self.tokens, Scratch):
            tokens = self.tokens
        else:
            tokens = Scratch(resources.folder, np.int32)
            tokens.reserve(len(self.tokens))

        def translate(span: tuple[int, int]) -> None:
            start, stop = span
            tokens.write(start, translation.take(self.tokens.read(start, stop)))

        resources.pool.map(translate, spans(len(tokens), _TRANSLATED_TOKENS))
        return dataclasses.replace(self, tokens=tokens, vocabulary=vocabulary)

    def whole_documents(self, size: int) -> Iterator[Array]:
        """Batches of about `size` tokens that end where a document does."""
        pending: list[Array] = []
        for batch in self.tokens.batches(size):
            ends = np.flatnonzero(batch == END)
            if not len(ends):
                pending.append(batch)
                continue
            cut = ends[-1] + 1
            yield np.concatenate([*pending, batch[:cut]])
            pending = [batch[cut:]]

    def known_lengths(self) -> Array:
        """The number of known words in each document."""
        known_at_ends = [np.zeros(0, np.int64)]
        known = 0
        for batch in self.tokens.batches():
            running = known + np.cumsum(batch >= 0)
            known_at_ends.append(running[batch == END])
            known = int(running[-1])
        return np.diff(np.concatenate(known_at_ends), prepend=0)

    def word_counts(self) -> Array:
        """How often each word occurs here, which a given vocabulary's own counts need not say."""
        counts = np.zeros(MARKERS + self.vocabulary.size, np.int64)
        for batch in self.tokens.batches(max(_COUNTED_TOKENS, self.vocabulary.size)):
            counts += np.bincount(batch + MARKERS, minlength=len(counts))
        return counts[MARKERS:]

    def neighboured(self, pool: Pool) -> Array:
        """For each word, whether it ever shares a document with another known token."""
        from w2vcli.kernels.scan import mark_neighboured

        marks = np.zeros(self.vocabulary.size, np.bool_)
        edges = [0]
        while edges[-1] < len(self.tokens):
            edges.append(self.document_start(edges[-1] + _THREAD_TOKENS))

        def mark(span: tuple[int, int]) -> None:
            first, stop = span
            previous = END
            for start in range(first, stop, _BATCH_TOKENS):
                batch = self.tokens.read(start, min(start + _BATCH_TOKENS, stop))
                previous = mark_neighboured(batch, previous, marks)

        pool.map(mark, zip(edges, edges[1:]))
        return marks

    def fingerprint(self) -> str:
        """Tells a resumed run whether it has the corpus that it started with."""
        checksum = 0
        for batch in self.tokens.batches():
            checksum = zlib.crc32(batch.data, checksum)
        if self.catalog.tags:
            checksum = zlib.crc32(self.catalog.tags.text.data, checksum)
            checksum = zlib.crc32(self.catalog.tags.offsets.data, checksum)
        return f"{self.vocabulary.hash}-{len(self.tokens)}-{checksum:08x}"

    def save(self, path: str, min_count: int) -> None:
        metadata = {
            "tokenizer": self.tokenizer.rule,
            "documents": self.catalog.count,
            "min_count": min_count,
            "vocabulary_hash": self.vocabulary.hash,
        }
        tokens = Stream(np.int32, self.tokens.batches())
        tensors = {**self.vocabulary.tensors(), **self.catalog.tensors()}
        write_native(path, "corpus", metadata, {"tokens": tokens, **tensors})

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
        is_complete = ends > 0 and tokens.read(len(tokens) - 1, len(tokens))[0] == END
        file.require(is_complete and ends == documents, "its documents do not add up")
        return cls(tokens, vocabulary, Catalog.stored_in(file, documents), stored_tokenizer(file), file.path)
