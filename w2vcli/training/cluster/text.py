"""A corpus that lies on the workers. Only words and counts travel; each worker reads and tokenises its own shard."""

import dataclasses
import itertools
import os
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from w2vcli.corpus.catalog import Catalog
from w2vcli.corpus.corpus import Corpus
from w2vcli.corpus.corpus_builder import CorpusBuilder, report_dropped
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
from w2vcli.training.cluster.actor import Worker, enter_drivers_folder
from w2vcli.training.cluster.shards import shards_of
from w2vcli.training.cluster.workers import WorkerPool

_TOKENS_AT_ONCE = 1 << 22  # that travel to the driver
_CELLS_AT_ONCE = 1 << 17  # of each worker's counts, that are merged


class ShardScan(NamedTuple):
    """What a worker found in its shard, before there is a vocabulary."""

    words: int
    dropped: int  # tokens that were too long
    merge_bytes: int  # the memory that merging its word counts takes
    catalog: Catalog


class ShardSize(NamedTuple):
    tokens: int  # with the documents' ends
    documents: int
    word_counts: Array


class TextRole:
    """A worker's shard. It has a `corpus` after `scan` and `finish`, or after `open_part`."""

    corpus: Corpus

    def __init__(self, worker: Worker, folder: str) -> None:
        enter_drivers_folder(folder)
        self._resources = worker.resources
        self._batches: Iterator[Counts] = iter(())
        self._next_batch: tuple[CountSettings, int] | None = None  # the one that `_batches` has next

    def open_part(self, request: CorpusRequest, part: int, parts: int) -> None:
        """Every worker opens an encoded corpus whole, and takes its part."""
        self.corpus = read_corpus(request, self._resources).part(part, parts)

    def scan(self, request: CorpusRequest, keep_tokens: bool) -> ShardScan:
        vocabulary = request.fixed_vocabulary()
        builder = CorpusBuilder(
            request.source,
            request.reading,
            self._resources,
            vocabulary,
            keep_tokens=keep_tokens,
            with_ids=request.with_ids,
        )
        self._builder = builder
        return ShardScan(builder.words, builder.dropped, builder.counter.spill_all(), builder.catalog)

    def words_in(self, low: int, high: int) -> tuple[Strings, Array]:
        """The words whose hashes lie in this range, and their counts."""
        return self._builder.counter.merged(low, high)

    def finish(self, vocabulary: Vocabulary) -> None:
        self.corpus = self._builder.finish(vocabulary)

    def size(self) -> ShardSize:
        return ShardSize(len(self.corpus.tokens), self.corpus.catalog.count, self.corpus.word_counts())

    def fingerprint(self) -> str:
        return self.corpus.fingerprint()

    def neighboured(self) -> Array:
        return self.corpus.neighboured(self._resources.pool)

    def keep_words(self, kept: Array) -> None:
        self.corpus = narrowed_corpus(self.corpus, kept, self._resources)

    def tokens(self, start: int) -> Array:
        return self.corpus.tokens.read(start, start + _TOKENS_AT_ONCE)

    def counts(self, settings: CountSettings, index: int) -> Counts | None:
        """The `index`-th batch of co-occurrences. A worker that replaces another counts up to it again."""
        if self._next_batch != (settings, index):
            self._batches = itertools.islice(count(self.corpus, settings, self._resources), index, None)
        self._next_batch = (settings, index + 1)
        return next(self._batches, None)


class ScannedShards:
    """Text files that the workers have read and whose words they have counted."""

    def __init__(
        self,
        workers: WorkerPool,
        role: str,
        request: CorpusRequest,
        resources: Resources,
        *,
        whole_lines: bool,
        keep_tokens: bool,
    ) -> None:
        self._workers = workers
        self._role = role
        self._resources = resources
        self.name = source_name(request.source)

        shards = shards_of(request.source, request.reading, workers.size, whole_lines)
        idle = shards.count([])
        if idle:
            report.notice(
                f"{idle} of the {workers.size} workers have no text; "
                "a compressed file or a line is not cut, so use more files"
            )
        _set_up_role(workers, role)
        scans = workers.set_up(role, "scan", lambda worker: [request._replace(source=shards[worker]), keep_tokens])

        self.words = sum(scan.words for scan in scans)
        self._merge_bytes = sum(scan.merge_bytes for scan in scans)
        self.catalog = Catalog.joined([scan.catalog for scan in scans])
        if not request.reading.labelled:  # a classifier has no use for ids
            self.catalog.check_ids()
        report_dropped(sum(scan.dropped for scan in scans))

    def _merged_counts(self) -> Iterator[tuple[Strings, Array]]:
        """All workers' counts, added up for as large a range of hashes at a time as fits in memory."""
        for low, high in hash_ranges(self._merge_bytes, self._resources.memory):
            yield merge_counts(self._workers.call_all(self._role, "words_in", low, high))

    def ranked(self, least: int) -> Iterator[Entry]:
        """The words that occur at least so often, the most frequent first."""
        return rank_counts(self._merged_counts(), least, self._resources.folder)


