"""As `gensim.models.doc2vec`."""

import collections
import dataclasses
import itertools
import os
import warnings
import zlib
from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import Any, cast

import numpy as np

from w2vcli.compat.gensim.keys import KEY_TYPES, Key, read_text
from w2vcli.compat.gensim.models.keyedvectors import REAL, KeyedVectors, pseudorandom_weak_vector
from w2vcli.compat.gensim.models.word2vec import FAST_VERSION, Callbacks, Word2Vec, locked_rows, matrix_bytes
from w2vcli.compat.gensim.readers import TaggedDocument, TaggedLineDocument
from w2vcli.compat.gensim.saving import Path, SavedModel
from w2vcli.compat.gensim.utils import TrimRule
from w2vcli.corpus.corpus_builder import CorpusBuilder
from w2vcli.formats.privacy import Privacy
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import UsageError
from w2vcli.search.collection import DOCUMENT_NOUN, Collection
from w2vcli.training.from_gensim import without_our_defaults
from w2vcli.training.prediction.in_memory import EpochText, InMemoryModel
from w2vcli.training.prediction.inference import ParagraphInferrer
from w2vcli.training.settings import ParagraphSettings, PredictionSettings
from w2vcli.vectors.encoder import Encoder
from w2vcli.vectors.ranking import similarity

__all__ = ["FAST_VERSION", "Doc2Vec", "TaggedDocument", "TaggedLineDocument"]

_BYTES_PER_TAG = 200  # what gensim's estimate of memory allows for a tag and its entry in `key_to_index`


def _tags_of(document: Any) -> list[Key]:
    """A string of one character is the same tag however it is read."""
    if isinstance(document.tags, str) and len(document.tags) > 1:
        raise TypeError(f"a document's tags must be a list, not the string {document.tags!r}; give [{document.tags!r}]")
    return list(document.tags)


def _stable_hash(text: str) -> int:
    """Python's own differs from one process to the next."""
    return zlib.crc32(text.encode(errors="surrogatepass"))


