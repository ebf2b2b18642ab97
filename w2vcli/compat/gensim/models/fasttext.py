"""As `gensim.models.fasttext`."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike
from xopen import xopen

from w2vcli.compat.gensim.keys import Key, spelt
from w2vcli.compat.gensim.models.keyedvectors import REAL, KeyedVectors
from w2vcli.compat.gensim.models.word2vec import FAST_VERSION, Callbacks, Word2Vec, locked_rows, matrix_bytes
from w2vcli.compat.gensim.readers import MAX_WORDS_IN_BATCH, existing, privacy_of
from w2vcli.compat.gensim.saving import Path, SavedModel
from w2vcli.compat.gensim.utils import TrimRule
from w2vcli.compat.gensim.word2vec_format import decoding_of
from w2vcli.formats.atomic import atomic_write, check_outputs, keep_private
from w2vcli.formats.fasttext import Arguments, FastTextFile, no_labels, open_fasttext, write_fasttext
from w2vcli.formats.keyed import Ngrams
from w2vcli.formats.ngrams import BUCKETS, bucket_lists
from w2vcli.formats.quantised import rows_of
from w2vcli.formats.strings import Strings
from w2vcli.formats.subword_rows import SubwordRows
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.arrays import Array, unit
from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.training.prediction.in_memory import with_ngrams_of
from w2vcli.vectors.vectors import Vectors

__all__ = [
    "FAST_VERSION",
    "FastText",
    "FastTextKeyedVectors",
    "ft_ngram_hashes",
    "load_facebook_model",
    "load_facebook_vectors",
    "save_facebook_model",
]

# What Python itself takes for an empty list and for an array, in gensim's estimate of memory.
_LIST_BYTES = 64
_ARRAY_BYTES = 100
_LONGEST_HEADER = 64  # bytes, of a first line of two numbers
_WORD_ROWS = "own"  # the name under which a file stores `vectors_vocab`


def ft_ngram_hashes(word: str, minn: int, maxn: int, num_buckets: int) -> list[int]:
    _, buckets = bucket_lists(Strings.of([word]), minn, maxn, num_buckets)
    return buckets.tolist()


class FastTextKeyedVectors(KeyedVectors):
    """A word's vector is the mean of its row of `vectors_vocab` and its n-grams' rows, so any word has one."""

    _SAVED_AS = "FastTextKeyedVectors"
    _STORED_APART = KeyedVectors._STORED_APART | {"min_n", "max_n", "bucket", "vectors_vocab", "_ngrams"}

    def __init__(
        self, vector_size: int, min_n: int, max_n: int, bucket: int, count: int = 0, dtype: DTypeLike = REAL
    ) -> None:
        super().__init__(vector_size, count, dtype)
        shortest = max(min_n, 1)
        self.min_n = min_n
        self.max_n = max_n
        self.bucket = bucket if max_n >= shortest else 0
        self.compatible_hash = True
        self.vectors_vocab = np.zeros((count, vector_size), dtype)
        self.vectors_vocab_lockf = np.ones(1, REAL)
        self.vectors_ngrams_lockf = np.ones(1, REAL)
        self._ngrams = Ngrams(
            shortest, max_n, self.bucket, used=np.zeros(0, np.int32), rows=np.zeros((0, vector_size), REAL)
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

    @property
    def buckets_word(self) -> list[Array]:
        """For each word, the rows of `vectors_ngrams` that its n-grams have. They are computed on each use."""
        if not self.bucket or not len(self):
            return [np.zeros(0, np.uint32)] * len(self)
        offsets, buckets = bucket_lists(self._tokens(), self._ngrams.shortest, self._ngrams.longest, self.bucket)
        return np.split(buckets.astype(np.uint32), offsets[1:-1])

    def __contains__(self, word: Key) -> bool:
        return bool(self.bucket) or word in self.key_to_index

    def get_vector(self, word: Key, norm: bool = False) -> Array:
        if word in self.key_to_index or not isinstance(word, str):
            return super().get_vector(word, norm)
        if not self.bucket:
            raise KeyError("cannot calculate vector for OOV word without ngrams")
        words = Strings.of_bytes([word.encode(errors="surrogatepass")])
        vector = SubwordRows(self._ngrams, words).means()[0]
        return unit(vector) if norm else vector

    def get_sentence_vector(self, sentence: Sequence[Key]) -> Array:
        return self.get_mean_vector(sentence)

    def resize_vectors(self, seed: int = 0) -> None:
        self.vectors_vocab = self._resized(self.vectors_vocab[: len(self.vectors)], seed)
        if self.bucket:
            self._ngrams = with_ngrams_of(self._ngrams, self._tokens(), seed)
        self.allocate_vecattrs()
        self.adjust_vectors()

    def adjust_vectors(self) -> None:
        """Bring `vectors` up to date with the rows that they are made of."""
        if self.bucket and len(self.vectors_vocab):
            self.vectors = SubwordRows(self._ngrams, self._tokens()).means_with(self.vectors_vocab)
        else:
            self.vectors = self.vectors_vocab.copy()
        self.norms = None

    def _take_rows(self, rows: Array) -> None:
        self.vectors_vocab_lockf = self._locks_of(self.vectors_vocab_lockf, rows)
        if len(self.vectors_vocab):
            self.vectors_vocab = self.vectors_vocab[rows]
        super()._take_rows(rows)

    def _tokens(self) -> Strings:
        return Strings.of(map(spelt, self.index_to_key))

    def _vectors(self) -> Vectors:
        vectors = super()._vectors()
        if len(self._ngrams.used):
            vectors.ngrams = self._ngrams
        return vectors

    def _notes(self) -> dict[str, object]:
        return super()._notes() | {"ngrams": [self.min_n, self.max_n, self.bucket]}

    def _weights(self) -> dict[str, Array]:
        return {_WORD_ROWS: np.asarray(self.vectors_vocab, REAL)}

    @classmethod
    def _restored(cls, saved: SavedModel) -> "FastTextKeyedVectors":
        ngrams = saved.words.ngrams
        if "ngrams" in saved.word_notes or ngrams is None:
            vectors = cls(saved.encoder.dimension, *saved.word_notes["ngrams"])
        else:  # a command wrote the file
            vectors = cls(saved.encoder.dimension, ngrams.shortest, ngrams.longest, ngrams.buckets)
        vectors._restore_words(saved)
        vectors.vectors_vocab = np.array(saved.encoder.weights.get(_WORD_ROWS, vectors.vectors))
        if ngrams:
            rows = np.asarray(ngrams.rows) if saved.mapped else np.array(ngrams.rows)
            vectors._ngrams = ngrams._replace(rows=rows)
        return vectors


class FastText(Word2Vec):
    """Skip-gram or CBOW with character n-grams of `min_n` to `max_n`."""

    _SAVED_AS = "FastText"
    wv: FastTextKeyedVectors

    def __init__(
        self,
        sentences: Iterable[Iterable[Key]] | None = None,
        corpus_file: Path | None = None,
        sg: int = 0,
        hs: int = 0,
        vector_size: int = 100,
        alpha: float = 0.025,
        window: int = 5,
        min_count: int = 5,
        max_vocab_size: int | None = None,
        word_ngrams: int = 1,
        sample: float | None = 1e-3,
        seed: int | None = 1,
        workers: int = 3,
        min_alpha: float = 0.0001,
        negative: int = 5,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        hashfxn: Callable[[str], int] = hash,
        epochs: int = 5,
        null_word: int = 0,
        min_n: int = 3,
        max_n: int = 6,
        sorted_vocab: int = 1,
        bucket: int = BUCKETS,
        trim_rule: TrimRule = None,
        batch_words: int = MAX_WORDS_IN_BATCH,
        callbacks: Callbacks = (),
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
    ) -> None:
        if word_ngrams != 1:
            raise NotImplementedError("word_ngrams must be 1, as in gensim")
        self.word_ngrams = 1
        self._min_n = min_n
        self._max_n = max_n
        self._bucket = bucket
        super().__init__(
            sentences,
            corpus_file,
            vector_size=vector_size,
            alpha=alpha,
            window=window,
            min_count=min_count,
            max_vocab_size=max_vocab_size,
            sample=sample,
            seed=seed,
            workers=workers,
            min_alpha=min_alpha,
            sg=sg,
            hs=hs,
            negative=negative,
            ns_exponent=ns_exponent,
            cbow_mean=cbow_mean,
            hashfxn=hashfxn,
            epochs=epochs,
            null_word=null_word,
            trim_rule=trim_rule,
            sorted_vocab=sorted_vocab,
            batch_words=batch_words,
            callbacks=callbacks,
            max_final_vocab=max_final_vocab,
            shrink_windows=shrink_windows,
        )

    def _new_vectors(self) -> FastTextKeyedVectors:
        return FastTextKeyedVectors(self.vector_size, self._min_n, self._max_n, self._bucket)

    def _model_options(self) -> tuple[str, dict[str, object]]:
        name, options = super()._model_options()
        ngrams = self.wv._ngrams
        if self.wv.bucket:
            options["subwords"] = f"{ngrams.shortest}-{ngrams.longest}"
        return name, options

    def _input_arrays(self) -> dict[str, Any]:
        wv = self.wv
        frozen = locked_rows(wv.vectors_vocab_lockf, len(wv), "vectors_vocab_lockf")
        expected_lock = 1 if frozen is None else 0
        if wv.bucket and (wv.vectors_ngrams_lockf != expected_lock).any():
            raise UsageError("vectors_ngrams_lockf must be all 0 if any word is locked, and all 1 if none is")
        if len(wv.vectors_vocab) < len(wv):
            wv.resize_vectors(self.seed)
        wv.vectors_vocab = np.require(wv.vectors_vocab, REAL, "W")
        wv._ngrams = wv._ngrams._replace(rows=np.require(wv._ngrams.rows, REAL, "W"))
        return {"words": wv.vectors_vocab, "ngrams": wv._ngrams if wv.bucket else None, "frozen_words": frozen}

    def _weights_changed(self) -> None:
        self.wv.adjust_vectors()

    def _input_bytes(self, words: int) -> dict[str, int]:
        """With a row for every bucket, as the model has once `vectors_ngrams` has been asked for."""
        sizes = {"syn0_vocab": matrix_bytes(words, self.vector_size)}
        if self.wv.bucket:
            sizes["syn0_ngrams"] = matrix_bytes(self.wv.bucket, self.vector_size)
            sizes["buckets_word"] = _LIST_BYTES + sum(_ARRAY_BYTES + buckets.nbytes for buckets in self.wv.buckets_word)
        return sizes

    @classmethod
    def load_fasttext_format(cls, model_file: Path, encoding: str = "utf8") -> "FastText":
        return load_facebook_model(model_file, encoding)


def _untrained_with(arguments: Arguments) -> FastText:
    is_hierarchical = arguments.loss == "hs"
    return FastText(
        sg=arguments.model == "sgns",
        hs=is_hierarchical,
        negative=arguments.negative,
        vector_size=arguments.dim,
        window=arguments.window,
        min_count=arguments.min_count,
        sample=arguments.sample,
        epochs=arguments.epochs,
        min_n=arguments.shortest,
        max_n=arguments.longest,
        bucket=arguments.buckets,
    )


def _refuse_text(name: str) -> None:
    """A `.vec` file lies beside each of fastText's models, and starts with its numbers of rows and columns."""
    with xopen(name, "rb", threads=0) as file:
        first_line = file.readline(_LONGEST_HEADER)
    if re.fullmatch(rb"\d+ \d+\s*", first_line):
        raise DataError(
            f"{name}: holds vectors in word2vec's format, not a fastText model; give the .bin file, or open this one "
            "with KeyedVectors.load_word2vec_format"
        )


