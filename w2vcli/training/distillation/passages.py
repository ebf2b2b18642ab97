"""The text to fit on: a sample of the whole corpus, cut into distinct sentences."""

import random
import re
import time
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from w2vcli.corpus.blocks import TextBlock, with_whole_tokens
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records import read_batches
from w2vcli.corpus.records.batch import LineTexts
from w2vcli.corpus.sources import PythonDocuments, Source
from w2vcli.corpus.tokenizers import WHITESPACE
from w2vcli.runtime import report

_BLOCK_BYTES = 1 << 14  # the unit of sampling
_LONGEST_RUN = 1 << 11  # of bytes without a space, past which a block shortens it
_IDENTIFYING_BLOCKS = 64
_LONGEST_PASSAGE = 300  # characters; a teacher's vector of more says little about any one token
_SHORTEST_SENTENCE = 20  # characters; a full stop before that is likely an abbreviation's
_SENTENCE = re.compile(
    rf"""\S.{{{_SHORTEST_SENTENCE},{_LONGEST_PASSAGE}}}?(?:[.!?؟।]["'”’)]?(?=\s)|[。！？]|$)  # a sentence
    | \S.{{0,{_LONGEST_PASSAGE}}}(?=\s|$)  # a short line, or the whole words that start a long sentence
    | \S{{1,{_LONGEST_PASSAGE}}}  # a piece of text that has no spaces""",
    re.VERBOSE | re.MULTILINE,
)
_LETTER = re.compile(r"[^\W\d_]")


class Passages(NamedTuple):
    texts: list[str]  # in random order
    checksum: int  # of the corpus's start, which every run reads


def sentences_of(text: str) -> list[str]:
    """Those that have a letter. A line break always ends one."""
    return [sentence.rstrip() for sentence in _SENTENCE.findall(text) if _LETTER.search(sentence)]


def _blocks(source: Source, reading: Reading) -> Iterator[TextBlock]:
    for batch in read_batches(source, reading, cut_lines=True):
        if isinstance(batch.texts, LineTexts):
            yield TextBlock(batch.texts.data, WHITESPACE)
        else:
            yield TextBlock("\n".join([*batch.texts, ""]).replace("\0", " ").encode(), WHITESPACE)


def sample_passages(source: Source, reading: Reading, size: int, deadline: float, seed: int) -> Passages:
    """From about `size` bytes, for which every part of the corpus has the same chance.

    Reading ends at the `deadline`, on the monotonic clock. Files are read in random order, so that it favours none.
    """
    generator = random.Random(seed)
    if not isinstance(source, PythonDocuments):
        pieces = list(source)
        generator.shuffle(pieces)
        source = pieces
    reservoir: list[bytes] = []
    capacity = size // _BLOCK_BYTES
    checksum = 0
    bytes_read = 0
    with report.progress("reading", None, "B") as advance:
        for number, block in enumerate(with_whole_tokens(_blocks(source, reading), _BLOCK_BYTES, _LONGEST_RUN)):
            if number < _IDENTIFYING_BLOCKS:
                checksum = zlib.crc32(block.text, checksum)
            elif time.monotonic() > deadline:
                report.notice(f"--time allows reading only {bytes_read / 1e6:,.0f} MB of the corpus; raise it for more")
                break
            if number < capacity:
                reservoir.append(block.text)
            elif (place := generator.randrange(number + 1)) < capacity:
                reservoir[place] = block.text
            bytes_read += len(block.text)
            advance(len(block.text))
    texts = sentences_of(b"".join(reservoir).decode(errors="ignore"))
    distinct = list(dict.fromkeys(texts))
    generator.shuffle(distinct)
    return Passages(distinct, checksum)
