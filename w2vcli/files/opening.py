"""Opening and saving a MODEL of any kind.

A model file holds one of three things. Jobs that take any of them ask here for the part that they need.
"""

import dataclasses

from w2vcli.formats.native import NativeFile
from w2vcli.search.collection import DOCUMENT_NOUN, Collection
from w2vcli.vectors.encoder import Encoder, stored_encoder
from w2vcli.vectors.inferred import InferredVectors
from w2vcli.vectors.loading import ModelFile
from w2vcli.vectors.queries import Lookup, no_documents
from w2vcli.vectors.vectors import Vectors

AnyModel = Encoder | Collection | InferredVectors


def stored_model(file: NativeFile, limit: int | None = None) -> AnyModel:
    """What a native file holds, with only its first `limit` words."""
    model: AnyModel
    if InferredVectors.is_in(file):
        model = InferredVectors.stored_in(file)
    elif Collection.is_in(file):
        model = Collection.stored_in(file)
    else:
        model = stored_encoder(file)
    return model.first(limit) if limit else model


def open_model(source: ModelFile | AnyModel) -> AnyModel:
    """A model that is already open is returned as it is."""
    if not isinstance(source, ModelFile):
        return source
    if file := source.native_model():
        return stored_model(file, source.limit)
    if documents := source.gensim_documents:
        return Collection(source.encoder(), dataclasses.replace(documents, noun=DOCUMENT_NOUN))
    return source.encoder()


def encoder_of(model: AnyModel) -> Encoder:
    if isinstance(model, Collection):
        return model.encoder
    if isinstance(model, InferredVectors):
        return model.as_encoder()
    return model


def documents_in(model: AnyModel) -> Vectors | None:
    """The documents' vectors, or None for a model that has only words."""
    if isinstance(model, Collection):
        return model.documents
    if isinstance(model, InferredVectors):
        return model.vectors
    return None


def documents_of(model: AnyModel) -> Vectors:
    """The documents' vectors, for a job that cannot do without them."""
    documents = documents_in(model)
    if documents is None:
        raise no_documents(model.origin.name)
    return documents


def lookup_in(
    model: AnyModel, source: str = "words", target: str = "words", lang: str | None = None, to_lang: str | None = None
) -> Lookup:
    return Lookup(encoder_of(model), documents_in(model), source=source, target=target, lang=lang, to_lang=to_lang)


def save_model(model: AnyModel, path: str, format: str, language: str | None = None, threads: int = 1) -> None:
    """The native format holds the whole model. Any other holds the words of one `language`, by default the first."""
    if format == "w2v":
        model.save(path)
        return
    from w2vcli.vectors.export import save_encoder  # a query needs none of the writers

    encoder = encoder_of(model)
    save_encoder(path, format, encoder, encoder.language(language), threads)