def _from_facebook(path: Path, encoding: str, output: bool) -> FastText:
    name = existing(path)
    _refuse_text(name)
    file = open_fasttext(name, output)
    if file.arguments.model == "supervised":
        raise NotImplementedError(f"{name}: is a classifier; open it with w2vcli.load")
    rows = file.keyed_rows(name, decoding_of(encoding, errors="backslashreplace"))
    model = _untrained_with(file.arguments)
    model.corpus_total_words = file.tokens
    model.raw_vocab = {}
    if model.hs:
        model.syn1 = rows_of(file.output)
        model.syn1neg = np.zeros_like(model.syn1)  # as in gensim, further training uses both losses
    else:
        model.syn1neg = rows_of(file.output)
    wv = model.wv
    wv._file_privacy = privacy_of(path)
    wv._set_keys(rows.keys)
    wv.vectors = np.array(rows.vectors)
    wv.vectors_vocab = np.array(rows_of(file.input, slice(len(wv))))
    wv.expandos["count"] = file.words.counts
    if rows.ngrams:
        wv._ngrams = rows.ngrams
    return model


def load_facebook_model(path: Path, encoding: str = "utf-8") -> FastText:
    """A `.bin` file of fastText's, for further training."""
    return _from_facebook(path, encoding, output=True)


