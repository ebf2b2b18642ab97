"""As `gensim.models.fasttext`."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike

from w2vcli.compat.gensim.corpora import MAX_WORDS_IN_BATCH, existing, privacy_of
from w2vcli.compat.gensim.evaluation import codec
from w2vcli.compat.gensim.keys import Key, spelt, vocabulary_of
from w2vcli.compat.gensim.models.keyedvectors import REAL, KeyedVectors
from w2vcli.compat.gensim.models.vocabulary import TrimRule
from w2vcli.compat.gensim.models.word2vec import Callbacks, Word2Vec, locked_rows
from w2vcli.compat.gensim.saving import Path
from w2vcli.corpus.reading import Reading
from w2vcli.formats.atomic import atomic_write, check_outputs, keep_private
from w2vcli.formats.fasttext import Arguments, FastTextFile, no_labels, open_fasttext, write_fasttext
from w2vcli.formats.keyed import Ngrams
from w2vcli.formats.ngrams import BUCKETS, bucket_lists
from w2vcli.formats.quantised import rows_of
from w2vcli.formats.strings import Strings
from w2vcli.runtime.arrays import Array, unit
from w2vcli.runtime.errors import UsageError
from w2vcli.training.prediction.in_memory import composed, with_ngrams_of
from w2vcli.vectors.embedding import Embedding
from w2vcli.vectors.subwords import ngram_means
from w2vcli.vectors.vectors import Vectors


def ft_ngram_hashes(word: str, minn: int, maxn: int, num_buckets: int) -> list[int]:
    return bucket_lists(Strings.of([word]), minn, maxn, num_buckets)[1].tolist()


class FastTextKeyedVectors(KeyedVectors):
    """A word's vector is the mean of its row of `vectors_vocab` and its n-grams' rows, so any word has one."""

    def __init__(
        self, vector_size: int, min_n: int, max_n: int, bucket: int, count: int = 0, dtype: DTypeLike = REAL
    ) -> None:
        super().__init__(vector_size, count, dtype)
        self.min_n, self.max_n, self.bucket, self.compatible_hash = (
            min_n,
            max_n,
            bucket if max_n >= max(min_n, 1) else 0,
            True,
        )
        self.vectors_vocab = np.zeros((count, vector_size), dtype)
        self.vectors_vocab_lockf, self.vectors_ngrams_lockf = np.ones(1, REAL), np.ones(1, REAL)
        self._ngrams = Ngrams(
            max(min_n, 1), max_n, self.bucket, np.zeros(0, np.int32), np.zeros((0, vector_size), REAL)
        )

    @property
    def vectors_ngrams(self) -> Array:
        """A row for every bucket. Until this is first asked for, only the vocabulary's buckets take memory."""
        if len(self._ngrams.used) < self.bucket:
            rows = np.zeros((self.bucket, self.vector_size), REAL)
            rows[self._ngrams.used] = self._ngrams.rows
            self.vectors_ngrams = rows
        return self._ngrams.rows

    @vectors_ngrams.setter
    def vectors_ngrams(self, rows: Array) -> None:
        self._ngrams = self._ngrams._replace(used=np.arange(self.bucket, dtype=np.int32), rows=rows)

    def __contains__(self, word: Key) -> bool:
        return bool(self.bucket) or word in self.key_to_index

    def get_vector(self, word: Key, norm: bool = False) -> Array:
        if word in self.key_to_index or not isinstance(word, str):
            return super().get_vector(word, norm)
        if not self.bucket:
            raise KeyError("cannot calculate vector for OOV word without ngrams")
        if len(self._ngrams.used):
            vector = ngram_means(self._ngrams, Strings.of_bytes([word.encode(errors="surrogatepass")]))[0]
        else:
            vector = np.zeros(self.vector_size, REAL)
        return unit(vector) if norm else vector

    def get_sentence_vector(self, sentence: Sequence[Key]) -> Array:
        return self.get_mean_vector(sentence)

    def resize_vectors(self, seed: int = 0) -> None:
        self.vectors_vocab = self._grown(self.vectors_vocab[: len(self.vectors)], seed)
        if self.bucket:
            self._ngrams = with_ngrams_of(self._ngrams, Strings.of(map(spelt, self.index_to_key)), seed)
        self.allocate_vecattrs()
        self.adjust_vectors()

    def adjust_vectors(self) -> None:
        """Bring `vectors` up to date with the rows that they are made of."""
        words, own = Strings.of(map(spelt, self.index_to_key)), self.vectors_vocab
        self.vectors, self.norms = composed(own, words, self._ngrams) if self.bucket and len(own) else own.copy(), None

    def _table(self) -> tuple[Vectors, dict[str, object]]:
        table, notes = super()._table()
        table.ngrams = self._ngrams if len(self._ngrams.used) else None
        return table, notes | {"ngrams": [self.min_n, self.max_n, self.bucket]}

    def _embedding(self) -> Embedding:
        embedding = super()._embedding()
        embedding.weights["own"], embedding.notes["gensim"] = self.vectors_vocab, "FastTextKeyedVectors"
        return embedding

    @classmethod
    def _stored_in(cls, embedding: Embedding, mapped: bool) -> "FastTextKeyedVectors":
        table, notes = embedding.words[embedding.language(None)], embedding.notes.get("words", {})
        vectors = cls(embedding.dimension, *(notes.get("ngrams") or (table.ngrams or ())[:3]))
        vectors._restore(table, notes, mapped)
        vectors._file_privacy = embedding.privacy
        vectors.vectors_vocab = np.array(embedding.weights.get("own", vectors.vectors))
        if table.ngrams:
            vectors._ngrams = table.ngrams._replace(rows=(np.asarray if mapped else np.array)(table.ngrams.rows))
        return vectors


