"""As `gensim.models.word2vec`."""

import dataclasses
import itertools
import time
import types
from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast

import numpy as np

from w2vcli.api.options import Options
from w2vcli.compat.gensim import saving
from w2vcli.compat.gensim.corpora import MAX_WORDS_IN_BATCH, LineSentence, PathLineSentences, Text8Corpus, privacy_of
from w2vcli.compat.gensim.keys import Key, read_text, threads_for, vocabulary_of
from w2vcli.compat.gensim.models.callbacks import CallbackAny2Vec
from w2vcli.compat.gensim.models.keyedvectors import REAL, KeyedVectors
from w2vcli.compat.gensim.models.vocabulary import TrimRule, VocabularyStage, one_corpus
from w2vcli.compat.gensim.saving import Path
from w2vcli.corpus.corpus_builder import CorpusBuilder
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import UsageError
from w2vcli.training.loop import Epoch
from w2vcli.training.models import model_type
from w2vcli.training.prediction.in_memory import HeldModel
from w2vcli.training.settings import PredictionSettings
from w2vcli.vectors.best import best_of
from w2vcli.vectors.embedding import Embedding

__all__ = ["MAX_WORDS_IN_BATCH", "LineSentence", "PathLineSentences", "Text8Corpus", "Word2Vec"]
Callbacks = Sequence[CallbackAny2Vec]


def locked_rows(locks: Array, count: int, name: str) -> Array | None:
    if not np.isin(locks, (0, 1)).all():
        raise UsageError(f"{name} may hold only 0 and 1: a vector is either fixed or trained")
    return None if np.all(locks) else np.flatnonzero(np.resize(locks, count) == 0)


