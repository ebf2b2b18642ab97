"""What a supervised classifier says of each labelled example, when it has learnt only from other examples."""

import dataclasses
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.classify.calibration import folds_of
from w2vcli.classify.classifier import TextClassifier
from w2vcli.classify.labels import LabelIds
from w2vcli.classify.ranking import NO_LABEL, BestLabels
from w2vcli.classify.scorer import LabelQuery
from w2vcli.classify.supervised_model import MODEL
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import Joined, PythonDocuments
from w2vcli.corpus.tokenizers import WORDS, Tokenizer
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.resources import Compute
from w2vcli.training.choices import Choices
from w2vcli.training.job import Training
from w2vcli.training.request import TrainingRequest
from w2vcli.training.settings import EpochSettings

FOLDS = 5
_MOST_RANKED = 256  # labels for an example; ranking thousands is slow, and the rest have next to no probability


class HeldOut(NamedTuple):
    """Some examples, and their likeliest labels by a classifier that has not learnt them."""

    examples: Array
    best: BestLabels
    learnt_labels: Array  # those that the classifier could have given


@dataclasses.dataclass(frozen=True)
class CrossValidation:
    """Each text has at least one of the `labels`. The same `seed` gives the same result on any number of threads."""

    texts: Sequence[str]
    labels: LabelIds
    tokenizer: Tokenizer | None
    compute: Compute
    seed: int

    def predictions(self) -> Iterator[HeldOut]:
        """A fold is passed over if the other folds have under two labels between them."""
        folds = self._folds()
        with report.progress("cross-validating", FOLDS, " folds") as advance:
            for fold in range(FOLDS):
                held_out = np.flatnonzero(folds == fold)
                others = np.flatnonzero(folds != fold)
                if len(held_out) and len(np.unique(self.labels.take(others).ids)) > 1:
                    yield from self._predicted(self._trained(others, advance), held_out)
                report.notice(f"fold {fold + 1}/{FOLDS}")

    def _folds(self) -> Array:
        """Texts with the same tokens share a fold, or else a wrong label's copy would vouch for it."""
        tokenizer = self.tokenizer or WORDS
        numbers: dict[int, int] = {}
        originals = np.empty(len(self.texts), np.int64)
        for example, text in enumerate(self.texts):
            tokens = text.tokens() if isinstance(text, Joined) else tokenizer.split(text)
            originals[example] = numbers.setdefault(hash(tuple(tokens)), len(numbers))
        shuffled = np.random.default_rng(self.seed).permutation(len(numbers))
        return folds_of(shuffled[originals], self.labels.firsts().ids, FOLDS)

    def _records(self, examples: Array) -> Iterator[dict[str, object]]:
        """A label is named by its number, so that no rule for reading labels applies a second time."""
        for example in examples.tolist():
            text = self.texts[example]
            labels = self.labels.between(example, example + 1).ids
            yield {"text": text.tokens() if isinstance(text, Joined) else text, "label": list(map(str, labels))}

    def _trained(self, examples: Array, advance: Callable[[float], object]) -> TextClassifier:
        request = TrainingRequest(
            model=MODEL,
            choices=Choices(seed=self.seed, deterministic=True).filled_from(MODEL.implied),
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
