"""Tokenise a corpus once, on all threads, into a vocabulary and a scratch file of ids."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from w2vcli.corpus.blocks import TextBlock, blocks_of, with_whole_tokens
from w2vcli.corpus.catalog import CatalogBuilder
from w2vcli.corpus.corpus import END, Corpus
from w2vcli.corpus.counting import Generation, WordCounter
from w2vcli.corpus.joiner import Joiner, broken_at_sentences
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records import RecordBatch, read_batches
from w2vcli.corpus.scanner import Scanner
from w2vcli.corpus.sources import Source, source_name
from w2vcli.corpus.tokenizers import WHITESPACE
from w2vcli.corpus.unspaced import refusing_uncut
from w2vcli.corpus.word_table import WordTable
from w2vcli.formats.scratch import Scratch
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime import limits, report
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.parallel import PerThread
from w2vcli.runtime.resources import Resources

_LARGEST_BLOCK = 1 << 18  # bytes; larger ones are no faster, and leave more holes in the heap
_SMALLEST_BLOCK = 1 << 14
_BLOCKS_AHEAD = 5  # for each thread, which then has work while the reader waits for a core or for a slow block
_MEMORY_PER_BLOCK_BYTE = 64  # a thread's buffers, and the blocks that wait for it


class _EncodedBlock(NamedTuple):
    ids: Array
    generation: Generation | None  # the table that the ids belong to, unless they are the vocabulary's
    words: int
    dropped: int  # tokens that were too long


def _block_size(resources: Resources) -> int:
    affordable = resources.memory // (_MEMORY_PER_BLOCK_BYTE * resources.pool.threads)
    return min(max(affordable, _SMALLEST_BLOCK), _LARGEST_BLOCK)


class CorpusBuilder:
    """One pass over the text. With no vocabulary yet, ids are those of each thread's table until `finish`."""

    def __init__(
        self,
        source: Source,
        reading: Reading,
        resources: Resources,
        vocabulary: Vocabulary | None = None,
        *,
        keep_tokens: bool = True,
        with_ids: bool = True,
        longest: int = limits.TOKEN_BYTES,
        mark_sentences: bool = False,
        batches: Iterable[RecordBatch] | None = None,
    ) -> None:
        """Tokens of more than `longest` bytes are dropped. With `mark_sentences`, a token stands for each sentence's
        end where punctuation is dropped. A caller that needs the records too reads them itself, and gives `batches`.
        The ids of documents are neither kept nor checked unless both `keep_tokens` and `with_ids` are set.
        """
        self.name = source_name(source)
        self.tokenizer = reading.tokenizer or WHITESPACE
        self.counter = WordCounter(resources.folder, resources.memory, resources.pool)
        self.words = 0
        self.dropped = 0
        self._pool = resources.pool
        self._keep_tokens = keep_tokens
        self._longest = longest
        self._mark_sentences = mark_sentences
        self._known_words = None if vocabulary is None else WordTable(vocabulary.words)
        self._joiner = Joiner(self.tokenizer.joining) if self.tokenizer.joining else None
        self._scanners = PerThread(Scanner)
        self._tokens = Scratch(resources.folder, np.int32)
        self._provisional: dict[Generation, list[tuple[int, int]]] = defaultdict(list)  # spans of `_tokens`

        size = _block_size(resources)
        if batches is None:
            batches = read_batches(source, reading, size=size, cut_lines=True, pool=self._pool)
        catalog = CatalogBuilder(with_ids=with_ids and keep_tokens)
        self._read(self._blocks(batches, catalog), size)
        self.catalog = catalog.build()
        if not reading.labelled:  # a classifier has no use for ids
            self.catalog.check_ids()
        report_dropped(self.dropped, longest)

    def _blocks(self, batches: Iterable[RecordBatch], catalog: CatalogBuilder) -> Iterator[TextBlock]:
        for batch in batches:
            catalog.add(batch)
            yield from blocks_of(batch, self.tokenizer)

    def _read(self, blocks: Iterator[TextBlock], size: int) -> None:
        blocks = with_whole_tokens(blocks, size, self._longest)
        if self._known_words is None:
            blocks = refusing_uncut(blocks)
        if self._joiner:
            blocks = self._joiner.whole_phrases(blocks)
        with report.progress("reading", None, " words") as advance:
            for encoded in self._pool.stream(self._encode, blocks, _BLOCKS_AHEAD):
                self._add(encoded)
                advance(encoded.words)

    def _scan(self, block: TextBlock) -> tuple[Array, Array]:
        scanner = self._scanners.get()
        if self._joiner:
            return self._joiner.scan(scanner, block)
        if self._mark_sentences:
            block = broken_at_sentences(block)
        return block.scan(scanner)

    def _encode(self, block: TextBlock) -> _EncodedBlock:
        """Runs on any thread."""
        data, spans = self._scan(block)
        if self._known_words:
            generation = None
            ids, dropped = self._known_words.ids(data, spans, insert=False, longest=self._longest)
        else:
            generation, ids, dropped = self.counter.count(data, spans, self._longest)
        return _EncodedBlock(ids, generation, words=int(np.count_nonzero(ids != END)), dropped=dropped)

    def _add(self, encoded: _EncodedBlock) -> None:
        self.words += encoded.words
        self.dropped += encoded.dropped
        if self._keep_tokens:
            start = self._tokens.append(encoded.ids)
            if encoded.generation:
                self._provisional[encoded.generation].append((start, start + len(encoded.ids)))

    def finish(self, vocabulary: Vocabulary) -> Corpus:
        """Give every token its id in this vocabulary."""
        any_spilled = any(generation.table is None for generation in self._provisional)
        table = WordTable(vocabulary.words) if any_spilled else None

        def translate(generation: Generation) -> None:
            translation = generation.translation(vocabulary.words, table)
            for start, stop in self._provisional[generation]:
                self._tokens.write(start, translation.take(self._tokens.read(start, stop)))

        self._pool.map(translate, self._provisional)
        return Corpus(self._tokens, vocabulary, self.catalog, self.tokenizer, self.name)


def report_dropped(dropped: int, longest: int = limits.TOKEN_BYTES) -> None:
    if dropped:
        report.notice(f"dropped {report.counted(dropped, 'token')} longer than the limit of {longest:,} bytes")
