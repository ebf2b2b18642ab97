"""Opening a model, or another tool's vector file."""

import os
import time
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from w2vcli.corpus.tokenizers import TOKENIZERS
from w2vcli.formats import projector
from w2vcli.formats.atomic import with_second_files
from w2vcli.formats.decoding import UTF8, Decoding
from w2vcli.formats.fasttext import MAGIC
from w2vcli.formats.label_model import METHOD, LabelModel, open_fasttext_classifier
from w2vcli.formats.native import NativeFile, is_native
from w2vcli.formats.privacy import Input, Privacy
from w2vcli.formats.streams import byte_blocks
from w2vcli.formats.strings import Strings
from w2vcli.runtime import report, system
from w2vcli.runtime.errors import DataError
from w2vcli.vectors.embedding import Embedding
from w2vcli.vectors.fasttext_form import words_of
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors

_SLOW_SECONDS = 2.0


def is_classifier(path: str) -> bool:
    if is_native(path):
        return NativeFile(path).kind == "classifier"
    head = next(byte_blocks(path, size=64), b"") if os.path.isfile(path) else b""
    return head.startswith(MAGIC) and head[36:40] == b"\3\0\0\0"


def open_label_model(path: str) -> LabelModel | None:
    """A supervised classifier, ours or fastText's; None for one that `classify fit` wrote."""
    if not is_native(path) and next(byte_blocks(path, size=64), b"").startswith(MAGIC):
        return open_fasttext_classifier(path)
    file = NativeFile(path, "classifier", system.REPLACES_MAPPED_FILES)
    return LabelModel.stored_in(file) if file.value("method", str) == METHOD else None


class ModelSource(Protocol):
    """A loaded model, or a file. A task checks its options and outputs first, since a large text file opens slowly."""

    def paths(self) -> Sequence[Input]:
        """For `check_outputs`: what no output may replace, or be more open than."""

    def open(self) -> Embedding: ...


class ModelFile(NamedTuple):
    path: str
    reading: Decoding = UTF8
    limit: int | None = None  # of words to read
    hint: bool = True  # say how to make a slow file open at once
    mapped: bool = True

    def paths(self) -> list[str]:
        return [self.path, *filter(None, [projector.metadata_beside(self.path)])]

    def open(self) -> Embedding:
        embedding = self._read()
        embedding.privacy = Privacy.of(with_second_files(self.paths()))
        return embedding

    def _read(self) -> Embedding:
        path, reading = self.path, self.reading
        if is_classifier(path):
            if (model := open_label_model(path)) is None:
                raise DataError(f"{path}: is a classifier, and a model is needed here")
            words = {"": words_of(model)}
            embedding = Embedding(words, tokenizer=TOKENIZERS[model.tokenizer], name=path, classifier=model)
            embedding.format = "w2v" if is_native(path) else "fasttext"
            return embedding.limited(self.limit)
        if is_native(path):
            return Embedding.stored_in(NativeFile(path, "model", self.mapped)).limited(self.limit)
        if os.path.isdir(path):
            raise DataError(f"{path}: is a folder, not a model file")
        from w2vcli.formats.vector_files import read_vector_file

        started = time.monotonic()
        format, rows = read_vector_file(path, reading, self.limit)
        if self.hint and (seconds := time.monotonic() - started) > _SLOW_SECONDS:
            report.notice(f"loading took {seconds:.0f} s; after `w2vcli convert {path} model.w2v` it opens at once")
        store = VectorStore(np.asarray(rows.vectors, np.float32))
        table = Vectors(Strings.of(rows.keys), store, rows.counts, rows.ngrams)
        return Embedding({"": table}, tokenizer=getattr(reading, "tokenizer", None), name=path, format=format)