class Doc2Vec(Word2Vec):
    """Paragraph vectors: PV-DM, or with `dm=0` PV-DBOW. `dv` has a vector for each tag."""

    _SAVED_AS = "Doc2Vec"
    _STORED_APART = Word2Vec._STORED_APART | {"dv", "_tags", "_lengths", "_trained_tags", "_inferrer"}
    _lengths: Sequence[int] = ()  # in words, of the documents that were scanned last
    _trained_tags: Sequence[list[Key]] = ()  # of each document in the last pass of training
    _has_several_tags = False  # on some document that it was trained on
    _inferrer: ParagraphInferrer | None = None  # kept until the weights change

    def __init__(
        self,
        documents: Iterable[Any] | None = None,
        corpus_file: Path | None = None,
        vector_size: int = 100,
        dm_mean: int | None = None,
        dm: int = 1,
        dbow_words: int = 0,
        dm_concat: int = 0,
        dm_tag_count: int = 1,
        dv: KeyedVectors | None = None,
        dv_mapfile: None = None,
        comment: str | None = None,
        trim_rule: TrimRule = None,
        callbacks: Callbacks = (),
        window: int = 5,
        epochs: int = 10,
        shrink_windows: bool = True,
        **kwargs: Any,
    ) -> None:
        if dm and dm_concat and dm_tag_count != 1:
            raise UsageError("dm_concat has a place for one tag, so dm_tag_count must be 1")
        self.dbow_words = int(dbow_words)
        self.dm_concat = int(dm_concat)
        self.dm_tag_count = dm_tag_count
        self.dv = KeyedVectors(vector_size, mapfile_path=dv_mapfile) if dv is None else dv
        self._tags: list[list[Key]] = []  # of the documents that were scanned last
        if dm_mean is not None:
            kwargs["cbow_mean"] = dm_mean
        super().__init__(
            documents,
            corpus_file,
            vector_size,
            sg=int(not dm),
            comment=comment,
            trim_rule=trim_rule,
            callbacks=callbacks,
            window=window,
            epochs=epochs,
            shrink_windows=shrink_windows,
            **kwargs,
        )

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_inferrer"}

    def __getitem__(self, tag: Any) -> Array:
        """A word's vector, or else a document's."""
        if isinstance(tag, KEY_TYPES):
            return self.wv[tag] if tag in self.wv.key_to_index else self.dv[tag]
        return np.vstack([self[key] for key in tag])

    def __str__(self) -> str:
        """gensim's short form, which programs use to name a model in their results."""
        parts = [f'"{self.comment}"'] if self.comment else []
        parts += [self._mode(), f"d{self.vector_size}"]
        is_shown = {
            f"n{self.negative}": self.negative,
            "hs": self.hs,
            f"w{self.window}": self.dm or self.dbow_words,
            f"mc{self.min_count}": self.min_count > 1,
            f"s{self.sample:g}": self.sample,
            f"t{self.workers}": self.workers > 1,
        }
        parts += [part for part, shown in is_shown.items() if shown]
        return f"{type(self).__name__}<{','.join(parts)}>"

    def _mode(self) -> str:
        if self.dbow:
            return "dbow+w" if self.dbow_words else "dbow"
        if self.dm_concat:
            return "dm/c"
        return "dm/m" if self.cbow_mean else "dm/s"

    def init_sims(self, replace: bool = False) -> None:
        self.dv.init_sims(replace)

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
        if self.dm and self.dm_concat:
            return self.vector_size * (self.window + 1)  # the words before, and the document
        return self.vector_size

    def _keep_private(self, privacy: Privacy) -> None:
        super()._keep_private(privacy)
        self.dv._file_privacy |= privacy

    def _scan(self, corpus: Any, trim_rule: TrimRule) -> CorpusBuilder | None:
        """Also collects the tags. Training can use the text as it is read here only if each document has one tag."""

        def words() -> Iterator[Iterable[Key]]:
            for document in corpus:
                self._tags.append(_tags_of(document))
                sentence: Any = document.words if isinstance(document.words, Sized) else list(document.words)
                lengths.append(len(sentence))
                yield sentence

        lengths: list[int] = []
        self._lengths = lengths
        self._tags = []
        if isinstance(corpus, (str, os.PathLike)):
            text = super()._scan(corpus, trim_rule)
            self._tags = [[number] for number in range(self.corpus_count)]
        else:
            text = super()._scan(words(), trim_rule)
        return text if all(len(tags) == 1 for tags in self._tags) else None

    def prepare_weights(self, update: bool = False) -> None:
        """Whole numbers as tags are rows, from 0 up to the largest; the other tags follow them."""
        super().prepare_weights(update)
        tags = list(dict.fromkeys(itertools.chain.from_iterable(self._tags)))
        largest_number = max((tag for tag in tags if isinstance(tag, (int, np.integer))), default=-1)
        old_tags = self.dv.index_to_key if update or not tags else []
        self.dv._set_keys(list(dict.fromkeys([*old_tags, *range(largest_number + 1), *tags])))
        if not update:
            self.dv.vectors = self.dv.vectors[:0]
        self.dv.resize_vectors(self.seed + 1)
        self.dv._forget_row_numbers()
        self._count_tags(update)
        self._weights_changed()
        unused = len(self.dv) - len({*old_tags, *tags})
        if unused > 1:  # tags that count from 1 leave only the first row unused
            warnings.warn(
                f"whole numbers as tags are rows from 0, so {unused:,} of the document vectors belong to no document "
                "and stay random; number the documents from 0, or give the tags as strings",
                stacklevel=2,
            )

    def _count_tags(self, update: bool) -> None:
        """Add the scanned documents to each string tag's `doc_count` and `word_count`."""
        counts: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
        for tags, length in zip(self._tags, self._lengths):
            for tag in tags:
                if isinstance(tag, str):
                    counts["doc_count"][tag] += 1
                    counts["word_count"][tag] += length
        for name, by_tag in counts.items():
            values = np.array([by_tag[tag] for tag in self.dv.index_to_key], np.int64)
            self.dv.expandos[name] = values + self.dv.expandos.get(name, 0) if update else values

    def reset_from(self, other_model: Any) -> None:
        self._tags = []
        self.dv = KeyedVectors(self.vector_size)
        self.dv._set_keys(list(other_model.dv.index_to_key))
        super().reset_from(other_model)

    def _model_options(self) -> tuple[str, dict[str, object]]:
        return self._architecture(has_documents=True)

    def _settings(self) -> PredictionSettings:
        settings = cast(ParagraphSettings, super()._settings())
        return without_our_defaults(settings, trains_words=self.dm or bool(self.dbow_words))

    def _input_arrays(self) -> dict[str, Any]:
        if locked_rows(self.dv.vectors_lockf, len(self.dv), "dv.vectors_lockf") is not None:
            raise UsageError(
                "dv.vectors_lockf is not supported; leave the documents that are to stay out of the corpus"
            )
        self.dv.vectors = np.require(self.dv.vectors, REAL, "W")
        return super()._input_arrays() | {"documents": self.dv.vectors}

    def estimated_lookup_memory(self) -> int:
        return _BYTES_PER_TAG * len(self.dv)

    def _input_bytes(self, words: int) -> dict[str, int]:
        return super()._input_bytes(words) | {
            "doctag_lookup": self.estimated_lookup_memory(),
            "doctag_syn0": matrix_bytes(len(self.dv), self.vector_size),
        }

    def _read(self, corpus: Any, text: CorpusBuilder | None, words: Vocabulary) -> tuple[CorpusBuilder, Array | None]:
        """A document with several tags is read once for each."""
        tags: list[Key] = []
        trained_tags: list[list[Key]] = []
        self._trained_tags = trained_tags

        def once_for_each_tag() -> Iterator[Iterable[Key]]:
            for document in corpus:
                trained_tags.append(_tags_of(document))
                for tag in trained_tags[-1] or [None]:
                    tags.append(tag)
                    yield document.words

        if text is not None:
            tags.extend(itertools.chain.from_iterable(self._tags))
        elif isinstance(corpus, (str, os.PathLike)):
            text = read_text(corpus, self.workers, words)
            tags.extend(range(text.catalog.count))
        else:
            text = read_text(once_for_each_tag(), self.workers, words)
        self._tags = []
        unkept_row = len(self.dv)  # for a tag that has no vector
        return text, np.array([self.dv.get_index(tag, unkept_row) for tag in tags], np.int64)

    def _run_epochs(self, corpus: Any, first: EpochText, model: InMemoryModel, callbacks: Callbacks) -> tuple[int, int]:
        self._has_several_tags |= any(len(tags) > 1 for tags in self._trained_tags)
        word_counts = super()._run_epochs(corpus, first, model, callbacks)
        if self._has_several_tags:
            self._centre_shared_tags()
        self._trained_tags = ()
        return word_counts

    def _centre_shared_tags(self) -> None:
        """Give a label the mean of its documents' vectors, if each was trained and also has a tag to itself.

        A label that is trained alone takes far more steps than a document, and ends far from all of its documents.
        """
        uses = collections.Counter(itertools.chain.from_iterable(self._trained_tags))
        member_rows = collections.defaultdict(list)
        for tags in self._trained_tags:
            rows = [self.dv.get_index(tag) for tag in tags if uses[tag] == 1 and tag in self.dv]
            for tag in tags:
                if rows and uses[tag] > 1 and tag in self.dv:
                    member_rows[tag].append(rows[0])
        document_counts = self.dv.expandos.get("doc_count")
        for tag, rows in member_rows.items():
            row = self.dv.get_index(tag)
            if document_counts is not None and len(rows) == document_counts[row]:
                self.dv.vectors[row] = self.dv.vectors[rows].mean(axis=0)

    def _weights_changed(self) -> None:
        super()._weights_changed()
        self.dv.norms = None
        self._inferrer = None

    def _has_learnt(self) -> bool:
        """Output rows start at zero, and while they are, a document's vector gets no gradient."""
        self._require_vocabulary()
        return any(self._output_rows(attribute).any() for attribute in self._output_layers().values())

    def infer_vector(
        self,
        doc_words: Iterable[Key],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> Array:
        """The same words always give the same vector.

        If nothing can be learnt of them, it is small and random, so that two such texts do not look alike.
        """
        if isinstance(doc_words, str):
            raise TypeError("doc_words must be a list of words, not a string")
        words = list(doc_words)
        rows = self._known_rows(words)
        if self._inferrer is None and self._has_learnt():
            self._inferrer = self._in_memory().paragraph_inferrer()
        if self._inferrer is None or not rows:
            return pseudorandom_weak_vector(self.vector_size, " ".join(map(str, words)), _stable_hash)
        # Near its start a vector says little of its label, so a model with labels infers at the whole rate.
        boost = 1 / self._inferrer.rate_factor if self._has_several_tags else 1
        return self._inferrer.infer_one(
            rows,
            epochs=epochs or self.epochs,
            rate=boost * (alpha or self.alpha),
            final_rate=boost * (min_alpha or self.min_alpha),
        )

    def similarity_unseen_docs(
        self,
        doc_words1: Iterable[Key],
        doc_words2: Iterable[Key],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> np.float32:
        first = self.infer_vector(doc_words1, alpha, min_alpha, epochs)
        second = self.infer_vector(doc_words2, alpha, min_alpha, epochs)
        return REAL(similarity(first, second))

    def save_word2vec_format(
        self,
        fname: Path,
        doctag_vec: bool = False,
        word_vec: bool = True,
        prefix: str = "*dt_",
        fvocab: Path | None = None,
        binary: bool = False,
    ) -> None:
        if word_vec:
            row_count = len(self.wv) + len(self.dv) if doctag_vec else len(self.wv)
            self.wv.save_word2vec_format(fname, fvocab, binary, total_vec=row_count)
        if doctag_vec:
            self.dv.save_word2vec_format(
                fname, binary=binary, write_header=not word_vec, prefix=prefix, append=word_vec
            )

    def _encoder(self) -> Encoder:
        encoder = super()._encoder()
        encoder.notes["documents"] = self.dv._notes()
        return encoder

    def _write(self, path: str) -> None:
        if len(self.dv):
            documents = dataclasses.replace(self.dv._vectors(), noun=DOCUMENT_NOUN)
            Collection(self._encoder(), documents).save(path)
        else:
            super()._write(path)

    @classmethod
    def _restored(cls, saved: SavedModel) -> Any:
        model = super()._restored(saved)
        model._tags = []
        model.dv = KeyedVectors(saved.encoder.dimension)
        model._keep_private(saved.encoder.origin.privacy)
        if saved.documents is not None:
            model.dv._restore(saved.documents, saved.encoder.notes["documents"], saved.mapped)
            model.dv._forget_row_numbers()
        return model
