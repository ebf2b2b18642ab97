"""The model of fastText's Python module."""

import dataclasses
import functools
import math
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from w2vcli.api.options import Options
from w2vcli.classify.classifier import TextClassifier
from w2vcli.classify.ranking import NO_LABEL
from w2vcli.compat.fasttext.arguments import RECORDED, UNRECORDED, in_their_names, threads_of
from w2vcli.compat.fasttext.binding import Binding
from w2vcli.compat.fasttext.labelling import ALL_LABELS, READING, FastTextScorer, Path
from w2vcli.compat.fasttext.meter import _Meter
from w2vcli.compat.fasttext.one_text import LineCalls, WordCalls
from w2vcli.compat.fasttext.opening import open_model
from w2vcli.compat.fasttext.rows import EOS, FastTextRows
from w2vcli.compat.flags import Flags
from w2vcli.corpus.sources import list_pieces
from w2vcli.corpus.tokenizers import WHITESPACE
from w2vcli.formats.atomic import atomic_write, check_outputs, keep_private
from w2vcli.formats.fasttext import FastTextFile, write_fasttext
from w2vcli.formats.label_model import LabelModel
from w2vcli.formats.privacy import Privacy
from w2vcli.formats.quantised import rows_of
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array, unit
from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.runtime.rules import LABEL_PREFIX
from w2vcli.vectors.fasttext_form import words_of
from w2vcli.vectors.ranking import Question, rank
from w2vcli.vectors.vectors import Vectors

_OUTPUT_WIDTH = 2  # numbers of an output row that `qout` makes one byte, whatever `dsub` is
_REPLACE = "replace"  # what becomes of bytes that are not UTF-8, unless `on_unicode_error` says otherwise
_CACHED = ("scorer", "word_vectors", "words", "labels", "_word_calls", "_line_calls")


def tokenize(text: str) -> list[str]:
    return WHITESPACE.split(text.replace("\n", f" {EOS} "))


def _line(text: str) -> str:
    if "\n" in text:
        raise ValueError("predict processes one line at a time (remove '\\n')")
    return text + "\n"


def _retrained(classifier: TextClassifier, path: Path, flags: Flags) -> TextClassifier:
    """As in fastText, the model then records the epochs of this training."""
    try:
        options = Options({"epochs": flags["epoch"], "lr": flags["lr"], "threads": threads_of(flags)})
    except UsageError as error:
        raise in_their_names(error) from None
    source = list_pieces([os.fspath(path)])
    with report.speaking(flags["verbose"] > 0):
        model = classifier.retrained(
            source, READING, options.compute(), epochs=flags["epoch"], lr=flags["lr"]
        ).label_model
    arguments = model.arguments._replace(epochs=flags["epoch"])
    return TextClassifier.supervised(dataclasses.replace(model, arguments=arguments))


