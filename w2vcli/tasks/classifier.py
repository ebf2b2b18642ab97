"""A classifier of documents, in one file with all that it needs of its model."""

import dataclasses
from typing import Any

import numpy as np

from w2vcli.arrays import Array, all_finite
from w2vcli.errors import DataError, shown
from w2vcli.formats.native import NativeFile, write_native
from w2vcli.formats.strings import Strings
from w2vcli.tasks import linear, lstm
from w2vcli.text.corpus import Corpus
from w2vcli.text.encoding import Resources
from w2vcli.vectors.embedding import Embedding

# Each has `shapes(dimension, labels)`, `fit(texts, targets, labels, seed, epochs)` and `scores(texts, parameters)`.
METHODS: dict[str, Any] = {"linear": linear, "lstm": lstm}


def labels_of(corpus: Corpus) -> list[str]:
    catalog = corpus.catalog
    labels = list(catalog.labels or [""])
    if "" in labels:
        raise DataError(
            f"{catalog.place(labels.index(''))}: has no label; each document needs one, in a jsonl, csv or tsv field "
            "that --label-field names"
        )
    return labels


@dataclasses.dataclass
class Classifier:
    embedding: Embedding
    method: str
    labels: list[str]
    parameters: dict[str, Array]

    @classmethod
    def fit(cls, texts: linear.Texts, method: str, seed: int, epochs: int | None) -> "Classifier":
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
        return cls(embedding.without_documents(), method, labels, parameters)

    def predict(self, corpus: Corpus, language: str, resources: Resources) -> tuple[list[str], list[float]]:
        """Each document's likeliest label, and its probability."""
        scores = METHODS[self.method].scores(linear.Texts(self.embedding, language, corpus, resources), self.parameters)
        if not all_finite(scores):
            raise DataError(f"{self.embedding.name}: its weights are damaged; copy it again or fit it anew")
        probabilities = 1 / np.exp(scores - scores.max(axis=1, keepdims=True)).sum(axis=1, dtype=np.float64)
        return [self.labels[best] for best in scores.argmax(axis=1)], probabilities.tolist()

    def save(self, path: str) -> None:
        metadata, tensors = self.embedding.stored_form()
        tensors |= {f"classifier.{name}": value.astype(np.float32) for name, value in self.parameters.items()}
        write_native(
            path, "classifier", metadata | {"method": self.method}, tensors | Strings.of(self.labels).tensors("labels")
        )

    @classmethod
    def load(cls, path: str) -> "Classifier":
        file = NativeFile(path, "classifier")
        embedding, method, labels = (Embedding.stored_in(file), file.value("method", str), list(file.strings("labels")))
        file.require(method in METHODS and labels, "its method is unknown")
        shapes = METHODS[method].shapes(embedding.dimension, len(labels))
        return cls(
            embedding,
            method,
            labels,
            {name: file.tensor(f"classifier.{name}", np.float32, *shape) for name, shape in shapes.items()},
        )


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
