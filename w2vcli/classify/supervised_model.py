"""A classifier of texts, after fastText's (Joulin et al., 2017): label scores = B (Σ x_f A_f) + b.

The features f are words, and hashed n-grams of words and of characters. A has a row for each feature, and B for each
label. The weights x are tf-idf, of length 1. With `--weighting counts` they are fastText's mean, and there is no b.

This is its `ModelType`. It lies above `supervised/`, which has its parts, because it makes a `TextClassifier` of them.

Under tf-idf, `--loss ova` is a squared hinge, as in a support vector machine. With many labels the logistic loss hardly
feels a wrong label until it is likely, and so gives rare features too much credit.
"""

import dataclasses
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING

from w2vcli.classify.classifier import TextClassifier
from w2vcli.classify.label_classes import CorpusClasses
from w2vcli.classify.labels import count_labels, report_labels, report_scarce_labels, unlabelled_documents
from w2vcli.classify.supervised.defaults import (
    MULTI_LABEL_MEAN,
    default_buckets,
    default_epochs,
    default_settings,
    uses_hinge,
)
from w2vcli.classify.supervised.guessing import NoGuesses, guessed_labels
from w2vcli.classify.supervised.start import chosen_words, untrained
from w2vcli.classify.supervised.static_features import FeatureCorpus, StaticFeatures, with_vector_rows, word_rate
from w2vcli.classify.supervised.static_scorer import StaticScorer
from w2vcli.classify.supervised.trainer import Guesses, Lessons, SupervisedTrainer
from w2vcli.classify.supervised.tuning import tuned
from w2vcli.corpus.tokenizers import WHITESPACE, WORDS, Tokenizer
from w2vcli.formats.label_model import METHOD, LabelModel
from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError, UsageError, shown
from w2vcli.runtime.resources import Resources
from w2vcli.training.choices import Choices
from w2vcli.training.data import TrainingData
from w2vcli.training.model_type import ModelType, Traits
from w2vcli.training.settings import SupervisedSettings
from w2vcli.training.summary import CorpusSummary
from w2vcli.training.trainer import Trainer
from w2vcli.vectors.encoder import Encoder
from w2vcli.vectors.origin import Origin

if TYPE_CHECKING:
    from w2vcli.training.cluster.workers import WorkerPool


def _gives_features(start: Encoder | None, choices: Choices) -> bool:
    """Whether the model of --init goes into the classifier. Any other only gives the words their first rows."""
    return start is not None and start.kind == "static" and choices.weighting != "counts"


class _Preparation:
    """What comes before a run's first epoch: its labels and its words, the search of --tune, and its first weights."""

    def __init__(self, settings: SupervisedSettings, data: TrainingData, resources: Resources) -> None:
        self._data = data
        self._resources = resources
        self._classes = CorpusClasses(data.catalog, data.reading)
        self._classes.report()
        self._labels = count_labels(self._classes.catalog, data.corpus.name, settings.min_label_count)
        report_labels(self._labels)
        report_scarce_labels(self._labels)
        self.lessons = self._read_lessons()
        self._corpus = self.lessons.training.corpus
        if self.lessons.static and data.choices.lr is None:
            settings = dataclasses.replace(settings, lr=word_rate(self._labels))
        self._pretrained = None
        if data.start and not self.lessons.static:
            self._pretrained = data.start.words[data.start.language(None)]
        self._words = chosen_words(self._corpus, data.word_filter, self._pretrained)
        self._last_start: dict[SupervisedSettings, LabelModel] = {}  # at most one, since each is a whole model
        self.lessons = self.lessons._replace(guesses=self._guesses(settings))
        self.settings = self._with_epochs(settings)
        if data.choices.tune is not None:
            self.settings = self._tuned(self.settings, data.choices.tune)
        self.start = self._untrained(self.settings)

    def _read_lessons(self) -> Lessons:
        data = self._data
        corpus = dataclasses.replace(data.corpus, catalog=self._classes.catalog)
        valid = data.valid and dataclasses.replace(data.valid, catalog=self._classes.matched(data.valid.catalog))
        if not data.start or not _gives_features(data.start, data.choices):
            return Lessons(FeatureCorpus(corpus), FeatureCorpus(valid) if valid else None)
        tokenizer = data.reading.tokenizer or WORDS
        static, training = StaticFeatures.fitted(
            data.start.for_inference(), corpus, self._labels, tokenizer, self._resources
        )
        return Lessons(training, static.read(valid, tokenizer, self._resources) if valid else None, static)

    def _guesses(self, settings: SupervisedSettings) -> Guesses | None:
        """For the documents with no label. Those that fastText would leave out are left out of its model."""
        catalog = self._corpus.catalog
        unlabelled = unlabelled_documents(catalog)
        if not len(unlabelled):
            return None
        documents = f"{report.counted(len(unlabelled), 'document')} with no label"
        left_out = f"left out {documents}, such as {catalog.place(int(unlabelled[0]))}"
        if settings.weighting != "tfidf":
            report.warn(left_out)
            return None
        try:
            guesses = guessed_labels(settings, self._untrained(settings), self.lessons.training, self._resources)
        except NoGuesses as reason:
            report.warn(f"{left_out}: {reason}")
            return None
        count = len(guesses.documents)
        part = "" if count == len(unlabelled) else f"{count:,} of the "
        report.notice(f"learning also from {part}{documents}, by guessing their labels")
        return guesses

    def _with_epochs(self, settings: SupervisedSettings) -> SupervisedSettings:
        """The default of --epochs follows the documents that are learnt from."""
        if self._data.choices.epochs is not None:
            return settings
        catalog = self._corpus.catalog
        documents = catalog.count - len(unlabelled_documents(catalog))
        if self.lessons.guesses:
            documents += len(self.lessons.guesses.documents)
        is_hinge = uses_hinge(settings.weighting, settings.loss)
        return dataclasses.replace(settings, epochs=default_epochs(documents, is_hinge))

    def _untrained(self, settings: SupervisedSettings) -> LabelModel:
        """Building it takes a pass over the corpus, so it is kept while only the epochs, rate and dropout change."""
        without_sgd = dataclasses.replace(settings, epochs=0, lr=0.0, dropout=0.0)
        if without_sgd not in self._last_start:
            self._last_start = {without_sgd: self._build_start(without_sgd)}
        model = self._last_start[without_sgd]
        arguments = model.arguments._replace(epochs=settings.epochs)
        return dataclasses.replace(model, arguments=arguments, settings=settings.record())

    def _build_start(self, settings: SupervisedSettings) -> LabelModel:
        in_subspace = self._data.imitates_tool  # fastText's default dimension takes no account of the labels
        model = untrained(
            settings, self._corpus, self._words, self._labels, self._pretrained, self._resources.pool, in_subspace
        )
        if self.lessons.static:
            model = with_vector_rows(model, self.lessons.static.encoder.dimension)
        return dataclasses.replace(model, prefix=self._data.reading.label_prefix, fields=self._classes.stored_fields())

    def _tuned(self, first: SupervisedSettings, seconds: float) -> SupervisedSettings:
        choices = self._data.choices
        label = self._label_to_tune_for()
        fixed = choices.given()
        if self._pretrained:
            fixed.add("dim")

        def run_trial(settings: SupervisedSettings, time_is_up: Callable[[], bool]) -> float:
            settings = self._with_buckets(settings)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # the last run gives them
                start = self._untrained(settings)
                trainer = SupervisedTrainer(settings, start, self.lessons, self._resources)
            return trainer.trial_score(choices.tune_k or 1, label, time_is_up)

        return self._with_buckets(tuned(first, fixed, seconds, run_trial))

    def _label_to_tune_for(self) -> int | None:
        label = self._data.choices.tune_label
        if not label:
            return None
        if label not in self._labels.words:
            raise DataError(f"{self._corpus.name}: has no label {shown(label)} to tune for")
        return self._labels.words.index(label)

    def _with_buckets(self, settings: SupervisedSettings) -> SupervisedSettings:
        """A trial may turn n-grams on or off, and the default of --buckets follows that."""
        if self._data.choices.buckets is not None:
            return settings
        is_tfidf = settings.weighting == "tfidf"
        buckets = default_buckets(self._data.summary, is_tfidf, settings.subwords, settings.word_ngrams)
        return dataclasses.replace(settings, buckets=buckets)


