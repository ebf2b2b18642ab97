"""A corpus that lies on the workers. Only words and counts travel; each worker reads and tokenises its own shard."""

import dataclasses
import itertools
import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from w2vcli import report
from w2vcli.arrays import Array, offsets_of
from w2vcli.cluster.crew import Crew, Worker
from w2vcli.cluster.shards import shards_of
from w2vcli.counts.kinds import Recipe, as_matrix, column_bits, count
from w2vcli.counts.runs import Counts, merge_streams
from w2vcli.formats.matrix import Matrix
from w2vcli.formats.scratch import Scratch
from w2vcli.formats.strings import Strings
from w2vcli.formats.vocabulary import Entry, Vocabulary
from w2vcli.text.catalog import Catalog
from w2vcli.text.corpus import Corpus
from w2vcli.text.counting import hash_ranges, merge_counts, rank_counts
from w2vcli.text.encoding import Resources, Scan, report_dropped
from w2vcli.text.reading import Order, announce, encoded_file, read_corpus
from w2vcli.text.sources import source_name

_TOKENS_AT_ONCE = 1 << 22


class TextRole:
    """A worker's shard. `part` is its share of an encoded corpus, which every worker opens whole."""

    def __init__(
        self, worker: Worker, folder: str, order: Order, part: tuple[int, int] | None, keep_tokens: bool
    ) -> None:
        self._resources = worker.resources
        self._stream: tuple[Recipe, int, Iterator[Counts]] | None = None
        if os.path.isdir(folder):
            os.chdir(folder)  # for relative paths, which ids and messages keep as the user gave them
        if part:
            self.corpus = read_corpus(order, self._resources).part(*part)
        else:
            self._scan = Scan(
                order.source,
                order.reading,
                self._resources,
                order.fixed_vocabulary(),
                keep_tokens=keep_tokens,
                openings=order.openings,
            )

    def scanned(self) -> tuple[int, int, int, Catalog]:
        """Tokens, those too long, the memory that merging the words would take, and the documents."""
        return self._scan.words, self._scan.dropped, self._scan.counter.spill_all(), self._scan.catalog

    def words_in(self, low: int, high: int) -> tuple[Strings, Array]:
        return self._scan.counter.merged(low, high)

    def finish(self, vocabulary: Vocabulary) -> None:
        self.corpus = self._scan.finish(vocabulary)

    def sizes(self) -> tuple[int, int, Array]:
        return len(self.corpus.tokens), self.corpus.catalog.count, self.corpus.word_counts()

    def fingerprint(self) -> str:
        return self.corpus.fingerprint()

    def tokens(self, start: int) -> Array:
        return self.corpus.tokens.read(start, start + _TOKENS_AT_ONCE)

    def counts(self, recipe: Recipe, index: int) -> Counts | None:
        """The `index`-th batch. A worker that replaces another counts up to it again."""
        if self._stream is None or self._stream[:2] != (recipe, index):
            self._stream = recipe, index, itertools.islice(count(self.corpus, recipe, self._resources), index, None)
        self._stream = recipe, index + 1, self._stream[2]
        return next(self._stream[2], None)


class ShardedText:
    """With `order.source` read by the crew; `settle` then gives it a vocabulary."""

    def __init__(
        self, crew: Crew, role: str, order: Order, resources: Resources, whole_lines: bool, keep_tokens: bool = True
    ) -> None:
        self._crew, self.role, self._order, self._resources = crew, role, order, resources
        self.name = source_name(order.source)
        self.tokenizer = order.reading.tokenizer or "whitespace"
        here = os.getcwd()
        self._encoded = read_corpus(order, resources) if encoded_file(order.source) else None
        if self._encoded:
            crew.set_up(role, TextRole, lambda worker: (here, order, (worker, crew.size), True))
            self.catalog, self.tokenizer = self._encoded.catalog, self._encoded.tokenizer
            return
        shards = shards_of(order.source, order.reading, crew.size, whole_lines)
        if idle := shards.count([]):
            report.notice(
                f"{idle} of the {crew.size} workers have no text; "
                "a compressed file or a line is not cut, so use more files"
            )
        crew.set_up(role, TextRole, lambda worker: (here, order._replace(source=shards[worker]), None, keep_tokens))
        words, dropped, sizes, catalogs = zip(*crew.set_up(role, "scanned", lambda worker: ()))
        self.words, self._merge_bytes, self.catalog = sum(words), sum(sizes), Catalog.joined(catalogs)
        self.catalog.check_ids()
        report_dropped(sum(dropped))

    def ranked(self, least: int) -> Iterator[Entry]:
        spans = hash_ranges(self._merge_bytes, self._resources.memory)
        return rank_counts(
            (merge_counts(self._crew.ask(self.role, "words_in", *span)) for span in spans),
            least,
            self._resources.folder,
        )

    def settle(self) -> None:
        order = self._order
        if self._encoded:
            self.vocabulary = self._encoded.vocabulary
        else:
            chosen = order.fixed_vocabulary() or order.counted_vocabulary(self.ranked, self.name, self.words)
            self._crew.set_up(self.role, "finish", lambda worker: (chosen,))
            self.vocabulary = chosen
        self.lengths, documents, counts = zip(*self._crew.ask(self.role, "sizes"))
        self.first_documents, self._first_known = offsets_of(documents), offsets_of([own.sum() for own in counts])
        if order.old is not None:
            self.vocabulary = self.vocabulary._replace(counts=np.sum(counts, axis=0))
        announce(
            self.name, sum(self.lengths) - sum(documents), sum(documents), self.vocabulary, self._first_known[-1] > 0
        )

    def fingerprint(self) -> str:
        return " ".join(self._crew.ask(self.role, "fingerprint"))

    def corpus(self) -> Corpus:
        """All shards in one, for `vocab --encode`."""
        tokens = Scratch(self._resources.folder, np.int32)
        for worker, length in enumerate(self.lengths):
            for start in range(0, length, _TOKENS_AT_ONCE):
                tokens.append(self._crew.insist(worker, self._sender("tokens", start)))
        return Corpus(tokens, self.vocabulary, self.catalog, self.tokenizer, self.name)

    def _sender(self, method: str, *arguments: Any) -> Any:
        return lambda worker: self._crew.send(worker, self.role, method, *arguments)

    def _batches(self, worker: int, recipe: Recipe, first_row: int) -> Iterator[Counts]:
        """The worker counts its next batch while this one is merged."""
        pending = None
        for index in itertools.count():
            if (batch := self._crew.insist(worker, self._sender("counts", recipe, index), pending)) is None:
                return
            pending = self._sender("counts", recipe, index + 1)(worker)
            yield Counts(batch.keys + (first_row << column_bits(self.vocabulary)), batch.sums)

    def matrix(self, recipe: Recipe) -> Matrix:
        def batches() -> Iterator[Counts]:
            # Documents and positions are rows that follow the text; the other kinds add up over the shards.
            firsts = {"bow": self.first_documents, "context": self._first_known}.get(recipe.kind)
            streams = [
                self._batches(own, recipe, 0 if firsts is None else int(firsts[own])) for own in range(self._crew.size)
            ]
            return (
                merge_streams(streams, 1 << 17, self._resources.pool) if firsts is None else itertools.chain(*streams)
            )

        matrix = as_matrix(batches, recipe, self.vocabulary, self.catalog, self.tokenizer, self._resources.folder)
        return dataclasses.replace(matrix, name=self.name)
