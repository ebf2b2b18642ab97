"""Making a collection from an encoder and some documents, and changing one."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from w2vcli.corpus.corpus import END, Corpus
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.tokenizers import WHITESPACE, WORDS, Tokenizer
from w2vcli.corpus.word_table import WordTable
from w2vcli.formats.strings import Strings
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError, UsageError, shown
from w2vcli.runtime.resources import Compute
from w2vcli.search.collection import DOCUMENT_NOUN, Collection
from w2vcli.search.document_vectors import inferred_vectors, refitted, whitened_means
from w2vcli.search.file_ids import rows_of_files
from w2vcli.search.index_building import index_of, index_tokenizer
from w2vcli.search.records import KeyedRecords
from w2vcli.search.tokenized import TokenizedRecords
from w2vcli.search.word_index import WordIndex
from w2vcli.vectors.encoder import Encoder
from w2vcli.vectors.mean_encoder import MeanEncoder
from w2vcli.vectors.static.encoder import StaticEncoder
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.texts import report_empty
from w2vcli.vectors.vectors import Vectors

_SAMPLED_WORDS = 2000  # the most frequent, which show how a model's corpus was tokenised
_TOKENS_AT_ONCE = 1 << 20  # which bounds the memory for a pass over the documents


@dataclasses.dataclass(frozen=True, kw_only=True)
class IndexSettings:
    reading: Reading = Reading()
    compute: Compute = Compute()
    lang: str | None = None
    title_field: str | None = None  # None for "title", or for the field that a collection has its titles in
    output: str | None = None  # where the collection will be saved, beside which scratch files go


def fixed_tokenizer(encoder: Encoder, asked: Tokenizer | None) -> Tokenizer:
    """The encoder's. Asking for another is an error."""
    tokenizer = encoder.tokenizer or WHITESPACE
    if asked and asked.name != tokenizer.name:
        raise UsageError(f"{encoder.name}: reads text only with --tokenizer {tokenizer.name}")
    return tokenizer


def _tokenizer_for(encoder: Encoder, language: str, asked: Tokenizer | None) -> Tokenizer:
    """Word vectors from text that was only split at spaces read prose, if their words are such as that tokenizer gives.

    Any other model reads as it always has.
    """
    if not isinstance(encoder, MeanEncoder) or encoder.tokenizer not in (None, WHITESPACE):
        return fixed_tokenizer(encoder, asked)
    if asked:
        return asked
    sample = list(encoder.words[language].keys.first(_SAMPLED_WORDS))
    plain_words = [word for word in sample if WORDS.split(word) == [word.lower()]]
    return WORDS if 2 * len(plain_words) > len(sample) else WHITESPACE


def _for_collection(encoder: Encoder, language: str, asked: Tokenizer | None) -> Encoder:
    """A static model reads the whole of each document, with its own tokenizer. Then only the index takes `asked`."""
    if isinstance(encoder, StaticEncoder):
        return encoder.for_inference().uncut()
    return dataclasses.replace(encoder.for_inference(), tokenizer=_tokenizer_for(encoder, language, asked))


def _new_index(encoder: Encoder, documents: TokenizedRecords, asked: Tokenizer | None) -> WordIndex:
    tokenizer = index_tokenizer(documents.records.texts, encoder.tokenizer or WORDS, asked)
    return index_of(documents, tokenizer).with_forms()


def _for_change(collection: Collection, index: WordIndex, asked: Tokenizer | None) -> Encoder:
    """The collection's encoder. Asking for a tokenizer that it was not made with is an error."""
    encoder = collection.encoder.for_inference()
    if not isinstance(encoder, StaticEncoder):
        return dataclasses.replace(encoder, tokenizer=fixed_tokenizer(encoder, asked))
    if asked and index.tokenizer and asked.name != index.tokenizer.name:
        raise UsageError(f"{encoder.name}: indexes text only with --tokenizer {index.tokenizer.name}")
    return encoder


def _unwhitened(encoder: Encoder) -> Encoder:
    return encoder.with_whitening(None) if isinstance(encoder, MeanEncoder) else encoder


def _are_same_words(first: Vectors, second: Vectors) -> bool:
    """The lengths of the vectors stand for their numbers, which would be slow to read."""
    return list(first.keys.encoded()) == list(second.keys.encoded()) and np.allclose(
        first.store.norms, second.store.norms
    )


def is_same_model(first: Encoder, second: Encoder) -> bool:
    """Apart from the whitening, which a collection fits to its documents."""
    if first.kind != second.kind or list(first.words) != list(second.words):
        return False
    if _unwhitened(first).fingerprint() != _unwhitened(second).fingerprint():
        return False
    return all(_are_same_words(words, second.words[language]) for language, words in first.words.items())


def _has_any(corpus: Corpus, words: Array) -> Array:
    """For each document, whether it has one of these words of the corpus."""
    counts = []
    for tokens in corpus.whole_documents(_TOKENS_AT_ONCE):
        found_so_far = np.cumsum(np.isin(tokens, words))
        counts.append(np.diff(found_so_far[tokens == END], prepend=0))
    return np.concatenate(counts) > 0


