"""As `gensim.models.word2vec`."""

import dataclasses
import functools
import itertools
import logging
import secrets
import time
import types
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, cast

import numpy as np

from w2vcli.api.options import Options
from w2vcli.compat.gensim import saving
from w2vcli.compat.gensim.attributes import decoded_attributes, encoded_attributes
from w2vcli.compat.gensim.keys import Key, read_text, threads_for, vocabulary_of
from w2vcli.compat.gensim.models.callbacks import CallbackAny2Vec
from w2vcli.compat.gensim.models.keyedvectors import REAL, KeyedVectors
from w2vcli.compat.gensim.models.vocabulary import VocabularyStage, one_corpus
from w2vcli.compat.gensim.readers import (
    MAX_WORDS_IN_BATCH,
    LineSentence,
    PathLineSentences,
    Text8Corpus,
    is_fixed,
    privacy_of,
)
from w2vcli.compat.gensim.saving import Path, SavedModel
from w2vcli.compat.gensim.utils import TrimRule
from w2vcli.corpus.corpus_builder import CorpusBuilder
from w2vcli.formats.gensim_models import sample_frequency
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime import limits
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import UsageError
from w2vcli.training.choices import Choices
from w2vcli.training.from_gensim import architecture
from w2vcli.training.loop import EndedEpoch
from w2vcli.training.models import model_type
from w2vcli.training.prediction.in_memory import EpochText, InMemoryModel
from w2vcli.training.prediction.model import PredictionModel
from w2vcli.training.settings import PredictionSettings
from w2vcli.training.summary import CorpusSummary
from w2vcli.vectors.best import best_of
from w2vcli.vectors.encoder import Encoder
from w2vcli.vectors.origin import Origin

__all__ = ["FAST_VERSION", "MAX_WORDS_IN_BATCH", "LineSentence", "PathLineSentences", "Text8Corpus", "Word2Vec"]
Callbacks = Sequence[CallbackAny2Vec]

FAST_VERSION = 1  # programs check that it is above -1, which says that training is compiled
_LOWEST_RATE = 1e-30  # gensim takes an alpha of 0, where the library needs a rate above it
_SEED_RANGE = 2**63
# In a wider fixed window, a noise word that all pairs share can take so long a step that training diverges.
_WIDEST_SHARING_WINDOW = 20
_CUM_TABLE_END = 2**31 - 1
_DRAWN_SEED_BITS = 32
# What gensim's estimate of memory allows for a word's string and attributes, and for its path in the Huffman tree.
_BYTES_PER_WORD = 500
_BYTES_PER_PATH = 200

_log = logging.getLogger("gensim.models.word2vec")


def locked_rows(locks: Array, count: int, name: str) -> Array | None:
    """The rows that a `lockf` array keeps fixed, if there are any. A short array is repeated, as in gensim."""
    if not np.isin(locks, (0, 1)).all():
        raise UsageError(f"{name} may hold only 0 and 1: a vector is either fixed or trained")
    if np.all(locks):
        return None
    return np.flatnonzero(np.resize(locks, count) == 0)


def matrix_bytes(rows: int, columns: int) -> int:
    return rows * columns * np.dtype(REAL).itemsize


