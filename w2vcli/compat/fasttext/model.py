"""The model of fastText's Python module."""

import dataclasses
import functools
import math
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from w2vcli.api.options import Options
from w2vcli.classify.predictions import Answers, Tally
from w2vcli.classify.supervised.classifier import SupervisedClassifier
from w2vcli.corpus.catalog import BETWEEN_LABELS
from w2vcli.corpus.sources import list_pieces
from w2vcli.corpus.tokenizers import TOKENIZERS, WHITESPACE
from w2vcli.formats.atomic import atomic_write, check_outputs, keep_private
from w2vcli.formats.fasttext import FastTextFile, write_fasttext
from w2vcli.formats.label_model import LabelModel
from w2vcli.formats.ngrams import ngram_hash, spelt_ngrams
from w2vcli.formats.privacy import Privacy
from w2vcli.formats.quantised import Quantised, rows_of
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array, unit
from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.vectors.fasttext_form import words_of
from w2vcli.vectors.ranking import Question, rank
from w2vcli.vectors.vectors import Vectors

EOS, BOW, EOW = "</s>", "<", ">"
Path = str | os.PathLike[str]
# fastText's names for a file's arguments, in the order in which `dump` prints them.
ARGUMENTS = {
    "dim": "dim", "ws": "window", "epoch": "epochs", "minCount": "min_count", "neg": "negative",
    "wordNgrams": "word_ngrams", "loss": "loss", "model": "model", "bucket": "buckets", "minn": "shortest",
    "maxn": "longest", "lrUpdateRate": "rate_interval", "t": "sample",
}  # fmt: skip
_ADDED = 1e-5  # to a probability, by fastText, before it takes the logarithm


def tokenize(text: str) -> list[str]:
    return WHITESPACE.split(text.replace("\n", f" {EOS} "))


def _line(text: str) -> str:
    if "\n" in text:
        raise ValueError("predict processes one line at a time (remove '\\n')")
    return text + "\n"


