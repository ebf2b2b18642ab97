"""What a supervised classifier says of each labelled example, when it has learnt only from other examples."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.classify.calibration import folds_of
from w2vcli.classify.classifier import TextClassifier
from w2vcli.classify.labels import LabelIds
from w2vcli.classify.ranking import NO_LABEL, BestLabels
from w2vcli.classify.scorer import LabelQuery
from w2vcli.classify.supervised.defaults import has_short_documents
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import Joined, PythonDocuments
from w2vcli.corpus.tokenizers import WORDS, Tokenizer
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.resources import Compute
from w2vcli.training.choices import Choices
from w2vcli.training.job import Training
from w2vcli.training.models import model_type
from w2vcli.training.request import TrainingRequest
from w2vcli.training.settings import EpochSettings
from w2vcli.training.summary import CorpusSummary

_FOLDS = 5
_FOLDS_OF_SMALL_CORPUS = 10  # it can less afford to lose a fifth of its examples, and is quick to learn
_SMALL_CORPUS = 500_000  # tokens
# Above training's default, so that each n-gram of a short text speaks for its labels, and a hard example's right
# label keeps more probability than a wrong one.
_SUBWORD_DROPOUT = 0.8
_MOST_RANKED = 256  # labels for an example; ranking thousands is slow, and the rest have next to no probability


class HeldOut(NamedTuple):
    """Some examples, and their likeliest labels by a classifier that has not learnt them."""

    examples: Array
    best: BestLabels
    learnt_labels: Array  # those that the classifier could have given


def _originals_and_size(texts: Sequence[str], tokenizer: Tokenizer) -> tuple[Array, CorpusSummary]:
    """The array has a number for each text, which is the same for texts with the same tokens."""
    numbers: dict[int, int] = {}
    originals = np.empty(len(texts), np.int64)
    token_count = 0
    for example, text in enumerate(texts):
        tokens = text.tokens() if isinstance(text, Joined) else tokenizer.split(text)
        originals[example] = numbers.setdefault(hash(tuple(tokens)), len(numbers))
        token_count += len(tokens)
    return originals, CorpusSummary(documents=len(texts), tokens=token_count)


class CrossValidation:
    """Each text has at least one of the `labels`. The same `seed` gives the same result on any number of threads.

    Copies share a fold, or else the copy of a wrongly labelled text would vouch for it.
    """

    def __init__(
        self, texts: Sequence[str], labels: LabelIds, tokenizer: Tokenizer | None, compute: Compute, seed: int
    ) -> None:
        self.texts = texts
        self.labels = labels
        self.tokenizer = tokenizer
        self.compute = compute
        originals, size = _originals_and_size(texts, tokenizer or WORDS)
        self.fold_count = _FOLDS_OF_SMALL_CORPUS if size.tokens < _SMALL_CORPUS else _FOLDS
        shuffled = np.random.default_rng(seed).permutation(len(texts))
        self._folds = folds_of(shuffled[originals], labels.firsts().ids, self.fold_count)
        dropout = _SUBWORD_DROPOUT if has_short_documents(size) else None
        self._model = model_type("supervised")
        self._choices = Choices(seed=seed, deterministic=True, dropout=dropout).filled_from(self._model.implied)

    def predictions(self) -> Iterator[HeldOut]:
        """A fold is passed over if the other folds have under two labels between them."""
        with report.progress("cross-validating", self.fold_count, " folds") as advance:
            for fold in range(self.fold_count):
                held_out = np.flatnonzero(self._folds == fold)
                others = np.flatnonzero(self._folds != fold)
                if len(held_out) and len(np.unique(self.labels.take(others).ids)) > 1:
                    yield from self._predicted(self._trained(others, advance), held_out)
                report.notice(f"fold {fold + 1}/{self.fold_count}")

    def _records(self, examples: Array) -> Iterator[dict[str, object]]:
        """A label is named by its number, so that no rule for reading labels applies a second time."""
        for example in examples.tolist():
            text = self.texts[example]
            labels = self.labels.between(example, example + 1).ids
            yield {"text": text.tokens() if isinstance(text, Joined) else text, "label": list(map(str, labels))}

    def _trained(self, examples: Array, advance: Callable[[float], object]) -> TextClassifier:
        request = TrainingRequest(
            model=self._model,
            choices=self._choices,
            reading=Reading(tokenizer=self.tokenizer, exact_labels=True),
            compute=self.compute,
            sources={"": PythonDocuments(self._records(examples))},
        )
        # Its notices and warnings would name places in the fold, and not in the user's corpus.
        with report.speaking(False), warnings.catch_warnings(), Training(request) as training:
            warnings.simplefilter("ignore")
            settings = training.initialise_weights()
            assert isinstance(settings, EpochSettings)
            share_of_fold = 1 / settings.epochs

            def show_epoch(epoch: object) -> None:
                advance(share_of_fold)

            training.train_epochs(on_epoch=show_epoch)
            classifier = training.result()
        assert isinstance(classifier, TextClassifier)
        return classifier

    def _predicted(self, classifier: TextClassifier, examples: Array) -> Iterator[HeldOut]:
        learnt_labels = np.array([int(label) for label in classifier.labels])
        texts = PythonDocuments(self.texts[example] for example in examples.tolist())
        for predictions in classifier.predict(texts, Reading(), self.compute, LabelQuery(k=_MOST_RANKED)):
            records = predictions.records
            places = predictions.labels
            labels = np.where(places == NO_LABEL, NO_LABEL, learnt_labels[places])
            batch = examples[records.first : records.first + len(records)]
            yield HeldOut(batch, BestLabels(labels, predictions.probabilities), learnt_labels)