class Supervised(ModelType[SupervisedSettings]):
    name = METHOD
    implied = Choices(min_count=1)
    tokenizer = WORDS

    def defaults(self, choices: Choices, corpus: CorpusSummary) -> SupervisedSettings:
        if choices.loss == "ns+hs":
            raise UsageError("--model supervised takes --loss softmax, ova, hs or ns")
        if choices.negative == 0:
            raise UsageError("--negative 0 leaves nothing to keep labels apart; use 1 or more")
        return default_settings(choices, corpus)

    def summary(self, settings: SupervisedSettings, data: TrainingData) -> CorpusSummary:
        catalog = CorpusClasses(data.catalog, data.reading).catalog
        documents = catalog.count
        labels = count_labels(catalog, data.text.name, settings.min_label_count)
        labelled_documents = documents - len(unlabelled_documents(catalog))
        return dataclasses.replace(
            data.summary,
            documents=documents,
            tokens=len(data.corpus.tokens) - documents,  # an END follows each document
            labels=labels.size,
            is_multi_label=bool(labels.counts.sum() > MULTI_LABEL_MEAN * labelled_documents),
        )

    def first_tokenizer(self, usual: Tokenizer | None, choices: Choices, start: Encoder | None) -> Tokenizer | None:
        return WHITESPACE if _gives_features(start, choices) else usual

    def warm_started(self, settings: SupervisedSettings, choices: Choices, start: Encoder) -> SupervisedSettings:
        return settings if _gives_features(start, choices) else super().warm_started(settings, choices, start)

    def traits(self, settings: SupervisedSettings) -> Traits:
        return Traits("corpus", warm_start=True, labels=True)

    def trainer(self, settings: SupervisedSettings, data: TrainingData, resources: Resources) -> Trainer:
        prepared = _Preparation(settings, data, resources)
        return SupervisedTrainer(prepared.settings, prepared.start, prepared.lessons, resources)

    def distributed_trainer(
        self, settings: SupervisedSettings, data: TrainingData, workers: "WorkerPool", resources: Resources
    ) -> Trainer:
        """The trials of --tune run on this machine, and only the last run on the cluster."""
        from w2vcli.classify.supervised.distributed import ClusterSupervisedTrainer

        prepared = _Preparation(settings, data, resources)
        return ClusterSupervisedTrainer(prepared.settings, prepared.start, prepared.lessons, resources, workers)

    def product(self, trainer: Trainer, data: TrainingData, origin: Origin) -> TextClassifier:
        assert isinstance(trainer, SupervisedTrainer)
        model = dataclasses.replace(trainer.whole_model(), privacy=origin.privacy)
        if trainer.lessons.static:
            return TextClassifier(StaticScorer.of_trained(model, trainer.lessons.static))
        return TextClassifier.supervised(model)


MODEL = Supervised()