class Word2Vec(VocabularyStage):
    """Skip-gram (`sg=1`) or CBOW, with gensim's arguments and defaults."""

    syn1neg: Array  # the output rows of negative sampling
    syn1: Array  # those of the hierarchical softmax

    def __init__(
        self, sentences: Iterable[Iterable[Key]] | None = None, corpus_file: Path | None = None, vector_size: int = 100,
        alpha: float = 0.025, window: int = 5, min_count: int = 5, max_vocab_size: int | None = None,
        sample: float = 1e-3, seed: int = 1, workers: int = 3, min_alpha: float = 0.0001, sg: int = 0, hs: int = 0,
        negative: int = 5, ns_exponent: float = 0.75, cbow_mean: int = 1, hashfxn: Callable[[str], int] = hash,
        epochs: int = 5, null_word: int = 0, trim_rule: TrimRule = None, sorted_vocab: int = 1,
        batch_words: int = MAX_WORDS_IN_BATCH, compute_loss: bool = False, callbacks: Callbacks = (),
        comment: str | None = None, max_final_vocab: int | None = None, shrink_windows: bool = True,
    ) -> None:
        if null_word or not sorted_vocab:
            raise UsageError("null_word and sorted_vocab=0 are not supported: words stand by falling count, and alone")
        if not hs and not negative:
            raise ValueError("with hs=0 and negative=0 nothing would be trained; set either")
        self.vector_size, self.alpha, self.min_alpha, self.window = (
            vector_size,
            float(alpha),
            float(min_alpha),
            int(window),
        )
        self.min_count, self.max_vocab_size, self.max_final_vocab = min_count, max_vocab_size, max_final_vocab
        self.sample, self.seed, self.workers, self.epochs = sample, seed, int(workers), epochs
        self.sg, self.hs, self.negative, self.ns_exponent = int(sg), int(hs), int(negative), ns_exponent
        self.cbow_mean, self.shrink_windows, self.compute_loss = int(cbow_mean), bool(shrink_windows), compute_loss
        self.batch_words, self.comment, self.sorted_vocab, self.null_word = batch_words, comment, 1, 0
        self.running_training_loss, self.train_count, self.total_train_time = 0.0, 0, 0.0
        self.hashfxn, self.wv = hashfxn, self._new_vectors()
        if sentences is not None or corpus_file is not None:
            if isinstance(corpus := one_corpus(sentences, corpus_file), types.GeneratorType):
                raise TypeError("a generator can be read only once; give a list, or an object with __iter__")
            text = self._scan(corpus)
            self.prepare_vocab(trim_rule=trim_rule)
            self.prepare_weights()
            self._train(corpus, text, self.epochs, callbacks)

    def __str__(self) -> str:
        return f"{type(self).__name__}<vocab={len(self.wv)}, vector_size={self.vector_size}, alpha={self.alpha}>"

    def _new_vectors(self) -> KeyedVectors:
        return KeyedVectors(self.vector_size)

    @property
    def layer1_size(self) -> int:
        return self.vector_size

    def prepare_weights(self, update: bool = False) -> None:
        """New words get a random input row, and output rows of zeros."""
        if not update:
            self.wv.vectors = self.wv.vectors[:0]
        self.wv.resize_vectors(self.seed)
        for name in itertools.compress(("syn1neg", "syn1"), (self.negative, self.hs)):
            rows = np.zeros((len(self.wv), self.layer1_size), REAL)
            if update and hasattr(self, name):
                rows[: len(getattr(self, name))] = getattr(self, name)
            setattr(self, name, rows)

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
        self.corpus_count, self.corpus_total_words = other_model.corpus_count, other_model.corpus_total_words
        self.prepare_weights()

    def _model_options(self) -> tuple[str, dict[str, object]]:
        """Our name for the model, and the options that only it has."""
        window: dict[str, object] = {"window": self.window, "fixed_window": not self.shrink_windows}
        return ("sgns", window) if self.sg else ("cbow", window | {"combine": "mean" if self.cbow_mean else "sum"})

    def _settings(self, epochs: int) -> PredictionSettings:
        name, options = self._model_options()
        total = max(int(self.wv.expandos["count"].sum()), 1)
        options |= {
            "dim": self.vector_size,
            "epochs": epochs,
            "lr": max(self.alpha, 1e-30),
            "min_lr": max(self.min_alpha, 0),
            "sample": self.sample if self.sample < 1 else min(self.sample / total, 1),  # from 1 on it is a count
            "seed": (self.seed + self.train_count) % 2**63,
            "loss": "+".join(itertools.compress(("ns", "hs"), (self.negative, self.hs))),
        }
        options |= {"negative": self.negative, "ns_exponent": self.ns_exponent} if self.negative else {}
        settings = cast(PredictionSettings, model_type(name).settings(Options(options)))
        return dataclasses.replace(settings, vectors="input", min_count=max(int(self.min_count), 0))

    def _arrays(self) -> dict[str, Any]:
        """The fields of a `HeldModel` that differ between gensim's classes."""
        self.wv.vectors = np.require(self.wv.vectors, REAL, "W")
        return {
            "words": self.wv.vectors,
            "frozen_words": locked_rows(self.wv.vectors_lockf, len(self.wv), "vectors_lockf"),
        }

    def _held(self, epochs: int | None = None) -> HeldModel:
        if not len(self.wv):
            raise RuntimeError("you must first build vocabulary before training the model")
        if len(self.wv.vectors) != len(self.wv):
            raise RuntimeError("you must initialize vectors before training the model")
        outputs: dict[str, Any] = {}
        for field, name, used in (("targets", "syn1neg", self.negative), ("nodes", "syn1", self.hs)):
            if used:  # words may have been added to `wv` since
                rows = getattr(self, name)
                rows = np.pad(rows, ((0, len(self.wv) - len(rows)), (0, 0))) if len(rows) < len(self.wv) else rows
                setattr(self, name, np.require(rows, REAL, ["C", "W"]))
            outputs[field] = getattr(self, name) if used else None
        vocabulary = vocabulary_of(self.wv.index_to_key, self.wv.expandos["count"].tolist())
        return HeldModel(self._settings(epochs or self.epochs), vocabulary, **outputs, **self._arrays())

    def _read(self, corpus: Any, text: CorpusBuilder | None, words: Vocabulary) -> tuple[CorpusBuilder, Array | None]:
        """The text, and the row of each document's vector."""
        return text or read_text(corpus, self.workers, words), None

    def _changed(self) -> None:
        self.wv.norms = None

    def _train(self, corpus: Any, text: CorpusBuilder | None, epochs: int, callbacks: Callbacks) -> tuple[int, int]:
        def call(event: str) -> None:
            for callback in callbacks:
                getattr(callback, event)(self)

        def ended(epoch: Epoch) -> None:
            self.running_training_loss += (epoch.loss or 0) * epoch.predictions * bool(self.compute_loss)
            self.min_alpha_yet_reached = self.alpha + (self.min_alpha - self.alpha) * epoch.number / epochs
            if callbacks:
                self._changed()
            call("on_epoch_end")
            if epoch.number < epochs:
                call("on_epoch_begin")

        started, self.running_training_loss = time.monotonic(), 0.0
        self._keep_private(privacy_of(corpus))
        call("on_train_begin")
        call("on_epoch_begin")
        held = self._held(epochs)
        text, rows = self._read(corpus, text, held.vocabulary)
        ids = text.finish(held.vocabulary)
        try:
            if text.words:
                held.train(ids, threads_for(self.workers), rows, ended, shown=bool(callbacks))
        finally:
            self._changed()
            self.train_count += 1
            self.total_train_time += time.monotonic() - started
        call("on_train_end")
        return round(held.kept_words(ids) * epochs), text.words * epochs

    def train(
        self, corpus_iterable: Any = None, corpus_file: Path | None = None, total_examples: int | None = None,
        total_words: int | None = None, epochs: int | None = None, start_alpha: float | None = None,
        end_alpha: float | None = None, word_count: int = 0, queue_factor: int = 2, report_delay: float = 1.0,
        compute_loss: bool = False, callbacks: Callbacks = (),
    ) -> tuple[int, int]:
        """Returns about how many words were trained on, and how many were read, in all epochs together."""
        if not len(self.wv):
            raise RuntimeError("you must first build vocabulary before training the model")
        corpus = one_corpus(corpus_iterable, corpus_file)
        if total_examples is None and total_words is None:
            raise ValueError("give total_examples or total_words, as in total_examples=model.corpus_count")
        if epochs is None or epochs <= 0:
            raise ValueError("give the number of epochs, as in epochs=model.epochs")
        if word_count:
            raise UsageError("word_count is not supported; start from a lower rate with start_alpha")
        self.alpha, self.min_alpha = start_alpha or self.alpha, end_alpha or self.min_alpha
        self.epochs, self.compute_loss = epochs, compute_loss
        return self._train(corpus, None, epochs, callbacks)

    def get_latest_training_loss(self) -> float:
        """The sum over the last call of `train` so far, if that had `compute_loss`."""
        return self.running_training_loss

    def _known(self, words: Iterable[Key]) -> list[int]:
        return [row for row in map(self.wv.key_to_index.get, words) if row is not None]

    def score(
        self, sentences: Iterable[Iterable[Key]], total_sentences: int = 1_000_000, *pacing: int, **more_pacing: int
    ) -> Array:
        """Each sentence's log-likelihood under the hierarchical softmax (Taddy, 2015)."""
        if not self.hs:
            raise RuntimeError("score needs a model that was trained with hs=1")
        held = self._held()
        settings = held.settings.replaced("loss", "hs").replaced("negative", None).replaced("fixed_window", True)
        scored = (np.array(self._known(words), np.int32) for words in itertools.islice(sentences, total_sentences))
        return -np.array(dataclasses.replace(held, settings=settings, targets=None).losses(scored), REAL)

    def predict_output_word(self, context_words_list: Iterable[Key], topn: int = 10) -> list[tuple[Key, float]] | None:
        """The likeliest words amid these, with their probabilities; None if none of these is known."""
        if not self.negative or not hasattr(self, "syn1neg"):
            raise RuntimeError("predict_output_word needs a model that was trained with negative above 0")
        if not (rows := [self.wv.get_index(word) for word in context_words_list if self.wv.has_index_for(word)]):
            return None
        scores = self.syn1neg @ (self.wv.vectors[rows].sum(axis=0) / (len(rows) if self.cbow_mean else 1))
        shares = np.exp(scores - scores.max())
        return [(self.wv.index_to_key[row], shares[row] / shares.sum()) for row in best_of(scores, topn)]

    def init_sims(self, replace: bool = False) -> None:
        self.wv.init_sims(replace)

    def estimate_memory(self, vocab_size: int | None = None, report: dict[str, int] | None = None) -> dict[str, int]:
        """In bytes, between runs. Training holds a second copy."""
        words, report = vocab_size or len(self.wv), report or {}
        report |= {"vocab": 200 * words, "vectors": 4 * words * self.vector_size}
        report |= dict.fromkeys(
            itertools.compress(("syn1neg", "syn1"), (self.negative, self.hs)), 4 * words * self.layer1_size
        )
        return report | {"total": sum(report.values())}

    def _embedding(self) -> Embedding:
        embedding, (table, notes) = self._held().embedding(), self.wv._table()
        embedding.words[""] = table
        embedding.privacy = self.wv._file_privacy
        plain = {
            name: getattr(value, "item", lambda value=value: value)()
            for name, value in vars(self).items()
            if np.isscalar(value) or value is None
        }
        embedding.notes = {"gensim": "Word2Vec", "words": notes, "attributes": plain}
        return embedding

    def save(self, fname_or_handle: Path, *layout: object, **more_layout: object) -> None:
        """As one native file, which every command of w2vcli takes too."""
        self._embedding().save(saving.output_path(fname_or_handle), "w2v")

    @classmethod
    def _stored_in(cls, embedding: Embedding, mapped: bool) -> Any:
        model = cls.__new__(cls)
        vars(model).update(embedding.notes["attributes"], hashfxn=hash)
        model.wv = type(model._new_vectors())._stored_in(embedding, mapped)
        output, count = embedding.weights["output"].reshape(-1, model.layer1_size), len(model.wv)
        if model.negative:
            model.syn1neg, output = np.array(output[:count]), output[count:]
        if model.hs:
            model.syn1 = np.pad(output, ((0, 1), (0, 0)))
        return model

    @classmethod
    def load(cls, fname: Path, mmap: str | None = None) -> Any:
        """A file that `save` wrote."""
        if not isinstance(model := saving.load(cls, fname, mmap), cls):
            raise AttributeError(
                f"{fname}: holds a {type(model).__name__}, not a {cls.__name__}; use that class's load"
            )
        return model
