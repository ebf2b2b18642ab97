"""Joining phrases and dropping stop words on compiled code, as a corpus is read."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.corpus.blocks import Block
from w2vcli.corpus.joining import SENTENCE_BREAK, Joining
from w2vcli.corpus.scanner import Scanner
from w2vcli.corpus.word_table import WordTable
from w2vcli.formats.strings import Strings
from w2vcli.kernels.scan import find_joins, join_spans
from w2vcli.kernels.table import SLACK
from w2vcli.runtime.arrays import Array

_TAIL = 1 << 14  # bytes at a block's end, in which a place is looked for where no phrase is cut


class Trie(NamedTuple):
    """Phrases, as `find_joins` takes them."""

    starts: Array
    words: Array
    children: Array
    final: Array

    @classmethod
    def of(cls, phrases: Iterable[Sequence[int]], size: int) -> "Trie":
        """Each phrase is the ids of its words, which are below `size`."""
        nodes, ends = dict[int, int](), []
        for node, *rest in phrases:
            for word in rest:
                node = nodes.setdefault(node << 32 | word, size + len(nodes))
            ends.append(node)
        edges, final = np.fromiter(nodes, np.int64, len(nodes)), np.zeros(size + len(nodes), bool)
        order, final[ends] = np.argsort(edges), True
        starts = np.searchsorted(edges[order] >> 32, np.arange(len(final) + 1))
        return cls(starts, (edges[order] & 0xFFFFFFFF).astype(np.int32), size + order, final)

    def joins(self, tokens: Array) -> Array:
        """Whether each token joins the one before it. The flags stop short of a phrase that may go on."""
        joins = np.empty(len(tokens), bool)
        return joins[: find_joins(tokens, *self, joins)]


def broken_at_sentences(block: Block) -> Block:
    if not block.tokenizer.drops_punctuation:
        return block
    return block._replace(text=block.tokenizer.with_sentence_breaks(block.text.decode(errors="ignore")).encode())


class Joiner:
    def __init__(self, joining: Joining) -> None:
        phrases = [phrase.split(" ") for phrase in joining.phrases]
        ids = {word: place for place, word in enumerate({word for phrase in phrases for word in phrase})}
        self._pairs = {pair for phrase in phrases for pair in zip(phrase, phrase[1:])}
        self._words, self._trie = WordTable(Strings.of(ids)), Trie.of((map(ids.get, own) for own in phrases), len(ids))  # type: ignore[misc]
        self._dropped = WordTable(Strings.of(joining.stop_words | {SENTENCE_BREAK}))

    def _boundary(self, block: Block) -> int:
        """The length of a start of the block that no phrase can reach out of."""
        text, later = block.text, list[str]()
        end = len(text)
        while (start := max(text.rfind(gap, 0, max(end - 1, 0)) for gap in b" \t") + 1) > max(len(text) - _TAIL, 0):
            if b"\n" in text[start:end]:
                break
            if tokens := block.tokenizer.split(text[start:end].decode(errors="ignore")):
                if later and (tokens[-1], later[0]) not in self._pairs:
                    return end
                later = tokens
            end = start
        return line_end if len(text) - (line_end := text.rfind(b"\n") + 1) < _TAIL else len(text)

    def whole_phrases(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """The same text, in blocks that cut no phrase."""
        rest = b""
        for block in blocks:
            block = block._replace(text=rest + block.text)
            end = self._boundary(block._replace(text=block.text.replace(b"\0", b" ")))
            rest = block.text[end:]
            yield block._replace(text=block.text[:end])

    def scan(self, scanner: Scanner, block: Block) -> tuple[Array, Array]:
        """As `Scanner.scan`."""
        data, spans = (broken_at_sentences(block) if self._pairs else block).scan(scanner)
        if self._pairs:
            joins = self._trie.joins(np.append(self._words.ids(data, spans, False)[0], np.int32(-1)))
            text, joined = np.zeros(len(data) + len(spans) + SLACK, np.uint8), np.empty_like(spans)
            data, spans = text, joined[: join_spans(data, spans, joins, text, joined)]
            data.flags.writeable = False  # the same type as plain bytes, so that no kernel compiles twice
        return data, spans[self._dropped.ids(data, spans, False)[0] < 0]
