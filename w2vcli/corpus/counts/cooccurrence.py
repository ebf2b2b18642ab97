"""Counting co-occurrences: the five count matrices. `docs/models.md` defines them."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from w2vcli.api.options import Options
from w2vcli.corpus.catalog import Catalog
from w2vcli.corpus.corpus import END, Corpus
from w2vcli.corpus.counts.runs import Counts, Runs, merge, starts_of_equal
from w2vcli.corpus.counts.segments import Segment, segments
from w2vcli.corpus.tokenizers import Tokenizer
from w2vcli.formats.matrix import Cells, Matrix, names_in, numbered
from w2vcli.formats.scratch import Scratch
from w2vcli.formats.strings import Strings
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.kernels.cells import Neighbours, count_rows, dense_row, list_positions
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array, aligned_zeros, offsets_of
from w2vcli.runtime.errors import UsageError
from w2vcli.runtime.parallel import PerThread
from w2vcli.runtime.resources import Resources
from w2vcli.runtime.rules import flag

# Sums of 1/distance are kept in units of 1/lcm(1..22): exact up to that window, and good for cells up to 4e10.
_HARMONIC_UNIT = 232_792_560
_LONGEST_SEGMENT = 20_000_000  # tokens: a longer one saves little, and memory would grow with the corpus
_NOTHING = np.zeros(0, np.int64)


@dataclasses.dataclass(frozen=True)
class CountSettings:
    """Which matrix to count: the options of `cooc`."""

    kind: str = "window"
    window: int = 10
    weighting: str = "harmonic"
    order: int = 3

    @classmethod
    def of(cls, kind: str, weighting: str | None, options: Options) -> "CountSettings":
        given = {name for name in ("window", "order") if name in options} | ({"weighting"} if weighting else set())
        if unused := given - cls(kind).details().keys():
            raise UsageError(f"--kind {kind} has no use for {flag(min(unused))}; leave it out")
        return cls(kind, options.get("window", cls.window), weighting or cls.weighting, options.get("order", cls.order))

    @property
    def unit(self) -> int:
        return _HARMONIC_UNIT if (self.kind, self.weighting) == ("window", "harmonic") else 1

    def details(self) -> dict[str, object]:
        names = {"window": ("window", "weighting"), "context": ("window",), "ngram": ("order",)}.get(self.kind, ())
        return {name: getattr(self, name) for name in names}

    def neighbours(self) -> Neighbours:
        if self.kind in ("bow", "follow"):
            return Neighbours(_NOTHING, np.ones(int(self.kind == "follow"), np.int64), self.kind == "bow", False)
        weights = (
            np.rint(self.unit / np.arange(1, self.window + 1)).astype(np.int64)
            if self.unit > 1
            else np.ones(self.window, np.int64)
        )
        return Neighbours(weights, weights, self.kind == "context", self.kind == "context")


def column_bits(vocabulary: Vocabulary) -> int:
    return max(vocabulary.size - 1, 1).bit_length()


class _RowCounter:
    """Counts the kinds whose row is a list of positions."""

    def __init__(
        self, corpus: Corpus, settings: CountSettings, resources: Resources, advance: Callable[[float], object]
    ) -> None:
        self._corpus, self._settings, self._resources, self._advance = corpus, settings, resources, advance
        self._neighbours = settings.neighbours()
        self._dense = PerThread(lambda: dense_row(corpus.vocabulary.size))
        self._batch = min(max(resources.memory // (160 * (resources.pool.threads + 2)), 1024), 1 << 20)

    def _segments(self, size: int) -> Iterator[Segment]:
        size = min(size, self._resources.memory // 20)
        return segments(self._corpus, size, len(self._neighbours.after), drop_unknown=self._settings.kind != "follow")

    def _count(self, tokens: Array, starts: Array, positions: Array, first_row: int) -> Iterator[Counts]:
        before, after, itself, _ = self._neighbours
        additions = np.diff(starts) * (len(before) + len(after) + itself)
        bounds = offsets_of(np.minimum(additions, self._corpus.vocabulary.size))
        effort = bounds + offsets_of(additions) // 16
        cuts = np.unique([*np.searchsorted(effort, np.arange(0, effort[-1], self._batch)), len(additions)]).tolist()
        bits = column_bits(self._corpus.vocabulary)

        def count(span: tuple[int, int]) -> Counts:
            low, high = span
            keys, sums = np.empty((2, bounds[high] - bounds[low]), np.int64)
            cells = count_rows(
                tokens,
                starts[low : high + 1],
                positions,
                self._neighbours,
                first_row + low,
                bits,
                self._dense.get(),
                keys,
                sums,
            )
            self._advance(starts[high] - starts[low])
            return Counts(keys[:cells, None], sums[:cells])

        return self._resources.pool.stream(count, zip(cuts, cuts[1:]))

    def by_word(self) -> Iterator[Counts]:
        runs, positions = None, _NOTHING
        for tokens, start, stop, last in self._segments(_LONGEST_SEGMENT):
            if len(positions) < stop - start:
                positions = aligned_zeros((stop - start + (1 << 20),), np.int32)
            starts = np.zeros(self._corpus.vocabulary.size + 2, np.int64)
            list_positions(tokens, start, stop, starts, positions)
            batches = self._count(tokens, starts[:-1], positions[: starts[-1]], 0)
            if last and runs is None:
                yield from batches
                return
            runs = runs or Runs(self._resources)
            runs.add(batches)
        tokens = positions = _NOTHING
        yield from runs.merged() if runs else ()

    def by_place(self) -> Iterator[Counts]:
        """Rows that follow the text: positions or documents."""
        first_row = 0
        for tokens, start, stop, _ in self._segments(1 << 20):
            positions = (start + np.flatnonzero(tokens[start:stop] >= 0)).astype(np.int32)
            if self._settings.kind == "context":
                starts, finished = np.arange(len(positions) + 1), len(positions)
            else:
                ends = np.searchsorted(positions, start + np.flatnonzero(tokens[start:stop] == END))
                starts, finished = np.concatenate([[0], ends, [len(positions)]]), len(ends)
            yield from self._count(tokens, starts, positions, first_row)
            first_row += finished


def _rejoined(batches: Iterable[Counts], bits: int) -> Iterator[Counts]:
    """Add up the parts of a document that was longer than a segment."""
    held = None
    for batch in (batch for batch in batches if len(batch.sums)):
        if held is not None and held.keys[-1, 0] >> bits == (row := batch.keys[0, 0] >> bits):
            cut = int(np.searchsorted(held.keys[:, 0], row << bits))
            held, batch = held.part(0, cut), merge([held.part(cut), batch])
        if held is not None:
            yield held
        held = batch
    if held is not None:
        yield held


def _key_fields(order: int, bits: int) -> list[tuple[int, int]]:
    """For each word of an n-gram, the word of the key that holds it and its shift there."""
    per_word = 63 // bits
    return [((order - 1) // per_word - back // per_word, back % per_word * bits) for back in reversed(range(order))]


def _count_ngrams(
    corpus: Corpus, order: int, resources: Resources, advance: Callable[[float], object]
) -> Iterator[Counts]:
    fields = _key_fields(order, column_bits(corpus.vocabulary))
    width = fields[-1][0] + 1

    def count(tokens: Array) -> Counts:
        length = max(len(tokens) - order + 1, 0)
        words = [tokens[place : place + length] for place in range(order)]
        whole = np.logical_and.reduce([word >= 0 for word in words])
        keys = np.zeros((np.count_nonzero(whole), width), np.int64)
        for word, (key_word, shift) in zip(words, fields):
            keys[:, key_word] |= word[whole].astype(np.int64) << shift
        keys = np.sort(keys, axis=0) if width == 1 else keys[np.lexsort(keys.T[::-1])]
        starts = starts_of_equal(keys)
        advance(length)
        return Counts(keys[starts], np.diff(starts, append=len(keys)))

    size = min(resources.memory // ((resources.pool.threads + 2) * 64 * width), 1 << 21)
    stretches = (
        part.tokens[part.start : part.stop + order - 1].copy() for part in segments(corpus, size, order - 1, False)
    )
    runs = Runs(resources)
    for batch in resources.pool.stream(count, stretches):
        runs.add([batch])
    yield from runs.merged()


def count(corpus: Corpus, settings: CountSettings, resources: Resources) -> Iterator[Counts]:
    with report.progress("counting", len(corpus.tokens) - corpus.catalog.count, " words") as advance:
        if settings.kind == "ngram":
            yield from _count_ngrams(corpus, settings.order, resources, advance)
        elif settings.kind in ("window", "follow"):
            yield from _RowCounter(corpus, settings, resources, advance).by_word()
        else:
            yield from _rejoined(
                _RowCounter(corpus, settings, resources, advance).by_place(), column_bits(corpus.vocabulary)
            )


def as_matrix(
    batches: Callable[[], Iterable[Counts]],
    settings: CountSettings,
    vocabulary: Vocabulary,
    catalog: Catalog,
    tokenizer: Tokenizer,
    folder: str,
) -> Matrix:
    """Give sorted counts their rows and names."""
    bits, length = column_bits(vocabulary), settings.order - 1
    histories, seen = Scratch(folder, np.int32), 0

    def history_rows(keys: Array) -> Array:
        fields = _key_fields(settings.order, bits)[:-1]
        words = np.column_stack([keys[:, key_word] >> shift & (1 << bits) - 1 for key_word, shift in fields])
        previous = histories.read((seen - 1) * length, seen * length) if seen else np.full(length, -1)
        new = (words != np.vstack([previous, words[:-1]])).any(axis=1)
        histories.write(seen * length, words[new])
        histories.length = (seen + int(new.sum())) * length
        return seen - 1 + np.cumsum(new)

    def cells() -> Iterator[Cells]:
        nonlocal seen
        seen = 0
        for keys, sums in batches():
            if len(sums):
                rows = history_rows(keys) if settings.kind == "ngram" else keys[:, 0] >> bits
                seen = int(rows[-1]) + 1
                yield Cells(rows, (keys[:, -1] & (1 << bits) - 1).astype(np.int32), sums / settings.unit)

    def spelt(start: int, stop: int) -> Strings:
        words = vocabulary.words.take(histories.read(start * length, stop * length)).encoded()
        return Strings.of_bytes([b" ".join(words[first : first + length]) for first in range(0, len(words), length)])

    fixed = {"bow": catalog.count, "window": vocabulary.size, "follow": vocabulary.size}.get(settings.kind)
    names = {"ngram": spelt, "context": numbered}.get(settings.kind) or names_in(vocabulary.words)
    if settings.kind == "bow":
        names = numbered if catalog.ids is None else names_in(catalog.names())
    details = {"tokenizer": tokenizer.name, **settings.details()}
    return Matrix(
        "the counts", settings.kind, vocabulary, cells, lambda: seen if fixed is None else fixed, names, details
    )


def count_matrix(corpus: Corpus, settings: CountSettings, resources: Resources) -> Matrix:
    matrix = as_matrix(
        lambda: count(corpus, settings, resources),
        settings,
        corpus.vocabulary,
        corpus.catalog,
        corpus.tokenizer,
        resources.folder,
    )
    return dataclasses.replace(matrix, name=corpus.name)