def _set_up_role(workers: WorkerPool, role: str) -> None:
    folder = os.getcwd()
    workers.set_up(role, TextRole, lambda worker: [folder])


class ShardedText:
    """The driver's side of a corpus whose token ids lie on the workers. It is a `TrainingText`."""

    vocabulary: Vocabulary

    def __init__(
        self, workers: WorkerPool, role: str, request: CorpusRequest, resources: Resources, whole_lines: bool
    ) -> None:
        self._workers = workers
        self._resources = resources
        self.role = role
        self.name = source_name(request.source)
        if encoded_file(request.source):
            self._open_encoded(request)
        else:
            self._read_files(request, whole_lines)

        word_counts = self._measure_shards()
        if request.old_words is not None:  # under --init the vocabulary also has words that this text lacks
            self.vocabulary = self.vocabulary._replace(counts=word_counts)
        documents = int(self._first_documents[-1])
        announce(request, self.name, sum(self.lengths) - documents, documents, self.vocabulary, bool(word_counts.any()))

    def _open_encoded(self, request: CorpusRequest) -> None:
        corpus = read_corpus(request, self._resources)
        self.vocabulary = corpus.vocabulary
        self.catalog = corpus.catalog
        self.tokenizer = corpus.tokenizer
        _set_up_role(self._workers, self.role)
        self._workers.set_up(self.role, "open_part", lambda worker: [request, worker, self._workers.size])

    def _read_files(self, request: CorpusRequest, whole_lines: bool) -> None:
        shards = ScannedShards(
            self._workers, self.role, request, self._resources, whole_lines=whole_lines, keep_tokens=True
        )
        vocabulary = request.fixed_vocabulary() or request.counted_vocabulary(shards.ranked, self.name, shards.words)
        self._workers.set_up(self.role, "finish", lambda worker: [vocabulary])
        self.vocabulary = vocabulary
        self.catalog = shards.catalog
        self.tokenizer = request.reading.tokenizer or WHITESPACE

    def _measure_shards(self) -> Array:
        """Note where each shard starts in the whole corpus. Returns how often each word occurs in them all."""
        sizes: list[ShardSize] = self._workers.call_all(self.role, "size")
        self.lengths = [size.tokens for size in sizes]
        self._first_documents = offsets_of([size.documents for size in sizes])
        self._first_known_tokens = offsets_of([size.word_counts.sum() for size in sizes])
        return np.sum([size.word_counts for size in sizes], axis=0)

    def by_worker(self, rows: Array) -> list[Array]:
        """Each worker's view of an array that has a row for each document."""
        return np.split(rows, self._first_documents[1:-1])

    def fingerprint(self) -> str:
        return " ".join(self._workers.call_all(self.role, "fingerprint"))

    def neighboured(self) -> Array:
        return np.logical_or.reduce(self._workers.call_all(self.role, "neighboured"))

    def keep_words(self, kept: Array) -> None:
        self._workers.set_up(self.role, "keep_words", lambda worker: [kept])
        self.vocabulary = narrowed_vocabulary(self.vocabulary, kept)
        self._measure_shards()

    def corpus(self) -> Corpus:
        """All shards in one, on the driver."""
        tokens = Scratch(self._resources.folder, np.int32)
        for worker, length in enumerate(self.lengths):
            for start in range(0, length, _TOKENS_AT_ONCE):
                wait_for_tokens = self._workers.begin(worker, self.role, "tokens", start)
                tokens.append(wait_for_tokens())
        return Corpus(tokens, self.vocabulary, self.catalog, self.tokenizer, self.name)

    def _shard_counts(self, worker: int, settings: CountSettings, first_row: int) -> Iterator[Counts]:
        """The worker counts its next batch while this one is merged."""
        key_shift = first_row << column_bits(self.vocabulary)
        wait_for_batch = self._workers.begin(worker, self.role, "counts", settings, 0)
        for next_index in itertools.count(1):
            batch = wait_for_batch()
            if batch is None:
                return
            wait_for_batch = self._workers.begin(worker, self.role, "counts", settings, next_index)
            yield Counts(batch.keys + key_shift, batch.sums)

    def _all_counts(self, settings: CountSettings) -> Iterator[Counts]:
        """Where the rows are documents or positions, each shard's follow the last one's. Rows of words add up."""
        workers = range(self._workers.size)
        first_rows = {"bow": self._first_documents, "context": self._first_known_tokens}.get(settings.kind)
        if first_rows is None:
            streams = [self._shard_counts(worker, settings, 0) for worker in workers]
            return merge_streams(streams, _CELLS_AT_ONCE, self._resources.pool)
        streams = [self._shard_counts(worker, settings, int(first_rows[worker])) for worker in workers]
        return itertools.chain(*streams)

    def matrix(self, settings: CountSettings) -> Matrix:
        def batches() -> Iterator[Counts]:
            return self._all_counts(settings)

        matrix = as_matrix(batches, settings, self.vocabulary, self.catalog, self.tokenizer, self._resources.folder)
        return dataclasses.replace(matrix, name=self.name)
