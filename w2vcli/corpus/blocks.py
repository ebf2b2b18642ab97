"""From batches of documents to the blocks of text that a tokenizer scans."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from w2vcli.corpus.records.batch import LineTexts, RecordBatch
from w2vcli.corpus.sources import Joined
from w2vcli.corpus.tokenizers import GIVEN, Tokenizer
from w2vcli.runtime.arrays import Array

if TYPE_CHECKING:
    from w2vcli.corpus.scanner import Scanner

# Of a token that is past the limit, a block keeps so many times the limit: folding cannot shrink that to within it.
_OVERLONG_FACTOR = 8


class TextBlock(NamedTuple):
    text: bytes  # UTF-8, in which a newline ends each document
    tokenizer: Tokenizer

    def scan(self, scanner: "Scanner") -> tuple[Array, Array]:
        return self.tokenizer.scan(self.text, scanner)

    def split(self, size: int) -> Iterator["TextBlock"]:
        """Blocks of about `size` bytes that end where a document does."""
        start = 0
        while start < len(self.text):
            stop = self.text.find(b"\n", start + size - 1) + 1 or len(self.text)
            yield TextBlock(self.text[start:stop], self.tokenizer)
            start = stop


def blocks_of(batch: RecordBatch, tokenizer: Tokenizer) -> Iterator[TextBlock]:
    """The batch's texts in order. It is one block, unless it mixes text with tokens that are cut already."""
    return blocks_of_texts(batch.texts, tokenizer)


def blocks_of_texts(texts: Sequence[str], tokenizer: Tokenizer) -> Iterator[TextBlock]:
    if isinstance(texts, LineTexts):
        yield TextBlock(texts.data, tokenizer)
        return
    for text_type, run in itertools.groupby(texts, type):
        lines = [text.replace("\n", " ") for text in run]
        data = "\n".join([*lines, ""]).encode()
        yield TextBlock(data, GIVEN if text_type is Joined else tokenizer)


def with_whole_tokens(blocks: Iterable[TextBlock], size: int, longest: int) -> Iterator[TextBlock]:
    """The same text in blocks of about `size` bytes that never cut a token, however long the lines are.

    Tokens of more than `longest` bytes will be dropped, so those are shortened.
    """
    for tokenizer, run in itertools.groupby(blocks, lambda block: block.tokenizer):
        pending: list[bytes] = []
        held = 0
        for piece in _pieces(run, size):
            pending.append(piece)
            held += len(piece)
            if held < size // 2:
                continue
            text = b"".join(pending)
            boundary = tokenizer.last_boundary(text)
            if boundary:
                yield TextBlock(text[:boundary], tokenizer)
            pending = [text[boundary : boundary + _OVERLONG_FACTOR * longest]]
            held = 0
        if any(pending):
            yield TextBlock(b"".join(pending), tokenizer)


def _pieces(blocks: Iterable[TextBlock], size: int) -> Iterator[bytes]:
    for block in blocks:
        for start in range(0, len(block.text), size):
            yield block.text[start : start + size]