class FastText(Word2Vec):
    """Skip-gram or CBOW with character n-grams of `min_n` to `max_n`."""

    wv: FastTextKeyedVectors

    def __init__(
        self, sentences: Iterable[Iterable[Key]] | None = None, corpus_file: Path | None = None, sg: int = 0,
        hs: int = 0, vector_size: int = 100, alpha: float = 0.025, window: int = 5, min_count: int = 5,
        max_vocab_size: int | None = None, word_ngrams: int = 1, sample: float = 1e-3, seed: int = 1, workers: int = 3,
        min_alpha: float = 0.0001, negative: int = 5, ns_exponent: float = 0.75, cbow_mean: int = 1,
        hashfxn: Callable[[str], int] = hash, epochs: int = 5, null_word: int = 0, min_n: int = 3, max_n: int = 6,
        sorted_vocab: int = 1, bucket: int = BUCKETS, trim_rule: TrimRule = None, batch_words: int = MAX_WORDS_IN_BATCH,
        callbacks: Callbacks = (), max_final_vocab: int | None = None, shrink_windows: bool = True,
    ) -> None:
        if word_ngrams != 1:
            raise NotImplementedError("word_ngrams must be 1, as in gensim")
        self.word_ngrams, self._min_n, self._max_n, self._bucket = 1, min_n, max_n, bucket
        super().__init__(
            sentences, corpus_file, vector_size, alpha, window, min_count, max_vocab_size, sample, seed, workers,
            min_alpha, sg, hs, negative, ns_exponent, cbow_mean, hashfxn, epochs, null_word, trim_rule, sorted_vocab,
            batch_words, False, callbacks, None, max_final_vocab, shrink_windows,
        )

    def _new_vectors(self) -> FastTextKeyedVectors:
        return FastTextKeyedVectors(self.vector_size, self._min_n, self._max_n, self._bucket)

    def _model_options(self) -> tuple[str, dict[str, object]]:
        name, options = super()._model_options()
        return name, options | ({"subwords": "{}-{}".format(*self.wv._ngrams[:2])} if self.wv.bucket else {})

    def _arrays(self) -> dict[str, Any]:
        wv = self.wv
        frozen = locked_rows(wv.vectors_vocab_lockf, len(wv), "vectors_vocab_lockf")
        if wv.bucket and not (wv.vectors_ngrams_lockf == (frozen is None)).all():
            raise UsageError("vectors_ngrams_lockf must be all 0 if any word is locked, and all 1 if none is")
        if len(wv.vectors_vocab) < len(wv):
            wv.resize_vectors(self.seed)
        wv.vectors_vocab = np.require(wv.vectors_vocab, REAL, "W")
        wv._ngrams = wv._ngrams._replace(rows=np.require(wv._ngrams.rows, REAL, "W"))
        return {"words": wv.vectors_vocab, "ngrams": wv._ngrams if wv.bucket else None, "frozen_words": frozen}

    def _changed(self) -> None:
        self.wv.adjust_vectors()

    def _embedding(self) -> Embedding:
        embedding = super()._embedding()
        embedding.weights["own"], embedding.notes["gensim"] = self.wv.vectors_vocab, "FastText"
        return embedding

    @classmethod
    def load_fasttext_format(cls, model_file: Path, encoding: str = "utf8") -> "FastText":
        return load_facebook_model(model_file, encoding)


