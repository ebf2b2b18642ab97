"""A classifier of documents, in one file with all that it needs of its model."""

import dataclasses
from typing import NamedTuple, Protocol

import numpy as np

from w2vcli import report
from w2vcli.arrays import Array, all_finite
from w2vcli.errors import DataError, UsageError, import_extra, shown
from w2vcli.formats.atomic import check_outputs
from w2vcli.formats.native import NativeFile, write_native
from w2vcli.formats.strings import Strings
from w2vcli.formats.vector_files import format_by_name, vector_format
from w2vcli.pipeline.inference import Texts
from w2vcli.settings.options import Options
from w2vcli.tasks import linear, lstm
from w2vcli.text.catalog import BETWEEN_LABELS
from w2vcli.text.corpus import Corpus
from w2vcli.text.records import listed
from w2vcli.text.sources import Source, paths_of
from w2vcli.vectors.embedding import Embedding
from w2vcli.vectors.loading import ModelSource


class Method(Protocol):
    """A module that fits a classifier's parameters, and scores with them."""

    def shapes(self, dimension: int, labels: int) -> dict[str, tuple[int, ...]]: ...

    def fit(self, texts: Texts, targets: Array, labels: int, seed: int, epochs: int | None) -> dict[str, Array]: ...

    def scores(self, texts: Texts, parameters: dict[str, Array]) -> Array: ...


METHODS: dict[str, Method] = {"linear": linear, "lstm": lstm}


class Prediction(NamedTuple):
    id: str
    label: str
    probability: float


def labels_of(corpus: Corpus) -> list[str]:
    catalog = corpus.catalog
    labels = list(catalog.labels or [""])
    if "" in labels:
        raise DataError(
            f"{catalog.place(labels.index(''))}: has no label; each document needs one, in a jsonl, csv or tsv field "
            "that --label-field names, or as a __label__ token"
        )
    for number, label in enumerate(labels):
        if BETWEEN_LABELS in label:
            raise DataError(
                f"{catalog.place(number)}: its label is a list of {label.count(BETWEEN_LABELS) + 1} "
                f"({listed(label.split(BETWEEN_LABELS))}), and here a document takes one label; keep one"
            )
    return labels


@dataclasses.dataclass
class Classifier:
    embedding: Embedding
    method: str
    labels: list[str]
    parameters: dict[str, Array]

    @classmethod
    def fit(cls, texts: Texts, method: str, seed: int, epochs: int | None) -> "Classifier":
        given, embedding = labels_of(texts.corpus), texts.embedding
        labels = sorted(set(given))
        if len(labels) < 2:
            raise DataError(
                f"{texts.corpus.name}: every label is {shown(labels[0])}; a classifier needs two or more classes"
            )
        numbers = {label: number for number, label in enumerate(labels)}
        parameters = METHODS[method].fit(
            texts, np.array([numbers[label] for label in given]), len(labels), seed, epochs
        )
        embedding = dataclasses.replace(embedding.without_documents(), tokenizer=texts.corpus.tokenizer)
        return cls(embedding, method, labels, parameters)

    def _predictions(self, texts: Texts) -> list[Prediction]:
        scores = METHODS[self.method].scores(texts, self.parameters)
        if not all_finite(scores):
            raise DataError(f"{self.embedding.name}: its weights are damaged; copy it again or fit it anew")
        probabilities = 1 / np.exp(scores - scores.max(axis=1, keepdims=True)).sum(axis=1, dtype=np.float64)
        labels = [self.labels[best] for best in scores.argmax(axis=1)]
        return list(map(Prediction, texts.corpus.catalog.names(), labels, probabilities.tolist()))

    def predict(self, source: Source, options: Options) -> list[Prediction]:
        """Each document's likeliest label."""
        return self._predictions(Texts.read(self.embedding, source, options, labelled=True))

    def test(self, source: Source, options: Options) -> list[tuple[str, float]]:
        texts = Texts.read(self.embedding, source, options, labelled=True)
        if unseen := sorted(set(truths := labels_of(texts.corpus)) - set(self.labels)):
            report.warn(
                f"{texts.corpus.name}: {listed(unseen)} {'is' if len(unseen) == 1 else 'are'} not among the "
                f"classifier's labels ({listed(self.labels)}), so those documents count as wrong"
            )
        return report_card(truths, [prediction.label for prediction in self._predictions(texts)])

    def save(self, path: str) -> None:
        metadata, tensors = self.embedding.stored_form()
        tensors |= {f"classifier.{name}": value.astype(np.float32) for name, value in self.parameters.items()}
        write_native(
            path, "classifier", metadata | {"method": self.method}, tensors | Strings.of(self.labels).tensors("labels")
        )

    @classmethod
    def load(cls, path: str) -> "Classifier":
        file = NativeFile(path, "classifier")
        file.verify()
        embedding, method, labels = (Embedding.stored_in(file), file.value("method", str), list(file.strings("labels")))
        file.require(method in METHODS and labels, "its method is unknown")
        shapes = METHODS[method].shapes(embedding.dimension, len(labels))
        return cls(
            embedding,
            method,
            labels,
            {name: file.tensor(f"classifier.{name}", np.float32, *shape) for name, shape in shapes.items()},
        )


def fit_classifier(model: ModelSource, source: Source, output: str | None, method: str, options: Options) -> Classifier:
    """The whole job of `w2vcli classify fit`."""
    if "epochs" in options and method == "linear":
        raise UsageError("--method linear has no use for --epochs; leave it out")
    import_extra(*(("torch", "lstm") if method == "lstm" else ("sklearn", "analysis")))
    if output:
        vector_format(output, format_by_name(output, {}))
    check_outputs([output], [*model.paths(), *paths_of(source)])
    texts = Texts.read(model.open(), source, options, output, labelled=True)
    classifier = Classifier.fit(texts, method, options.get("seed", 1), options.number("epochs"))
    if output:
        classifier.save(output)
    return classifier


def report_card(truths: list[str], predictions: list[str]) -> list[tuple[str, float]]:
    """Accuracy, then each label's precision, recall and F1. A share of nothing is 0."""
    labels, numbers = np.unique(np.array([truths, predictions], object), return_inverse=True)
    truth, predicted = numbers.reshape(2, -1)
    right, wanted, said = (
        np.bincount(part, minlength=len(labels)) for part in (truth[truth == predicted], truth, predicted)
    )
    shares = {
        "precision": right / np.maximum(said, 1),
        "recall": right / np.maximum(wanted, 1),
        "f1": 2 * right / (said + wanted),
    }
    rows = [
        (f"{name}:{label}", float(share[place])) for place, label in enumerate(labels) for name, share in shares.items()
    ]
    return [("accuracy", float(right.sum() / len(truths))), *rows]
