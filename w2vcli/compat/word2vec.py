"""Train, and write what the C tool would: its `</s>` row, its number format, its vocabulary and its classes."""

import dataclasses
from typing import NamedTuple

import numpy as np

from w2vcli.api.options import Options
from w2vcli.compat.word2vec_flags import in_their_names, parse, translated
from w2vcli.corpus.catalog import Catalog
from w2vcli.corpus.loading import CorpusRequest, WordFilter, read_corpus
from w2vcli.corpus.sources import list_pieces
from w2vcli.formats.atomic import atomic_write, check_outputs
from w2vcli.formats.strings import Strings
from w2vcli.formats.vector_text import write_text
from w2vcli.formats.vocabulary import Vocabulary, write_vocabulary
from w2vcli.formats.word2vec_binary import write_binary
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError, UsageError, import_extra
from w2vcli.studies.clustering import cluster
from w2vcli.training.job import Training
from w2vcli.training.request import training_request

_LINE_END = b"</s>"


class Outputs(NamedTuple):
    path: str  # empty for the vocabulary alone
    binary: bool
    classes: int
    vocabulary: str


def _with_line_end(vocabulary: Vocabulary, catalog: Catalog, counted: bool) -> tuple[Vocabulary, Array]:
    """`</s>` first, counting the newlines, and the rest by falling count; and each word's old row (-1 if none)."""
    words = vocabulary.words.encoded()
    own = words.index(_LINE_END) if _LINE_END in words else -1
    rows = np.array([own, *(row for row in np.argsort(-vocabulary.counts, kind="stable").tolist() if row != own)])
    counts = vocabulary.counts[rows]
    counts[0] = counts[0] * (own >= 0) + (catalog.count - catalog.unterminated) * (counted or own < 0)
    return Vocabulary(Strings.of_bytes([_LINE_END, *(words[row] for row in rows[1:])]), counts), rows


def _imitate(corpus: str, model: str, options: Options, outputs: Outputs) -> None:
    request = dataclasses.replace(training_request(list_pieces([corpus]), model, options), imitates_tool=True)
    check_outputs([outputs.path or None, outputs.vocabulary or None], request.input_paths())
    counted = "vocab" not in options
    if not outputs.path:
        wanted = CorpusRequest(request.sources[""], request.reading, WordFilter.of(options, request.reading))
        text = read_corpus(wanted, options.compute().resources(outputs.vocabulary))
        write_vocabulary(outputs.vocabulary, _with_line_end(text.vocabulary, text.catalog, counted)[0].entries())
        return
    if outputs.classes:
        import_extra("sklearn", "analysis")
    listed = request.word_filter().vocabulary
    if (
        listed and _LINE_END in (words := listed.words.encoded()) and len(words) > 1
    ):  # the C tool never draws it as noise
        others = np.delete(np.arange(len(words)), line_end := words.index(_LINE_END))
        request = dataclasses.replace(request, vocabulary=Vocabulary(listed.words.take(others), listed.counts[others]))
    training = Training(request, outputs.path, "binary")
    table = training.run().words[""]
    assert table.counts is not None
    vocabulary, rows = _with_line_end(Vocabulary(table.keys, table.counts), training.input.catalog, counted)
    if listed and request.vocabulary:
        vocabulary.counts[0] = listed.counts[line_end]
    vectors, dimension = table.store.rows(rows), table.store.dimension
    if rows[0] < 0:  # the C tool never trains this row, so it keeps a start like any other's
        vectors[0] = np.random.default_rng(1).uniform(-0.5, 0.5, dimension) / dimension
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
            write_text(file, vocabulary.words, vectors, header=True, number=b" %f", end=b" \n")


def word2vec(arguments: tuple[str, ...]) -> None:
    """Do what the C tool does with this command line."""
    flags = parse(arguments)
    outputs = Outputs(flags["output"], bool(flags["binary"]), flags["classes"], flags["save-vocab"])
    try:
        with report.speaking(flags["debug"] > 0):
            _imitate(flags["train"], "cbow" if flags["cbow"] else "sgns", translated(flags), outputs)
    except UsageError as error:
        raise in_their_names(error) from None