def load_facebook_vectors(path: Path, encoding: str = "utf-8") -> FastTextKeyedVectors:
    return _from_facebook(path, encoding, output=False).wv


def _as_facebook(model: FastText, encoding: str, lr_update_rate: int, word_ngrams: int) -> FastTextFile:
    wv = model.wv
    arguments = Arguments(
        dim=wv.vector_size,
        window=model.window,
        epochs=model.epochs,
        min_count=model.min_count,
        negative=model.negative,
        word_ngrams=word_ngrams,
        loss="hs" if model.hs else "ns",
        model="sgns" if model.sg else "cbow",
        buckets=wv.bucket,
        shortest=wv.min_n,
        longest=wv.max_n,
        rate_interval=lr_update_rate,
        sample=model._sample_frequency(),
    )
    words = Strings.of_bytes([str(key).encode(encoding) for key in wv.index_to_key])
    return FastTextFile(
        arguments=arguments,
        words=Vocabulary(words, wv.expandos["count"].astype(np.int64)),
        labels=no_labels(),
        tokens=model.corpus_total_words or 0,
        used=wv._ngrams.used,
        input=np.concatenate([wv.vectors_vocab, wv._ngrams.rows]),
        output=model._output_rows("syn1" if model.hs else "syn1neg"),
    )


def save_facebook_model(
    model: FastText, path: Path | IO[bytes], encoding: str = "utf-8", lr_update_rate: int = 100, word_ngrams: int = 1
) -> None:
    content = _as_facebook(model, encoding, lr_update_rate, word_ngrams)
    if not isinstance(path, (str, os.PathLike)):
        write_fasttext(path, content)
        return
    name = os.path.expanduser(path)
    check_outputs([name], [])
    keep_private([name], model.wv._file_privacy)
    with atomic_write(name) as file:
        write_fasttext(file, content)