def _report_unknown(encoder: Encoder, language: str, documents: TokenizedRecords, vectors: Array, ids: Strings) -> None:
    """A model of documents also gives a zero vector to one that is just like its average, as a lone document is."""
    rows = np.flatnonzero(~vectors.any(axis=1))
    if len(rows) and not isinstance(encoder, MeanEncoder | StaticEncoder):
        corpus = documents.corpus(encoder.tokenizer or WHITESPACE)
        is_known = WordTable(encoder.words[language].keys).find(corpus.vocabulary.words) >= 0
        rows = rows[~_has_any(corpus, np.flatnonzero(is_known))[rows]]
    report_empty(vectors[rows], ids.take(rows))


def make_collection(encoder: Encoder, new: KeyedRecords, settings: IndexSettings) -> Collection:
    """The collection will be as private as the encoder's origin says."""
    language = encoder.language(settings.lang)
    encoder = _for_collection(encoder, language, settings.reading.tokenizer)
    resources = settings.compute.resources(settings.output)
    ids, records = new
    documents = TokenizedRecords(records, resources)
    index = _new_index(encoder, documents, settings.reading.tokenizer)
    if isinstance(encoder, MeanEncoder):
        encoder, vectors = whitened_means(encoder, language, documents)
    else:
        vectors = inferred_vectors(encoder, language, documents)
    _report_unknown(encoder, language, documents, vectors, ids)
    return Collection.of_records(encoder, Vectors(ids, VectorStore(vectors), noun=DOCUMENT_NOUN), index, records)


def _rows_to_remove(old: KeyedRecords, table: WordTable, removed: Sequence[str], is_adding: bool) -> Array:
    """A document that is a file is also found by its path."""
    rows = table.find(Strings.of(removed))
    unknown = np.flatnonzero(rows < 0)
    if len(unknown):
        rows[unknown] = rows_of_files([removed[place].replace("\0", "") for place in unknown.tolist()], old)
    missing = [name for name, row in zip(removed, rows.tolist()) if row < 0]
    if missing and len(missing) == len(removed) and not is_adding:
        raise DataError(
            f"the collection has none of the ids to remove, such as {shown(missing[0])}; "
            f"its ids are like {shown(old.ids[0])}"
        )
    if missing:
        ids = report.counted(len(missing), "id")
        report.warn(f"the collection lacks {ids} to remove, such as {shown(missing[0])}")
    return rows[rows >= 0]


def _kept(old: KeyedRecords, removed: Sequence[str], new_ids: Strings) -> Array:
    """For each document, whether it stays: it is neither removed nor replaced."""
    table = WordTable(old.ids)
    replaced = table.find(new_ids)
    kept = np.ones(len(old.ids), bool)
    kept[_rows_to_remove(old, table, removed, is_adding=len(new_ids) > 0)] = False
    kept[replaced[replaced >= 0]] = False
    if not kept.any() and not len(new_ids):
        raise DataError("that would remove every document; delete the collection's file instead")
    documents = report.counted(len(kept), "document")
    report.notice(f"{len(new_ids):,} added and {np.count_nonzero(~kept):,} removed or replaced, of {documents}")
    return kept


def _joined(old: KeyedRecords, kept: Array, new: KeyedRecords, folder: str) -> KeyedRecords:
    return KeyedRecords(old.ids.followed_by(new.ids, kept, folder), old.records.joined(kept, new.records, folder))


def joined_documents(
    old: KeyedRecords, new: KeyedRecords, removed: Sequence[str], settings: IndexSettings
) -> KeyedRecords:
    """The documents that `change_collection` would leave."""
    return _joined(old, _kept(old, removed, new.ids), new, settings.compute.resources(settings.output).folder)


def _changed_vectors(
    encoder: Encoder, language: str, old: VectorStore, kept: Array, new_vectors: Array, documents: TokenizedRecords
) -> tuple[Encoder, VectorStore]:
    """A whitening is always fitted again, since one that stayed would keep a trace of the removed documents."""
    folder = documents.resources.folder
    if not isinstance(encoder, MeanEncoder):
        return encoder, old.followed_by(new_vectors, kept, folder)
    if changed := refitted(encoder, old, kept, new_vectors, folder):
        return changed
    encoder, vectors = whitened_means(encoder, language, documents)
    return encoder, VectorStore(vectors).stored_as(old.dtype)


def change_collection(
    collection: Collection, new: KeyedRecords, removed: Sequence[str], settings: IndexSettings
) -> Collection:
    """A copy of a collection that has text, without the `removed` ids, and with the `new` documents.

    A new document replaces the one that has its id.
    """
    old, old_index = collection.stored_documents()
    language = collection.encoder.language(settings.lang)
    encoder = _for_change(collection, old_index, settings.reading.tokenizer)
    resources = settings.compute.resources(settings.output)
    kept = _kept(old, removed, new.ids)
    ids, records = _joined(old, kept, new, resources.folder)
    documents = TokenizedRecords(records, resources)
    new_documents = TokenizedRecords(new.records, resources)
    if old_index.tokenizer is None:  # a file of format version 2, whose index is made anew
        index = _new_index(encoder, documents, settings.reading.tokenizer)
    else:
        new_index = index_of(new_documents, old_index.tokenizer) if len(new.ids) else WordIndex.empty()
        index = old_index.joined(kept, new_index, resources.folder)
    new_vectors = inferred_vectors(encoder, language, new_documents)
    _report_unknown(encoder, language, new_documents, new_vectors, new.ids)
    encoder, store = _changed_vectors(encoder, language, collection.documents.store, kept, new_vectors, documents)
    return Collection.of_records(encoder, Vectors(ids, store, noun=DOCUMENT_NOUN), index, records)
