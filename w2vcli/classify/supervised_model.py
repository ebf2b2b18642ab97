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
from w2vcli.classify.supervised.defaults import MULTI_LABEL_MEAN, default_buckets, default_settings
from w2vcli.classify.supervised.start import chosen_words, untrained
from w2vcli.classify.supervised.trainer import SupervisedTrainer
from w2vcli.classify.supervised.tuning import tuned
from w2vcli.corpus.tokenizers import WORDS
from w2vcli.formats.label_model import METHOD, LabelModel
from w2vcli.runtime.errors import DataError, UsageError, shown
from w2vcli.runtime.resources import Resources
from w2vcli.training.choices import Choices
from w2vcli.training.data import TrainingData
from w2vcli.training.model_type import ModelType, Traits
from w2vcli.training.settings import SupervisedSettings
from w2vcli.training.summary import CorpusSummary
from w2vcli.training.trainer import Trainer
from w2vcli.vectors.origin import Origin

if TYPE_CHECKING:
    from w2vcli.training.cluster.workers import WorkerPool


class _Preparation:
    """What comes before a run's first epoch: its labels and its words, the search of --tune, and its first weights."""

    def __init__(self, settings: SupervisedSettings, data: TrainingData, resources: Resources) -> None:
        self._data = data
        self._resources = resources
        self._classes = CorpusClasses(data.catalog, data.reading)
        self._classes.report()
        self.corpus = dataclasses.replace(data.corpus, catalog=self._classes.catalog)
        self.valid = data.valid
        if data.valid:
            self.valid = dataclasses.replace(data.valid, catalog=self._classes.matched(data.valid.catalog))
        self._labels = count_labels(self.corpus.catalog, self.corpus.name, settings.min_label_count)
        report_labels(self._labels)
        report_scarce_labels(self.corpus.catalog, self._labels)
        self._pretrained = data.start.words[data.start.language(None)] if data.start else None
        self._words = chosen_words(self.corpus, data.word_filter, self._pretrained)
        self.settings = settings if data.choices.tune is None else self._tuned(settings, data.choices.tune)
        self.start = self._untrained(self.settings)

    def _untrained(self, settings: SupervisedSettings) -> LabelModel:
        in_subspace = self._data.imitates_tool  # fastText's default dimension takes no account of the labels
        model = untrained(
            settings, self.corpus, self._words, self._labels, self._pretrained, self._resources.pool, in_subspace
        )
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
                trainer = SupervisedTrainer(settings, start, self.corpus, self.valid, self._resources)
            return trainer.trial_score(choices.tune_k or 1, label, time_is_up)

        return self._with_buckets(tuned(first, fixed, seconds, run_trial))

    def _label_to_tune_for(self) -> int | None:
        label = self._data.choices.tune_label
        if not label:
            return None
        if label not in self._labels.words:
            raise DataError(f"{self.corpus.name}: has no label {shown(label)} to tune for")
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

    def traits(self, settings: SupervisedSettings) -> Traits:
        return Traits("corpus", warm_start=True, labels=True)

    def trainer(self, settings: SupervisedSettings, data: TrainingData, resources: Resources) -> Trainer:
        prepared = _Preparation(settings, data, resources)
        return SupervisedTrainer(prepared.settings, prepared.start, prepared.corpus, prepared.valid, resources)

    def distributed_trainer(
        self, settings: SupervisedSettings, data: TrainingData, workers: "WorkerPool", resources: Resources
    ) -> Trainer:
        """The trials of --tune run on this machine, and only the last run on the cluster."""
        from w2vcli.classify.supervised.distributed import ClusterSupervisedTrainer

        prepared = _Preparation(settings, data, resources)
        return ClusterSupervisedTrainer(
            prepared.settings, prepared.start, prepared.corpus, prepared.valid, resources, workers
        )

    def product(self, trainer: Trainer, data: TrainingData, origin: Origin) -> TextClassifier:
        assert isinstance(trainer, SupervisedTrainer)
        return TextClassifier.supervised(dataclasses.replace(trainer.whole_model(), privacy=origin.privacy))


MODEL = Supervised()
