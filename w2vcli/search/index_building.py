"""Building the word index of some texts and their titles."""

import string
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from w2vcli.corpus.corpus import END, Corpus
from w2vcli.corpus.tokenizers import WHITESPACE, WORDS, Tokenizer, Words
from w2vcli.corpus.word_table import WordTable
from w2vcli.formats.strings import Strings
from w2vcli.runtime.arrays import Array, offsets_of, run_indices
from w2vcli.search.compounds import compounds_of, is_unspaced
from w2vcli.search.folding import is_made_of_letters
from w2vcli.search.postings import Postings
from w2vcli.search.tokenized import TokenizedRecords
from w2vcli.search.word_index import WordIndex

PASSAGE_WORDS = 48
_WHOLE_TEXT = 2**62  # as a number of words to a unit
_TOKENS_AT_ONCE = 1 << 20
_SAMPLED_TEXTS = 200  # which show whether a collection is prose
_SAMPLED_CHARACTERS = 1000  # of each
_PUNCTUATION = string.punctuation + "“”„‘’«»¿¡…،؟।"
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


def _counted_batches(batches: Iterable[Array], term_of_word: Array, words_per_unit: int) -> Iterator[_CountedBatch]:
    first_unit = 0
    for tokens in batches:
        batch = _counted(tokens, term_of_word, words_per_unit, first_unit)
        first_unit += len(batch.lengths)
        yield batch


def _without_starts(batches: Iterable[Array], skipped: Array) -> Iterator[Array]:
    """Each document loses as many of its first tokens as `skipped` says."""
    done = 0
    for tokens in batches:
        starts = np.append(0, np.flatnonzero(tokens == END)[:-1] + 1)
        yield np.delete(tokens, run_indices(starts, skipped[done : done + len(starts)]))
        done += len(starts)


def _postings_of(
    corpus: Corpus, terms: Strings, words_per_unit: int, skipped: Array | None = None
) -> tuple[Postings, Array]:
    """The postings of the documents, cut into units of so many words; and each document's first unit."""
    batches = corpus.whole_documents(_TOKENS_AT_ONCE)
    if skipped is not None:
        batches = _without_starts(batches, skipped)
    term_of_word = WordTable(terms).find(corpus.vocabulary.words)
    columns = zip(*_counted_batches(batches, term_of_word, words_per_unit))
    whole = _CountedBatch._make(map(np.concatenate, columns))
    postings = Postings.of(whole.terms, whole.units, whole.counts, term_count=len(terms), lengths=whole.lengths)
    return postings, offsets_of(whole.unit_counts)


def _postings_by_document(corpus: Corpus | None, terms: Strings, document_count: int) -> Postings:
    if corpus is None:
        return Postings.empty(len(terms), document_count)
    postings, _ = _postings_of(corpus, terms, _WHOLE_TEXT)
    return postings


def _sorted_words(*corpora: Corpus | None) -> Strings:
    words: set[bytes] = set()
    for corpus in filter(None, corpora):
        words.update(corpus.vocabulary.words.encoded())
    return Strings.of_bytes(sorted(words))


def _is_prose(texts: Strings) -> bool:
    """Whether half of the characters are in words of letters alone, as they are not in lists of ids, or in code."""
    rows = range(0, len(texts), max(len(texts) // _SAMPLED_TEXTS, 1))
    chunks = [chunk for row in rows for chunk in texts[row][:_SAMPLED_CHARACTERS].split()]
    words = [chunk for chunk in chunks if is_made_of_letters(chunk.strip(_PUNCTUATION)) or is_unspaced(chunk)]
    return 2 * sum(map(len, words)) >= sum(map(len, chunks))


def index_tokenizer(texts: Strings, of_model: Tokenizer, asked: Tokenizer | None) -> Tokenizer:
    """Prose is cut by the newest `words` rule however the model reads it, unless `whitespace` is asked for."""
    if asked is not None and asked.name == WHITESPACE.name:
        return WHITESPACE
    if of_model.name == WHITESPACE.name and not _is_prose(texts):
        return WHITESPACE
    return of_model.with_joining(None) if isinstance(of_model, Words) else WORDS


def index_of(documents: TokenizedRecords, tokenizer: Tokenizer) -> WordIndex:
    """Of every word, with no phrase joined and no stop word dropped. It has no forms yet."""
    count = len(documents.records)
    titled_corpus = documents.corpus(tokenizer)
    title_corpus = None
    if documents.records.titles is not None:
        title_corpus = documents.read(iter(documents.records.titles), tokenizer)
    compound_corpus = None
    if tokenizer != WHITESPACE:
        compounds = (" ".join(compounds_of(text)) for text in documents.titled_texts())
        compound_corpus = documents.read(compounds, WHITESPACE)
    terms = _sorted_words(titled_corpus, title_corpus, compound_corpus)
    titles = _postings_by_document(title_corpus, terms, count)
    passages, first_passages = _postings_of(titled_corpus, terms, PASSAGE_WORDS, titles.lengths.astype(np.int64))
    compound_postings = _postings_by_document(compound_corpus, terms, count)
    return WordIndex(terms, passages, titles, compound_postings, first_passages, tokenizer=tokenizer)
