"""A corpus as rows of a static model's table. Text is cut into pieces, and each distinct piece is tokenised once."""

import functools
import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from w2vcli.corpus.catalog import CatalogBuilder
from w2vcli.corpus.corpus import END, UNKNOWN, Corpus
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records import RecordBatch, read_batches
from w2vcli.corpus.records.batch import LineTexts
from w2vcli.corpus.sources import Joined, Source, source_name
from w2vcli.corpus.tokenizers import GIVEN
from w2vcli.formats.scratch import Scratch
from w2vcli.formats.strings import Strings
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.kernels.static import count_tokens, find_pieces, spell_pieces
from w2vcli.kernels.table import SLACK
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array, offsets_of
from w2vcli.runtime.parallel import PerThread
from w2vcli.runtime.resources import Resources
from w2vcli.vectors.static.cuts import character_kinds, drops_spaces
from w2vcli.vectors.static.encoder import StaticEncoder
from w2vcli.vectors.static.phrases import INNER_NEWLINE, Phrases, word_pairs
from w2vcli.vectors.static.pieces import PieceTable
from w2vcli.vectors.static.plain_words import PlainWords, has_plain_words
from w2vcli.vectors.static.token_lists import TokenLists

_BLOCK_BYTES = 1 << 20
_LEAST_PLAIN_WORDS = 256  # for fewer, the library is quicker than NumPy's rounds
_MOST_PIECE_BYTES = 1 << 28  # of the table of pieces, which starts again when it is full
_MEMORY_PER_PIECE_BYTE = 4  # the table doubles as it grows, and the pieces' tokens lie beside it


class _Block(NamedTuple):
    pieces: Array  # their ids, with END after each document
    first_new: int  # the id of the first of `new_pieces`
    new_pieces: Strings


class _Cutter:
    """One thread's buffers. Fresh ones for each block would cost more than the cutting."""

    def __init__(self, kinds: Array) -> None:
        self._kinds = kinds
        self._places = np.empty(0, np.int64)
        self._spans = np.empty((0, 2), np.int64)

    def spans(self, data: Array, size: int) -> Array:
        if size > len(self._places):
            self._places = np.empty(size + _BLOCK_BYTES, np.int64)
            self._spans = np.empty((size + _BLOCK_BYTES, 2), np.int64)
        count = find_pieces(data, size, self._kinds, self._places, self._spans)
        return self._spans[:count].copy()


class _Spellings:
    """The tokens of each piece, in arrays that grow."""

    def __init__(self) -> None:
        self._offsets = np.zeros(1, np.int64)
        self._ids = np.zeros(0, np.int32)

    def replace_from(self, first: int, tokens: TokenLists) -> None:
        start = self._offsets[first]
        self._offsets = _written(self._offsets, first, start + tokens.offsets)
        self._ids = _written(self._ids, start, tokens.ids)

    def spell(self, pieces: Array) -> Array:
        tokens = np.empty(count_tokens(pieces, self._offsets), np.int32)
        spell_pieces(pieces, self._offsets, self._ids, tokens)
        return tokens


def _written(array: Array, start: int, values: Array) -> Array:
    """The array, or a longer copy, with `values` from `start` on."""
    stop = start + len(values)
    if stop > len(array):
        array = np.concatenate([array, np.empty(stop, array.dtype)])
    array[start:stop] = values
    return array


def _longest_line(data: bytes) -> int:
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
    return int(np.diff(ends, prepend=-1).max(initial=0))


