"""`classify fit`: a classifier on a model's vectors, in one file with all that it needs of that model."""

import dataclasses
import itertools
from collections.abc import Iterator
from typing import Protocol

import numpy as np

from w2vcli.arrays import Array, all_finite
from w2vcli.errors import DataError, UsageError, import_extra, shown
from w2vcli.formats.atomic import check_outputs
from w2vcli.formats.native import NativeFile, write_native
from w2vcli.formats.strings import Strings
from w2vcli.formats.vector_files import format_by_name, vector_format
from w2vcli.pipeline.inference import Texts
from w2vcli.settings.options import Options
from w2vcli.settings.reading import Reading
from w2vcli.tasks import linear, lstm
from w2vcli.tasks.labelling import Answers, limits_of
from w2vcli.text.batches import document_batches
from w2vcli.text.catalog import BETWEEN_LABELS
from w2vcli.text.corpus import Corpus
from w2vcli.text.records import listed
from w2vcli.text.sources import Documents, Joined, Source, paths_of
from w2vcli.vectors.embedding import Embedding
from w2vcli.vectors.loading import ModelSource


class Method(Protocol):
    """A module that fits a classifier's parameters, and scores with them."""

    def shapes(self, dimension: int, labels: int) -> dict[str, tuple[int, ...]]: ...

    def fit(self, texts: Texts, targets: Array, labels: int, seed: int, epochs: int | None) -> dict[str, Array]: ...

    def scores(self, texts: Texts, parameters: dict[str, Array]) -> Array: ...


METHODS: dict[str, Method] = {"linear": linear, "lstm": lstm}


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
                f"({listed(label.split(BETWEEN_LABELS))}), and here a document takes one label; keep one, or use "
                "`w2vcli train --model supervised`"
            )
    return labels


@dataclasses.dataclass
class Classifier:
    embedding: Embedding
    method: str
    labels: list[str]
    parameters: dict[str, Array]

    @classmethod
    def fit(cls, embedding: Embedding, texts: Texts, method: str, seed: int, epochs: int | None) -> "Classifier":
        given = labels_of(texts.corpus)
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

    def _best(self, texts: Texts, k: int, threshold: float) -> tuple[Array, Array]:
        scores = METHODS[self.method].scores(texts, self.parameters)
        if not all_finite(scores):
            raise DataError(f"{self.embedding.name}: its weights are damaged; copy it again or fit it anew")
        labels, powers = (
            np.argsort(-scores, axis=1, kind="stable")[:, :k],
            np.exp(scores - scores.max(axis=1, keepdims=True)),
        )
        chances = np.take_along_axis(powers, labels, axis=1) / powers.sum(axis=1, dtype=np.float64, keepdims=True)
        return np.where(chances >= threshold, labels, -1), chances

    def answers(self, source: Source, options: Options, with_truths: bool) -> Iterator[Answers]:
        k, threshold = limits_of(options)
        if with_truths or "-" not in paths_of(source):
            texts = Texts.read(self.embedding, source, options, labelled=True)
            catalog = texts.corpus.catalog
            truths = list(catalog.labels or [""] * catalog.count)
            yield Answers(
                lambda: list(catalog.ids or [""] * catalog.count),
                lambda: truths,
                *self._best(texts, k, threshold),
                catalog.place,
            )
            return
        reading = dataclasses.replace(Reading.of(options), labelled=True)
        own = Options({name: options.value(name) for name in ("lang", "threads", "tokenizer")})
        for batch in itertools.chain.from_iterable(document_batches(source, reading, 1 << 22, 1)):
            lines = batch.text().decode().split("\n")[:-1]
            documents = Documents(map(Joined, lines) if batch.tokenizer == "given" else lines)
            yield Answers(
                batch.ids, batch.labels, *self._best(Texts.read(self.embedding, documents, own), k, threshold)
            )

    def save(self, path: str, format: str = "w2v") -> None:
        if format != "w2v":
            raise UsageError("a classifier from `classify fit` has only the native format; name a .w2v file")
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
    texts = Texts.read(embedding := model.open(), source, options, output, labelled=True)
    classifier = Classifier.fit(embedding, texts, method, options.get("seed", 1), options.number("epochs"))
    if output:
        classifier.save(output)
    return classifier
