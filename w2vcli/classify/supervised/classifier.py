"""A supervised classifier, ours or fastText's, on a stream of documents."""

import dataclasses
import os
from collections.abc import Iterator

from w2vcli.api.options import Options
from w2vcli.classify.predictions import Answers, Labeller, limits_of
from w2vcli.classify.supervised.predictor import Predictor
from w2vcli.corpus.batches import Batch, document_batches
from w2vcli.corpus.detection import format_of_file
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import Documents, Source
from w2vcli.corpus.tokenizers import TOKENIZERS
from w2vcli.formats.label_model import LabelModel
from w2vcli.runtime.errors import UsageError
from w2vcli.vectors.embedding_file import open_label_model

_BATCH_BYTES, _MOST_SCORES = 1 << 18, 1 << 26


def _is_lines(source: Source, reading: Reading) -> bool:
    """Whether it is known to be lines of text, with or without labels. What a pipe holds shows only as it is read."""
    if isinstance(source, Documents):
        return False
    paths = {piece.path for piece in source}
    if not reading.input_format and any(path == "-" or not os.path.isfile(path) for path in paths):
        return False
    return all(format_of_file(path, reading) in ("lines", "fasttext") for path in paths)


class SupervisedClassifier:
    def __init__(self, model: LabelModel, guess: bool = False) -> None:
        """With `guess` it answers as fastText does.

        A line with no known word then gets the labels of an empty line, and a lone CR is a space.
        """
        self.model, self.labels, self.predictor, self._guess = model, list(model.labels.words), Predictor(model), guess
        self.fields = model.fields

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.model, self._guess)

    def answers(self, source: Source, options: Options, with_truths: bool) -> Iterator[Answers]:
        (k, threshold), reading, pool = limits_of(options), options.reading(), options.compute().resources().pool
        if reading.tokenizer not in (None, TOKENIZERS[self.model.tokenizer]) or "lang" in options:
            raise UsageError(f"this classifier reads one language, and only with --tokenizer {self.model.tokenizer}")
        prefix = options.get("label_prefix", self.model.prefix or reading.label_prefix)
        reading = dataclasses.replace(
            reading,
            tokenizer=TOKENIZERS[self.model.tokenizer],
            labelled=True,
            label_prefix=prefix,
            cr_is_space=self._guess,
        )
        if not with_truths and prefix == self.model.prefix and _is_lines(source, reading):
            reading = dataclasses.replace(reading, input_format="lines")  # the predictor drops labels far faster

        def answer(batch: Batch) -> Answers:
            return Answers(
                batch.ids,
                batch.labels,
                *self.predictor.predict(batch.text(), batch.tokenizer, k, threshold, self._guess),
            )

        size = max(min(_BATCH_BYTES, _MOST_SCORES // min(k, len(self.labels))), 1)
        for batches in document_batches(source, reading, size, 4 * pool.threads):
            yield from pool.stream(answer, batches) if len(batches) > 1 else map(answer, batches)

    def save(self, path: str, format: str) -> None:
        self.model.save(path, format)


def open_classifier(path: str) -> Labeller:
    if model := open_label_model(path):
        return SupervisedClassifier(model)
    from w2vcli.classify.fitted import Classifier

    return Classifier.load(path)
