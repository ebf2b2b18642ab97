"""Tokenise a corpus once, on all threads, into a vocabulary and a scratch file of ids."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from w2vcli.corpus.catalog import CatalogBuilder, RecordHook
from w2vcli.corpus.corpus import END, Corpus
from w2vcli.corpus.counting import Generation, WordCounter
from w2vcli.corpus.joiner import Joiner
from w2vcli.corpus.old_blocks import Block, text_blocks
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.scanner import Scanner
from w2vcli.corpus.sources import Source, source_name
from w2vcli.corpus.tokenizers import GIVEN, WHITESPACE, looks_like_prose
from w2vcli.corpus.word_table import WordTable
from w2vcli.formats.scratch import Scratch
from w2vcli.formats.streams import BLOCK_BYTES
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime import limits, report
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.parallel import PerThread
from w2vcli.runtime.resources import Resources


class CorpusBuilder:
    """One pass over the text. With no vocabulary yet, ids are those of each thread's table until `finish`."""

    def __init__(
        self, source: Source, reading: Reading, resources: Resources, vocabulary: Vocabulary | None = None, *,
        keep_tokens: bool = True, longest: int = limits.TOKEN_BYTES,
        on_record: RecordHook | None = None, prepare: Callable[[Block], Block] = lambda block: block,
    ) -> None:  # fmt: skip
        """`prepare` may change each block before it is tokenised."""
        self.name, self.tokenizer = source_name(source), reading.tokenizer or WHITESPACE
        self.counter = WordCounter(resources.folder, resources.memory, resources.pool.threads)
        self.words, self.dropped, self.is_prose = 0, 0, False
        self._pool, self._tokens = resources.pool, Scratch(resources.folder, np.int32)
        self._provisional: dict[Generation, list[tuple[int, int]]] = defaultdict(list)
        table = None if vocabulary is None else WordTable(vocabulary.words)
        scanners, catalog = PerThread(Scanner), CatalogBuilder(on_record=on_record)
        joiner = Joiner(self.tokenizer.joining) if self.tokenizer.joining else None

        def encode(block: Block) -> tuple[Block, Generation | None, Array, int, int]:
            data, spans = joiner.scan(scanners.get(), block) if joiner else prepare(block).scan(scanners.get())
            generation, ids, dropped = (
                (None, *table.ids(data, spans, False, longest)) if table else self.counter.count(data, spans, longest)
            )
            return block, generation, ids, dropped, int(np.count_nonzero(ids != END))

        # Larger blocks are no faster, and leave more holes in the heap as a long text goes through it.
        size = min(BLOCK_BYTES // 4, max(resources.memory // (64 * resources.pool.threads), 1 << 14))
        blocks = text_blocks(source, reading, catalog, longest, size)
        with report.progress("reading", None, " words") as advance:
            for block, generation, ids, dropped, words in self._pool.stream(
                encode, joiner.whole_phrases(blocks) if joiner else blocks
            ):
                if (
                    not self.words
                    and not reading.tokenizer
                    and block.tokenizer != GIVEN
                    and looks_like_prose(block.text.decode(errors="ignore"))
                ):
                    self.is_prose = True
                    report_prose()
                self.words += words
                self.dropped += dropped
                if keep_tokens:
                    start = self._tokens.append(ids)
                    if generation:
                        self._provisional[generation].append((start, start + len(ids)))
                advance(words)
        self.catalog = catalog.build()
        self.catalog.check_ids()
        report_dropped(self.dropped, longest)

    def finish(self, vocabulary: Vocabulary) -> Corpus:
        if self._provisional:
            table, tokens = WordTable(vocabulary.words), self._tokens

            def translate(generation: Generation) -> None:
                translation = generation.translation(table)
                for start, stop in self._provisional[generation]:
                    tokens.write(start, translation.take(tokens.read(start, stop)))

            self._pool.map(translate, list(self._provisional))
        return Corpus(self._tokens, vocabulary, self.catalog, self.tokenizer, self.name)


def report_prose() -> None:
    report.advise("--tokenizer words", "this looks like raw prose", "drop its punctuation and capitals")


def report_dropped(dropped: int, longest: int = limits.TOKEN_BYTES) -> None:
    if dropped:
        report.notice(f"dropped {report.counted(dropped, 'token')} longer than the limit of {longest:,} bytes")
