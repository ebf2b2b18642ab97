"""The first stage of training: from a corpus, or a matrix of --cooc, to the data that the model needs."""

import dataclasses

import numpy as np

from w2vcli.corpus.catalog import Catalog
from w2vcli.corpus.counts.cooccurrence import CountSettings
from w2vcli.corpus.counts.documents import BagFile
from w2vcli.corpus.counts.neighbours import narrowed_matrix, neighboured
from w2vcli.corpus.loading import CorpusRequest, WordFilter, encoded_file, read_corpus
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records.batch import FileStart
from w2vcli.corpus.tokenizer_choice import KnownWords, with_shared_tokenizer, with_words_if_raw
from w2vcli.corpus.tokenizers import STORED_TOKENIZERS, WHITESPACE, keeping_rule
from w2vcli.corpus.word_lists import with_word_lists
from w2vcli.formats.matrix import Matrix
from w2vcli.formats.matrix_import import read_matrix
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime import limits, machine, report
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError, shown
from w2vcli.training.data import TrainingData, TrainingText
from w2vcli.training.executors import Executor
from w2vcli.training.model_type import Traits
from w2vcli.training.request import TrainingRequest
from w2vcli.training.summary import CorpusSummary
from w2vcli.vectors.encoder import Encoder

_EVERY_WORD = WordFilter(min_count=1)
_ROW_BYTES = 100  # of memory, for the name and the offsets of one document of a matrix


def _min_count(word_filter: WordFilter, ready_made: Vocabulary | None) -> int:
    """A vocabulary that was made earlier does not say which --min-count it had, but its rarest word does."""
    if ready_made is not None and word_filter.min_count is None:
        return int(ready_made.counts.min())
    return word_filter.least


def _report_neighbourless(vocabulary: Vocabulary, has_neighbour: Array) -> None:
    alone = np.flatnonzero(~has_neighbour)
    example = shown(vocabulary.words[alone[0]])
    report.notice(f"left out {report.counted(len(alone), 'word')} that never had a neighbour, such as {example}")


# From text.


def _known_words(word_filter: WordFilter, start: Encoder | None) -> KnownWords | None:
    if word_filter.vocabulary is not None:
        return KnownWords(word_filter.vocabulary.words, are_counted=True)
    return KnownWords(start.words[start.language(None)].keys) if start else None


def _inherits_whitespace(request: TrainingRequest, start: Encoder) -> bool:
    return request.tokenizer is None and start.tokenizer is not None and start.tokenizer.name == WHITESPACE.name


def _with_word_lists(request: TrainingRequest, reading: Reading, start: Encoder | None) -> Reading:
    """With the phrases and stop words of the request, or else those of --init."""
    if request.traits.labels:
        return reading
    inherited = start.tokenizer.joining if start and start.tokenizer else None
    plain = (reading.tokenizer or WHITESPACE).with_joining(inherited)
    with_lists = with_word_lists(plain, request.phrases, request.stop_words, reading)
    return dataclasses.replace(reading, tokenizer=with_lists) if with_lists.joining else reading


def _require_aligned(texts: list[TrainingText]) -> None:
    first = texts[0]
    for other in texts[1:]:
        if other.catalog.count != first.catalog.count:
            raise DataError(
                f"{first.name} has {first.catalog.count:,} lines and {other.name} has {other.catalog.count:,}; "
                "--parallel files must be aligned line by line"
            )


def _keep_neighboured(text: TrainingText, old_word_count: int, imitates_tool: bool) -> None:
    """A model of words learns only from their neighbours. The old words of --init have vectors already."""
    has_neighbour = text.neighboured()
    if not has_neighbour.any():
        raise DataError(
            f"{text.name}: no two words stand within a window of each other, so there is nothing to train on; "
            "a window ends with its line, so put a whole sentence or sequence on each, or lower --min-count"
        )
    has_neighbour[:old_word_count] = True
    if not has_neighbour.all() and not imitates_tool:
        _report_neighbourless(text.vocabulary, has_neighbour)
        text.keep_words(np.flatnonzero(has_neighbour))


def _read_languages(
    request: TrainingRequest, executor: Executor, reading: Reading, word_filter: WordFilter, start: Encoder | None
) -> dict[str, TrainingText]:
    traits = request.traits
    learns_only_words = not (traits.documents or traits.labels)
    may_split_lines = learns_only_words and traits.data == "corpus"
    old_words = start.words[start.language(None)].keys if start else None
    if traits.labels:  # a classifier chooses its words itself, since those that it leaves out still have n-grams
        word_filter = _EVERY_WORD
    texts = {}
    for language, source in request.sources.items():
        wanted = CorpusRequest(source, reading, word_filter, old_words=old_words, with_ids=not learns_only_words)
        texts[language] = executor.read(wanted, whole_lines=not may_split_lines)
    _require_aligned(list(texts.values()))
    if learns_only_words:
        _keep_neighboured(texts[""], len(old_words or ()), request.imitates_tool)
    return texts


