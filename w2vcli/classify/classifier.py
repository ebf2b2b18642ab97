"""A classifier of any kind: predicting, testing, saving and loading. What differs between kinds is in its `Scorer`."""

import dataclasses
import functools
from collections.abc import Iterator
from typing import NamedTuple

from w2vcli.classify.encoded import decoded_batches
from w2vcli.classify.evaluation import Tally
from w2vcli.classify.explanation import Explainer, Explanation
from w2vcli.classify.label_matching import LabelMatcher
from w2vcli.classify.labels import missing_label
from w2vcli.classify.ranking import BestLabels
from w2vcli.classify.scorer import LabelQuery, Scorer
from w2vcli.classify.supervised import shrinking
from w2vcli.classify.supervised.scorer import SupervisedScorer
from w2vcli.corpus.loading import encoded_file
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records import RecordBatch, listed, read_batches
from w2vcli.corpus.records.verbatim_reader import read_verbatim
from w2vcli.corpus.remembered import with_fields
from w2vcli.corpus.sources import Source, paths_of, source_name
from w2vcli.formats.label_model import LabelModel
from w2vcli.formats.native import NativeFile
from w2vcli.formats.privacy import Input
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.runtime.parallel import Pool
from w2vcli.runtime.resources import Compute
from w2vcli.vectors.loading import open_label_model


class Predictions(NamedTuple):
    """Some documents, and for each a row of labels and of their probabilities, as in `BestLabels`."""

    records: RecordBatch
    labels: Array
    probabilities: Array
    because: list[list[Explanation]] | None = None  # for each label of each document, if the query asks

    def named(self, names: list[str]) -> list[list[tuple[str, float]]]:
        """For each document, its (label, probability) pairs."""
        return BestLabels(self.labels, self.probabilities).named(names)

    def explained(self, names: list[str]) -> list[list[tuple[str, float, Explanation]]]:
        """For each document, its (label, probability, explanation) triples. The query must have asked for them."""
        assert self.because is not None
        documents = []
        for pairs, explanations in zip(self.named(names), self.because):
            documents.append([(*pair, explanation) for pair, explanation in zip(pairs, explanations)])
        return documents


def _renumbered(records: RecordBatch, earlier: int) -> RecordBatch:
    """A batch of a part of the corpus, before which there are `earlier` documents."""
    files = [file._replace(document=earlier + file.document) for file in records.files]
    return dataclasses.replace(records, first=earlier + records.first, files=files)


