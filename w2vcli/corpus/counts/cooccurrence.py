"""From a corpus to one of the five count matrices."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from w2vcli.corpus.catalog import Catalog
from w2vcli.corpus.corpus import Corpus
from w2vcli.corpus.counts.ngrams import Histories, count_ngrams
from w2vcli.corpus.counts.rows import RowCounter
from w2vcli.corpus.counts.runs import Counts, column_bits
from w2vcli.corpus.counts.settings import CountSettings
from w2vcli.corpus.tokenizers import Tokenizer
from w2vcli.formats.matrix import Cells, Matrix, names_in, numbered
from w2vcli.formats.strings import Strings
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime import report
from w2vcli.runtime.resources import Resources

__all__ = ["CountSettings", "as_matrix", "column_bits", "count", "count_matrix"]


def count(corpus: Corpus, settings: CountSettings, resources: Resources) -> Iterator[Counts]:
    """The matrix's cells, in sorted batches."""
    words = len(corpus.tokens) - corpus.catalog.count
    with report.progress("counting", words, " words") as advance:
        if settings.kind == "ngram":
            yield from count_ngrams(corpus, settings.order, resources, advance)
        elif settings.kind in ("window", "follow"):
            yield from RowCounter(corpus, settings, resources, advance).by_word()
        else:
            yield from RowCounter(corpus, settings, resources, advance).by_place()


class _CountedRows:
    """Turns the keys of sorted counts into rows and columns, and knows how many rows there are and their names."""

    def __init__(self, settings: CountSettings, vocabulary: Vocabulary, catalog: Catalog, folder: str) -> None:
        self._settings = settings
        self._vocabulary = vocabulary
        self._catalog = catalog
        self._histories = Histories(vocabulary, settings.order, folder)
        self._seen = 0

    def cells(self, batches: Iterable[Counts]) -> Iterator[Cells]:
        bits = column_bits(self._vocabulary)
        self._seen = 0
        for keys, sums in batches:
            if not len(sums):
                continue
            rows = self._histories.rows_of(keys, self._seen) if self._settings.kind == "ngram" else keys[:, 0] >> bits
            self._seen = int(rows[-1]) + 1
            columns = keys[:, -1] & ((1 << bits) - 1)
            yield Cells(rows, columns.astype(np.int32), sums / self._settings.unit)

    def count(self) -> int:
        """The rows of `ngram` and `context` are known only once their cells have been read."""
        if self._settings.kind == "bow":
            return self._catalog.count
        if self._settings.kind in ("window", "follow"):
            return self._vocabulary.size
        return self._seen

    def names(self) -> Callable[[int, int], Strings]:
        if self._settings.kind == "ngram":
            return self._histories.names
        if self._settings.kind in ("window", "follow"):
            return names_in(self._vocabulary.words)
        if self._settings.kind == "bow" and self._catalog.ids is not None:
            return names_in(self._catalog.names())
        return numbered


def as_matrix(
    batches: Callable[[], Iterable[Counts]],
    settings: CountSettings,
    vocabulary: Vocabulary,
    catalog: Catalog,
    tokenizer: Tokenizer,
    folder: str,
) -> Matrix:
    """Give sorted counts their rows and names. `batches` is called each time that the matrix is read."""
    rows = _CountedRows(settings, vocabulary, catalog, folder)
    details = {"tokenizer": tokenizer.rule, **settings.details()}
    return Matrix(
        "the counts", settings.kind, vocabulary, lambda: rows.cells(batches()), rows.count, rows.names(), details
    )


def count_matrix(corpus: Corpus, settings: CountSettings, resources: Resources) -> Matrix:
    """The matrix of a corpus on this machine. Counting starts when its cells are read."""
    matrix = as_matrix(
        lambda: count(corpus, settings, resources),
        settings,
        corpus.vocabulary,
        corpus.catalog,
        corpus.tokenizer,
        resources.folder,
    )
    return dataclasses.replace(matrix, name=corpus.name)
