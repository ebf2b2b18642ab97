"""From a request to a collection: with a model that is given, or with one that the collection trains for itself."""

import dataclasses

from w2vcli.corpus.sources import paths_of
from w2vcli.corpus.tokenizers import WHITESPACE, WORDS, Tokenizer
from w2vcli.formats.privacy import Privacy
from w2vcli.formats.strings import Strings
from w2vcli.runtime.errors import UsageError
from w2vcli.search.changes import Change, IndexRequest, read_change
from w2vcli.search.collection import Collection
from w2vcli.search.indexing import IndexSettings, change_collection, fixed_tokenizer, joined_documents, make_collection
from w2vcli.search.own_model import is_stale, trained_encoder, with_only_words
from w2vcli.search.records import KeyedRecords
from w2vcli.search.tokenized import TokenizedRecords
from w2vcli.vectors.encoder import Encoder
from w2vcli.vectors.origin import Origin


def _origin_with_corpus(origin: Origin, request: IndexRequest) -> Origin:
    """The collection will be as private as its model and its documents are."""
    return origin.also_from(Privacy.of(paths_of(request.source or [])))


def _with_change_count(documents: KeyedRecords, count: int) -> KeyedRecords:
    return documents._replace(records=dataclasses.replace(documents.records, changes_since_training=count))


def _with_own_model(
    documents: KeyedRecords, tokenizer: Tokenizer, origin: Origin, settings: IndexSettings
) -> Collection:
    encoder = dataclasses.replace(trained_encoder(documents.records, tokenizer, settings.compute), origin=origin)
    return make_collection(encoder, _with_change_count(documents, 0), settings)


def new_collection(encoder: Encoder | None, request: IndexRequest) -> Collection:
    """With no encoder, it trains one."""
    settings = request.settings
    if encoder is None and settings.lang:
        raise UsageError("--lang chooses among the languages of a MODEL, and there is none; leave it out")
    documents = read_change(request, None, trains=encoder is None).added
    if encoder is not None:
        encoder = dataclasses.replace(encoder, origin=_origin_with_corpus(encoder.origin, request))
        return make_collection(encoder, documents, settings)
    usual_tokenizer = WHITESPACE if settings.reading.group_by else WORDS  # events are tokens already
    tokenizer = settings.reading.tokenizer or usual_tokenizer
    return _with_own_model(documents, tokenizer, _origin_with_corpus(Origin(), request), settings)


def _trained_again(collection: Collection, documents: KeyedRecords, settings: IndexSettings) -> Collection:
    encoder = collection.encoder
    encoder.origin.verify()
    _, index = collection.stored_documents()
    if index.tokenizer == WHITESPACE:  # which a new index of prose takes only if it is asked for
        settings = dataclasses.replace(settings, reading=dataclasses.replace(settings.reading, tokenizer=WHITESPACE))
    trained = _with_own_model(documents, encoder.tokenizer or WORDS, encoder.origin, settings)
    return trained.stored_as(collection.documents.store.dtype)


def _words_of_documents(collection: Collection, settings: IndexSettings) -> Strings:
    """As its model reads them. The index has them only if it cuts text in the same way."""
    documents, index = collection.stored_documents()
    tokenizer = collection.encoder.tokenizer or WORDS
    if index.tokenizer == tokenizer:
        return index.terms
    tokenized = TokenizedRecords(documents.records, settings.compute.resources(settings.output))
    return tokenized.corpus(tokenizer).vocabulary.words


def _changed_with_own_model(collection: Collection, change: Change, settings: IndexSettings) -> Collection:
    fixed_tokenizer(collection.encoder, settings.reading.tokenizer)
    old, _ = collection.stored_documents()
    count = (old.records.changes_since_training or 0) + len(change.added.ids) + len(change.removed)
    if is_stale(count, len(collection.documents)):
        return _trained_again(collection, joined_documents(old, change.added, change.removed, settings), settings)
    changed = change_collection(collection, _with_change_count(change.added, count), change.removed, settings)
    encoder = with_only_words(changed.encoder, _words_of_documents(changed, settings))
    if encoder is None:
        documents, _ = changed.stored_documents()
        return _trained_again(collection, documents, settings)
    return dataclasses.replace(changed, encoder=encoder)


def changed_collection(collection: Collection, request: IndexRequest) -> Collection:
    """A copy of a collection that has text. A model of its own keeps no word that only removed documents had."""
    old, _ = collection.stored_documents()
    change = read_change(request, old, trains=old.records.has_own_model)
    encoder = dataclasses.replace(collection.encoder, origin=_origin_with_corpus(collection.origin, request))
    collection = dataclasses.replace(collection, encoder=encoder)
    if old.records.has_own_model:
        return _changed_with_own_model(collection, change, request.settings)
    return change_collection(collection, change.added, change.removed, request.settings)
