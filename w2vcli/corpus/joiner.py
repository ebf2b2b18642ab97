"""Joining phrases and dropping stop words on compiled code, as a corpus is read."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.corpus.blocks import TextBlock
from w2vcli.corpus.corpus import UNKNOWN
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

    starts: Array  # where each node's edges start; the first nodes are the words
    words: Array  # of each edge
    children: Array  # the node that each edge leads to
    final: Array  # whether a phrase ends at each node

    @classmethod
    def of(cls, phrases: Iterable[Sequence[int]], size: int) -> "Trie":
        """Each phrase is the ids of its words, which are below `size`."""
        children: dict[int, int] = {}  # by edge, which has its node in the high half and its word in the low half
        final_nodes = []
        for node, *later_words in phrases:
            for word in later_words:
                node = children.setdefault(node << 32 | word, size + len(children))
            final_nodes.append(node)
        final = np.zeros(size + len(children), bool)
        final[final_nodes] = True
        edges = np.fromiter(children, np.int64, len(children))
        order = np.argsort(edges)
        edges = edges[order]
        starts = np.searchsorted(edges >> 32, np.arange(len(final) + 1))
        words = (edges & 0xFFFFFFFF).astype(np.int32)
        return cls(starts, words, size + order, final)

    def joins(self, tokens: Array) -> Array:
        """Whether each token joins the one before it. The flags stop short of a phrase that may go on."""
        joins = np.empty(len(tokens), bool)
        decided = find_joins(tokens, *self, joins)
        return joins[:decided]


def broken_at_sentences(block: TextBlock) -> TextBlock:
    """With a token that joins nothing for each sentence's end, if the tokenizer drops punctuation."""
    if not block.tokenizer.drops_punctuation:
        return block
    text = block.tokenizer.with_sentence_breaks(block.text.decode(errors="ignore"))
    return TextBlock(text.encode(), block.tokenizer)


def _last_word_start(text: bytes, end: int) -> int:
    """Where the last stretch without spaces starts, before `end`. A space just before `end` belongs to it."""
    stop = max(end - 1, 0)
    return max(text.rfind(b" ", 0, stop), text.rfind(b"\t", 0, stop)) + 1


class Joiner:
    """The compiled twin of `Joining.apply`."""

    def __init__(self, joining: Joining) -> None:
        phrases = [phrase.split(" ") for phrase in joining.phrases]
        ids: dict[str, int] = {}
        phrase_ids = []
        self._pairs: set[tuple[str, str]] = set()  # of words that are neighbours in some phrase
        for phrase in phrases:
            phrase_ids.append([ids.setdefault(word, len(ids)) for word in phrase])
            self._pairs.update(itertools.pairwise(phrase))
        self._words = WordTable(Strings.of(ids))
        self._trie = Trie.of(phrase_ids, len(ids))
        self._dropped = WordTable(Strings.of(joining.stop_words | {SENTENCE_BREAK}))

    def _boundary(self, block: TextBlock) -> int:
        """The length of a start of the block that no phrase can reach out of."""
        text = block.text.replace(b"\0", b" ")
        tail_start = max(len(text) - _TAIL, 0)
        later_tokens: list[str] = []
        end = len(text)
        start = _last_word_start(text, end)
        while start > tail_start and b"\n" not in text[start:end]:
            tokens = block.tokenizer.split(text[start:end].decode(errors="ignore"))
            if tokens and later_tokens and (tokens[-1], later_tokens[0]) not in self._pairs:
                return end
            later_tokens = tokens or later_tokens
            end = start
            start = _last_word_start(text, end)
        line_end = text.rfind(b"\n") + 1
        return line_end if len(text) - line_end < _TAIL else len(text)

    def whole_phrases(self, blocks: Iterable[TextBlock]) -> Iterator[TextBlock]:
        """The same text, in blocks that cut no phrase."""
        rest = b""
        for block in blocks:
            text = rest + block.text
            end = self._boundary(TextBlock(text, block.tokenizer))
            rest = text[end:]
            yield TextBlock(text[:end], block.tokenizer)

    def scan(self, scanner: Scanner, block: TextBlock) -> tuple[Array, Array]:
        """As `Block.scan`, with the phrases joined and the stop words dropped."""
        if self._pairs:
            data, spans = self._joined(*broken_at_sentences(block).scan(scanner))
        else:
            data, spans = block.scan(scanner)
        dropped_ids, _ = self._dropped.ids(data, spans, insert=False)
        return data, spans[dropped_ids < 0]

    def _joined(self, data: Array, spans: Array) -> tuple[Array, Array]:
        ids, _ = self._words.ids(data, spans, insert=False)
        joins = self._trie.joins(np.append(ids, np.int32(UNKNOWN)))  # an unknown word ends the last phrase
        text = np.zeros(len(data) + len(spans) + SLACK, np.uint8)
        joined_spans = np.empty_like(spans)
        count = join_spans(data, spans, joins, text, joined_spans)
        text.flags.writeable = False  # the same type as plain bytes, so that no kernel compiles twice
        return text, joined_spans[:count]
