"""How well predicted labels match the true ones: what `classify test` reports."""

import collections
import statistics
from collections.abc import Collection, Sequence
from typing import NamedTuple

from w2vcli.formats.tables import write_table


class LabelMetrics(NamedTuple):
    precision: float
    recall: float
    f1: float


class LabelRow(NamedTuple):
    """A row of `classify test --by-label`."""

    label: str
    precision: float
    recall: float
    f1: float
    support: int  # the documents that have the label


class Tally:
    """For each label, how often it was wanted, how often it was given, and how often both."""

    def __init__(self) -> None:
        self.documents = 0
        self.best_is_right = 0  # documents whose best label is one of theirs
        self.wanted = collections.Counter[str]()
        self.given = collections.Counter[str]()
        self.right = collections.Counter[str]()
        self.confusions = collections.Counter[tuple[str, str]]()  # of a true label and the best one

    def add(self, truth: Collection[str], given: Sequence[str]) -> None:
        """One document. The `given` labels come best first."""
        self.documents += 1
        self.wanted.update(truth)
        self.given.update(given)
        self.right.update(label for label in given if label in truth)
        best = given[0] if given else ""
        if best in truth:
            self.best_is_right += 1
            self.confusions[best, best] += 1
        else:
            self.confusions.update((label, best) for label in truth)

    def metrics(self, labels: Collection[str], undefined: float = 0.0) -> LabelMetrics:
        """Over these labels together. A share of no cases is `undefined`."""
        right = sum(self.right[label] for label in labels)
        given = sum(self.given[label] for label in labels)
        wanted = sum(self.wanted[label] for label in labels)
        return LabelMetrics(
            precision=right / given if given else undefined,
            recall=right / wanted if wanted else undefined,
            f1=2 * right / (given + wanted) if given or wanted else undefined,
        )

    def rows_by_label(self) -> list[LabelRow]:
        """One for each label that was wanted or given. The last, `macro`, has their plain means and total support."""
        rows = [LabelRow(label, *self.metrics([label]), self.wanted[label]) for label in self._labels()]
        macro = LabelRow(
            label="macro",
            precision=statistics.fmean(row.precision for row in rows),
            recall=statistics.fmean(row.recall for row in rows),
            f1=statistics.fmean(row.f1 for row in rows),
            support=self.wanted.total(),
        )
        return [*rows, macro]

    def _labels(self) -> list[str]:
        return sorted(self.wanted.keys() | self.given.keys())

    def rows(self, k: int) -> list[tuple[str, float]]:
        """Accuracy, each label's precision, recall and F1, their mean F1, and precision and recall over all labels."""
        rows = [("accuracy", self.best_is_right / self.documents)]
        labels = self._labels()
        for label in labels:
            metrics = self.metrics([label])
            rows += [(f"{name}:{label}", value) for name, value in metrics._asdict().items()]
        rows.append(("macro_f1", self.rows_by_label()[-1].f1))
        overall = self.metrics(labels)
        return [*rows, (f"precision@{k}", overall.precision), (f"recall@{k}", overall.recall)]

    def write_confusions(self, path: str) -> None:
        rows = ((label, predicted, count) for (label, predicted), count in sorted(self.confusions.items()))
        write_table(path, ("label", "predicted", "count"), rows)
