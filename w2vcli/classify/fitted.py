"""`classify fit`: a classifier on a model's vectors, in one file with all that it needs of that model."""

import dataclasses
import itertools
from collections.abc import Iterator
from typing import Protocol

import numpy as np

from w2vcli.api.options import Options
from w2vcli.classify import linear, lstm
from w2vcli.classify.predictions import Answers, limits_of
from w2vcli.classify.supervised import calibration
from w2vcli.corpus.batches import document_batches
from w2vcli.corpus.catalog import BETWEEN_LABELS
from w2vcli.corpus.corpus import END, Corpus
from w2vcli.corpus.records import listed
from w2vcli.corpus.sources import Documents, Joined, Source, paths_of
from w2vcli.corpus.tokenizers import GIVEN
from w2vcli.corpus.word_table import WordTable
from w2vcli.formats.atomic import check_outputs, keep_private
from w2vcli.formats.native import NativeFile, write_native
from w2vcli.formats.privacy import Privacy
from w2vcli.formats.strings import Strings
from w2vcli.formats.vector_files import format_by_name, vector_format
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array, all_finite
from w2vcli.runtime.errors import DataError, UsageError, import_extra, shown
from w2vcli.runtime.rules import Scalar, checked_reading
from w2vcli.training.inference import Texts, composes
from w2vcli.vectors.embedding import Embedding
from w2vcli.vectors.embedding_file import ModelSource

_FOLDS = 5  # parts of the documents, which calibration holds out in turn
_BATCH_TOKENS = 1 << 20


class Method(Protocol):
    """A module that fits a classifier's parameters, and scores with them."""

    SCORING: tuple[str, str]
    ENOUGH_HELD: int

    def shapes(self, dimension: int, labels: int) -> dict[str, tuple[int, ...]]: ...

    def inputs(self, texts: Texts) -> Array:
        """An entry for each document. `fit` and `scores` take any selection of those."""

    def fit(
        self, texts: Texts, inputs: Array, targets: Array, labels: int, seed: int, epochs: int | None, /
    ) -> dict[str, Array]: ...

    def scores(self, texts: Texts, inputs: Array, parameters: dict[str, Array], /) -> Array: ...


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


def _softmax(scores: Array) -> Array:
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, dtype=np.float64, keepdims=True)


def _known_shares(embedding: Embedding, texts: Texts) -> Array:
    """The share of each document's tokens that `embedding` knows. A composed word counts as far as its n-grams do."""
    words = texts.corpus.vocabulary.words
    table = embedding.words[texts.language]
    known = np.ones(len(words) + 2)
    known[len(words) :] = 0  # where END and UNKNOWN index
    if table.ngrams and composes(embedding, texts.language):
        new = np.flatnonzero(WordTable(table.keys).find(words) < 0)
        known[new] = calibration.spelling_shares(words.take(new), *table.ngrams[:3], table.ngrams.used)
    batches = texts.corpus.whole_documents(_BATCH_TOKENS)
    return np.concatenate(
        [calibration.weighted_shares(known[tokens], np.ones(len(tokens)), tokens == END) for tokens in batches]
    )


def _folds(corpus: Corpus, targets: Array, seed: int) -> Array:
    """Each document's fold. Copies share one, and each label is spread evenly over them all."""
    hashes = []
    for tokens in corpus.whole_documents(_BATCH_TOKENS):
        is_known = tokens >= 0
        ends = np.append(0, np.cumsum(is_known)[tokens == END])
        hashes.append(calibration.content_hashes(tokens[is_known], ends, seed))
    _, firsts, groups = np.unique(np.concatenate(hashes), return_index=True, return_inverse=True)
    folds = np.empty(len(firsts), np.int64)
    folds[np.argsort(targets[firsts], kind="stable")] = np.arange(len(firsts)) % _FOLDS
    return folds[groups]


def _calibrated_fit(method: Method, texts: Texts, targets: Array, seed: int, epochs: int | None) -> dict[str, Array]:
    """Fit all documents, and scale the scores by what fits without some of them show of those."""
    inputs = method.inputs(texts)
    labels = int(targets.max()) + 1
    parameters = method.fit(texts, inputs, targets, labels, seed, epochs)
    folds = _folds(texts.corpus, targets, seed)
    scores = np.zeros((0, labels))
    truths = np.zeros(0, np.int64)
    report.notice("calibrating the probabilities")
    for fold in range(_FOLDS):
        is_held = (folds == fold) & np.isin(targets, targets[folds != fold])  # each label keeps an example
        if not is_held.any() or len(truths) >= method.ENOUGH_HELD:
            continue
        with report.speaking(False):
            partial = method.fit(texts, inputs[~is_held], targets[~is_held], labels, seed, epochs)
        scores = np.concatenate([scores, method.scores(texts, inputs[is_held], partial)])
        truths = np.concatenate([truths, targets[is_held]])
    hits = scores.argmax(axis=1) == truths
    factor, _ = calibration.fit_scaling(lambda factor, _: (_softmax(scores * factor).max(axis=1), hits))
    return parameters | {name: parameters[name] * factor for name in method.SCORING}


