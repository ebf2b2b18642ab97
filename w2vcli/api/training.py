"""`load` and `train`."""

import functools
import os
from collections.abc import Callable, Sequence
from typing import Any

from w2vcli.api.arguments import Corpus, Path, optional_path, optional_source, options_of
from w2vcli.api.classifier import Classifier
from w2vcli.api.model import Model
from w2vcli.api.options import Options
from w2vcli.files.opening import open_model
from w2vcli.runtime import report, system
from w2vcli.search.collection import Collection
from w2vcli.vectors.encoder import Encoder
from w2vcli.vectors.loading import ModelFile, is_classifier


class Epoch:
    """What `on_epoch` gets: the `number` of the epoch that has just ended, from 1, and its mean `loss`."""

    def __init__(self, number: int, loss: float | None, snapshot: Callable[[], object]) -> None:
        self.number = number
        self.loss = loss
        self._snapshot = snapshot

    @functools.cached_property
    def model(self) -> Any:
        """A copy of the `Model` or `Classifier` so far. It is made only if it is asked for, which must be at once."""
        return _public(self._snapshot(), [])


def _public(trained: Any, history: Sequence[float | None]) -> Model | Classifier:
    if isinstance(trained, Encoder | Collection):
        return Model(trained, history=history)
    return Classifier(trained, list(history))


def load(
    path: Path, *, limit: int | None = None, lang: str | None = None, vectors: bool = False, **reading: str
) -> Any:
    """Open a model or any vector file as a `Model`, and a classifier, ours or fastText's, as a `Classifier`.

    With `vectors`, a supervised classifier gives its word vectors. `reading` takes `encoding`, `errors` and
    `tokenizer`.
    """
    path = os.fspath(path)
    options = options_of(reading, limit=limit)
    if not (vectors or limit) and is_classifier(path):
        from w2vcli.classify.classifier import TextClassifier

        return Classifier(TextClassifier.load(path))
    checked = options.reading()
    # A program may keep a model while it writes a new one under the same name.
    file = ModelFile(path, checked, checked.tokenizer, options.number("limit"), mapped=system.REPLACES_MAPPED_FILES)
    return Model(open_model(file), lang)


def train(
    corpus: Corpus | None = None,
    model: str = "sgns",
    *,
    output: Path | None = None,
    init: Model | Path | None = None,
    on_epoch: Callable[[Epoch], object] | None = None,
    quiet: bool = True,
    **options: object,
) -> Any:
    """Train a `Model` or, with "supervised", a `Classifier`.

    The corpus is a path, some `pathlib` paths, a pandas or Polars column or frame, or any iterable of strings, of
    records, or of lists of tokens, which may be whole numbers. It is read once.

    The options are the flags of `w2vcli train`, such as `min_count=2`. With `output`, the model is also saved. `init`
    is a model to go on from, and is left as it is. `on_epoch` gets each `Epoch`, and stops the run by returning True.
    """
    from w2vcli.api.training_job import model_of, run_and_save, training_for
    from w2vcli.training.loop import EndedEpoch

    def snapshot() -> object:
        return model_of(training.snapshot())

    def tell_caller(ended: EndedEpoch) -> object:
        return on_epoch(Epoch(ended.number, ended.loss, snapshot)) if on_epoch else None

    start = init._encoder if isinstance(init, Model) else init
    given = Options(options | {"init": start})
    with report.speaking(not quiet):
        training = training_for(optional_source(corpus, given), model, optional_path(output), given)
        trained = run_and_save(training, tell_caller)
    return _public(trained, training.history)