class TextClassifier:
    """Gives texts their labels. It can be pickled, and used from several threads."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer

    @classmethod
    def supervised(cls, model: LabelModel) -> "TextClassifier":
        return cls(SupervisedScorer(model))

    @classmethod
    def load(cls, path: str) -> "TextClassifier":
        """From a file of ours or of fastText's."""
        model = open_label_model(path)
        if model:
            return cls.supervised(model)
        from w2vcli.classify.fitted.scorer import FittedScorer
        from w2vcli.classify.supervised.static_scorer import STATIC_METHOD, StaticScorer

        file = NativeFile(path, "classifier")
        if file.value("method", str) == STATIC_METHOD:
            return cls(StaticScorer.stored_in(file))
        return cls(FittedScorer.stored_in(file))

    @property
    def labels(self) -> list[str]:
        return self.scorer.labels

    @property
    def is_supervised(self) -> bool:
        """Whether its `label_model` is all of it, with no other model beside that."""
        return type(self.scorer) is SupervisedScorer

    def inputs(self) -> list[Input]:
        """For `check_outputs`. An output may replace the file that this came from."""
        return [self.scorer.privacy]

    def save(self, path: str, format: str = "w2v", max_size: int | None = None) -> None:
        """A supervised classifier is quantised for a .ftz file, and pruned too for one of at most `max_size` bytes."""
        self.scorer.save(path, format, max_size)

    # Predicting and testing.

    def predict(self, source: Source, reading: Reading, compute: Compute, query: LabelQuery) -> Iterator[Predictions]:
        """In the corpus's order. The documents of stdin are answered as they arrive."""
        source, reading = with_fields(source, reading, self.scorer.fields, with_labels=False)
        return self.predict_as_read(source, reading, compute, query)

    def predict_as_read(
        self, source: Source, reading: Reading, compute: Compute, query: LabelQuery, verbatim: bool = False
    ) -> Iterator[Predictions]:
        """With no remembered fields. With `verbatim`, the batches carry their records, to be written again."""
        if compute.cluster:
            return self._predict_on_cluster(source, reading, compute, query, verbatim)
        return self.stream(source, reading, compute, query, with_labels=verbatim, verbatim=verbatim)

    def test(self, source: Source, reading: Reading, compute: Compute, query: LabelQuery) -> Tally:
        """Compare the predicted labels with the documents' own, which each must have."""
        # The matcher splits at the remembered separator, and not the reader, since a class's name may have it too.
        fields = dict(self.scorer.fields)
        remembered_separator = str(fields.pop("label_separator", ""))
        matcher = LabelMatcher(self.labels, reading.label_separator or remembered_separator)
        source, reading = with_fields(source, reading, fields, with_labels=True)
        classes = [matcher.class_of(label) for label in self.labels]
        tally = Tally()
        for predictions in self.stream(source, reading, compute, query, with_labels=True):
            records = predictions.records
            classes_of = matcher.classes_of(set(records.labels))
            for row, pairs in enumerate(predictions.named(classes)):
                truth = classes_of[records.labels[row]]
                if not truth:
                    raise missing_label(records.place(row))
                tally.add(truth, list(dict.fromkeys(label for label, _ in pairs)))
        if not tally.documents:
            raise DataError(f"{source_name(source)}: the corpus is empty; it has no documents")
        self._warn_of_unseen_labels(tally, source_name(source))
        return tally

    def stream(
        self,
        source: Source,
        reading: Reading,
        compute: Compute,
        query: LabelQuery,
        with_labels: bool,
        verbatim: bool = False,
    ) -> Iterator[Predictions]:
        """On this machine, and with no remembered fields. With `with_labels`, the records have their own labels."""
        reading = self.scorer.reading_for(source, dataclasses.replace(reading, labelled=True), query, with_labels)
        resources = compute.resources()
        size = self.scorer.batch_size(query, resources.pool.threads)
        if verbatim:
            batches = read_verbatim(source, reading, size=size, pool=resources.pool)
        elif encoded_file(source):
            batches = decoded_batches(source, reading, resources)
        else:
            batches = read_batches(source, reading, size=size)

        def answer(batch: RecordBatch) -> Predictions:
            labels, probabilities = self.scorer.best_labels(batch, query, resources)
            if not query.explain:
                return Predictions(batch, labels, probabilities)
            because = Explainer(self.scorer, query, resources).explain(batch.texts, labels)
            return Predictions(batch, labels, probabilities, because)

        paths = paths_of(source)
        if paths and "-" not in paths:  # one batch is scored while the next is read, and the last is written
            return Pool(1).stream(answer, batches)
        return map(answer, batches)

    def _predict_on_cluster(
        self, source: Source, reading: Reading, compute: Compute, query: LabelQuery, verbatim: bool
    ) -> Iterator[Predictions]:
        from w2vcli.training.executors import on_cluster

        done = 0
        for part in on_cluster(functools.partial(self._predict_part, query, verbatim), source, reading, compute):
            for predictions in part:
                yield predictions._replace(records=_renumbered(predictions.records, done))
            done += sum(len(predictions.records) for predictions in part)

    def _predict_part(
        self, query: LabelQuery, verbatim: bool, part: Source, reading: Reading, compute: Compute
    ) -> list[Predictions]:
        """A worker's job. It numbers the part's documents from 0."""
        return list(self.stream(part, reading, compute, query, with_labels=verbatim, verbatim=verbatim))

    def _warn_of_unseen_labels(self, tally: Tally, corpus_name: str) -> None:
        unseen = sorted(tally.wanted.keys() - set(self.labels))
        if unseen:
            verb = "is" if len(unseen) == 1 else "are"
            report.warn(
                f"{corpus_name}: {listed(unseen)} {verb} not among the classifier's labels ({listed(self.labels)}), "
                "so those documents count as wrong"
            )

    # Smaller copies of a supervised classifier.

    @property
    def label_model(self) -> LabelModel:
        if type(self.scorer) is not SupervisedScorer:
            raise UsageError("only a supervised classifier that holds no other model can be pruned or quantised")
        return self.scorer.model

    def pruned(self, count: int | None) -> "TextClassifier":
        """With its `count` most useful features, or with all that training has met."""
        return self.supervised(shrinking.pruned(self.label_model, count))

    def retrained(
        self, source: Source, reading: Reading, compute: Compute, *, epochs: int, lr: float
    ) -> "TextClassifier":
        """Trained further with the features that it has, which makes up for much of what pruning lost."""
        from w2vcli.classify.supervised.retraining import retrained

        return self.supervised(retrained(self.label_model, source, reading, compute, epochs=epochs, lr=lr))

    def quantised(
        self, width: int = shrinking.FINE_WIDTH, *, norms_apart: bool = True, output_width: int | None = None
    ) -> "TextClassifier":
        """With a byte for each `width` numbers of an input row, and with `output_width` of an output row too."""
        return self.supervised(shrinking.quantised(self.label_model, width, norms_apart, output_width))
