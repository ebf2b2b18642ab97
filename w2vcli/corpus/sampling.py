"""A sample of a corpus's text, taken before it is read. It depends on the corpus alone, and uses none of it up."""

import copy
import itertools
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, TypeVar

from w2vcli.corpus.blocks import blocks_of
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records import read_batches
from w2vcli.corpus.sources import Piece, PythonDocuments, Source, peeked
from w2vcli.corpus.tokenizers import GIVEN, WHITESPACE
from w2vcli.runtime import report

_SAMPLE_BYTES = 1 << 20  # many times the longest licence
_SAMPLED_FILES = 64
_BATCH_SIZE = 1 << 14

Item = TypeVar("Item")


class Sample(NamedTuple):
    text: str  # without the documents that are lists of tokens
    source: Source  # to read in place of the one that was sampled, since a pipe or an iterator can be read only once


def sample_of(source: Source, reading: Reading) -> Sample:
    """The start of the documents, or the starts of files that are spread evenly over the corpus."""
    if isinstance(source, PythonDocuments):
        return _sample_of_documents(source, reading)
    pieces = list(source)
    count = min(len(pieces), _SAMPLED_FILES)
    texts = []
    for number in range(count):
        index = number * len(pieces) // count
        text, pieces[index] = _sample_of_piece(pieces[index], reading, _SAMPLE_BYTES // count)
        texts.append(text)
    return Sample("".join(texts), pieces)


def _sample_of_documents(documents: PythonDocuments, reading: Reading) -> Sample:
    items = iter(documents.items)
    taken: list[object] = []
    text = _first_text(PythonDocuments(_noting(map(_copy_of, items), taken)), reading, _SAMPLE_BYTES)
    return Sample(text, PythonDocuments(itertools.chain(taken, items)))


def _copy_of(document: object) -> object:
    """The caller may fill one list or dictionary again, and a document may itself be an iterator."""
    if isinstance(document, Mapping):
        return {name: copy.copy(value) if isinstance(value, list) else value for name, value in document.items()}
    if isinstance(document, Iterator):
        return list(document)
    return document if isinstance(document, str) else copy.copy(document)


def _sample_of_piece(piece: Piece, reading: Reading, size: int) -> tuple[str, Piece]:
    """Returns the piece to read in its place too."""
    if piece.path != "-" and os.path.isfile(piece.path):
        return _first_text([piece], reading, size), piece
    pipe = peeked(piece) if piece.head is None else piece
    blocks = iter(pipe.rest)
    taken: list[bytes] = []
    text = _first_text([pipe._replace(rest=_noting(blocks, taken))], reading, size)
    return text, pipe._replace(rest=itertools.chain(taken, blocks))


def _noting(items: Iterable[Item], taken: list[Item]) -> Iterator[Item]:
    for item in items:
        taken.append(item)
        yield item


def _first_text(source: Source, reading: Reading, size: int) -> str:
    """The text within the first `size` bytes. The reader keeps its remarks for when it reads the whole corpus."""
    parts = []
    left = size
    with report.speaking(False), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        batches = read_batches(source, reading, size=_BATCH_SIZE, cut_lines=True)
        for block in itertools.chain.from_iterable(blocks_of(batch, WHITESPACE) for batch in batches):
            if block.tokenizer != GIVEN:
                parts.append(block.text[:left])
            left -= len(block.text)
            if left <= 0:
                break
    return b"".join(parts).decode(errors="ignore")