class _TokenReader:
    def __init__(self, encoder: StaticEncoder, resources: Resources) -> None:
        self._tokenizer = encoder.static_tokenizer
        self._pooling = encoder.pooling
        self._resources = resources
        self._kinds = character_kinds(self._tokenizer.library)
        self._cutters = PerThread(functools.partial(_Cutter, self._kinds))
        self._has_plain_words = has_plain_words(self._tokenizer.library)

    @functools.cached_property
    def _plain_words(self) -> PlainWords:
        return PlainWords(self._tokenizer.library)

    def _lines(self, batch: RecordBatch) -> bytes:
        """What is tokenised of each text, with a newline after it."""
        texts = batch.texts
        if isinstance(texts, LineTexts):
            data = texts.data.replace(b"\r\n", b"\n") if b"\r" in texts.data else texts.data
            most = self._pooling.max_characters
            if not self._pooling.prompt and (most is None or _longest_line(data) <= most):
                return data
            texts = LineTexts(data, len(texts))
        spaced = (text.replace("\0", " ") if isinstance(text, Joined) else text for text in texts)
        lines = [self._pooling.prepared(text).encode().replace(b"\n", INNER_NEWLINE) for text in spaced]
        return b"\n".join([*lines, b""])

    def _cut(self, batch: RecordBatch) -> tuple[Array, Array]:
        """Runs on any thread. Returns some bytes, and the spans of their pieces."""
        text = self._lines(batch)
        data = np.frombuffer(text + bytes(SLACK), np.uint8)
        return data, self._cutters.get().spans(data, len(text))

    def _blocks(self, batches: Iterable[RecordBatch]) -> Iterator[_Block]:
        pairs = word_pairs(self._tokenizer.library)
        phrases = Phrases(self._tokenizer.library, pairs) if pairs and self._kinds.any() else None
        most_bytes = min(_MOST_PIECE_BYTES, self._resources.memory // _MEMORY_PER_PIECE_BYTE)
        table = PieceTable(phrases)
        for data, spans in self._resources.pool.stream(self._cut, batches):
            if table.nbytes > most_bytes:
                table = PieceTable(phrases)
            first_new = len(table)
            pieces = table.ids(data, spans)
            yield _Block(pieces, first_new, table.since(first_new))

    def _by_library(self, pieces: Strings) -> TokenLists:
        return self._tokenizer.tokenize([piece.replace(INNER_NEWLINE, b"\n").decode() for piece in pieces.encoded()])

    def _tokens_of(self, pieces: Strings) -> TokenLists:
        if not self._has_plain_words or len(pieces) < _LEAST_PLAIN_WORDS:
            return self._by_library(pieces)
        lengths, ids = self._plain_words.tokenize(pieces)
        plain = TokenLists(offsets_of(lengths), self._tokenizer.checked(ids))
        others = np.flatnonzero(lengths == 0)
        order = np.arange(len(pieces))
        order[others] = len(pieces) + np.arange(len(others))
        return TokenLists.joined([plain, self._by_library(pieces.take(others))]).take(order)

    def _with_new_tokens(self, block: _Block) -> tuple[_Block, TokenLists]:
        """Runs on any thread."""
        tokens = self._tokens_of(block.new_pieces)
        if self._pooling.drop_unknown:
            tokens.ids[tokens.ids == self._tokenizer.unknown_id] = UNKNOWN
        return block, tokens

    def _within_limit(self, tokens: Array) -> Array:
        most = self._pooling.max_tokens
        if most is None:
            return tokens
        is_end = tokens == END
        lengths = np.diff(np.flatnonzero(is_end), prepend=-1) - 1
        if lengths.max(initial=0) <= most:
            return tokens
        return TokenLists(offsets_of(lengths), tokens[~is_end]).cut(most, self._pooling.keep_end).stream()

    def tokens(self, batches: Iterable[RecordBatch]) -> Iterator[Array]:
        """Of each batch, with END after each document and UNKNOWN for a token that does not count."""
        spellings = _Spellings()
        for block, new_tokens in self._resources.pool.stream(self._with_new_tokens, self._blocks(batches)):
            spellings.replace_from(block.first_new, new_tokens)
            yield self._within_limit(spellings.spell(block.pieces))


def _catalogued(batches: Iterable[RecordBatch], catalog: CatalogBuilder) -> Iterator[RecordBatch]:
    for batch in batches:
        catalog.add(batch)
        yield batch


def read_tokens(encoder: StaticEncoder, source: Source, reading: Reading, resources: Resources) -> Corpus:
    """Its ids are rows of the encoder's table. Its vocabulary has a blank word for each."""
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")  # or the library would add threads beyond --threads
    reader = _TokenReader(encoder, resources)
    pool = resources.pool if drops_spaces(encoder.static_tokenizer.library) else None  # it makes newlines spaces
    catalog_builder = CatalogBuilder()
    batches = _catalogued(read_batches(source, reading, size=_BLOCK_BYTES, pool=pool), catalog_builder)
    scratch = Scratch(resources.folder, np.int32)
    with report.progress("reading", None, " tokens") as advance:
        for tokens in reader.tokens(batches):
            scratch.append(tokens)
            advance(len(tokens))
    catalog = catalog_builder.build()
    if not reading.labelled:  # a classifier has no use for ids
        catalog.check_ids()
    blanks = Strings(np.zeros(0, np.uint8), np.zeros(len(encoder.table) + 1, np.int64))
    return Corpus(scratch, Vocabulary(blanks, np.zeros(len(blanks), np.int64)), catalog, GIVEN, source_name(source))
