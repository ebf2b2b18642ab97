"""Opening the encoder of a model, of a supervised classifier, or of another tool's vector file or folder."""

import dataclasses
import functools
import importlib
import os
import time
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from w2vcli.corpus.tokenizers import STORED_TOKENIZERS, Tokenizer
from w2vcli.formats import projector
from w2vcli.formats.archives import file_holding
from w2vcli.formats.atomic import with_second_files
from w2vcli.formats.decoding import UTF8, Decoding
from w2vcli.formats.fasttext import MAGIC
from w2vcli.formats.gensim_models import GensimModel, model_in
from w2vcli.formats.gensim_objects import is_pickle_file, saved_object
from w2vcli.formats.label_model import METHOD, LabelModel, open_fasttext_classifier
from w2vcli.formats.native import NativeFile, is_native
from w2vcli.formats.privacy import Input, Privacy
from w2vcli.formats.static_folder import StaticFolder, is_model_folder
from w2vcli.formats.streams import byte_blocks
from w2vcli.formats.strings import Strings
from w2vcli.runtime import report, system
from w2vcli.runtime.errors import DataError
from w2vcli.vectors.encoder import Encoder, stored_encoder
from w2vcli.vectors.fasttext_form import words_of
from w2vcli.vectors.gensim_form import vectors_of
from w2vcli.vectors.mean_encoder import MeanEncoder
from w2vcli.vectors.origin import Origin
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors

_SLOW_SECONDS = 2.0  # of loading, after which a hint is worth its line
_HEAD_BYTES = 64
_MODEL_FIELD = slice(36, 40)  # where fastText's header says what kind of model follows
_SUPERVISED = (3).to_bytes(4, "little")
_FROM_GENSIM = "w2vcli.training.from_gensim"  # named, as those of `KINDS` are, since it lies above


def _head(path: str) -> bytes:
    return next(byte_blocks(path, size=_HEAD_BYTES), b"")


def is_classifier(path: str) -> bool:
    """Whether the file holds a classifier, ours or fastText's. A pipe is not read, since it can be read only once."""
    if is_native(path):
        return NativeFile(path).kind == "classifier"
    if not os.path.isfile(file_holding(path)) or is_pickle_file(path):
        return False
    head = _head(path)
    return head.startswith(MAGIC) and head[_MODEL_FIELD] == _SUPERVISED


def open_label_model(path: str) -> LabelModel | None:
    """A supervised classifier, ours or fastText's; None for one that `classify fit` wrote."""
    if not is_native(path) and _head(path).startswith(MAGIC):
        return open_fasttext_classifier(path)
    file = NativeFile(path, "classifier", system.REPLACES_MAPPED_FILES)
    return LabelModel.stored_in(file) if file.value("method", str) == METHOD else None


class EncoderSource(Protocol):
    """A loaded model, or a file. A job checks its outputs first, since a large text file opens slowly."""

    def inputs(self) -> Sequence[Input]:
        """For `check_outputs`: what no output may replace, or be more open than."""

    def encoder(self) -> Encoder: ...


@dataclasses.dataclass(frozen=True)
class ModelFile:
    """A MODEL that has yet to be opened."""

    path: str
    decoding: Decoding = UTF8
    tokenizer: Tokenizer | None = None  # for another tool's vectors, which name none
    limit: int | None = None  # of words to read
    hint: bool = True  # say how to make a slow file open at once
    mapped: bool = True  # or else a native file is read into memory, and closed

    @functools.cached_property
    def _folder(self) -> StaticFolder | None:
        """Asking for it fetches a model from the Hub."""
        return StaticFolder.named(self.path) if is_model_folder(self.path) else None

    @functools.cached_property
    def _gensim_model(self) -> GensimModel | None:
        """Asking for it reads the file, since only that says which files beside it belong to it."""
        if not is_pickle_file(self.path):
            return None
        started = time.monotonic()
        model = model_in(saved_object(self.path), self.decoding)
        self._hint_if_slow(time.monotonic() - started)
        return model

    @functools.cached_property
    def gensim_documents(self) -> Vectors | None:
        """Those of a Doc2Vec model that gensim saved."""
        model = self._gensim_model
        if model is None or model.documents is None or not model.documents.keys:
            return None
        return vectors_of(model.documents)

    def inputs(self) -> list[str]:
        """A folder's files; or the file, with gensim's arrays or the Embedding Projector's keys beside it."""
        if self._folder:
            return self._folder.files()
        if self._gensim_model:
            return [self.path, *self._gensim_model.side_files]
        keys_path = projector.metadata_beside(self.path)
        return [self.path, keys_path] if keys_path else [self.path]

    def native_model(self) -> NativeFile | None:
        """The open file, if it is a native one and no classifier."""
        if is_native(self.path) and not is_classifier(self.path):
            return NativeFile(self.path, "model", self.mapped)
        return None

    def encoder(self) -> Encoder:
        encoder: Encoder
        if self._folder:
            from w2vcli.vectors.static.from_folder import encoder_in

            encoder = encoder_in(self._folder)
        elif file := self.native_model():
            encoder = stored_encoder(file)
        elif model := self._gensim_model:
            encoder_of = importlib.import_module(_FROM_GENSIM).encoder_of
            encoder = encoder_of(model, self.gensim_documents, self.tokenizer, self._origin("gensim"))
        elif is_classifier(self.path):
            encoder = self._words_of_classifier()
        else:
            encoder = self._other_tools_vectors()
        return encoder.first(self.limit) if self.limit else encoder

    def _origin(self, format: str) -> Origin:
        return Origin(self.path, format, Privacy.of(with_second_files(self.inputs())))

    def _words_of_classifier(self) -> Encoder:
        model = open_label_model(self.path)
        if model is None:
            raise DataError(f"{self.path}: is a classifier, and a model is needed here")
        origin = self._origin("w2v" if is_native(self.path) else "fasttext")
        return MeanEncoder({"": words_of(model)}, STORED_TOKENIZERS[model.tokenizer], origin=origin)

    def _hint_if_slow(self, seconds: float) -> None:
        if self.hint and seconds > _SLOW_SECONDS:
            mend = f"after `w2vcli convert {self.path} model.w2v` it opens at once"
            report.notice(f"loading took {seconds:.0f} s; {mend}")

    def _other_tools_vectors(self) -> Encoder:
        from w2vcli.formats.vector_files import read_vector_file

        if os.path.isdir(self.path):
            raise DataError(f"{self.path}: is a folder, but holds no model2vec or sentence-transformers model")
        started = time.monotonic()
        format, rows = read_vector_file(self.path, self.decoding, self.limit)
        self._hint_if_slow(time.monotonic() - started)
        store = VectorStore(np.asarray(rows.vectors, np.float32))
        words = Vectors(Strings.of(rows.keys), store, rows.counts, rows.ngrams)
        return MeanEncoder({"": words}, self.tokenizer, origin=self._origin(format))
