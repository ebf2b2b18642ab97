"""Train, and write what the C tool would: its `</s>` row, its number format, its vocabulary and its classes."""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np

from w2vcli.api.training_job import training_request
from w2vcli.compat.flags import Flags
from w2vcli.compat.word2vec_flags import in_their_names, parse, translated
from w2vcli.corpus.catalog import Catalog
from w2vcli.corpus.loading import CorpusRequest, read_corpus
from w2vcli.corpus.sources import list_pieces
from w2vcli.formats.atomic import atomic_write, check_outputs
from w2vcli.formats.strings import Strings
from w2vcli.formats.vector_text import text_lines, write_text
from w2vcli.formats.vocabulary import Vocabulary, write_vocabulary
from w2vcli.formats.word2vec_binary import write_binary
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError, UsageError, import_extra
from w2vcli.studies.clustering import cluster
from w2vcli.training.job import Training
from w2vcli.training.request import TrainingRequest

_LINE_END = b"</s>"
_NO_ROW = -1


class Outputs(NamedTuple):
    path: str  # empty for the vocabulary alone
    binary: bool
    classes: int
    vocabulary: str


def _row_of_line_end(vocabulary: Vocabulary) -> int:
    words = vocabulary.words.encoded()
    return words.index(_LINE_END) if _LINE_END in words else _NO_ROW


def _with_line_end(vocabulary: Vocabulary, catalog: Catalog, is_listed: bool) -> tuple[Vocabulary, Array]:
    """In the C tool's order: `</s>` first, and the rest by falling count. Also returns each word's old row.

    `</s>` counts the newlines, unless the vocabulary `is_listed` in a file that has a count for it.
    """
    line_end = _row_of_line_end(vocabulary)
    by_count = np.argsort(-vocabulary.counts, kind="stable")
    rows = np.concatenate([[line_end], by_count[by_count != line_end]])
    counts = vocabulary.counts[rows]
    newlines = catalog.count - catalog.unterminated
    if line_end == _NO_ROW:
        counts[0] = newlines
    elif not is_listed:
        counts[0] += newlines
    words = Strings.joined([Strings.of_bytes([_LINE_END]), vocabulary.words.take(rows[1:])])
    return Vocabulary(words, counts), rows


def _without_line_end(request: TrainingRequest) -> tuple[TrainingRequest, int | None]:
    """The C tool never draws `</s>` as noise, so it is taken out of -read-vocab. Also returns its count there."""
    listed = request.word_filter().vocabulary
    if listed is None or listed.size < 2:
        return request, None
    line_end = _row_of_line_end(listed)
    if line_end == _NO_ROW:
        return request, None
    others = np.delete(np.arange(listed.size), line_end)
    vocabulary = Vocabulary(listed.words.take(others), listed.counts[others])
    return dataclasses.replace(request, vocabulary=vocabulary), int(listed.counts[line_end])


def _trained(request: TrainingRequest, output: str) -> tuple[Vocabulary, Array]:
    """The words and their vectors, in the C tool's order."""
    request, listed_line_ends = _without_line_end(request)
    training = Training(request, output, "binary")
    words = training.run().words[""]
    trained_words = Vocabulary(words.keys, words.counts)
    vocabulary, rows = _with_line_end(trained_words, training.data.catalog, is_listed=bool(request.vocab))
    if listed_line_ends is not None:
        vocabulary.counts[0] = listed_line_ends
    vectors = words.store.rows(rows)
    if rows[0] == _NO_ROW:  # the C tool never trains this row, so it keeps a start like any other's
        dimension = words.store.dimension
        vectors[0] = np.random.default_rng(1).uniform(-0.5, 0.5, dimension) / dimension
    return vocabulary, vectors


def _write(outputs: Outputs, vocabulary: Vocabulary, vectors: Array) -> None:
    if outputs.classes > len(vectors):
        raise DataError(f"there are only {len(vectors):,} words for {outputs.classes:,} classes; lower -classes")
    if outputs.vocabulary:
        write_vocabulary(outputs.vocabulary, vocabulary.entries())
    with atomic_write(outputs.path) as file:
        if outputs.classes:
            classes = cluster(vectors, outputs.classes, seed=1, starts=1)
            file.writelines(b"%b %d\n" % pair for pair in zip(vocabulary.words.encoded(), classes.tolist()))
        elif outputs.binary:
            write_binary(file, vocabulary.words, vectors)
        else:
            spell = functools.partial(text_lines, number=b" %f", end=b" \n")
            write_text(file, vocabulary.words, vectors, header=True, spell=spell)


def _write_vocabulary_alone(request: TrainingRequest, path: str) -> None:
    wanted = CorpusRequest(request.sources[""], request.reading, request.word_filter())
    corpus = read_corpus(wanted, request.compute.resources(path))
    vocabulary, _ = _with_line_end(corpus.vocabulary, corpus.catalog, is_listed=bool(request.vocab))
    write_vocabulary(path, vocabulary.entries())


def _imitate(flags: Flags) -> None:
    outputs = Outputs(flags["output"], bool(flags["binary"]), flags["classes"], flags["save-vocab"])
    model = "cbow" if flags["cbow"] else "sgns"
    request = training_request(list_pieces([flags["train"]]), model, translated(flags))
    request = dataclasses.replace(request, imitates_tool=True)
    check_outputs([outputs.path or None, outputs.vocabulary or None], request.inputs())
    if not outputs.path:
        _write_vocabulary_alone(request, outputs.vocabulary)
        return
    if outputs.classes:
        import_extra("sklearn", "analysis")  # its absence is reported before training
    vocabulary, vectors = _trained(request, outputs.path)
    _write(outputs, vocabulary, vectors)


def word2vec(arguments: tuple[str, ...]) -> None:
    """Do what the C tool does with this command line."""
    flags = parse(arguments)
    try:
        with report.speaking(flags["debug"] > 0):
            _imitate(flags)
    except UsageError as error:
        raise in_their_names(error) from None
