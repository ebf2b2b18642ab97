"""A corpus that lies on the workers. Only words and counts travel; each worker reads and tokenises its own shard."""

import dataclasses
import itertools
import os
from collections.abc import Iterator

import numpy as np

from w2vcli.corpus.catalog import Catalog
from w2vcli.corpus.corpus import Corpus
from w2vcli.corpus.corpus_builder import CorpusBuilder, report_dropped, report_prose
from w2vcli.corpus.counting import hash_ranges, merge_counts, rank_counts
from w2vcli.corpus.counts.cooccurrence import CountSettings, as_matrix, column_bits, count
from w2vcli.corpus.counts.runs import Counts, merge_streams
from w2vcli.corpus.loading import CorpusRequest, announce, encoded_file, read_corpus
from w2vcli.corpus.narrowing import narrowed_corpus, narrowed_vocabulary
from w2vcli.corpus.sources import source_name
from w2vcli.corpus.tokenizers import WHITESPACE
from w2vcli.formats.matrix import Matrix
from w2vcli.formats.scratch import Scratch
from w2vcli.formats.strings import Strings
from w2vcli.formats.vocabulary import Entry, Vocabulary
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array, offsets_of
from w2vcli.runtime.resources import Resources
from w2vcli.training.cluster.actor import Worker
from w2vcli.training.cluster.shards import shards_of
from w2vcli.training.cluster.workers import WorkerPool

_TOKENS_AT_ONCE = 1 << 22


class TextRole:
    """A worker's shard. `part` is its share of an encoded corpus, which every worker opens whole."""

    def __init__(
        self, worker: Worker, folder: str, request: CorpusRequest, part: tuple[int, int] | None, keep_tokens: bool
    ) -> None:
        self._resources = worker.resources
        self._stream: tuple[CountSettings, int, Iterator[Counts]] | None = None
        if os.path.isdir(folder):
            os.chdir(folder)  # for relative paths, which ids and messages keep as the user gave them
        if part:
            self.corpus = read_corpus(request, self._resources).part(*part)
        else:
            self._builder = CorpusBuilder(
                request.source, request.reading, self._resources, request.fixed_vocabulary(), keep_tokens=keep_tokens
            )

    def scanned(self) -> tuple[int, int, int, Catalog, bool]:
        """Tokens, those too long, the memory to merge the words, the documents, and whether they are prose."""
        builder = self._builder
        return builder.words, builder.dropped, builder.counter.spill_all(), builder.catalog, builder.is_prose

    def words_in(self, low: int, high: int) -> tuple[Strings, Array]:
        return self._builder.counter.merged(low, high)

    def finish(self, vocabulary: Vocabulary) -> None:
        self.corpus = self._builder.finish(vocabulary)

    def sizes(self) -> tuple[int, int, Array]:
        return len(self.corpus.tokens), self.corpus.catalog.count, self.corpus.word_counts()

    def fingerprint(self) -> str:
        return self.corpus.fingerprint()

    def neighboured(self) -> Array:
        return self.corpus.neighboured(self._resources.pool)

    def keep_words(self, kept: Array) -> None:
        self.corpus = narrowed_corpus(self.corpus, kept, self._resources.folder)

    def tokens(self, start: int) -> Array:
        return self.corpus.tokens.read(start, start + _TOKENS_AT_ONCE)

    def counts(self, settings: CountSettings, index: int) -> Counts | None:
        """The `index`-th batch. A worker that replaces another counts up to it again."""
        if self._stream is None or self._stream[:2] != (settings, index):
            self._stream = settings, index, itertools.islice(count(self.corpus, settings, self._resources), index, None)
        self._stream = settings, index + 1, self._stream[2]
        return next(self._stream[2], None)


