"""`load` and `train`."""

import dataclasses
import functools
import os
from collections.abc import Callable
from typing import Any

from w2vcli.api.arguments import Corpus, Path, options_of
from w2vcli.api.classifier import Classifier
from w2vcli.api.jobs import convert, cooc, info, phrases, vocab
from w2vcli.api.model import Documents, Model
from w2vcli.api.options import Options
from w2vcli.runtime import report, system
from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.vectors.embedding import Embedding
from w2vcli.vectors.embedding_file import ModelFile, is_classifier

__all__ = [
    "load",
    "train",
    "vocab",
    "cooc",
    "phrases",
    "convert",
    "info",
    "Model",
    "Documents",
    "Classifier",
    "Epoch",
    "DataError",
    "UsageError",
]


class Epoch:
    """What `on_epoch` gets: the `number` of the epoch that has just ended, from 1, and its mean `loss`."""

    def __init__(self, number: int, loss: float | None, snapshot: Callable[[], Embedding]) -> None:
        self.number, self.loss, self._snapshot = number, loss, snapshot

    @functools.cached_property
    def model(self) -> Any:
        """A copy of the `Model` or `Classifier` so far. It is made only if it is asked for, which must be at once."""
        return _public(self._snapshot(), [])


def _public(embedding: Embedding, history: list[float | None]) -> Model | Classifier:
    if embedding.classifier is None:
        return Model(embedding, history=history)
    from w2vcli.classify.supervised.classifier import SupervisedClassifier

    return Classifier(SupervisedClassifier(embedding.classifier), history)


def load(
    path: Path, *, limit: int | None = None, lang: str | None = None, vectors: bool = False, **reading: str
) -> Any:
    """Open a model or any vector file as a `Model`, and a classifier, ours or fastText's, as a `Classifier`.

    With `vectors`, a supervised classifier gives its word vectors. `reading` takes `encoding`, `errors` and
    `tokenizer`.
    """
    options = options_of(reading, limit=limit)
    if not (vectors or limit) and is_classifier(os.fspath(path)):
        from w2vcli.classify.supervised.classifier import open_classifier

        return Classifier(open_classifier(os.fspath(path)))
    # A program may keep a model while it writes a new one under the same name.
    file = ModelFile(os.fspath(path), options.reading(), options.number("limit"), mapped=system.REPLACES_MAPPED_FILES)
    return Model(dataclasses.replace(file.open(), classifier=None), lang)


def train(
    corpus: Corpus | None = None, model: str = "sgns", *, output: Path | None = None, init: Model | Path | None = None,
    on_epoch: Callable[[Epoch], object] | None = None, quiet: bool = True, **options: object,
) -> Any:  # fmt: skip
    """Train a `Model` or, with "supervised", a `Classifier`.

    The corpus is a path, some `pathlib` paths, a pandas or Polars column or frame, or any iterable of strings, of
    records, or of lists of tokens, which may be whole numbers. It is read once.

    The options are the flags of `w2vcli train`, such as `min_count=2`. With `output`, the model is also saved. `init`
    is a model to go on from, and is left as it is. `on_epoch` gets each `Epoch`, and stops the run by returning True.
    """
    from w2vcli.corpus.sources import source_of
    from w2vcli.training.job import training_for

    source, path = None if corpus is None else source_of(corpus), os.fspath(output) if output else None
    start = init._embedding if isinstance(init, Model) else init
    with report.speaking(not quiet):
        training = training_for(source, model, path, Options(options | {"init": start}))
        embedding = training.run_and_save(
            lambda epoch: on_epoch and on_epoch(Epoch(epoch.number, epoch.loss, training.snapshot))
        )
    return _public(embedding, training.history)
