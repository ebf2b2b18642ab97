"""Building the word index of some texts and their titles."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from w2vcli.corpus.corpus import END, Corpus
from w2vcli.corpus.loading import read_every_word
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import PythonDocuments
from w2vcli.corpus.tokenizers import Tokenizer
from w2vcli.corpus.word_table import WordTable
from w2vcli.formats.strings import Strings
from w2vcli.runtime.arrays import Array, offsets_of
from w2vcli.runtime.resources import Resources
from w2vcli.search.postings import Postings
from w2vcli.search.word_index import WordIndex

PASSAGE_WORDS = 48
_WHOLE_TEXT = 2**62  # as a number of words to a unit
_TOKENS_AT_ONCE = 1 << 20
_TERM_BITS = 32  # a key has its unit above these bits, and its term in them


class _CountedBatch(NamedTuple):
    """The postings of some documents, by unit and then by term."""

    terms: Array
    units: Array
    counts: Array
    lengths: Array  # of each unit
    unit_counts: Array  # of each document


def _counted(tokens: Array, term_of_word: Array, words_per_unit: int, first_unit: int) -> _CountedBatch:
    sizes = np.diff(np.flatnonzero(tokens == END), prepend=-1) - 1
    unit_counts = np.maximum((sizes + words_per_unit - 1) // words_per_unit, 1)
    first_units = offsets_of(unit_counts)
    words = tokens[tokens != END]
    places_in_document = np.arange(len(words)) - np.repeat(offsets_of(sizes)[:-1], sizes)
    units = np.repeat(first_units[:-1], sizes) + places_in_document // words_per_unit
    is_known = words >= 0
    keys, counts = np.unique(units[is_known] << _TERM_BITS | term_of_word[words[is_known]], return_counts=True)
    return _CountedBatch(
        terms=(keys & ((1 << _TERM_BITS) - 1)).astype(np.int32),
        units=(first_unit + (keys >> _TERM_BITS)).astype(np.int32),
        counts=counts.astype(np.float32),
        lengths=np.bincount(units, minlength=first_units[-1]).astype(np.float32),
        unit_counts=unit_counts,
    )


def _counted_batches(corpus: Corpus, terms: Strings, words_per_unit: int) -> Iterator[_CountedBatch]:
    term_of_word = WordTable(terms).find(corpus.vocabulary.words)
    first_unit = 0
    for tokens in corpus.whole_documents(_TOKENS_AT_ONCE):
        batch = _counted(tokens, term_of_word, words_per_unit, first_unit)
        first_unit += len(batch.lengths)
        yield batch


def _postings_of(corpus: Corpus, terms: Strings, words_per_unit: int) -> tuple[Postings, Array]:
    """The postings of the documents, cut into units of so many words; and each document's first unit."""
    columns = zip(*_counted_batches(corpus, terms, words_per_unit))
    whole = _CountedBatch._make(map(np.concatenate, columns))
    postings = Postings.of(whole.terms, whole.units, whole.counts, term_count=len(terms), lengths=whole.lengths)
    return postings, offsets_of(whole.unit_counts)


def _as_documents(texts: Strings) -> PythonDocuments:
    """Each is decoded only when it is read, so that they are never all in memory twice."""
    return PythonDocuments(texts[row] for row in range(len(texts)))


def _sorted_words(*corpora: Corpus) -> Strings:
    words: set[bytes] = set()
    for corpus in corpora:
        words.update(corpus.vocabulary.words.encoded())
    return Strings.of_bytes(sorted(words))


def index_of(texts: Strings, titles: Strings | None, tokenizer: Tokenizer, resources: Resources) -> WordIndex:
    """Every word is a term, with no phrase joined and no stop word dropped."""
    reading = Reading(tokenizer=tokenizer.with_joining(None))
    text_corpus = read_every_word(_as_documents(texts), reading, resources)
    if titles is None:
        terms = _sorted_words(text_corpus)
        title_postings = Postings.empty(len(terms), len(texts))
    else:
        title_corpus = read_every_word(_as_documents(titles), reading, resources)
        terms = _sorted_words(text_corpus, title_corpus)
        title_postings, _ = _postings_of(title_corpus, terms, _WHOLE_TEXT)
    passages, first_passages = _postings_of(text_corpus, terms, PASSAGE_WORDS)
    return WordIndex(terms, passages, title_postings, first_passages)
