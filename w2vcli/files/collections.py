"""From a MODEL of any kind to the collection that a job on documents needs."""

from collections.abc import Sequence

import numpy as np

from w2vcli.files.opening import AnyModel, documents_in, documents_of, encoder_of, open_model
from w2vcli.formats.strings import Strings
from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError
from w2vcli.search.collection import Collection
from w2vcli.vectors.encoder import Encoder
from w2vcli.vectors.inferred import InferredVectors
from w2vcli.vectors.loading import ModelFile
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors


def has_words(model: AnyModel) -> bool:
    """What `infer` wrote has only documents."""
    return not isinstance(model, InferredVectors)


def collection_of(model: AnyModel) -> Collection:
    """The model's documents, with all that it knows of them. A model that has none is refused."""
    if isinstance(model, Collection):
        return model
    return Collection(encoder_of(model), documents_of(model))


def _vectors_from(encoder: Encoder, file: ModelFile) -> Vectors:
    """The file's vectors, unless it shows that another encoder made them."""
    model = open_model(file)
    stored = encoder_of(model)
    documents = documents_in(model)
    mend = "make it with `w2vcli infer` from this model"
    if stored.dimension != encoder.dimension:
        raise DataError(f"{file.path}: has {stored.dimension} dimensions, and the model {encoder.dimension}; {mend}")
    if documents is None:
        report.notice(f"{file.path}: does not say which model made it, as a .w2v file from `infer` would")
        return stored.words[stored.language(None)]
    made_by = model.made_by if isinstance(model, InferredVectors) else stored.fingerprint()
    if made_by != encoder.fingerprint():
        raise DataError(f"{file.path}: was made by another model than {encoder.name}; {mend}")
    return documents


def _joined(parts: Sequence[Vectors]) -> Vectors:
    if len(parts) == 1:
        return parts[0]
    keys = Strings.joined([part.keys for part in parts])
    return Vectors(keys, VectorStore(np.concatenate([part.store.matrix() for part in parts])))


def collection_to_search(model: AnyModel, among: Sequence[ModelFile] = ()) -> Collection:
    """The vectors in the files `among` stand in for the model's documents. They have no index and no text."""
    if not has_words(model):
        raise DataError(
            f"{model.origin.name}: has no words; search it with its model, as in `query search MODEL --in FILE`"
        )
    if not among:
        return collection_of(model)
    encoder = encoder_of(model)
    return Collection(encoder, _joined([_vectors_from(encoder, file) for file in among]))