class _FastText:
    """A model of words, or a classifier. As in fastText, the flags of its training are its attributes."""

    def __init__(self, model_path: Path) -> None:
        self._start(*open_model(os.fspath(model_path)), {})

    @classmethod
    def of_training(cls, file: FastTextFile, privacy: Privacy, flags: Flags) -> "_FastText":
        model = cls.__new__(cls)
        model._start(file, privacy, flags)
        return model

    def _start(self, file: FastTextFile, privacy: Privacy, flags: Flags) -> None:
        self._privacy = privacy
        self._flags = UNRECORDED | flags
        self._hold(file)

    def _hold(self, file: FastTextFile) -> None:
        """Take these numbers, and forget all that was made from the last ones."""
        self.file = file
        self._rows = FastTextRows(file)
        self._label_model = file if isinstance(file, LabelModel) else None
        for name in _CACHED:
            vars(self).pop(name, None)
        self._flags = self._flags | {theirs: getattr(file.arguments, ours) for theirs, ours in RECORDED.items()}
        vars(self).update(self._flags)
        self.loss = self.f.getArgs().loss  # a member of `loss_name`, where the flag is a string

    def __getstate__(self) -> dict[str, Any]:
        """Without what is cached, since some of that holds addresses."""
        return {name: value for name, value in vars(self).items() if name not in _CACHED}

    @property
    def f(self) -> Binding:
        return Binding(self, self._flags)

    @functools.cached_property
    def scorer(self) -> FastTextScorer:
        if not self._label_model:
            raise DataError("Model needs to be supervised for prediction!")
        return FastTextScorer(self._label_model)

    @functools.cached_property
    def word_vectors(self) -> Vectors:
        return words_of(self.file)

    @functools.cached_property
    def _word_calls(self) -> WordCalls:
        return WordCalls(self.file)

    @functools.cached_property
    def _line_calls(self) -> LineCalls | None:
        return LineCalls(self.scorer.predictor) if self.scorer.tokenizer == WHITESPACE else None

    # Words and labels.

    @functools.cached_property
    def words(self) -> list[str]:
        return list(self.file.words.words)

    @functools.cached_property
    def labels(self) -> list[str]:
        """For a model of words, its words."""
        if not self._label_model:
            return self.words
        return [self._label_model.prefix + label for label in self.file.labels.words]

    def __contains__(self, word: str) -> bool:
        return word in self._rows.word_ids

    def get_words(self, include_freq: bool = False, on_unicode_error: str = _REPLACE) -> Any:
        words = [word.decode(errors=on_unicode_error) for word in self.file.words.words.encoded()]
        if include_freq:
            return words, np.array(self.file.words.counts)
        return words

    def get_labels(self, include_freq: bool = False, on_unicode_error: str = _REPLACE) -> Any:
        if not self._label_model:
            return self.get_words(include_freq, on_unicode_error)
        labels = self._label_names(list(range(len(self.labels))), on_unicode_error)
        if include_freq:
            return labels, np.array(self.file.labels.counts)
        return labels

    def get_word_id(self, word: str) -> int:
        return self._rows.word_ids.get(word, -1)

    def get_label_id(self, label: str) -> int:
        if self._label_model and label in self.labels:
            return self.labels.index(label)
        return -1

    def get_subword_id(self, subword: str) -> int:
        return self._rows.ngram_id(subword)

    def get_subwords(self, word: str, on_unicode_error: str = _REPLACE) -> tuple[list[str], Array]:
        """The word, if it is known, and its n-grams; and their rows of the input matrix."""
        return self._rows.parts_of(word)

    def get_line(self, text: Any, on_unicode_error: str = _REPLACE) -> tuple[list[Any], list[Any]]:
        """A line's words and its known labels; or those of each of several lines."""
        if not isinstance(text, str):
            lines = [self.get_line(line) for line in text]
            return [words for words, _ in lines], [labels for _, labels in lines]
        prefix = self._label_model.prefix if self._label_model else LABEL_PREFIX
        tokens = tokenize(_line(text))
        del tokens[tokens.index(EOS) + 1 :]
        words = [token for token in tokens if not token.startswith(prefix)]
        labels = [token for token in tokens if self.get_label_id(token) >= 0]
        return words, labels

    # Vectors.

    def get_dimension(self) -> int:
        return self.file.arguments.dim

    def __getitem__(self, word: str) -> Array:
        return self.get_word_vector(word)

    def get_word_vector(self, word: str) -> Array:
        vector = self._word_calls.word_vector(word.encode())
        return self._rows.word_vector(word) if vector is None else vector

    def get_input_vector(self, ind: int) -> Array:
        return self._rows.vectors(np.array([ind]))[0]

    def get_sentence_vector(self, text: str) -> Array:
        """A classifier's hidden vector; otherwise the mean of the words' unit vectors."""
        line = _line(text)
        if self._label_model:
            vector = self._line_calls.hidden_vector(line.encode()) if self._line_calls else None
            return self.scorer.hidden_vector(line) if vector is None else vector
        vector = self._word_calls.sentence_vector(line.encode())
        return self._mean_direction(line) if vector is None else vector

    def _mean_direction(self, line: str) -> Array:
        vectors = np.array([self[word] for word in WHITESPACE.split(line)])
        if not vectors.any():
            return np.zeros(self.get_dimension(), np.float32)
        return unit(vectors[vectors.any(axis=1)]).mean(axis=0)

    def get_nearest_neighbors(
        self, word: str, k: int = 10, on_unicode_error: str = _REPLACE
    ) -> list[tuple[float, str]]:
        return self._nearest(self[word], k, [word], on_unicode_error)

    def get_analogies(
        self, wordA: str, wordB: str, wordC: str, k: int = 10, on_unicode_error: str = _REPLACE
    ) -> list[tuple[float, str]]:
        """Nearest A - B + C."""
        target = unit(self[wordA]) - unit(self[wordB]) + unit(self[wordC])
        return self._nearest(target, k, [wordA, wordB, wordC], on_unicode_error)

    def _nearest(self, target: Array, k: int, left_out: Sequence[str], errors: str) -> list[tuple[float, str]]:
        question = Question(target[None], [self.get_word_id(word) for word in left_out])
        (neighbours,) = rank(self.word_vectors.store, [question], k)
        return [(score, self.file.words.words.raw(row).decode(errors=errors)) for row, score in neighbours]

    # Matrices.

    def is_quantized(self) -> bool:
        return self._rows.is_quantised

    def _refuse_if_quantised(self) -> None:
        if self.is_quantized():
            raise DataError("Can't get quantized Matrix")

    def get_input_matrix(self) -> Array:
        self._refuse_if_quantised()
        return self._rows.vectors(np.arange(self._rows.count))

    def get_output_matrix(self) -> Array:
        self._refuse_if_quantised()
        return np.array(rows_of(self.file.output))

    def set_matrices(self, input_matrix: Array, output_matrix: Array) -> None:
        """They may have another dimension than the model had."""
        if self._label_model and self._label_model.has_idf:
            raise ValueError("the matrices of a classifier with --weighting tfidf cannot be replaced")
        inputs = np.array(input_matrix, np.float32, order="C")
        outputs = np.array(output_matrix, np.float32, order="C")
        dimension = inputs.shape[-1]
        fits = inputs.shape == (self._rows.count, dimension) and outputs.shape == (len(self.labels), dimension)
        if not fits or not dimension:
            raise ValueError("the matrices must have the rows of get_input_matrix and get_output_matrix, and one width")
        arguments = self.file.arguments._replace(dim=dimension)
        every_bucket = np.arange(arguments.buckets, dtype=np.int32)
        self._hold(dataclasses.replace(self.file, arguments=arguments, input=inputs, output=outputs, used=every_bucket))

    # A classifier's methods.

    def predict(
        self, text: Any, k: int = 1, threshold: float = 0.0, on_unicode_error: str = _REPLACE
    ) -> tuple[Any, Any]:
        """The labels of one line and their probabilities; or lists of those for several lines. A k of -1 is all."""
        if isinstance(text, str):
            labels, probabilities = self._predict_line(_line(text), k, threshold)
            return tuple(self._label_names(labels, on_unicode_error)), probabilities
        best = self.scorer.predict_lines("".join(map(_line, text)), k, threshold)
        names = [self._label_names(row, on_unicode_error) for row in best.labels.tolist()]
        return names, [row[: len(given)] for row, given in zip(best.probabilities, names)]

    def _predict_line(self, line: str, k: int, threshold: float) -> tuple[list[int], Array]:
        calls = self._line_calls
        found = calls.predict(line.encode(), self.scorer.most_labels(k), threshold) if calls else None
        if found:
            return found
        labels, probabilities = self.scorer.predict_lines(line, k, threshold)
        is_given = labels != NO_LABEL
        return labels[is_given].tolist(), probabilities[is_given].astype(np.float64)

    def _label_names(self, labels: list[int], errors: str) -> list[str]:
        if errors == _REPLACE:
            names = self.labels
            return [names[label] for label in labels if label != NO_LABEL]
        prefix = self.scorer.model.prefix
        spellings = self.file.labels.words
        return [prefix + spellings.raw(label).decode(errors=errors) for label in labels if label != NO_LABEL]

    def get_meter(self, path: Path, k: int = ALL_LABELS) -> _Meter:
        prefix = self.scorer.model.prefix
        lines = (
            ({prefix + label for label in truth}, [(prefix + label, probability) for label, probability in predicted])
            for truth, predicted in self.scorer.labelled_lines(path, k, threshold=0.0)
        )
        return _Meter(self.labels, lines)

    def test(self, path: Path, k: int = 1, threshold: float = 0.0) -> tuple[int, float, float]:
        """The number of lines, and the precision and recall at k."""
        tally = self.scorer.test_file(path, k, threshold)
        metrics = tally.metrics(self.scorer.labels, undefined=math.nan)
        return tally.documents, metrics.precision, metrics.recall

    def test_label(self, path: Path, k: int = 1, threshold: float = 0.0) -> dict[str, dict[str, float]]:
        tally = self.scorer.test_file(path, k, threshold)
        results = {}
        for label, bare_label in zip(self.labels, self.scorer.labels):
            metrics = tally.metrics([bare_label], undefined=math.nan)
            results[label] = {"precision": metrics.precision, "recall": metrics.recall, "f1score": metrics.f1}
        return results

    def quantize(
        self,
        input: Path | None = None,
        qout: bool = False,
        cutoff: int = 0,
        retrain: bool = False,
        epoch: int | None = None,
        lr: float | None = None,
        thread: int | None = None,
        verbose: int | None = None,
        dsub: int = 2,
        qnorm: bool = False,
    ) -> None:
        """Keep `cutoff` features, train those again on `input` if it is to `retrain`, and quantise their rows."""
        if self.is_quantized() or dsub < 1 or (retrain and not input):
            raise UsageError(
                "quantize needs a model that is not quantised, a dsub of 1 or more, and for retrain an input"
            )
        classifier = TextClassifier.supervised(self.scorer.model).pruned(cutoff or None)
        if retrain and input and 0 < cutoff < self._rows.count:
            asked = {"epoch": epoch or None, "lr": lr or None, "thread": thread or None, "verbose": verbose}
            flags = self._flags | {name: value for name, value in asked.items() if value is not None}
            classifier = _retrained(classifier, input, flags)
            self._flags = flags
        classifier = classifier.quantised(dsub, norms_apart=qnorm, output_width=_OUTPUT_WIDTH if qout else None)
        self._privacy |= classifier.label_model.privacy
        self._hold(classifier.label_model)

    def save_model(self, path: Path) -> None:
        path = os.fspath(path)
        file = self._label_model.as_fasttext() if self._label_model else self.file
        check_outputs([path], [])
        keep_private([path], self._privacy)
        with atomic_write(path) as stream:
            write_fasttext(stream, file)