class _FastText:
    def __init__(self, file: FastTextFile, privacy: Privacy, given: dict[str, Any] | None = None) -> None:
        self._privacy = privacy
        self._file = file
        vars(self).update(given or {}, **{theirs: getattr(file.arguments, ours) for theirs, ours in ARGUMENTS.items()})

    def _replace(self, file: FastTextFile) -> None:
        self._file = file
        for name in ("_classifier", "_table", "_bucket_rows", "_word_ids", "words", "labels"):
            vars(self).pop(name, None)

    @functools.cached_property
    def _classifier(self) -> SupervisedClassifier:
        if not isinstance(self._file, LabelModel):
            raise DataError("Model needs to be supervised for prediction!")
        return SupervisedClassifier(self._file, guess=True)

    @functools.cached_property
    def _table(self) -> Vectors:
        return words_of(self._file)

    @functools.cached_property
    def _bucket_rows(self) -> Array:
        rows = np.full(self._file.arguments.buckets, -1, np.int32)
        rows[self._file.used] = self._file.words.size + np.arange(len(self._file.used))
        return rows

    @functools.cached_property
    def _word_ids(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    @functools.cached_property
    def words(self) -> list[str]:
        return list(self._file.words.words)

    @functools.cached_property
    def labels(self) -> list[str]:
        """For a model of words, its words."""
        return (
            [self._file.prefix + label for label in self._file.labels.words]
            if isinstance(self._file, LabelModel)
            else self.words
        )

    def __contains__(self, word: str) -> bool:
        return word in self._word_ids

    def __getitem__(self, word: str) -> Array:
        return self.get_word_vector(word)

    def is_quantized(self) -> bool:
        return isinstance(self._file.input, Quantised)

    def get_dimension(self) -> int:
        return self._file.arguments.dim

    def get_words(self, include_freq: bool = False) -> Any:
        return (list(self.words), np.array(self._file.words.counts)) if include_freq else list(self.words)

    def get_labels(self, include_freq: bool = False) -> Any:
        counts = (self._file.labels if isinstance(self._file, LabelModel) else self._file.words).counts
        return (list(self.labels), np.array(counts)) if include_freq else list(self.labels)

    def get_word_id(self, word: str) -> int:
        return self._word_ids.get(word, -1)

    def get_label_id(self, label: str) -> int:
        return self.labels.index(label) if isinstance(self._file, LabelModel) and label in self.labels else -1

    def get_subword_id(self, subword: str) -> int:
        return self._file.words.size + ngram_hash(subword.encode()) % self._file.arguments.buckets

    def get_subwords(self, word: str) -> tuple[list[str], Array]:
        """The word, if it is known, and its n-grams; and their rows of the input matrix."""
        given, size = self._file.arguments, self._file.words.size
        parts = spelt_ngrams(word, given.shortest, given.longest) if given.buckets and word != EOS else []
        found = [(word, self._word_ids[word])] if word in self else []
        found += [(part, self.get_subword_id(part)) for part in parts]
        if self.is_quantized():  # whose matrix has only the buckets that were kept
            found = [(part, row if row < size else int(self._bucket_rows[row - size])) for part, row in found]
        return [part for part, row in found if row >= 0], np.array([row for _, row in found if row >= 0], np.int64)

    def _rows(self, ids: Array) -> Array:
        if (size := self._file.words.size) + len(
            self._file.used
        ) == size + self._file.arguments.buckets or self.is_quantized():
            return rows_of(self._file.input, ids)
        rows = np.where(ids < size, ids, self._bucket_rows.take(ids - size, mode="clip"))
        return rows_of(self._file.input, rows) * (rows >= 0)[:, None]

    def get_input_vector(self, ind: int) -> Array:
        return self._rows(np.array([ind]))[0]

    def get_word_vector(self, word: str) -> Array:
        rows = self._rows(self.get_subwords(word)[1])
        return rows.sum(axis=0) / np.float32(max(len(rows), 1))

    def get_sentence_vector(self, text: str) -> Array:
        """A classifier's hidden vector; otherwise the mean of the words' unit vectors."""
        if isinstance(self._file, LabelModel):
            predictor = self._classifier.predictor
            return predictor.hidden(predictor.features(_line(text).encode(), TOKENIZERS[self._file.tokenizer]))[
                0, : self.get_dimension()
            ]
        vectors = [unit(vector) for vector in map(self.get_word_vector, WHITESPACE.split(_line(text))) if vector.any()]
        return np.mean(vectors, axis=0) if vectors else np.zeros(self.get_dimension(), np.float32)

    def _nearest(self, probe: Array, k: int, asked: Sequence[str]) -> list[tuple[float, str]]:
        question = Question(probe[None], [self.get_word_id(word) for word in asked])
        return [(score, self.words[row]) for row, score in next(rank(self._table.store, [question], k))]

    def get_nearest_neighbors(self, word: str, k: int = 10) -> list[tuple[float, str]]:
        return self._nearest(self[word], k, [word])

    def get_analogies(self, wordA: str, wordB: str, wordC: str, k: int = 10) -> list[tuple[float, str]]:
        """Nearest A - B + C."""
        return self._nearest(unit(self[wordA]) - unit(self[wordB]) + unit(self[wordC]), k, [wordA, wordB, wordC])

    def _dense(self, matrix: Array | Quantised) -> Array:
        if isinstance(matrix, Quantised):
            raise DataError("Can't get quantized Matrix")
        return matrix

    def get_input_matrix(self) -> Array:
        self._dense(self._file.input)
        return self._rows(np.arange(self._file.words.size + self._file.arguments.buckets))

    def get_output_matrix(self) -> Array:
        self._dense(self._file.input)
        return np.array(self._dense(self._file.output))

    def set_matrices(self, input_matrix: Array, output_matrix: Array) -> None:
        inputs, outputs, file = np.array(input_matrix, np.float32), np.array(output_matrix, np.float32), self._file
        if (inputs.shape, outputs.shape) != (
            (file.words.size + file.arguments.buckets, file.arguments.dim),
            (len(self.labels), file.arguments.dim),
        ):
            raise ValueError("the matrices must have the shapes of get_input_matrix and get_output_matrix")
        self._replace(
            dataclasses.replace(
                file, input=inputs, output=outputs, used=np.arange(file.arguments.buckets, dtype=np.int32)
            )
        )

    def get_line(self, text: Any) -> tuple[list[Any], list[Any]]:
        """A line's words and its known labels; or those of each of several lines."""
        if isinstance(text, list):
            words, labels = zip(*map(self.get_line, text)) if text else ((), ())
            return list(words), list(labels)
        prefix, tokens = getattr(self._file, "prefix", "__label__"), tokenize(_line(text))
        return [own for own in tokens if not own.startswith(prefix)], [
            own for own in tokens if self.get_label_id(own) >= 0
        ]

    def _most(self, k: int) -> int:
        if k < 1 and k != -1:
            raise ValueError("k needs to be 1 or higher!")
        return len(self.labels) if k == -1 else k

    def predict(self, text: Any, k: int = 1, threshold: float = 0.0) -> tuple[Any, Any]:
        """The labels of one line and their probabilities; or lists of those for a list of lines. A k of -1 is all."""
        lines, classifier = text if isinstance(text, list) else [text], self._classifier
        data = "".join(map(_line, lines)).encode()
        labels, chances = classifier.predictor.predict(
            data, TOKENIZERS[classifier.model.tokenizer], self._most(k), threshold, guess=True
        )
        names = [[self.labels[label] for label in row if label >= 0] for row in labels.tolist()]
        shares = [row[: len(own)] + np.float32(_ADDED) for row, own in zip(chances, names)]
        return (names, shares) if isinstance(text, list) else (tuple(names[0]), shares[0].astype(np.float64))

    def _answers(self, path: Path, k: int, threshold: float, with_truths: bool) -> Iterator[Answers]:
        options = Options(
            {
                "k": self._most(k),
                "threshold": min(max(threshold, 0), 1),
                "input_format": "fasttext",
                "errors": "replace",
            }
        )
        for answers in self._classifier.answers(list_pieces([os.fspath(path)]), options, with_truths):
            yield answers._replace(chances=answers.chances + np.float32(_ADDED))

    def _tally(self, path: Path, k: int, threshold: float) -> Tally:
        """As fastText does, it leaves out labels that it does not know, and lines with no other."""
        tally, names = Tally(), self._classifier.labels
        known = set(names)
        for answers in self._answers(path, k, threshold, with_truths=True):
            for truth, pairs in zip(answers.truths(), answers.named(names)):
                if wanted := known.intersection(truth.split(BETWEEN_LABELS)):
                    tally.add(wanted, [label for label, _ in pairs])
        return tally

    def test(self, path: Path, k: int = 1, threshold: float = 0.0) -> tuple[int, float, float]:
        """The number of lines, and the precision and recall at k."""
        tally = self._tally(path, k, threshold)
        return tally.documents, *tally.shares(self._classifier.labels, math.nan)[:2]

    def test_label(self, path: Path, k: int = 1, threshold: float = 0.0) -> dict[str, dict[str, float]]:
        tally, kinds = self._tally(path, k, threshold), ("precision", "recall", "f1score")
        return {
            label: dict(zip(kinds, tally.shares([bare], math.nan)))
            for label, bare in zip(self.labels, self._classifier.labels)
        }

    def quantize(
        self, input: Path | None = None, qout: bool = False, cutoff: int = 0, retrain: bool = False,
        epoch: int | None = None, lr: float | None = None, thread: int | None = None, verbose: int | None = None,
        dsub: int = 2, qnorm: bool = False,
    ) -> None:  # fmt: skip
        """Keep `cutoff` features, train those again on `input` if it is to `retrain`, and quantise their rows."""
        from w2vcli.classify.supervised.shrinking import pruned, quantised, retrained

        if self.is_quantized() or dsub < 1 or (retrain and not input):
            raise UsageError(
                "quantize needs a model that is not quantised, a dsub of 1 or more, and for retrain an input"
            )
        model = pruned(self._classifier.model, cutoff or None)
        if retrain and cutoff and input:
            given = {
                "epochs": epoch or model.arguments.epochs,
                "lr": lr or vars(self).get("lr", 0.05),
                "threads": thread,
            }
            self._privacy |= Privacy.of([os.fspath(input)])
            with report.speaking(bool(verbose)):
                model = retrained(model, list_pieces([os.fspath(input)]), Options(given))
        output = quantised(rows_of(model.output), 2, qnorm) if qout else model.output
        self._replace(dataclasses.replace(model, input=quantised(rows_of(model.input), dsub, qnorm), output=output))

    def save_model(self, path: Path) -> None:
        file = self._file.as_fasttext() if isinstance(self._file, LabelModel) else self._file
        check_outputs([os.fspath(path)], [])
        keep_private([os.fspath(path)], self._privacy)
        with atomic_write(os.fspath(path)) as stream:
            write_fasttext(stream, file)
