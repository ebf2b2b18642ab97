"""The whole job of `w2vcli classify audit`: the examples whose label is probably wrong."""

import collections
import dataclasses
import heapq
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from w2vcli.classify.cross_validation import CrossValidation, HeldOut
from w2vcli.classify.encoded import decoded_batches
from w2vcli.classify.label_classes import CorpusClasses
from w2vcli.classify.labels import LabelIds, count_labels, report_labels
from w2vcli.classify.ranking import NO_LABEL
from w2vcli.corpus.catalog import Catalog, CatalogBuilder
from w2vcli.corpus.loading import encoded_file
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records import listed, read_batches
from w2vcli.corpus.sources import Source, source_name
from w2vcli.corpus.tokenizer_choice import with_chosen_tokenizer
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.resources import Compute


class Suspect(NamedTuple):
    """An example whose label is probably wrong."""

    id: str
    label: str  # of several, the least likely
    predicted: str  # the likeliest label that it does not have
    probability: float  # of the predicted label
    text: str  # on one line


class _Verdict(NamedTuple):
    """An example's least likely label, and the likeliest one that it does not have."""

    example: int
    label: int
    label_probability: float
    rival: int
    rival_probability: float


def audit_labels(source: Source, reading: Reading, compute: Compute, *, count: int, seed: int) -> list[Suspect]:
    """Up to `count` examples for which another label is likelier than the given one. The likeliest mistake is first."""
    name = source_name(source)
    if "tokenizer" in reading.given:
        source, reading = with_chosen_tokenizer(source, dataclasses.replace(reading, labelled=True))
    texts, catalog = _read_corpus(source, reading, compute)
    if not texts:
        raise DataError(f"{name}: the corpus is empty; it has no documents")
    vocabulary = count_labels(catalog, name)
    report_labels(vocabulary)
    label_names = list(vocabulary.words)
    all_labels = LabelIds.of(catalog, vocabulary.words.encoded())
    documents = _usable_documents(texts, all_labels, catalog)
    labels = all_labels.take(documents)

    validation = CrossValidation([texts[document] for document in documents], labels, reading.tokenizer, compute, seed)
    report.notice(f"judging {report.counted(len(documents), 'example')} in {validation.fold_count} folds")
    verdicts = [verdict for held_out in validation.predictions() for verdict in _verdicts(held_out, labels)]
    if not verdicts:
        raise DataError(
            f"{name}: has too few examples to judge any by the others; give several different texts for each label"
        )
    _report_unjudged(verdicts, documents, catalog)
    scarce = [label_names[label] for label in np.flatnonzero(vocabulary.counts == 1)]
    if scarce:
        report.warn(f"a label with one example cannot be judged, so check its spelling: {listed(scarce)}")

    doubted = [verdict for verdict in verdicts if verdict.rival_probability > verdict.label_probability]
    report.notice(f"another label is likelier for {len(doubted):,} of {report.counted(len(verdicts), 'example')}")

    ids = catalog.names()
    suspects = []
    for verdict in _likeliest_mistakes(doubted, count):
        document = int(documents[verdict.example])
        suspects.append(
            Suspect(
                id=ids[document],
                label=label_names[verdict.label],
                predicted=label_names[verdict.rival],
                probability=verdict.rival_probability,
                text=" ".join(texts[document].replace("\0", " ").split()),
            )
        )
    return suspects


def _read_corpus(source: Source, reading: Reading, compute: Compute) -> tuple[list[str], Catalog]:
    """It is read once, since it may be a pipe. The catalog has the labels as training would take them."""
    reading = dataclasses.replace(reading, labelled=True)
    if encoded_file(source):
        batches = decoded_batches(source, reading, compute.resources())
    else:
        batches = read_batches(source, reading)
    texts: list[str] = []
    builder = CatalogBuilder()
    for batch in batches:
        texts += batch.texts
        builder.add(batch)
    classes = CorpusClasses(builder.build(), reading)
    classes.report()
    return texts, classes.catalog


def _usable_documents(texts: list[str], labels: LabelIds, catalog: Catalog) -> Array:
    """Those that have both a label and a text."""
    has_label = labels.counts() > 0
    has_text = np.array([bool(text.strip()) for text in texts])
    for lack, is_left_out in (("no label", ~has_label), ("no text", has_label & ~has_text)):
        left_out = np.flatnonzero(is_left_out)
        if len(left_out):
            place = catalog.place(int(left_out[0]))
            report.warn(f"left out {report.counted(len(left_out), 'document')} with {lack}, such as {place}")
    return np.flatnonzero(has_label & has_text)


def _verdicts(held_out: HeldOut, labels: LabelIds) -> Iterator[_Verdict]:
    """An example gets none if the classifier knows none of its labels, or nothing of its text."""
    learnt_labels = set(held_out.learnt_labels.tolist())
    for example, ranked, probabilities in zip(held_out.examples.tolist(), *held_out.best):
        given = learnt_labels.intersection(labels.between(example, example + 1).ids.tolist())
        if not given or ranked[0] == NO_LABEL:
            continue
        probability_of = dict(zip(ranked.tolist(), probabilities.tolist()))
        probability_of.pop(NO_LABEL, None)
        lowest = min(probability_of.values())  # stands for a label that was too unlikely to be ranked
        label_probability, label = min((probability_of.get(label, lowest), label) for label in given)
        rival = next((label for label in probability_of if label not in given), NO_LABEL)
        yield _Verdict(example, label, label_probability, rival, probability_of.get(rival, 0.0))


def _likeliest_mistakes(doubted: list[_Verdict], count: int) -> list[_Verdict]:
    """By the odds of the given label against its rival.

    Two labels that are often confused may just be hard to tell apart, so that raises the odds. It does so only by its
    square root, since people too mistake a label for a similar one.
    """
    confusions = collections.Counter((verdict.label, verdict.rival) for verdict in doubted)

    def plausibility(verdict: _Verdict) -> tuple[float, int]:
        odds = verdict.label_probability / verdict.rival_probability
        return odds * math.sqrt(confusions[verdict.label, verdict.rival]), verdict.example

    return heapq.nsmallest(count, doubted, key=plausibility)


def _report_unjudged(verdicts: list[_Verdict], documents: Array, catalog: Catalog) -> None:
    unjudged = np.delete(documents, [verdict.example for verdict in verdicts])
    if len(unjudged):
        report.warn(
            f"could not judge {report.counted(len(unjudged), 'example')} whose label or words the other folds lack, "
            f"such as {catalog.place(int(unjudged[0]))}"
        )
