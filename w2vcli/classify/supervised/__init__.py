"""A classifier of texts, after fastText's (Joulin et al., 2017): label scores = B (Σ x_f A_f) + b.

The features f are words, and hashed n-grams of words and of characters. Their weights x are tf-idf, of length 1. With
`--weighting counts` they are fastText's mean, and there is no b.

Under tf-idf, `--loss ova` is a squared hinge, as in a support vector machine. With many labels the logistic loss hardly
feels a wrong label until it is likely, and so gives rare features too much credit.
"""

import dataclasses
import warnings
from collections.abc import Callable

from w2vcli.api.options import Options
from w2vcli.classify.supervised.labels import count_labels
from w2vcli.classify.supervised.start import chosen_words, derived_settings, untrained
from w2vcli.classify.supervised.trainer import SupervisedTrainer
from w2vcli.classify.supervised.tuning import Search, tuned
from w2vcli.corpus.loading import WordFilter
from w2vcli.formats.label_model import METHOD
from w2vcli.runtime.errors import DataError, UsageError, shown
from w2vcli.runtime.resources import Resources
from w2vcli.training.model_type import ModelType, Traits
from w2vcli.training.settings import FROM_DATA, SupervisedSettings
from w2vcli.training.trainer import Trainer, TrainingData


class Supervised(ModelType[SupervisedSettings]):
    name = METHOD
    implied = {"tokenizer": "words", "min_count": 1}

    def defaults(self, options: Options) -> SupervisedSettings:
        if options.text("loss") == "ns+hs":
            raise UsageError("--model supervised takes --loss softmax, ova, hs or ns")
        if options.number("negative") == 0:
            raise UsageError("--negative 0 leaves nothing to keep labels apart; use 1 or more")
        is_mean = options.text("weighting") == "counts"
        return SupervisedSettings(
            dim=FROM_DATA, epochs=FROM_DATA, lr=0.5 if is_mean else 2.0,
            negative=5 if options.text("loss") == "ns" else None,
        )  # fmt: skip

    def traits(self, settings: SupervisedSettings) -> Traits:
        return Traits("corpus", warm_start=True, labels=True)

    def trainer(
        self,
        settings: SupervisedSettings,
        data: TrainingData,
        resources: Resources,
        kind: Callable[..., SupervisedTrainer] = SupervisedTrainer,
    ) -> Trainer:
        """`kind` makes the trainer, and is another on a cluster."""
        corpus, options = data.corpus, data.options
        assert corpus is not None
        labels = count_labels(corpus, settings.min_label_count)
        reading = options.reading()
        words = chosen_words(corpus, WordFilter.of(options, reading), data.start)

        def trainer_for(own: SupervisedSettings) -> SupervisedTrainer:
            own = derived_settings(own, corpus, labels)
            start = untrained(own, corpus, words, labels, data.start, resources.pool)
            start.prefix = options.get("label_prefix", start.prefix)
            start.fields = reading.stored_form()
            return kind(own, start, corpus, data.valid, resources)

        if "tune" not in options:
            return trainer_for(settings)
        fixed = {*options, *(["dim"] if data.start else [])}
        search = Search(options.get("tune", 0.0), fixed, options.get("tune_k", 1), options.get("tune_label", ""))
        if search.label and search.label not in labels.words:
            raise DataError(f"{corpus.name}: has no label {shown(search.label)} to tune for")

        def run(own: SupervisedSettings, in_time: Callable[[], bool]) -> float:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # the last run gives them
                trainer = trainer_for(own)
            return trainer.score(
                trainer.rehearsal(in_time), search.k, labels.words.index(search.label) if search.label else -1
            )

        first = dataclasses.replace(derived_settings(settings, corpus, labels), buckets=settings.buckets)
        return trainer_for(tuned(first, search, run))


MODEL = Supervised()