@dataclasses.dataclass
class Classifier:
    embedding: Embedding
    method: str
    labels: list[str]
    parameters: dict[str, Array]
    usual_share: float  # of the tokens of its training documents that the model knows; with 0, nothing is discounted
    fields: dict[str, Scalar] = dataclasses.field(default_factory=dict)  # how its training documents were read

    @classmethod
    def fit(cls, embedding: Embedding, texts: Texts, method: str, seed: int, epochs: int | None) -> "Classifier":
        given = labels_of(texts.corpus)
        labels = sorted(set(given))
        if len(labels) < 2:
            raise DataError(
                f"{texts.corpus.name}: every label is {shown(labels[0])}; a classifier needs two or more classes"
            )
        numbers = {label: number for number, label in enumerate(labels)}
        targets = np.array([numbers[label] for label in given])
        usual_share = float(_known_shares(embedding, texts).mean())
        if not usual_share:
            raise DataError(
                f"{texts.corpus.name}: {embedding.name} knows none of its words; check --text-field and --lang, or use "
                "`w2vcli train --model supervised`"
            )
        parameters = _calibrated_fit(METHODS[method], texts, targets, seed, epochs)
        embedding = dataclasses.replace(embedding.without_documents(), tokenizer=texts.corpus.tokenizer)
        return cls(embedding, method, labels, parameters, usual_share)

    def _best(self, texts: Texts, k: int, threshold: float) -> tuple[Array, Array]:
        method = METHODS[self.method]
        scores = method.scores(texts, method.inputs(texts), self.parameters)
        if not all_finite(scores):
            raise DataError(f"{self.embedding.name}: its weights are damaged; copy it again or fit it anew")
        labels = np.argsort(-scores, axis=1, kind="stable")[:, :k]
        chances = np.take_along_axis(_softmax(scores), labels, axis=1)
        known_shares = _known_shares(self.embedding, texts)
        chances = calibration.discounted(chances, known_shares, self.usual_share, len(self.labels))
        if self.usual_share:  # an older file labels every text
            labels[known_shares == 0] = -1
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
        reading = dataclasses.replace(options.reading(), labelled=True)
        own = Options({name: options.value(name) for name in ("lang", "threads", "tokenizer")})
        for batch in itertools.chain.from_iterable(document_batches(source, reading, 1 << 22, 1)):
            lines = batch.text().decode().split("\n")[:-1]
            documents = Documents(map(Joined, lines) if batch.tokenizer == GIVEN else lines)
            yield Answers(
                batch.ids, batch.labels, *self._best(Texts.read(self.embedding, documents, own), k, threshold)
            )

    def save(self, path: str, format: str = "w2v") -> None:
        if format != "w2v":
            raise UsageError("a classifier from `classify fit` has only the native format; name a .w2v file")
        metadata, tensors = self.embedding.stored_form()
        tensors |= {f"classifier.{name}": value.astype(np.float32) for name, value in self.parameters.items()}
        metadata |= {"method": self.method, "usual_share": self.usual_share, "fields": self.fields}
        keep_private([path], self.embedding.privacy)
        write_native(path, "classifier", metadata, tensors | Strings.of(self.labels).tensors("labels"))

    @classmethod
    def load(cls, path: str) -> "Classifier":
        file = NativeFile(path, "classifier")
        file.verify()
        embedding, method, labels = (Embedding.stored_in(file), file.value("method", str), list(file.strings("labels")))
        file.require(method in METHODS and labels, "its method is unknown")
        usual_share = file.value("usual_share", float) if "usual_share" in file.metadata else 0.0
        file.require(0 <= usual_share <= 1, "its usual_share is out of range")
        try:
            fields = checked_reading(file.value("fields", dict) if "fields" in file.metadata else {})
        except UsageError as error:
            raise DataError(f"{path}: its stored fields are damaged ({error}); copy it again or fit it anew") from None
        shapes = METHODS[method].shapes(embedding.dimension, len(labels))
        return cls(
            embedding,
            method,
            labels,
            {name: file.tensor(f"classifier.{name}", np.float32, *shape) for name, shape in shapes.items()},
            usual_share,
            fields,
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
    classifier.fields = options.reading().stored_form()
    privacy = embedding.privacy | Privacy.of(paths_of(source))
    classifier.embedding = dataclasses.replace(classifier.embedding, privacy=privacy)
    if output:
        classifier.save(output)
    return classifier
