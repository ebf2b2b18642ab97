"""As `gensim.models.doc2vec`."""

import dataclasses
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from w2vcli.compat.gensim.corpora import TaggedDocument, TaggedLineDocument
from w2vcli.compat.gensim.keys import KEY_TYPES, Key, read_text
from w2vcli.compat.gensim.models.keyedvectors import REAL, KeyedVectors
from w2vcli.compat.gensim.models.vocabulary import TrimRule
from w2vcli.compat.gensim.models.word2vec import Callbacks, Word2Vec, locked_rows
from w2vcli.compat.gensim.saving import Path
from w2vcli.corpus.corpus_builder import CorpusBuilder
from w2vcli.formats.privacy import Privacy
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import UsageError
from w2vcli.training.settings import PredictionSettings
from w2vcli.vectors.embedding import Embedding
from w2vcli.vectors.ranking import similarity

__all__ = ["Doc2Vec", "TaggedDocument", "TaggedLineDocument"]


class Doc2Vec(Word2Vec):
    """Paragraph vectors: PV-DM, or with `dm=0` PV-DBOW. `dv` has a vector for each tag."""

    _infer: Callable[[list[int], int, float, float], Array] | None = None

    def __init__(
        self, documents: Iterable[Any] | None = None, corpus_file: Path | None = None,
        vector_size: int = 100,
        dm_mean: int | None = None, dm: int = 1, dbow_words: int = 0, dm_concat: int = 0, dm_tag_count: int = 1,
        dv: KeyedVectors | None = None, dv_mapfile: None = None, comment: str | None = None, trim_rule: TrimRule = None,
        callbacks: Callbacks = (), window: int = 5, epochs: int = 10, shrink_windows: bool = True, **kwargs: Any,
    ) -> None:
        if dm and dm_concat and dm_tag_count != 1:
            raise UsageError("dm_concat has a place for one tag, so dm_tag_count must be 1")
        self.dbow_words, self.dm_concat, self.dm_tag_count = int(dbow_words), int(dm_concat), dm_tag_count
        self.dv = KeyedVectors(vector_size, mapfile_path=dv_mapfile) if dv is None else dv
        self._tags: list[list[Key]] = []  # of the documents that were scanned last
        kwargs |= {} if dm_mean is None else {"cbow_mean": dm_mean}
        super().__init__(
            documents, corpus_file, vector_size, sg=int(not dm), comment=comment, trim_rule=trim_rule,
            callbacks=callbacks, window=window, epochs=epochs, shrink_windows=shrink_windows, **kwargs,
        )

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_infer"}

    def __getitem__(self, tag: Any) -> Array:
        """A document's vector, or else a word's."""
        if isinstance(tag, KEY_TYPES):
            return self.dv[tag] if tag in self.dv else self.wv[tag]
        return np.vstack([self[own] for own in tag])

    @property
    def dm(self) -> bool:
        return not self.sg

    @property
    def dbow(self) -> bool:
        return bool(self.sg)

    @property
    def docvecs(self) -> KeyedVectors:
        return self.dv

    @property
    def layer1_size(self) -> int:
        return self.vector_size * (self.window + 1 if self.dm and self.dm_concat else 1)

    def _keep_private(self, privacy: Privacy) -> None:
        super()._keep_private(privacy)
        self.dv._file_privacy |= privacy

    def _scan(self, corpus: Any) -> CorpusBuilder | None:
        def words() -> Iterator[Iterable[Key]]:
            for document in corpus:
                self._tags.append(list(document.tags))
                yield document.words

        self._tags, is_file = [], isinstance(corpus, (str, os.PathLike))
        text = super()._scan(corpus if is_file else words())
        if is_file:
            self._tags = [[number] for number in range(self.corpus_count)]
        return text if all(len(tags) == 1 for tags in self._tags) else None

    def prepare_weights(self, update: bool = False) -> None:
        """Whole numbers as tags are rows, from 0 up to the largest; the other tags follow them."""
        super().prepare_weights(update)
        tags = dict.fromkeys(tag for own in self._tags for tag in own)
        numbers = range(max((tag for tag in tags if isinstance(tag, (int, np.integer))), default=-1) + 1)
        if not update and tags:
            self.dv._set_keys([])
        self.dv._set_keys(list(dict.fromkeys([*self.dv.index_to_key, *numbers, *tags])))
        self.dv.vectors = self.dv.vectors if update else self.dv.vectors[:0]
        self.dv.resize_vectors(self.seed + 1)
        self._changed()

    def reset_from(self, other_model: Any) -> None:
        self.dv, self._tags = KeyedVectors(self.vector_size), []
        self.dv._set_keys(list(other_model.dv.index_to_key))
        super().reset_from(other_model)

    def _model_options(self) -> tuple[str, dict[str, object]]:
        window: dict[str, object] = {"window": self.window, "fixed_window": not self.shrink_windows}
        if self.dbow:
            return "pv-dbow", window | {"train_words": True} if self.dbow_words else {}
        if self.dm_concat:
            return "pv-dm", {"window": self.window, "combine": "concat"}
        return "pv-dm", window | {"combine": "mean" if self.cbow_mean else "sum"}

    def _settings(self, epochs: int) -> PredictionSettings:
        settings = super()._settings(epochs).replaced("no_index", True)
        return (
            settings.replaced("window", None).replaced("train_words", False)
            if self.dbow and not self.dbow_words
            else settings
        )

    def _arrays(self) -> dict[str, Any]:
        if locked_rows(self.dv.vectors_lockf, len(self.dv), "dv.vectors_lockf") is not None:
            raise UsageError(
                "dv.vectors_lockf is not supported; leave the documents that are to stay out of the corpus"
            )
        self.dv.vectors = np.require(self.dv.vectors, REAL, "W")
        return super()._arrays() | {"documents": self.dv.vectors}

    def _read(self, corpus: Any, text: CorpusBuilder | None, words: Vocabulary) -> tuple[CorpusBuilder, Array | None]:
        """A document with several tags is read once for each."""
        tags: list[Key] = [own[0] for own in self._tags] if text else []

        def documents() -> Iterator[Iterable[Key]]:
            for document in corpus:
                for tag in document.tags if len(document.tags) else [None]:
                    tags.append(tag)
                    yield document.words

        is_file, self._tags = isinstance(corpus, (str, os.PathLike)), []
        text = text or read_text(corpus if is_file else documents(), self.workers, words)
        rows = [self.dv.get_index(tag, len(self.dv)) for tag in (range(text.catalog.count) if is_file else tags)]
        return text, np.array(rows, np.int64)

    def _changed(self) -> None:
        super()._changed()
        self.dv.norms = self._infer = None

    def infer_vector(
        self,
        doc_words: Iterable[Key],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> Array:
        """The same words always give the same vector."""
        if isinstance(doc_words, str):
            raise TypeError("doc_words must be a list of words, not a string")
        infer = self._infer = self._infer or self._held().inferrer()
        return infer(self._known(doc_words), epochs or self.epochs, alpha or self.alpha, min_alpha or self.min_alpha)

    def similarity_unseen_docs(
        self, doc_words1: Iterable[Key], doc_words2: Iterable[Key], alpha: float | None = None,
        min_alpha: float | None = None, epochs: int | None = None,
    ) -> np.float32:
        return REAL(
            similarity(*(self.infer_vector(words, alpha, min_alpha, epochs) for words in (doc_words1, doc_words2)))
        )

    def save_word2vec_format(
        self, fname: Path, doctag_vec: bool = False, word_vec: bool = True, prefix: str = "*dt_",
        fvocab: Path | None = None, binary: bool = False,
    ) -> None:
        if word_vec:
            self.wv.save_word2vec_format(fname, fvocab, binary, len(self.wv) + len(self.dv) * doctag_vec)
        if doctag_vec:
            self.dv.save_word2vec_format(
                fname, binary=binary, write_header=not word_vec, prefix=prefix, append=word_vec
            )

    def _embedding(self) -> Embedding:
        embedding, (table, notes) = super()._embedding(), self.dv._table()
        embedding.documents = dataclasses.replace(table, noun="document id") if len(table) else None
        embedding.notes |= {"gensim": "Doc2Vec", "documents": notes}
        return embedding

    @classmethod
    def _stored_in(cls, embedding: Embedding, mapped: bool) -> Any:
        model = super()._stored_in(embedding, mapped)
        model.dv, model._tags = KeyedVectors(embedding.dimension), []
        model._keep_private(embedding.privacy)
        if embedding.documents is not None:
            model.dv._restore(embedding.documents, embedding.notes["documents"], mapped)
        return model