def _from_facebook(path: Path, encoding: str, output: bool) -> FastText:
    file = open_fasttext(existing(path), output)
    given = file.arguments
    if given.model == "supervised":
        raise NotImplementedError(f"{os.fspath(path)}: is a classifier; open it with w2vcli.load")
    model = FastText(
        sg=given.model == "sgns", hs=given.loss == "hs", negative=given.negative * (given.loss != "hs"),
        vector_size=given.dim, window=given.window, min_count=given.min_count, sample=given.sample, epochs=given.epochs,
        min_n=given.shortest, max_n=given.longest, bucket=given.buckets,
    )
    wv, rows = model.wv, file.keyed_rows(os.fspath(path), Reading(encoding=codec(encoding), errors="backslashreplace"))
    wv._file_privacy = privacy_of(path)
    wv._set_keys(rows.keys)
    wv.vectors, wv.vectors_vocab = np.array(rows.vectors), np.array(rows_of(file.input, slice(len(wv))))
    wv.expandos["count"], wv._ngrams = file.words.counts, rows.ngrams or wv._ngrams
    model.corpus_total_words = file.tokens
    setattr(model, "syn1" if model.hs else "syn1neg", rows_of(file.output))
    return model


def load_facebook_model(path: Path, encoding: str = "utf-8") -> FastText:
    """A `.bin` file of fastText's, for further training."""
    return _from_facebook(path, encoding, output=True)


def load_facebook_vectors(path: Path, encoding: str = "utf-8") -> FastTextKeyedVectors:
    return _from_facebook(path, encoding, output=False).wv


def save_facebook_model(
    model: FastText, path: Path | IO[bytes], encoding: str = "utf-8", lr_update_rate: int = 100, word_ngrams: int = 1
) -> None:
    wv = model.wv
    arguments = Arguments(
        wv.vector_size, model.window, model.epochs, model.min_count, model.negative, word_ngrams,
        "hs" if model.hs else "ns", "sgns" if model.sg else "cbow", wv.bucket, wv.min_n, wv.max_n,
        lr_update_rate, model.sample,
    )
    words = vocabulary_of(wv.index_to_key, wv.expandos["count"].tolist())
    words = words._replace(words=Strings.of_bytes([str(key).encode(encoding) for key in wv.index_to_key]))
    rows, output = np.concatenate([wv.vectors_vocab, wv._ngrams.rows]), model.syn1 if model.hs else model.syn1neg
    file = FastTextFile(arguments, words, no_labels(), model.corpus_total_words, wv._ngrams.used, rows, output)
    if not isinstance(path, (str, os.PathLike)):
        return write_fasttext(path, file)
    check_outputs([os.fspath(path)], [])
    keep_private([os.fspath(path)], wv._file_privacy)
    with atomic_write(os.fspath(path)) as stream:
        write_fasttext(stream, file)
