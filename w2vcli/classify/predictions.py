"""What any classifier answers, and how that is scored: `classify predict` and `classify test`."""

import collections
import functools
import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

from w2vcli.api.options import Options
from w2vcli.corpus.catalog import BETWEEN_LABELS
from w2vcli.corpus.records import listed
from w2vcli.corpus.remembered import with_fields
from w2vcli.corpus.sources import Source, paths_of, source_name
from w2vcli.formats.atomic import check_outputs
from w2vcli.formats.tables import check_table_name, write_table
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError, NoDocuments, UsageError
from w2vcli.runtime.rules import Scalar


class Answers(NamedTuple):
    """For some documents."""

    ids: Callable[[], list[str]]  # empty for a document that has only its number
    truths: Callable[[], list[str]]
    labels: Array  # (documents, k): the likeliest first, and -1 where there are no more
    chances: Array
    place: Callable[[int], str] | None = None  # of a document, for a message

    def named(self, names: Sequence[str]) -> list[list[tuple[str, float]]]:
        rows = zip(self.labels.tolist(), self.chances.tolist())
        return [[(names[label], chance) for label, chance in zip(*row) if label >= 0] for row in rows]


class Labeller(Protocol):
    labels: list[str]
    fields: dict[str, Scalar]  # how its training records were read

    def answers(self, source: Source, options: Options, with_truths: bool) -> Iterator[Answers]:
        """In the corpus's order, and without waiting for documents that have not arrived."""

    def save(self, path: str, format: str) -> None: ...


class Prediction(NamedTuple):
    id: str
    label: str | None  # None for a document that gets no label
    probability: float | None


def limits_of(options: Options) -> tuple[int, float]:
    """The most labels for a document, and their least probability."""
    if (threshold := options.get("threshold", 0.0)) > 1:
        raise UsageError(f"--threshold is a probability, so it must be from 0 to 1, not {threshold:g}")
    return options.get("k", 1), threshold


def _answered_part(labeller: Labeller, part: Source, options: Options) -> list[tuple[list[str], Array, Array]]:
    try:
        return [(own.ids(), own.labels, own.chances) for own in labeller.answers(part, options, with_truths=False)]
    except NoDocuments:
        return []


def all_answers(labeller: Labeller, source: Source, options: Options) -> Iterator[Answers]:
    """Without truths: on this machine, or on --cluster."""
    source, reading = with_fields(source, options.reading(), labeller.fields, with_labels=False)
    options = Options(reading.stored_form() | {name: options.value(name) for name in options})
    if not options.compute().cluster:
        yield from labeller.answers(source, options, with_truths=False)
        return
    from w2vcli.training.executors import on_cluster

    limits_of(options)
    for part in on_cluster(functools.partial(_answered_part, labeller), source, options):
        yield from (Answers(ids.copy, list, labels, chances) for ids, labels, chances in part)


def predictions(labeller: Labeller, source: Source, options: Options) -> Iterator[list[Prediction]]:
    """A row for each label, and one without a label for a document that gets none."""
    numbers = itertools.count(1)
    for answers in all_answers(labeller, source, options):
        ids = [id or str(number) for id, number in zip(answers.ids(), numbers)]
        found = zip(ids, answers.named(labeller.labels))
        yield [Prediction(id, *pair) for id, pairs in found for pair in pairs or [(None, None)]]  # type: ignore[list-item]


class Tally:
    """Counts of labels that were wanted, given, and both."""

    def __init__(self) -> None:
        self.documents = self.first_right = 0
        self.wanted, self.given, self.right = (collections.Counter[str]() for _ in range(3))
        self.confusions = collections.Counter[tuple[str, str]]()

    def add(self, truth: Collection[str], given: Sequence[str]) -> None:
        best = given[0] if given else ""
        self.documents, self.first_right = self.documents + 1, self.first_right + (best in truth)
        self.wanted.update(truth)
        self.given.update(given)
        self.right.update(label for label in given if label in truth)
        self.confusions.update((label, best) for label in ([best] if best in truth else truth))

    def shares(self, labels: Iterable[str], of_nothing: float = 0.0) -> tuple[float, float, float]:
        """Precision, recall and F1 over these labels."""
        chosen = list(labels)
        right, given, wanted = (
            sum(counts[label] for label in chosen) for counts in (self.right, self.given, self.wanted)
        )
        precision, recall, f1 = (
            right / whole if whole else of_nothing for whole in (given, wanted, (given + wanted) / 2)
        )
        return precision, recall, f1


def report_card(labeller: Labeller, source: Source, options: Options) -> list[tuple[str, float]]:
    """Accuracy, each label's precision, recall and F1, and then precision and recall over all labels."""
    tally, name, confusion = Tally(), source_name(source), options.text("confusion")
    check_table_name(confusion)
    check_outputs([confusion], [*paths_of(source), options.text("classifier")])
    source, reading = with_fields(source, options.reading(), labeller.fields, with_labels=True)
    options = Options(reading.stored_form() | {name: options.value(name) for name in options})
    for answers in labeller.answers(source, options, with_truths=True):
        if "" in (truths := answers.truths()):
            number = truths.index("")
            place = answers.place(number) if answers.place else f"{name}, document {tally.documents + number + 1}"
            raise DataError(
                f"{place}: has no label; each document needs one, in a jsonl, csv or tsv field that --label-field "
                "names, or as a __label__ token"
            )
        for truth, pairs in zip(truths, answers.named(labeller.labels)):
            tally.add(set(truth.split(BETWEEN_LABELS)), [label for label, _ in pairs])
    if not tally.documents:
        raise DataError(f"{name}: the corpus is empty; it has no documents")
    if unseen := sorted(tally.wanted.keys() - set(labeller.labels)):
        report.warn(
            f"{name}: {listed(unseen)} {'is' if len(unseen) == 1 else 'are'} not among the "
            f"classifier's labels ({listed(labeller.labels)}), so those documents count as wrong"
        )
    if confusion:
        write_table(
            confusion,
            ("label", "predicted", "count"),
            ((*pair, count) for pair, count in sorted(tally.confusions.items())),
        )
    labels, k = sorted(tally.wanted.keys() | tally.given.keys()), options.get("k", 1)
    rows = [
        (f"{kind}:{label}", share)
        for label in labels
        for kind, share in zip(("precision", "recall", "f1"), tally.shares([label]))
    ]
    return [
        ("accuracy", tally.first_right / tally.documents),
        *rows,
        *zip((f"precision@{k}", f"recall@{k}"), tally.shares(labels)),
    ]