class ShardedText:
    """With `request.source` read by the workers; `choose_vocabulary` then gives it a vocabulary."""

    def __init__(
        self,
        workers: WorkerPool,
        role: str,
        request: CorpusRequest,
        resources: Resources,
        whole_lines: bool,
        keep_tokens: bool = True,
    ) -> None:
        self._workers, self.role, self._request, self._resources = workers, role, request, resources
        self.name = source_name(request.source)
        self.tokenizer = request.reading.tokenizer or WHITESPACE
        here = os.getcwd()
        self._encoded = read_corpus(request, resources) if encoded_file(request.source) else None
        if self._encoded:
            workers.set_up(role, TextRole, lambda worker: (here, request, (worker, workers.size), True))
            self.catalog, self.tokenizer = self._encoded.catalog, self._encoded.tokenizer
            return
        shards = shards_of(request.source, request.reading, workers.size, whole_lines)
        if idle := shards.count([]):
            report.notice(
                f"{idle} of the {workers.size} workers have no text; "
                "a compressed file or a line is not cut, so use more files"
            )
        workers.set_up(
            role, TextRole, lambda worker: (here, request._replace(source=shards[worker]), None, keep_tokens)
        )
        words, dropped, sizes, catalogs, prose = zip(*workers.set_up(role, "scanned", lambda worker: ()))
        self.words, self._merge_bytes, self.catalog = sum(words), sum(sizes), Catalog.joined(catalogs)
        self.catalog.check_ids()
        report_dropped(sum(dropped))
        if any(prose):
            report_prose()

    def ranked(self, least: int) -> Iterator[Entry]:
        spans = hash_ranges(self._merge_bytes, self._resources.memory)
        return rank_counts(
            (merge_counts(self._workers.call_all(self.role, "words_in", *span)) for span in spans),
            least,
            self._resources.folder,
        )

    def choose_vocabulary(self) -> None:
        request = self._request
        if self._encoded:
            self.vocabulary = self._encoded.vocabulary
        else:
            chosen = request.fixed_vocabulary() or request.counted_vocabulary(self.ranked, self.name, self.words)
            self._workers.set_up(self.role, "finish", lambda worker: (chosen,))
            self.vocabulary = chosen
        self.lengths, documents, counts = zip(*self._workers.call_all(self.role, "sizes"))
        self.first_documents, self._first_known = offsets_of(documents), offsets_of([own.sum() for own in counts])
        if request.old_words is not None:
            self.vocabulary = self.vocabulary._replace(counts=np.sum(counts, axis=0))
        announce(
            self.name, sum(self.lengths) - sum(documents), sum(documents), self.vocabulary, self._first_known[-1] > 0
        )

    def fingerprint(self) -> str:
        return " ".join(self._workers.call_all(self.role, "fingerprint"))

    def neighboured(self) -> Array:
        return np.logical_or.reduce(self._workers.call_all(self.role, "neighboured"))

    def keep_words(self, kept: Array) -> None:
        self._workers.set_up(self.role, "keep_words", lambda worker: (kept,))
        self.vocabulary = narrowed_vocabulary(self.vocabulary, kept)
        self.lengths, _, counts = zip(*self._workers.call_all(self.role, "sizes"))
        self._first_known = offsets_of([shard_counts.sum() for shard_counts in counts])

    def corpus(self) -> Corpus:
        """All shards in one, on the driver."""
        tokens = Scratch(self._resources.folder, np.int32)
        for worker, length in enumerate(self.lengths):
            for start in range(0, length, _TOKENS_AT_ONCE):
                tokens.append(self._workers.begin(worker, self.role, "tokens", start)())
        return Corpus(tokens, self.vocabulary, self.catalog, self.tokenizer, self.name)

    def _batches(self, worker: int, settings: CountSettings, first_row: int) -> Iterator[Counts]:
        """The worker counts its next batch while this one is merged."""
        pending = self._workers.begin(worker, self.role, "counts", settings, 0)
        for index in itertools.count(1):
            if (batch := pending()) is None:
                return
            pending = self._workers.begin(worker, self.role, "counts", settings, index)
            yield Counts(batch.keys + (first_row << column_bits(self.vocabulary)), batch.sums)

    def matrix(self, settings: CountSettings) -> Matrix:
        def batches() -> Iterator[Counts]:
            # Documents and positions are rows that follow the text; the other kinds add up over the shards.
            firsts = {"bow": self.first_documents, "context": self._first_known}.get(settings.kind)
            streams = [
                self._batches(own, settings, 0 if firsts is None else int(firsts[own]))
                for own in range(self._workers.size)
            ]
            return (
                merge_streams(streams, 1 << 17, self._resources.pool) if firsts is None else itertools.chain(*streams)
            )

        matrix = as_matrix(batches, settings, self.vocabulary, self.catalog, self.tokenizer, self._resources.folder)
        return dataclasses.replace(matrix, name=self.name)