class Word2Vec(VocabularyStage):
    """Skip-gram (`sg=1`) or CBOW, with gensim's arguments and defaults."""

    _SAVED_AS = "Word2Vec"  # the class that a file names, even if a caller's subclass wrote it
    # The attributes that a file holds in places of their own, or that change nothing.
    _STORED_APART = frozenset({"wv", "syn1neg", "syn1", "hashfxn"})
    syn1neg: Array  # the output rows of negative sampling
    syn1: Array  # those of the hierarchical softmax
    _is_continuing = False  # whether it has been trained since its vocabulary was built or updated
    _longest_sentence = limits.WINDOW  # in known words; it is measured only for a window above the library's limit

    def __init__(
        self,
        sentences: Iterable[Iterable[Key]] | None = None,
        corpus_file: Path | None = None,
        vector_size: int = 100,
        alpha: float = 0.025,
        window: int = 5,
        min_count: int = 5,
        max_vocab_size: int | None = None,
        sample: float | None = 1e-3,
        seed: int | None = 1,
        workers: int = 3,
        min_alpha: float = 0.0001,
        sg: int = 0,
        hs: int = 0,
        negative: int = 5,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        hashfxn: Callable[[str], int] = hash,
        epochs: int = 5,
        null_word: int = 0,
        trim_rule: TrimRule = None,
        sorted_vocab: int = 1,
        batch_words: int = MAX_WORDS_IN_BATCH,
        compute_loss: bool = False,
        callbacks: Callbacks = (),
        comment: str | None = None,
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
    ) -> None:
        if null_word or not sorted_vocab:
            raise UsageError("null_word and sorted_vocab=0 are not supported: words stand by falling count, and alone")
        if not hs and not negative:
            raise ValueError("with hs=0 and negative=0 nothing would be trained; set either")
        self.min_count = min_count
        self.max_vocab_size = max_vocab_size
        self.max_final_vocab = max_final_vocab
        self.sorted_vocab = 1
        self.null_word = 0

        self.vector_size = vector_size
        self.sg = int(sg)
        self.cbow_mean = int(cbow_mean)
        self.window = int(window)
        self.shrink_windows = bool(shrink_windows)
        self.sample = sample or 0
        self.hs = int(hs)
        self.negative = int(negative)
        self.ns_exponent = ns_exponent

        self.epochs = epochs
        self.alpha = float(alpha)
        self.min_alpha = float(min_alpha)
        self.min_alpha_yet_reached = self.alpha
        self.seed = secrets.randbits(_DRAWN_SEED_BITS) if seed is None else int(seed)
        self.workers = int(workers)
        self.compute_loss = compute_loss
        self.batch_words = batch_words
        self.hashfxn = hashfxn
        self.comment = comment

        self.running_training_loss = 0.0
        self.train_count = 0
        self.total_train_time = 0.0
        self.wv = self._new_vectors()
        if sentences is not None or corpus_file is not None:
            self._build_and_train(one_corpus(sentences, corpus_file), trim_rule, callbacks)

    def _build_and_train(self, corpus: Any, trim_rule: TrimRule, callbacks: Callbacks) -> None:
        """Where it can, one reading of the corpus serves both stages."""
        if isinstance(corpus, types.GeneratorType):
            raise TypeError("a generator can be read only once; give a list, or an object with __iter__")
        text = self._scan(corpus, trim_rule)
        self.prepare_vocab(trim_rule=trim_rule)
        self.prepare_weights()
        self._train(corpus, text, callbacks)

    def __str__(self) -> str:
        return f"{type(self).__name__}<vocab={len(self.wv)}, vector_size={self.vector_size}, alpha={self.alpha}>"

    def _new_vectors(self) -> KeyedVectors:
        return KeyedVectors(self.vector_size)

    @property
    def layer1_size(self) -> int:
        return self.vector_size

    @property
    def cum_table(self) -> Array:
        """The running sum of each word's chance to be drawn as noise, on gensim's scale. Training does not read it."""
        running = np.cumsum(self.wv.expandos["count"].astype(np.float64) ** self.ns_exponent)
        return np.round(running / running[-1] * _CUM_TABLE_END).astype(np.uint32)

    def _output_layers(self) -> dict[str, str]:
        """For each loss that is in use, its name in the library and the attribute that holds its output rows."""
        layers = {}
        if self.negative:
            layers["ns"] = "syn1neg"
        if self.hs:
            layers["hs"] = "syn1"
        return layers

    def prepare_weights(self, update: bool = False) -> None:
        """New words get a random input row, and output rows of zeros."""
        if not update:
            self.wv.vectors = self.wv.vectors[:0]
            self.wv._former_rows = None
        self._is_continuing = False
        self._follow_sorting()
        self.wv.resize_vectors(self.seed)
        for attribute in self._output_layers().values():
            rows = np.zeros((len(self.wv), self.layer1_size), REAL)
            if update and hasattr(self, attribute):
                old_rows = getattr(self, attribute)
                rows[: len(old_rows)] = old_rows
            setattr(self, attribute, rows)

    def init_weights(self) -> None:
        self.prepare_weights()

    def update_weights(self) -> None:
        self.prepare_weights(update=True)

    def reset_from(self, other_model: "Word2Vec") -> None:
        """Take another model's vocabulary, with new weights."""
        self.wv = self._new_vectors()
        self._keep_private(other_model.wv._file_privacy)
        self.wv._set_keys(list(other_model.wv.index_to_key))
        self.wv.expandos = {name: values.copy() for name, values in other_model.wv.expandos.items()}
        self.corpus_count = other_model.corpus_count
        self.corpus_total_words = other_model.corpus_total_words
        self.prepare_weights()

    def _architecture(self, has_documents: bool) -> tuple[str, dict[str, object]]:
        name, options = architecture(vars(self), has_documents)
        has_variable_window = "fixed_window" in options  # not under dm_concat or plain PV-DBOW
        if has_variable_window and self.window > limits.WINDOW:  # a way to ask for the whole sentence
            options |= {"window": min(max(self._longest_sentence, 1), limits.WINDOW), "fixed_window": True}
        return name, options

    def _model_options(self) -> tuple[str, dict[str, object]]:
        """The library's name for the model, and the options that only this model has."""
        name, options = self._architecture(has_documents=False)
        options["vectors"] = "input"  # which also keeps one rate, and leaves out --spelling
        widest_window = limits.WINDOW if self.shrink_windows else _WIDEST_SHARING_WINDOW
        if self.sg and self.negative and self.window > widest_window:
            options["negatives_per"] = "pair"
        return name, options

    def _sample_frequency(self) -> float:
        return sample_frequency(self.sample or 0, self.wv.expandos["count"])

    def _settings(self) -> PredictionSettings:
        name, values = self._model_options()
        values |= {
            "dim": self.vector_size,
            "epochs": self.epochs,
            "lr": max(self.alpha, _LOWEST_RATE),
            "min_lr": max(self.min_alpha, 0),
            "sample": self._sample_frequency(),
            "seed": (int(self.seed) + self.train_count) % _SEED_RANGE,
            "loss": "+".join(self._output_layers()),
        }
        if self.negative:
            values |= {"negative": self.negative, "ns_exponent": self.ns_exponent}
        options = Options(values)
        chosen: dict[str, Any] = {option: options.value(option) for option in options}
        corpus = CorpusSummary(min_count=max(int(self.min_count), 0))
        return cast(PredictionSettings, model_type(name).settings(Choices(**chosen), corpus))

    def _input_arrays(self) -> dict[str, Any]:
        """The fields of the library's model that differ between gensim's classes."""
        self.wv.vectors = np.require(self.wv.vectors, REAL, "W")
        return {
            "words": self.wv.vectors,
            "frozen_words": locked_rows(self.wv.vectors_lockf, len(self.wv), "vectors_lockf"),
        }

    def _follow_sorting(self) -> None:
        """If `wv` has been sorted, move each word's output row to its new place."""
        if self.wv._former_rows is None:
            return
        former_rows = self.wv._padded_former_rows()
        self.wv._former_rows = None
        if hasattr(self, "syn1neg"):
            self.syn1neg = self._output_rows("syn1neg")[former_rows]

    def _output_rows(self, attribute: str) -> Array:
        """Writable, and with a row of zeros for each word that has been added to `wv` since they were made."""
        self._follow_sorting()
        rows = getattr(self, attribute)
        missing = len(self.wv) - len(rows)
        if missing > 0:
            rows = np.pad(rows, ((0, missing), (0, 0)))
        rows = np.require(rows, REAL, ["C", "W"])
        setattr(self, attribute, rows)
        return rows

    def _require_vocabulary(self) -> None:
        if not len(self.wv):
            raise RuntimeError("you must first build vocabulary before training the model")

    def _vocabulary(self) -> Vocabulary:
        self._require_vocabulary()
        return vocabulary_of(self.wv.index_to_key, self.wv.expandos["count"].tolist())

    def _in_memory(self, vocabulary: Vocabulary | None = None) -> InMemoryModel:
        """The library's model, on this object's arrays."""
        if vocabulary is None:
            vocabulary = self._vocabulary()
        if len(self.wv.vectors) != len(self.wv):
            raise RuntimeError("you must initialize vectors before training the model")
        settings = self._settings()
        return InMemoryModel(
            model=cast(PredictionModel[Any], model_type(settings.model)),
            settings=settings,
            vocabulary=vocabulary,
            targets=self._output_rows("syn1neg") if self.negative else None,
            nodes=self._output_rows("syn1") if self.hs else None,
            **self._input_arrays(),
        )

    def _read(self, corpus: Any, text: CorpusBuilder | None, words: Vocabulary) -> tuple[CorpusBuilder, Array | None]:
        """The text, and the row of each document's vector."""
        return text or read_text(corpus, self.workers, words), None

    def _weights_changed(self) -> None:
        """Drop or renew whatever was computed from the weights."""
        self.wv.norms = None

    def _notify(self, callbacks: Callbacks, event: str) -> None:
        for callback in callbacks:
            getattr(callback, event)(self)

    def _end_epoch(self, epoch: EndedEpoch, epochs: int, callbacks: Callbacks) -> None:
        if self.compute_loss and epoch.loss:
            self.running_training_loss += epoch.loss * epoch.predictions
        share_left = 1 - epoch.number / epochs
        self.min_alpha_yet_reached = self.min_alpha + (self.alpha - self.min_alpha) * share_left
        self._is_continuing = True
        if callbacks:
            self._weights_changed()
        self._notify(callbacks, "on_epoch_end")
        if epoch.number < epochs:
            self._notify(callbacks, "on_epoch_begin")

    def _fit_window_to(self, text: EpochText) -> None:
        if self.window <= limits.WINDOW:
            return
        self._longest_sentence = int(text.corpus.known_lengths().max(initial=0))
        if self._longest_sentence > limits.WINDOW + 1:
            warnings.warn(f"window={self.window} reaches only {limits.WINDOW} words on each side", stacklevel=2)

    def _run_epochs(self, corpus: Any, first: EpochText, model: InMemoryModel, callbacks: Callbacks) -> tuple[int, int]:
        """Returns the numbers of words that were trained on, and that were read."""
        epochs = model.settings.epochs
        kept_counts = []
        read_counts = []

        def counted(text: EpochText) -> EpochText:
            kept_counts.append(model.kept_words(text.corpus))
            read_counts.append(len(text.corpus.tokens) - text.corpus.catalog.count)
            return text

        def texts() -> Iterator[EpochText]:
            yield counted(first)
            while not is_fixed(corpus):
                text, document_rows = self._read(corpus, None, model.vocabulary)
                if not text.words:  # an iterator has only one pass, which then serves every epoch
                    return
                yield counted(EpochText(text.finish(model.vocabulary), document_rows))

        on_epoch = functools.partial(self._end_epoch, epochs=epochs, callbacks=callbacks)
        model.train(texts(), threads=threads_for(self.workers), on_epoch=on_epoch, live=bool(callbacks))
        repeats = epochs - len(read_counts)
        return round(sum(kept_counts) + repeats * kept_counts[-1]), sum(read_counts) + repeats * read_counts[-1]

    def _warn_of_likely_mistakes(self) -> None:
        if self.hs and self.negative:
            _log.warning(
                "hs=1 trains the hierarchical softmax beside negative sampling, which is slower and seldom meant; "
                "to use it alone, also set negative=0"
            )
        if self._is_continuing and self.alpha > self.min_alpha_yet_reached:
            _log.warning(
                "the learning rate goes back up from %g to %g, which can undo what was learnt; to pass over a text "
                "several times, call train once with that many epochs",
                self.min_alpha_yet_reached,
                self.alpha,
            )
        if self.alpha < 0:
            warnings.warn("alpha has fallen below 0, so this call of train learns nothing", stacklevel=4)

    def _train(self, corpus: Any, text: CorpusBuilder | None, callbacks: Callbacks) -> tuple[int, int]:
        """`text` is the corpus as `_scan` has read it, if it has."""
        started = time.monotonic()
        self.running_training_loss = 0.0
        self._warn_of_likely_mistakes()
        self._keep_private(privacy_of(corpus))
        self._notify(callbacks, "on_train_begin")
        self._notify(callbacks, "on_epoch_begin")
        vocabulary = self._vocabulary()
        text, document_rows = self._read(corpus, text, vocabulary)
        if not text.catalog.count and not is_fixed(corpus):
            raise ValueError(
                "the corpus gave no sentence, so nothing would be trained. A generator or an iterator is spent after "
                "build_vocab; give a list, or an object whose __iter__ starts again"
            )
        first = EpochText(text.finish(vocabulary), document_rows)
        self._fit_window_to(first)
        model = self._in_memory(vocabulary)
        try:
            word_counts = self._run_epochs(corpus, first, model, callbacks) if text.words else (0, 0)
        finally:
            self._weights_changed()
            self.train_count += 1
            self.total_train_time += time.monotonic() - started
        self._notify(callbacks, "on_train_end")
        return word_counts

    def train(
        self,
        corpus_iterable: Any = None,
        corpus_file: Path | None = None,
        total_examples: int | None = None,
        total_words: int | None = None,
        epochs: int | None = None,
        start_alpha: float | None = None,
        end_alpha: float | None = None,
        word_count: int = 0,
        queue_factor: int = 2,
        report_delay: float = 1.0,
        compute_loss: bool = False,
        callbacks: Callbacks = (),
    ) -> tuple[int, int]:
        """Returns about how many words were trained on, and how many were read, in all epochs together."""
        self._require_vocabulary()
        corpus = one_corpus(corpus_iterable, corpus_file)
        if total_examples is None and total_words is None:
            raise ValueError("give total_examples or total_words, as in total_examples=model.corpus_count")
        if epochs is None or epochs <= 0:
            raise ValueError("give the number of epochs, as in epochs=model.epochs")
        if word_count:
            raise UsageError("word_count is not supported; start from a lower rate with start_alpha")
        self.alpha = start_alpha or self.alpha
        self.min_alpha = end_alpha or self.min_alpha
        self.epochs = epochs
        self.compute_loss = compute_loss
        return self._train(corpus, None, callbacks)

    def get_latest_training_loss(self) -> float:
        """The sum over the last call of `train` so far, if that had `compute_loss`."""
        return self.running_training_loss

    def _known_rows(self, words: Iterable[Key]) -> list[int]:
        return [row for row in map(self.wv.key_to_index.get, words) if row is not None]

    def score(
        self,
        sentences: Iterable[Iterable[Key]],
        total_sentences: int = 1_000_000,
        chunksize: int = 100,
        queue_factor: int = 2,
        report_delay: float = 1.0,
    ) -> Array:
        """Each sentence's log-likelihood under the hierarchical softmax (Taddy, 2015)."""
        if not self.hs:
            raise RuntimeError("score needs a model that was trained with hs=1")
        ids = (np.array(self._known_rows(words), np.int32) for words in itertools.islice(sentences, total_sentences))
        return np.array(self._in_memory().log_likelihoods(ids), REAL)

    def predict_output_word(self, context_words_list: Iterable[Key], topn: int = 10) -> list[tuple[Key, float]] | None:
        """The likeliest words amid these, with their probabilities; None if none of these is known."""
        if not self.negative or not hasattr(self, "syn1neg"):
            raise RuntimeError("predict_output_word needs a model that was trained with negative above 0")
        rows = [self.wv.get_index(word) for word in context_words_list if self.wv.has_index_for(word)]
        if not rows:
            return None
        context = self.wv.vectors[rows].sum(axis=0)
        if self.cbow_mean:
            context /= len(rows)
        self._follow_sorting()
        scores = self.syn1neg @ context
        probabilities = np.exp(scores - scores.max())
        probabilities /= probabilities.sum()
        return [(self.wv.index_to_key[row], probabilities[row]) for row in best_of(scores, int(topn))]

    def init_sims(self, replace: bool = False) -> None:
        self.wv.init_sims(replace)

    def _input_bytes(self, words: int) -> dict[str, int]:
        """The entries of `estimate_memory` that differ between gensim's classes."""
        return {"vectors": matrix_bytes(words, self.vector_size)}

    def estimate_memory(self, vocab_size: int | None = None, report: dict[str, int] | None = None) -> dict[str, int]:
        """In bytes, with gensim's entries and allowances. Training holds a second copy of the matrices."""
        words = vocab_size or len(self.wv)
        bytes_per_word = _BYTES_PER_WORD + _BYTES_PER_PATH if self.hs else _BYTES_PER_WORD
        report = (report or {}) | {"vocab": words * bytes_per_word} | self._input_bytes(words)
        for attribute in self._output_layers().values():
            report[attribute] = matrix_bytes(words, self.layer1_size)
        return report | {"total": sum(report.values())}

    def _encoder(self) -> Encoder:
        """The library's encoder for these weights, with all that `_restored` needs in its notes."""
        encoder = self._in_memory().encoder()
        attributes = encoded_attributes(vars(self), self._STORED_APART)
        return dataclasses.replace(
            encoder,
            words={"": self.wv._vectors()},
            weights=encoder.weights | self.wv._weights(),
            notes={"gensim": self._SAVED_AS, "words": self.wv._notes(), "attributes": attributes},
            origin=Origin(privacy=self.wv._file_privacy),
        )

    def _write(self, path: str) -> None:
        self._encoder().save(path)

    def save(
        self,
        fname_or_handle: Path,
        separately: object = None,
        sep_limit: object = None,
        ignore: Iterable[str] = (),
        pickle_protocol: object = None,
    ) -> None:
        """As one native file, which every command of w2vcli takes too."""
        vectors = self.wv.vectors
        if vectors.dtype == np.float64 and not np.array_equal(vectors, vectors.astype(np.float32), equal_nan=True):
            raise ValueError(
                "a model is saved as float32, which would round its float64 vectors; save `model.wv` alone, "
                "or first set `model.wv.vectors = model.wv.vectors.astype('float32')`"
            )
        self._follow_sorting()
        saving.without(self, ignore)._write(saving.output_path(fname_or_handle))

    @classmethod
    def _restored(cls, saved: SavedModel) -> Any:
        model = cls.__new__(cls)
        vars(model).update(decoded_attributes(saved.encoder.notes["attributes"]), hashfxn=hash)
        model.wv = type(model._new_vectors())._restored(saved)
        output = saved.encoder.weights["output"].reshape(-1, model.layer1_size)
        first_node = len(model.wv) if model.negative else 0
        if model.negative:
            model.syn1neg = np.array(output[:first_node])
        if model.hs:  # a tree has one node fewer than it has words, and gensim has a row for each word
            model.syn1 = np.pad(output[first_node:], ((0, 1), (0, 0)))
        return model

    @saving.ClassOnly
    def load(cls: Any, fname: Path, mmap: str | None = None) -> Any:
        """A file that `save` wrote, here or in gensim."""
        model = saving.load(cls, fname, mmap)
        if not isinstance(model, cls):
            raise AttributeError(
                f"{fname}: holds a {type(model).__name__}, not a {cls.__name__}; use that class's load"
            )
        return model