def _min_count_of_text(request: TrainingRequest, word_filter: WordFilter) -> int:
    """An encoded corpus records the --min-count that it was made with."""
    encoded = encoded_file(next(iter(request.sources.values())))
    if encoded and word_filter.min_count is None:
        word_filter = dataclasses.replace(word_filter, min_count=encoded.value("min_count", int))
    return _min_count(word_filter, word_filter.vocabulary)


def read_texts(
    request: TrainingRequest, traits: Traits, executor: Executor, start: Encoder | None, folder: str
) -> TrainingData:
    """Read the corpus, and count it if the model trains on counts."""
    word_filter = request.word_filter()
    tokenizer = keeping_rule(request.tokenizer, start.tokenizer if start else None)
    tokenizer = request.model.first_tokenizer(tokenizer, request.choices, start)
    reading = dataclasses.replace(request.reading, tokenizer=tokenizer, labelled=traits.labels)
    sources, reading = with_shared_tokenizer(request.sources, reading, _known_words(word_filter, start))
    if start and _inherits_whitespace(request, start):
        old_words = start.words[start.language(None)].keys
        sources[""], reading = with_words_if_raw(sources[""], reading, old_words)
    request = dataclasses.replace(request, sources=sources)
    reading = _with_word_lists(request, reading, start)
    texts = _read_languages(request, executor, reading, word_filter, start)
    first = next(iter(texts.values()))
    summary = CorpusSummary(
        known_tokens=int(first.vocabulary.counts.sum()),
        documents=first.catalog.count,
        languages=len(texts),
        min_count=_min_count_of_text(request, word_filter),
    )
    data = TrainingData(
        vocabulary=first.vocabulary,
        catalog=first.catalog,
        tokenizer=first.tokenizer,
        summary=summary,
        folder=folder,
        texts=texts,
        start=start,
        choices=request.choices,
        reading=request.reading,
        word_filter=word_filter,
        imitates_tool=request.imitates_tool,
    )
    if request.valid is not None:
        data.valid = read_corpus(CorpusRequest(request.valid, reading, _EVERY_WORD), request.compute.resources())
    if traits.data == "window":
        data.matrix = first.matrix(CountSettings("window", traits.window or CountSettings.window))
    elif traits.data == "bow":
        data.bags = data.word_counts()
    return data


# From a matrix.


def _neighboured_matrix(matrix: Matrix) -> Matrix:
    """Without the words that have no cell. A matrix with no cell at all is left for the trainer to refuse."""
    has_neighbour = neighboured(matrix)
    if has_neighbour.all() or not has_neighbour.any():
        return matrix
    _report_neighbourless(matrix.vocabulary, has_neighbour)
    return narrowed_matrix(matrix, has_neighbour)


def _window_of(matrix: Matrix) -> int | None:
    """Another tool's file does not record it."""
    window = matrix.details.get("window")
    return window if type(window) is int and 0 < window <= limits.WINDOW else None


def _catalog_of(matrix: Matrix) -> Catalog:
    """For a matrix whose rows are documents."""
    rows = matrix.row_count()
    machine.require_memory(_ROW_BYTES * rows, f"{matrix.name}, with {rows:,} rows,", "use fewer documents")
    return Catalog(rows, matrix.row_names(0, rows), files=[FileStart(0, matrix.name)])


def read_counts(request: TrainingRequest, path: str, folder: str) -> TrainingData:
    """Read the matrix of --cooc."""
    kind = request.traits.data
    word_filter = request.word_filter()
    matrix = read_matrix(path, kind, word_filter.vocabulary, request.reading)
    min_count = _min_count(word_filter, matrix.vocabulary)
    if kind == "window":
        matrix = _neighboured_matrix(matrix)
        catalog = Catalog()
    else:
        catalog = _catalog_of(matrix)
    summary = CorpusSummary(
        known_tokens=int(matrix.vocabulary.counts.sum()),
        documents=catalog.count,
        min_count=min_count,
        is_matrix=True,
        matrix_window=_window_of(matrix),
    )
    recorded_tokenizer = STORED_TOKENIZERS.get(str(matrix.details["tokenizer"]))
    data = TrainingData(
        vocabulary=matrix.vocabulary,
        catalog=catalog,
        tokenizer=recorded_tokenizer or request.reading.tokenizer or WHITESPACE,
        summary=summary,
        folder=folder,
        choices=request.choices,
        reading=request.reading,
        word_filter=word_filter,
    )
    if kind == "window":
        data.matrix = matrix
    else:
        data.bags = {"": BagFile.of(matrix, folder, catalog.shared_rows())}
    return data
